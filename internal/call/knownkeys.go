package call

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/catalog"
)

// keyBorders are what may stand beside a key in a longer text, as in openai/KEY, key=KEY or 'KEY'.
const keyBorders = ":/=@+'|#~"

// mostBorders bounds the search, whose time grows with their square. No model's name or API's path has more.
const mostBorders = 24

// holdsKnownKey reports whether text may have a key of the configuration in it, a caller's or a server's.
// Those may be any words, so their shape does not give them away.
func holdsKnownKey(text string, c *catalog.Catalog) bool {
	pieces, areAll := piecesOf(text)
	if !areAll || slices.ContainsFunc(pieces, func(piece string) bool { return isCallersKey(piece, c) }) {
		return true
	}
	isInText := func(secret string) bool {
		if len(secret) < shortestSecret {
			return secret == text
		}
		return strings.Contains(text, secret)
	}
	return slices.ContainsFunc(c.ServerSecrets(), isInText)
}

func isCallersKey(text string, c *catalog.Catalog) bool {
	_, found := c.Keys[sha256.Sum256([]byte(text))]
	return found
}

// piecesOf returns each stretch of text from one border or end to another, unless there are too many.
// Callers' keys are known only by their hashes, so they cannot be searched for.
func piecesOf(text string) (pieces []string, areAll bool) {
	starts := []int{0}
	for end := range len(text) + 1 {
		if end < len(text) && strings.IndexByte(keyBorders, text[end]) < 0 {
			continue
		}
		if len(starts) > mostBorders {
			return nil, false
		}
		for _, start := range starts {
			pieces = append(pieces, text[start:end])
		}
		starts = append(starts, end+1)
	}
	return pieces, true
}
