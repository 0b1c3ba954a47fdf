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
	s.Reader, s.bulk = jsonscan.NewReader(body), r.layout.bulk
	s.SkipTo(r.layout.bom)
	s.request()
	switch {
	case s.key != 0:
		return Conversation{ID: s.key}
	case s.opened && s.opening != 0:
		return Conversation{ID: s.opening, Tentative: !s.continued}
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
	// opened is set after the first user message, and answered after a later one of the model's. continued is
	// set if anything follows that, since a last message of the model's only begins the answer.
	opened, answered, continued bool
}

func (s *conversationScan) request() {
	s.members(func(name []byte) {
		rank := slices.IndexFunc(s.fields.keys, func(key keyField) bool { return key.name == string(name) })
		switch {
		case rank >= 0:
			s.keyValue(rank)
		case slices.Contains(s.fields.preamble, string(name)):
			s.opening += s.sumOfStrings()
		case s.fields.messages != "" && s.fields.messages == string(name):
			s.messages()
		default:
			s.skipBulk()
		}
	})
}

// skipBulk is skip, but jumps over a value whose end the first pass has noted.
func (s *conversationScan) skipBulk() {
	for _, value := range s.bulk {
		if value.from == s.Pos() {
			s.SkipTo(value.to)
			return
		}
	}
	s.skip()
}

// messages passes the turns, and reads only as many as it takes to know the opening and whether it was continued.
func (s *conversationScan) messages() {
	if s.Peek() != '[' {
		s.message()
		return
	}
	atList := s.Reader
	for more := s.Enter(']'); more; more = s.Next(']') {
		if s.answered {
			s.continued, s.Reader = true, atList
			s.skipBulk()
			return
		}
		s.message()
	}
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

func (s *conversationScan) message() {
	role, sum := s.roleAndSum()
	if s.opened {
		s.answered = role != "user" && role != "system" && role != "developer"
		return
	}
	s.opening += sum
	s.opened = role == "user"
}

// roleAndSum passes a message. A bare text is the user's. The members of one after the opening are not summed.
func (s *conversationScan) roleAndSum() (role string, sum uint64) {
	if s.Peek() == '"' {
		return "user", s.sumOfStrings()
	}
	role = s.fields.defaultRole
	s.members(func(name []byte) {
		switch {
		case string(name) == "role" && s.Peek() == '"':
			role = unquote(s.rawValue())
		case s.opened:
			s.skip()
		default:
			sum += s.sumOfMember(name)
		}
	})
	return role, sum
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
