package translate

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// answer is a model's answer in the neutral form: a list of blocks, and why it stopped. The lane's codec adds
// to it as the bytes come, whether those are a stream or not. The client's codec writes it when it is
// finished, or is told of each step through stream.
//
// One block is open at a time, as most APIs demand. Some servers interleave the arguments of parallel calls.
// So a block that begins while the open call's arguments are incomplete waits, and goes out in one piece
// when that call has ended. Nothing else is ever held back.
type answer struct {
	writer
	Origin
	expects expectations
	// stream is nil for a client that gets the answer whole.
	stream stream
	// keepsText is set if texts are needed after they have passed.
	keepsText bool

	model  text
	blocks []*block
	// sent is how many blocks have been opened. The last of them is open, unless it isClosed.
	sent int
	// kept is the size of the blocks.
	kept int
	// calls finds the latest tool call with a key.
	calls map[string]*block
	// streamed has the kinds of block that the lane has sent in pieces.
	streamed [kindCall]bool

	hasStarted, hasStopped, isFinished bool
	stop                               stopReason
	stopSequence                       text
	usage                              billing.Usage
	tier                               billing.Tier
	failure                            *llmapi.Error
}

// expectations is what a request says of the form of its answer.
type expectations struct {
	// streams is set for server-sent events, and asArray for Gemini's other kind of stream.
	streams, asArray bool
	wantsUsage       bool
	// noThoughts is set for a client that would take reasoning for the answer. It still gets the seals.
	noThoughts bool
	// textFirst is set for a client that takes the first block for the answer, so that none may be a bare seal.
	textFirst bool

	// An answer of the Responses API repeats these.
	tools, toolChoice value
	oneCallAtMost     bool
	clientTools       clientTools
}

// stream writes an answer as its client's events.
type stream interface {
	start()
	open(b *block)
	add(b *block, piece text)
	close(b *block)
	finish()
}

type stopReason uint8

const (
	stopEnd stopReason = iota
	stopAtSequence
	stopForTools
	stopAtLength
	stopFiltered
)

func (a *answer) isOver() bool { return a.isFinished || a.failure != nil }

// start takes the name of the model, if it is not known yet.
func (a *answer) start(model text) {
	if !a.hasStarted && len(model) > 0 {
		a.model = bytes.Clone(model)
	}
}

func (a *answer) ensureStarted() {
	if !a.hasStarted && a.stream != nil {
		a.stream.start()
	}
	a.hasStarted = true
}

func (a *answer) addText(piece text) {
	if len(piece) > 0 {
		a.extend(a.current(kindText), piece)
	}
}

// addReasoning takes the form of its seal too, since most reasoning has no other.
func (a *answer) addReasoning(piece text, form string) {
	if len(piece) > 0 {
		b := a.current(kindReasoning)
		b.seal.form = form
		a.extend(b, piece)
	}
}

// sign gives a signature to the reasoning that is under way, or to none, and ends that.
func (a *answer) sign(s seal) {
	if len(s.signature) == 0 || (a.expects.textFirst && a.unended(kindReasoning) == nil) {
		return
	}
	b := a.current(kindReasoning)
	b.seal.form = cmp.Or(s.form, b.seal.form)
	b.seal.id, b.seal.signature = bytes.Clone(s.id), bytes.Clone(s.signature)
	a.keep(len(s.id) + len(s.signature))
	a.end(b)
}

// beginCall begins a tool call, which the lane's later events know by key.
func (a *answer) beginCall(key []byte, id, name text) *block {
	b := &block{kind: kindCall, id: a.idOfCall(id), name: bytes.Clone(name)}
	if a.calls == nil {
		a.calls = map[string]*block{}
	}
	a.calls[string(key)] = b
	a.keep(len(key) + len(id) + len(name))
	return a.begin(b)
}

// idOfCall returns a copy of the lane's id for the next call, or makes one that no other answer has.
func (a *answer) idOfCall(id text) text {
	if len(id) > 0 {
		return bytes.Clone(id)
	}
	return callIDFrom(strconv.AppendInt([]byte(a.ID+"/"), int64(len(a.blocks)), 10))
}

// addCall adds a whole tool call whose arguments are an object.
func (a *answer) addCall(id, name text, arguments value) {
	b := a.beginCall(nil, id, name)
	a.addArguments(b, arguments)
	a.end(b)
}

// addArguments takes them as a piece of a string, or whole as an object.
func (a *answer) addArguments(call *block, arguments value) {
	piece := arguments.text()
	if arguments.isObject() {
		piece = appendEscaped(nil, appendCompact(nil, arguments))
	}
	switch {
	case len(piece) == 0:
		return
	case call == nil:
		a.failUnreadable("it has arguments for a tool call that it never began")
	case !call.isClosed:
		a.extend(call, piece)
	case !isBlank(piece):
		a.failUnreadable("it has more arguments for a tool call that had ended")
	}
}

// argumentsOf returns those of a call as an object. If they are none it returns nil, and fails an answer that
// was not cut off by its maximum.
func (a *answer) argumentsOf(call *block) value {
	arguments := objectIn(call.content, &a.scratch)
	if arguments == nil && a.stop != stopAtLength {
		a.failUnreadable("the model called a tool with arguments that are not a JSON object")
	}
	return arguments
}

// stopFor notes why the model stopped. A refusal stands, whatever the lane then calls its end.
func (a *answer) stopFor(reason stopReason) {
	a.hasStopped = true
	if a.stop != stopFiltered {
		a.stop = reason
	}
}

// finish ends an answer that is complete.
func (a *answer) finish() {
	if a.isOver() {
		return
	}
	a.ensureStarted()
	for _, b := range a.blocks {
		b.hasEnded = true
	}
	a.advance()
	// Not every lane says so, and not every lane that says so has a call.
	if a.stop == stopEnd || a.stop == stopForTools {
		a.stop = stopEnd
		if a.has(kindCall) {
			a.stop = stopForTools
		}
	}
	a.usage, a.tier = a.Served()
	a.isFinished = true
	if a.stream != nil && a.failure == nil {
		a.stream.finish()
	}
}

func (a *answer) has(k kind) bool {
	return slices.ContainsFunc(a.blocks, func(b *block) bool { return b.kind == k })
}

// maxKept bounds what is held of an answer, and of one of its events. No model writes nearly as much.
const maxKept = 16 << 20

func (a *answer) keep(size int) {
	a.kept += size
	if a.kept > maxKept {
		a.failUnreadable("it is too large")
	}
}

func (a *answer) fail(err *llmapi.Error) {
	if a.failure == nil {
		a.failure = err
	}
}

// CodeUnreadable is that of the error for an answer which cannot be translated.
const CodeUnreadable = "upstream_untranslatable"

func (a *answer) failUnreadable(why string) {
	a.fail(&llmapi.Error{
		Status: http.StatusBadGateway, Code: CodeUnreadable,
		Message: "The model server's answer cannot be translated: " + why + ".",
	})
}

// failFor ends an answer that has something which the neutral form has not.
func (a *answer) failFor(what text) {
	a.failUnreadable(fmt.Sprintf("it has %.64q, which has no counterpart in the client's API", what.String()))
}

// tierMember names the tier that served, if one has and the client's API has a word for it. Only the word for
// the standard tier differs among them.
func (a *answer) tierMember(key, standard string) *writer {
	switch a.tier {
	case billing.Standard:
		return a.key(key).word(standard)
	case billing.Priority, billing.Flex:
		return a.key(key).word(string(a.tier))
	}
	return &a.writer
}

// joinedContent writes that of all blocks of a kind as one string.
func (a *answer) joinedContent(k kind) {
	a.raw(`"`)
	for _, b := range a.blocks {
		if b.kind == k {
			a.bytes(b.content)
		}
	}
	a.raw(`"`)
}
