package jsonscan

import (
	"bytes"
	"strings"
	"testing"
)

func TestPlainEndFindsExactlyTheSpecialBytes(t *testing.T) {
	expectEndsAt(t, PlainEnd, func(c int) bool { return c < ' ' || c == '"' || c == '\\' })
}

func TestFlatEndFindsExactlyTheSpecialBytes(t *testing.T) {
	expectEndsAt(t, FlatEnd, func(c int) bool { return c >= '{' || strings.ContainsRune(`"[\]^_`, rune(c)) })
}

func expectEndsAt(t *testing.T, end func(b []byte, i int) int, special func(c int) bool) {
	for c := range 256 {
		for filler := range 256 {
			if special(filler) {
				continue
			}
			b, at, want := bytes.Repeat([]byte{byte(filler)}, 45), (c+filler)%45, 45
			b[at] = byte(c)
			if special(c) {
				want = at
			}
			if got := end(b, 0); got != want {
				t.Fatalf("%#x among %#x: got %d, want %d", c, filler, got, want)
			}
		}
	}
}
