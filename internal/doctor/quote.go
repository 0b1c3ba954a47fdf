package doctor

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/cloud"
)

const (
	// tellingPart is the length from which a piece of a secret is withheld. A server may repeat a key cut short,
	// escaped or in another letter case, so looking for the whole is not enough.
	tellingPart = 6
	// longestQuote is in bytes.
	longestQuote = 400
	redacted     = "[redacted]"
)

// disguisedKey matches a key that is masked but for its ends, or encoded.
var disguisedKey = regexp.MustCompile(`\*{3}|\w(\.{3}|…)\w|[A-Za-z0-9+=%]{24}`)

// quoter makes a server's words fit to be shown.
type quoter struct {
	// parts are those of the secrets, in lower case.
	parts []string
}

// quoter returns the one for s. signer may be nil.
func (s *server) quoter(signer *cloud.Credential) (q quoter) {
	secrets := s.lane.Upstream.Secrets()
	if signer != nil {
		secrets = append(secrets, signer.Token)
	}
	for word := range strings.FieldsSeq(strings.ToLower(strings.Join(secrets, " "))) {
		size := min(tellingPart, len(word))
		for i := range len(word) - size + 1 {
			q.parts = append(q.parts, word[i:i+size])
		}
	}
	return q
}

// quote withholds each word that has part of a secret, or looks like one in disguise.
func (q quoter) quote(text string) string {
	return withheld(text, func(word string) bool { return disguisedKey.MatchString(word) || q.isIn(word) })
}

// quoteNames is quote for the names of models, which may well look like keys.
func (q quoter) quoteNames(text string) string { return withheld(text, q.isIn) }

func (q quoter) isIn(word string) bool {
	word = strings.ToLower(word)
	return slices.ContainsFunc(q.parts, func(part string) bool { return strings.Contains(word, part) })
}

// withheld replaces the words that are secret, and ends before the one that would make the text too long.
func withheld(text string, isSecret func(word string) bool) string {
	var words []string
	length := 0
	for word := range strings.FieldsSeq(text) {
		if len(word) > longestQuote || isSecret(word) {
			word = redacted
		}
		length += len(word) + 1
		if length > longestQuote {
			return strings.Join(words, " ") + " ..."
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
