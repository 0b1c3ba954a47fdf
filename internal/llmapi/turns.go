package llmapi

// turns is what the first pass notes of a request's messages, so that finding its conversation need not
// read them all again.
type turns struct {
	span
	// count is how many there are, and opening how many up to and including the user's first. That is 0 until then.
	count, opening int
	// answered is set after a later one of the model's. continued is set if anything follows that, since a
	// last message of the model's only begins the answer.
	answered, continued bool
}

func (t *turns) add(role string) {
	t.count++
	switch {
	case t.answered:
		t.continued = true
	case t.opening > 0:
		t.answered = role != "user" && role != "system" && role != "developer"
	case role == "user":
		t.opening = t.count
	}
}

// messages passes the value of key, with pass for each of its items. If they are the API's turns, it notes them.
func (s *scan) messages(key []byte, pass func()) {
	fields := &s.spec.conversation
	if string(key) != fields.messages {
		s.oneOrMany(pass)
		return
	}
	s.turns = turns{span: span{from: s.Pos()}}
	s.oneOrMany(func() {
		first := s.Peek()
		pass()
		switch {
		case first == '"':
			s.turns.add("user")
		case first == '{' && s.lastRole != nil:
			s.turns.add(string(s.lastRole))
		default:
			s.turns.add(fields.defaultRole)
		}
	})
	s.turns.to = s.Pos()
}
