package ledger

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

var (
	errDamaged   = errors.New("the ledger is damaged: a roll-up cannot be read")
	errNewerCell = fmt.Errorf("%w, unless a newer release of Spillway wrote it", errDamaged)
)

// A skipper picks the callers whose cells need not be decoded. A nil one picks none.
type skipper func(callerID int64) bool

// unpack calls fn on each cell of packed, with its time counted from origin.
// The cell is reused, and its slices point into packed.
func (l layout) unpack(packed []byte, origin int64, fn func(*cell) error) error {
	return l.unpackExcept(nil, packed, origin, fn)
}

// unpackExcept is unpack without the cells that skips picks, which are passed over in a fraction of the time.
func (l layout) unpackExcept(skips skipper, packed []byte, origin int64, fn func(*cell) error) error {
	var c cell
	u := unpacker{rest: packed}
	for len(u.rest) > 0 {
		storedSums, err := u.head(l, &c)
		if err != nil {
			return err
		}
		isSkipped := skips != nil && skips(c.caller)
		if isSkipped {
			u.skipFigures(l, storedSums)
		} else {
			u.figures(l, storedSums, &c)
		}
		if u.damaged {
			return errDamaged
		}
		if isSkipped {
			continue
		}
		c.at += origin
		if err := fn(&c); err != nil {
			return err
		}
	}
	return nil
}

// An unpacker reads the format of cell.pack.
type unpacker struct {
	rest    []byte
	damaged bool
}

// head reads a cell up to its sums, and returns how many of those are stored.
func (u *unpacker) head(l layout, c *cell) (storedSums int, err error) {
	if l == versioned && u.number() != cellVersion {
		return 0, errNewerCell
	}
	if len(u.rest) < 16 {
		return 0, errDamaged
	}
	c.caller = int64(binary.LittleEndian.Uint64(u.rest))
	c.outcome = int64(binary.LittleEndian.Uint64(u.rest[8:]))
	u.rest = u.rest[16:]
	c.at = int64(u.number())
	if l == unversioned {
		return unversionedSums, nil
	}
	stored := u.number()
	if stored > uint64(sumCount) {
		return 0, errNewerCell
	}
	return int(stored), nil
}

// figures reads all that follows the head.
func (u *unpacker) figures(l layout, storedSums int, c *cell) {
	c.sums = sums{}
	u.numbers(c.sums[:storedSums])
	c.busy = u.number()
	c.tags, c.latency, c.firstToken = u.text(), u.text(), u.text()
	if l == versioned {
		c.uses = u.text()
	}
}

// skipFigures passes over what figures would read.
func (u *unpacker) skipFigures(l layout, storedSums int) {
	u.skipNumbers(storedSums + 1)
	texts := 3
	if l == versioned {
		texts++
	}
	// In most cells of the family byCaller, all the texts are empty.
	if len(u.rest) >= 4 && binary.LittleEndian.Uint32(u.rest) == 0 {
		u.rest = u.rest[texts:]
		return
	}
	for range texts {
		u.text()
	}
}

// number reads a uvarint. Most have one byte.
func (u *unpacker) number() uint64 {
	if rest := u.rest; len(rest) > 0 && rest[0] < 0x80 {
		u.rest = rest[1:]
		return uint64(rest[0])
	}
	n, size := binary.Uvarint(u.rest)
	if size <= 0 {
		u.rest, u.damaged = nil, true
		return 0
	}
	u.rest = u.rest[size:]
	return n
}

// numbers is quicker than calling number for each, and a report spends much of its time here.
func (u *unpacker) numbers(into []int64) {
	rest, at := u.rest, 0
	for i := range into {
		n, size := binary.Uvarint(rest[at:])
		if size <= 0 {
			u.rest, u.damaged = nil, true
			return
		}
		into[i], at = int64(n), at+size
	}
	u.rest = rest[at:]
}

// skipNumbers passes over count uvarints, eight bytes at a time. Only the last byte of each has no high bit.
func (u *unpacker) skipNumbers(count int) {
	const highBits = 0x8080808080808080
	rest := u.rest
	for count > 0 && len(rest) >= 8 {
		ends := ^binary.LittleEndian.Uint64(rest) & highBits
		if found := bits.OnesCount64(ends); found < count {
			rest, count = rest[8:], count-found
			continue
		}
		for ; count > 1; count-- {
			ends &= ends - 1 // drops the lowest bit
		}
		rest, count = rest[bits.TrailingZeros64(ends)/8+1:], 0
	}
	u.rest = rest
	for range count {
		u.number()
	}
}

func (u *unpacker) text() (text []byte) {
	size := u.number()
	if size > uint64(len(u.rest)) {
		u.rest, u.damaged = nil, true
		return nil
	}
	text, u.rest = u.rest[:size], u.rest[size:]
	return text
}
