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

// unpack calls fn on each cell of packed. The cell is reused, and its slices point into packed.
func (l layout) unpack(packed []byte, fn func(*cell) error) error {
	return l.unpackExcept(nil, packed, 0, fn)
}

// unpackExcept is unpack without the cells that skips picks, which are passed over in a fraction of the time.
// Each cell's time is counted from origin.
func (l layout) unpackExcept(skips skipper, packed []byte, origin int64, fn func(*cell) error) error {
	var c cell
	u := unpacker{packed: packed}
	for u.left() > 0 {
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
	packed []byte
	// at is how much has been read. A slice of the rest would cost a write barrier at each step.
	at      int
	damaged bool
}

func (u *unpacker) left() int { return len(u.packed) - u.at }

func (u *unpacker) fail() { u.at, u.damaged = len(u.packed), true }

// head reads a cell up to its sums, and returns how many of those are stored.
func (u *unpacker) head(l layout, c *cell) (storedSums int, err error) {
	if l == versioned && u.number() != cellVersion {
		return 0, errNewerCell
	}
	if u.left() < 16 {
		return 0, errDamaged
	}
	c.caller = int64(binary.LittleEndian.Uint64(u.packed[u.at:]))
	c.outcome = int64(binary.LittleEndian.Uint64(u.packed[u.at+8:]))
	u.at += 16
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
	if u.left() >= 4 && binary.LittleEndian.Uint32(u.packed[u.at:]) == 0 {
		u.at += texts
		return
	}
	for range texts {
		u.text()
	}
}

// number reads a uvarint. Most have one byte.
func (u *unpacker) number() uint64 {
	if u.at < len(u.packed) && u.packed[u.at] < 0x80 {
		u.at++
		return uint64(u.packed[u.at-1])
	}
	n, size := binary.Uvarint(u.packed[u.at:])
	if size <= 0 {
		u.fail()
		return 0
	}
	u.at += size
	return n
}

// numbers is quicker than calling number for each, and a report spends much of its time here.
func (u *unpacker) numbers(into []int64) {
	packed, at := u.packed, u.at
	for i := range into {
		n, size := binary.Uvarint(packed[at:])
		if size <= 0 {
			u.fail()
			return
		}
		into[i], at = int64(n), at+size
	}
	u.at = at
}

// skipNumbers passes over count uvarints, eight bytes at a time. Only the last byte of each has no high bit.
func (u *unpacker) skipNumbers(count int) {
	const highBits = 0x8080808080808080
	for count > 0 && u.left() >= 8 {
		ends := ^binary.LittleEndian.Uint64(u.packed[u.at:]) & highBits
		if found := bits.OnesCount64(ends); found < count {
			u.at, count = u.at+8, count-found
			continue
		}
		for range count - 1 {
			ends &= ends - 1 // drops the lowest bit
		}
		u.at += bits.TrailingZeros64(ends)/8 + 1
		return
	}
	for range count {
		u.number()
	}
}

// text returns nil for one that is empty.
func (u *unpacker) text() []byte {
	size := u.number()
	if size == 0 {
		return nil
	}
	if size > uint64(u.left()) {
		u.fail()
		return nil
	}
	start := u.at
	u.at += int(size)
	return u.packed[start:u.at]
}
