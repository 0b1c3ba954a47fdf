package llmapi

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/spillway-gateway/spillway/internal/llmapi/jsonscan"
)

// Conversation tells which run of calls a call belongs to. It holds only a hash, and no key or prompt.
type Conversation struct {
	// ID is the same for every turn. It is 0 for a call that is part of no conversation.
	ID uint64
	// Tentative marks a first turn with no key, which may as well be a call that stands alone.
	Tentative bool
}

// sessionHeaders name a conversation. The first that a call has counts.
var sessionHeaders = []string{
	"x-claude-code-session-id",
	"session-id", "session_id", // Codex, now and earlier
	"x-session-id", "x-session-affinity", "x-opencode-session",
}

// SessionOf returns the conversation that a request's headers name, if any. header looks one up.
func SessionOf(header func(name string) []byte) Conversation {
	for _, name := range sessionHeaders {
		if key := header(name); len(key) > 0 {
			return ConversationWithKey(key)
		}
	}
	return Conversation{}
}

// ConversationWithKey returns the conversation of the calls that have key, in a session header or in the body.
func ConversationWithKey(key []byte) Conversation { return Conversation{ID: xxhash.Sum64(key)} }

// conversationFields says where an API's requests show their conversation.
type conversationFields struct {
	// keys may name it, the best first.
	keys []keyField
	// preamble are the members that stand before the messages in the prompt.
	preamble []string
	// messages is the member that lists the turns, and defaultRole the role of one that states none.
	messages, defaultRole string
}

// keyField is a member whose value is a key, or an object that has the key under inner.
type keyField struct{ name, inner string }

var promptCacheKey = keyField{name: "prompt_cache_key"}

// Conversation returns the call's conversation: the session that its headers name, or else the key in its
// body, or else how its prompt opens, up to and including the first user message. body is the one that r
// was parsed from. Reading it takes a second pass over the opening, which is why Parse does not.
func (r *Request) Conversation(body []byte, session Conversation) Conversation {
	api := r.API.spec()
	if !api.hasOutput || r.route.action.embeds {
		return Conversation{}
	}
	if session.ID != 0 {
		return session
	}
	s := conversationScan{fields: &api.conversation}
	s.Reader, s.layout = jsonscan.NewReader(body), r.layout
	s.SkipTo(s.bom)
	s.request()
	switch {
	case s.key != 0:
		return Conversation{ID: s.key}
	case s.turns.opening > 0 && s.opening != 0:
		return Conversation{ID: s.opening, Tentative: !s.turns.continued}
	}
	return Conversation{}
}

// conversationScan is a pass over a body whose syntax has been checked.
type conversationScan struct {
	scan
	fields *conversationFields
	// key is the hash of the best key so far, and keyRank its index in fields.keys.
	key     uint64
	keyRank int
	// opening adds up the hashes of the opening's strings. A sum does not depend on how a client nests or
	// orders them, so a text is the same as a list of one part with that text.
	opening uint64
}

func (s *conversationScan) request() {
	s.members(func(name []byte) {
		rank := slices.IndexFunc(s.fields.keys, func(key keyField) bool { return key.name == string(name) })
		switch {
		case rank >= 0:
			s.keyValue(rank)
		case slices.Contains(s.fields.preamble, string(name)):
			s.opening += s.sumOfStrings()
		case s.Pos() == s.turns.from:
			s.opening += s.sumOfOpening()
		case s.Pos() == s.tools.from:
			s.SkipTo(s.tools.to)
		default:
			s.skip()
		}
	})
}

// sumOfOpening passes the turns, of which it reads only those of the opening.
func (s *conversationScan) sumOfOpening() (sum uint64) {
	if s.Peek() != '[' {
		return s.sumOfStrings()
	}
	atList := s.Reader
	more := s.Enter(']')
	for i := 0; more && i < s.turns.opening; i++ {
		sum += s.sumOfStrings()
		more = s.Next(']')
	}
	s.Reader = atList
	s.SkipTo(s.turns.to)
	return sum
}

// members has member pass the value of each member of an object. It skips anything else.
func (s *conversationScan) members(member func(name []byte)) {
	if s.Peek() != '{' {
		s.skip()
		return
	}
	for more := s.Enter('}'); more; more = s.Next('}') {
		member(s.Key())
	}
}

// keyValue passes the value of the key field with the given rank.
func (s *conversationScan) keyValue(rank int) {
	if s.Peek() != '"' {
		s.members(func(name []byte) {
			if string(name) == s.fields.keys[rank].inner {
				s.keyValue(rank)
			} else {
				s.skip()
			}
		})
		return
	}
	key := hashString(s.rawValue())
	isBest := s.key == 0 || rank < s.keyRank
	if key != 0 && isBest {
		s.key, s.keyRank = key, rank
	}
}

// sumOfStrings passes a value, and adds up the hashes of what it says to the model.
func (s *conversationScan) sumOfStrings() (sum uint64) {
	switch s.Peek() {
	case '"':
		text := s.rawValue()
		// Claude Code puts a block before its system prompt that differs in each call.
		if !bytes.HasPrefix(text, []byte(`"x-anthropic-billing-header:`)) {
			sum = hashString(text)
		}
	case '[':
		s.oneOrMany(func() { sum += s.sumOfStrings() })
	default:
		s.members(func(name []byte) { sum += s.sumOfMember(name) })
	}
	return sum
}

// sumOfMember is sumOfStrings, but for the labels that clients add, move and drop between turns.
func (s *conversationScan) sumOfMember(name []byte) uint64 {
	switch string(name) {
	case "type", "role", "id", "status", "detail", "cache_control", "prompt_cache_breakpoint":
		s.skip()
		return 0
	default:
		return s.sumOfStrings()
	}
}
