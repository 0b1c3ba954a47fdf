package ledger

import "encoding/binary"

// A cell is the figures of the calls of one period that share a caller, an outcome and tags, or
// those of a single call. Cells are stored packed, many to a value, because a report reads
// hundreds of thousands of them, and as SQL rows that takes seconds.
type cell struct {
	// at is the start of the period, or the time of the call.
	at              int64
	caller, outcome int64
	tags            []byte // JSON, or empty
	sums
	// busy has a bit for each hour of a day, or minute of an hour, that had calls.
	busy uint64
	// latency and firstToken are packed histograms, and uses are packed counts.
	latency, firstToken, uses []byte
	// detail is set only in a cell that was made from a row. It is not packed.
	detail int64
}

// A layout is a form in which cells are stored.
//
// Schema 4 has cells with no version and no room for one. They are read where they are and never
// converted, so an upgrade takes no longer for a large ledger. A process of that release goes on writing
// and folding them until it is replaced, and would misread any other, so each layout has a journal
// and family numbers of its own.
type layout int

const (
	unversioned layout = iota
	versioned
)

var layouts = [...]layout{unversioned, versioned}

func (l layout) journal() string {
	if l == unversioned {
		return "ledger_journal"
	}
	return "ledger_versioned_journal"
}

// number is what ledger_rollups calls a family in this layout.
func (l layout) number(f family) int64 { return 10*int64(l) + int64(f) }

const (
	cellVersion     = 1
	unversionedSums = sumCostPicos + 1
)

// pack appends the cell in the versioned layout. Cells follow each other with nothing between them:
//
//	version                    1 byte (*)
//	caller, outcome            8 bytes each, little-endian: the ids of the two dimensions
//	at                         uvarint: Unix microseconds in the journal, and 0 in a roll-up, whose key has the time
//	number of sums             uvarint (*): those that are left out are 0
//	sums                       uvarints, in the order of their indexes
//	busy                       uvarint
//	tags, latency, firstToken  each a uvarint length and that many bytes
//	uses                       likewise (*)
//
// The unversioned layout lacks the fields with a star, and always has 9 sums.
//
// A new sum needs only an index, and a new kind of use nothing at all. A process that meets a sum or
// a version that it does not know fails that query or fold, and leaves the cells to a newer one.
func (c *cell) pack(b []byte) []byte {
	stored := c.sums[:]
	for len(stored) > 0 && stored[len(stored)-1] == 0 {
		stored = stored[:len(stored)-1]
	}
	b = append(b, cellVersion)
	b = binary.LittleEndian.AppendUint64(b, uint64(c.caller))
	b = binary.LittleEndian.AppendUint64(b, uint64(c.outcome))
	b = binary.AppendUvarint(b, uint64(c.at))
	b = binary.AppendUvarint(b, uint64(len(stored)))
	for _, n := range stored {
		b = binary.AppendUvarint(b, uint64(n))
	}
	b = binary.AppendUvarint(b, c.busy)
	for _, text := range [...][]byte{c.tags, c.latency, c.firstToken, c.uses} {
		b = appendText(b, text)
	}
	return b
}

func appendText[T string | []byte](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}
