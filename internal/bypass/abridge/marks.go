package abridge

import (
	"bytes"
	"math/rand/v2"
	"strconv"
)

// Marks is how each mark in one answer begins. A provider cannot guess it, and so cannot write a mark of its own.
// The length of the run and a zero byte follow. No secret has that byte, so Spillway never cuts a mark in two
// when it holds back what may be the start of one. The empty value is that of an answer with no marks.
type Marks string

// NewMarks returns a value for Permit.Marks.
func NewMarks() Marks {
	const base = 36
	return Marks("\x00" + strconv.FormatUint(rand.Uint64(), base) + strconv.FormatUint(rand.Uint64(), base) + ":")
}

func (m Marks) appendOne(dst []byte, length int) []byte {
	return append(strconv.AppendInt(append(dst, m...), int64(length), 10), 0)
}

// cut splits text around its first mark, and returns the length of that one's run.
func (m Marks) cut(text []byte) (before []byte, length int, after []byte, found bool) {
	if m == "" {
		return text, 0, nil, false
	}
	before, after, found = bytes.Cut(text, []byte(m))
	if !found {
		return text, 0, nil, false
	}
	digits, after, _ := bytes.Cut(after, []byte{0})
	length, err := strconv.Atoi(string(digits))
	if err != nil || length < 0 {
		return text, 0, nil, false
	}
	return before, length, after, true
}

// Measure returns how many of the provider's bytes a chunk stands for, and how many of those it leaves out.
func (m Marks) Measure(chunk []byte) (whole, leftOut int) {
	for {
		before, length, after, found := m.cut(chunk)
		whole, leftOut, chunk = whole+len(before)+length, leftOut+length, after
		if !found {
			return whole, leftOut
		}
	}
}
