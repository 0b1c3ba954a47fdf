package config

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// MaxNameLength is the most bytes in a name.
const MaxNameLength = 256

// maxCandidates keeps a search quick. Among more names than this, some name is near anything.
const maxCandidates = 5000

// Suggest returns "; did you mean `NAME`?" for the candidate that word is most likely a slip for,
// or "" when none is close.
func Suggest(word string, candidates iter.Seq[string]) string {
	if len(word) > MaxNameLength {
		return ""
	}
	word = strings.ToLower(word)
	best, least := "", 1+min(3, max(1, len(word)/3))
	count := 0
	for candidate := range candidates {
		if count++; count > maxCandidates {
			return ""
		}
		if abs := max(len(candidate)-len(word), len(word)-len(candidate)); abs > least {
			continue
		}
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(word, lower)
		// Two swapped letters are one slip.
		if distance == 2 && sameLetters(word, lower) {
			distance = 1
		}
		if distance < least || distance == least && candidate < best {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return suggestionStart + best + "`?"
}

const suggestionStart = "; did you mean `"

// WithoutSuggestion returns a message without the ending that Suggest gave it.
func WithoutSuggestion(message string) string {
	message, _, _ = strings.Cut(message, suggestionStart)
	return message
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

var namePattern = regexp.MustCompile(`^[\pL\pM\pN._:/@+'|#=~-]+$`)

// Printable reports whether text has the shape of a name, so that a message may repeat it. Text of
// any other shape may be a line that ran on into a secret.
func Printable(text string) bool {
	return len(text) <= MaxNameLength && (IsPlainASCII(text) || namePattern.MatchString(text))
}

// IsPlainASCII reports whether text is made of ASCII letters, digits and . _ - : / @ +, and is not empty.
// Nearly every name is, and this is many times faster than a regular expression.
func IsPlainASCII(text string) bool {
	for i := range len(text) {
		b := text[i]
		isAlphanumeric := 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
		if !isAlphanumeric && strings.IndexByte("._-:/@+", b) < 0 {
			return false
		}
	}
	return text != ""
}
