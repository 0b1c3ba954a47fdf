package llmapi

import (
	"errors"

	"github.com/spillway-gateway/spillway/internal/llmapi/jsonscan"
)

// member is where an object's member stands. The zero member is an absent one.
type member struct {
	value span
	start int // of its key
}

func (m *member) present() bool { return m.value.to > 0 }

// extent is how far an object's members reach. For an empty object that is just inside the brace.
type extent struct {
	to, members int
}

// end is the empty range after the last member.
func (e extent) end() span { return span{e.to, e.to} }

// layout is all that rewriting, and any later pass, needs to know of a body.
type layout struct {
	bom           int // the length of a leading byte order mark
	top           extent
	streamOptions extent
	members       [rewrittenFields]member
	otherModels   []otherModel
	// The turns and the tools are what makes a body large.
	turns turns
	tools span
}

// scan is one pass over a request body. It finds the fields and leaves their meaning to Parse.
type scan struct {
	jsonscan.Reader
	layout
	spec    *spec
	values  [fieldCount]span
	text    int64 // bytes of prompt passed so far
	prompts int64
	inputs  int64 // to embed
	bound   inputBound
	queries int
	output  outputSettings
	hosted  hostedTools
	folded  [32]byte // room for fold

	// lastRole is that of the message or part that ended last, or nil.
	lastRole []byte

	// mayHaveState is set by anything under which a stateScan could find some.
	mayHaveState bool
}

const byteOrderMark = "\ufeff"

func (s *scan) run(api *spec, body []byte) *Error {
	s.spec, s.Reader = api, jsonscan.NewReader(body)
	s.Accept(byteOrderMark)
	s.bom = s.Pos()
	if api.isJSONRPC {
		s.oneOrMany(s.rpcMessage)
	} else {
		s.top = s.object(api.fields)
	}
	s.End()
	s.tools = s.values[fieldTools]
	return refusalOf(s.Err())
}

// refusalOf puts what ended a scan in words for the client.
func refusalOf(err error) *Error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	if errors.Is(err, jsonscan.ErrTooDeep) {
		return badRequest("nested_too_deeply", "", "The request body nests more than %d levels deep.", jsonscan.MaxDepth)
	}
	return badRequest(codeInvalidJSON, "", "The request body is not valid JSON: %v.", err)
}

func (s *scan) isTrue(f field) bool { return string(s.raw(f)) == "true" }

// raw returns f's value as it is written, or nil if it is absent or null.
func (s *scan) raw(f field) []byte {
	if value := s.values[f].of(s.Body()); len(value) > 0 && value[0] != 'n' {
		return value
	}
	return nil
}

// object passes an object whose fields a provider must read exactly as Spillway does.
func (s *scan) object(fields []fieldName) extent {
	if s.Peek() != '{' {
		s.Expected("an object")
		return extent{}
	}
	e := extent{to: s.Pos() + 1}
	var seen [fieldCount]bool
	for more := s.Enter('}'); more; e.members++ {
		m := member{start: s.Pos()}
		key := s.Key()
		known := lookUp(fields, key)
		m.value.from = s.Pos()
		if known == nil {
			s.otherValue(fields, key)
		} else {
			s.checkField(known, &seen)
			s.fieldValue(known, key)
		}
		e.to = s.Pos()
		m.value.to = e.to
		more = s.Next('}')
		if known != nil && s.Err() == nil {
			s.record(known.field, m)
		}
	}
	return e
}

// checkField refuses a field that is repeated, or whose value is of the wrong type.
func (s *scan) checkField(known *fieldName, seen *[fieldCount]bool) {
	switch {
	case seen[known.field]:
		s.Fail(ambiguous(known.name, "The request gives %q more than once.", known.name))
	case !known.jsonType.admits(s.Peek()):
		s.skip() // a syntax error is the better explanation
		s.Fail(badRequest("invalid_type", known.name, "%q must be %s.", known.name, known.jsonType.name))
	}
	seen[known.field] = true
}

func (s *scan) record(f field, m member) {
	s.values[f] = m.value
	switch {
	case f == fieldModel && s.spec.namesModelInPath():
		s.addOtherModel(otherModel{m.value, "model"})
	case f < rewrittenFields:
		s.members[f] = m
	}
}

// otherValue passes the value of a parameter that has no field of its own.
func (s *scan) otherValue(fields []fieldName, key []byte) {
	name := s.fold(key)
	if err := checkUnknownKey(fields, key, name); err != nil {
		s.Fail(err)
	}
	if s.spec.isJSONRPC {
		s.skip()
		return
	}
	if first := s.Peek(); first == '"' || first == '{' || first == '[' {
		s.setting(nil, key, name)
		return
	}
	// A number or a switch, such as the temperature, is no part of the prompt.
	s.noteOpenEndedSetting(name)
	before := s.text
	if !s.outputSetting(name) && !s.toolSetting(name) {
		s.value()
	}
	s.text = before
}

func (s *scan) fieldValue(known *fieldName, key []byte) {
	if s.Peek() == 'n' {
		s.skip()
		return
	}
	switch known.field {
	case fieldMessages:
		s.messages(key, s.message)
	case fieldInput:
		s.messages(key, s.input)
	case fieldPrompt:
		s.oneOrMany(func() { s.prompt(key) })
	case fieldTools:
		s.settings(key)
	case fieldStreamOptions:
		s.streamOptions = s.object(known.inner)
	case fieldGenerationConfig, fieldModelSettings:
		s.object(known.inner)
	case fieldTier:
		s.tier(known)
	case fieldInnerTier:
		s.Fail(badRequest("unsupported_parameter", known.name,
			"%q is not supported there. Ask for a tier with %q.", known.name, s.spec.tierField))
	case fieldInnerRequests:
		s.oneOrMany(func() {
			s.inputs++
			s.object(known.inner)
		})
	case fieldOtherModels:
		s.Fail(badRequest("unsupported_parameter", known.name,
			"%q is not supported: it would reach models outside the service. The service's own fallbacks apply.",
			known.name))
	default:
		s.skip()
	}
}

func (s *scan) tier(known *fieldName) {
	if s.spec.tierIsObject {
		s.object(known.inner)
		return
	}
	s.skip()
}

// prompt counts a completion's prompt, which is anything but one token id. In Responses it is an object,
// which names a stored template.
func (s *scan) prompt(key []byte) {
	first := s.Peek()
	if !jsonscan.StartsNumber(first) {
		s.prompts++
	}
	s.bound.openEnded = s.bound.openEnded || first == '{'
	s.mayHaveState = s.mayHaveState || first == '{'
	s.settings(key)
}

// oneOrMany calls item for each element of an array, or once for any other value.
func (s *scan) oneOrMany(item func()) {
	if s.Peek() != '[' {
		item()
		return
	}
	for more := s.Enter(']'); more; more = s.Next(']') {
		item()
	}
}
