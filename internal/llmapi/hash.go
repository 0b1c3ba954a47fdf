package llmapi

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/spillway-gateway/spillway/internal/llmapi/jsonscan"
)

// hashString returns the hash of what a JSON string says, however it is escaped, or 0 if it is empty. Its
// syntax must have been checked. A prompt may be many megabytes long, so it is not decoded into a copy.
func hashString(quoted []byte) uint64 {
	if len(quoted) <= len(`""`) {
		return 0
	}
	var hash xxhash.Digest
	hash.Reset()
	// A write costs more than a short text does, so those between escapes are gathered first.
	const batch = 512
	gathered := make([]byte, 0, batch+utf8.UTFMax)
	rest := quoted[1 : len(quoted)-1]
	for {
		plain := bytes.IndexByte(rest, '\\')
		if plain < 0 {
			_, _ = hash.Write(gathered)
			_, _ = hash.Write(rest)
			return hash.Sum64()
		}
		if len(gathered)+plain > batch {
			_, _ = hash.Write(gathered)
			_, _ = hash.Write(rest[:plain])
			gathered = gathered[:0]
		} else {
			gathered = append(gathered, rest[:plain]...)
		}
		var char rune
		char, rest = cutEscape(rest[plain+1:])
		gathered = utf8.AppendRune(gathered, char)
	}
}

// cutEscape decodes the escape that text begins with, whose backslash has been cut off.
func cutEscape(text []byte) (char rune, rest []byte) {
	if text[0] != 'u' {
		return rune(jsonscan.ShortEscapes[text[0]]), text[1:]
	}
	char, rest = cutHex(text[1:])
	second, isPaired := bytes.CutPrefix(rest, []byte(`\u`))
	if !utf16.IsSurrogate(char) || !isPaired {
		return char, rest
	}
	low, rest := cutHex(second)
	return utf16.DecodeRune(char, low), rest
}

func cutHex(text []byte) (char rune, rest []byte) {
	var value [2]byte
	_, _ = hex.Decode(value[:], text[:4])
	return rune(binary.BigEndian.Uint16(value[:])), text[4:]
}
