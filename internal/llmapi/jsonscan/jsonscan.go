// Package jsonscan walks JSON without decoding it, in two ways that no library offers. A Reader checks a
// whole body strictly and tells where each value stands. A Pusher follows a body that arrives in pieces,
// in fixed memory. Neither knows any API.
//
// The guard links this package into Envoy, so it imports as little as it can.
package jsonscan

import (
	"math/bits"
)

// escapedRuneBytes is the length that \uXXXX counts for: its usual one in UTF-8, so that the length
// of a text hardly depends on whether its encoder escapes.
const escapedRuneBytes = 3

// PlainEnd returns the index of the first quote, backslash or control character in b from i on, or
// len(b). Nearly every byte of a request or a response passes through here, so it tests eight at a time.
func PlainEnd(b []byte, i int) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(b); i += 8 {
		word := Word((*[8]byte)(b[i:]))
		// Flipping bit 1 puts the quote at 0x20, next to the control characters, so one subtraction finds both.
		quoteOrControl := (word ^ ones*0x02) - ones*0x21
		backslash := (word ^ ones*'\\') - ones
		if found := (quoteOrControl | backslash) &^ word & highBits; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(b) && b[i] != '"' && b[i] != '\\' && b[i] >= ' ' {
		i++
	}
	return i
}

// FlatEnd returns the index of the first quote, backslash or bracket in b from i on, or len(b). It also stops at the
// few other bytes from 0x7B up, and at ^ and _, which numbers and base64 do not have either.
func FlatEnd(b []byte, i int) int {
	for ; i+32 <= len(b); i += 32 {
		block := (*[32]byte)(b[i:])
		first := endsFlat((*[8]byte)(block[:8])) | endsFlat((*[8]byte)(block[8:16]))
		second := endsFlat((*[8]byte)(block[16:24])) | endsFlat((*[8]byte)(block[24:]))
		if first|second != 0 {
			break
		}
	}
	for i < len(b) && b[i] != '"' && b[i]|0x20 < '{' {
		i++
	}
	return i
}

// endsFlat is not 0 if FlatEnd stops at one of eight bytes.
func endsFlat(eight *[8]byte) uint64 {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	word := Word(eight)
	// Setting bit 5 puts the square brackets and the backslash among the braces, above the letters.
	aboveLetters := (word | ones*0x20) + ones*(0x80-'{')
	quote := (word ^ ones*'"') - ones
	return (word | aboveLetters | quote) & highBits
}
