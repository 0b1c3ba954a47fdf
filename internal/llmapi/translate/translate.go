// Package translate carries a call from its client's API to a lane's, and the answer back. It knows nothing of
// providers, Envoy or billing: the tokens that it tells the client of are those that the lane's meter read.
//
// There is one neutral form, and one codec for each API:
//
//	client's body --readRequest--> request --writeRequest--> lane's body
//	client's body <--writeAnswer, stream-- answer <--readAnswer, readEvent-- lane's body
//
// So another API is one more codec. Strings go from one body to the other as the JSON that they are.
//
// Nothing is lost in silence. A field that a codec neither carries nor knows as a hint is an Obstacle (decoder.go),
// and so is a feature that the lane's API lacks (features.go). Check finds both before the call is admitted, so
// Write cannot fail. An answer that has something without a counterpart becomes an error.
//
// A lane's signatures come back to it by way of the client (seal.go).
package translate

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// codec is all that is particular to one API.
type codec struct {
	api llmapi.API
	// carries are the features that it has.
	carries []feature
	// foldsNames is set if a request may spell each name in snake case too.
	foldsNames bool

	readRequest func(*request, object)
	// writeRequest writes the members of a request that needs no feature beyond carries.
	writeRequest func(*writer, *request, *lane)

	// readAnswer and readEvent are given no document that has an error at its top.
	readAnswer, readEvent func(*answer, object)
	// readFrame takes the place of readEvent where a stream is AWS's binary one.
	readFrame   func(a *answer, name []byte, o object)
	writeAnswer func(*answer)
	newStream   func(*answer) stream

	// countField has the answer to a call that counts tokens, and countOpening comes before it.
	// Both are empty for an API that has no such call.
	countField, countOpening string
}

var codecs = [...]*codec{&chatCodec, &responsesCodec, &messagesCodec, &geminiCodec, &converseCodec}

func indexOf(api llmapi.API) int {
	return slices.IndexFunc(codecs[:], func(c *codec) bool { return c.api == api })
}

func codecOf(api llmapi.API) *codec { return codecs[indexOf(api)] }

// Knows reports whether calls can be translated from and to api.
func Knows(api llmapi.API) bool { return indexOf(api) >= 0 }

// Obstacle is why a call cannot go to a lane of another API.
type Obstacle struct {
	// Field is a path in the request, such as tools[0].type. It is empty if the obstacle is the kind of call.
	Field string
	// Why follows the field in a sentence. Both may quote a few bytes of the request.
	Why string
}

func (o *Obstacle) String() string {
	if o.Field == "" {
		return "the call " + o.Why
	}
	return fmt.Sprintf("`%s` %s", o.Field, o.Why)
}

// Findings are what Check finds in a call.
type Findings struct {
	obstacles [len(codecs)]*Obstacle
	// Seals are the lanes' signatures in its envelopes. Each is good only at the account that made it.
	Seals []llmapi.State
	// MostGrowth bounds the bytes that any translation adds to the body, but for the name of the lane's model.
	MostGrowth int
}

// ObstacleTo returns the obstacle to a lane of api, which Knows, or nil if there is none.
func (f *Findings) ObstacleTo(api llmapi.API) *Obstacle { return f.obstacles[indexOf(api)] }

// Check finds out to which APIs a call can be translated. Knows must be true of its own, and body must be
// one that llmapi.Parse has accepted, here and in Write.
func Check(req *llmapi.Request, body []byte) (found Findings) {
	if why := req.WhyUntranslated(); why != "" {
		for i := range found.obstacles {
			found.obstacles[i] = &Obstacle{Why: why}
		}
		return found
	}
	r := read(req, body)
	defer r.release()
	for i, c := range codecs {
		found.obstacles[i] = c.obstacleTo(r, req.Op)
	}
	r.eachSigned(func(_ *part, state llmapi.State) { found.Seals = append(found.Seals, state) })
	if r.obstacle == nil {
		found.MostGrowth = r.mostGrowth()
	}
	return found
}

func (c *codec) obstacleTo(r *request, op llmapi.Op) *Obstacle {
	counts := op == llmapi.CountTokens
	if r.obstacle != nil {
		return r.obstacle
	}
	if counts && c.countField == "" {
		return &Obstacle{Why: "counts tokens, which cannot be done there"}
	}
	for f, field := range r.uses {
		if field != "" && !slices.Contains(c.carries, feature(f)) {
			return &Obstacle{Field: field, Why: lacking[f]}
		}
	}
	return nil
}

func (r *request) mostGrowth() int {
	// These cover the punctuation, the ids and the settings that a codec adds.
	const perPart, perRequest = 200, 1024
	// A schema's objects may each gain a keyword.
	growth := perRequest + r.added + 3*len(r.format.schema.value)
	longestName := 0
	for i := range r.parts {
		p := &r.parts[i]
		growth += perPart
		switch {
		case p.isJSON || p.isDecoded:
			growth += len(p.text)
		case p.kind == kindResult:
			growth += longestName // Gemini repeats the call's
		}
		if p.kind == kindCall {
			longestName = max(longestName, len(p.name))
		}
	}
	return growth + perPart*len(r.tools)
}

var requests = sync.Pool{New: func() any { return new(request) }}

func read(req *llmapi.Request, body []byte) *request {
	client := codecOf(req.API)
	r := requests.Get().(*request)
	r.isStrict, r.foldsNames = true, client.foldsNames
	r.counts = req.Op == llmapi.CountTokens
	o := r.root(bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))))
	client.readRequest(r, o)
	o.close()
	return r
}

// release keeps the memory of r for another call, but nothing that points into this one's body.
func (r *request) release() {
	const mostParts, mostScratch = 8192, 64 << 10
	if cap(r.parts)+cap(r.tools) > mostParts || cap(r.scratch) > mostScratch {
		return
	}
	clear(r.parts)
	clear(r.tools)
	clear(r.members[:cap(r.members)])
	*r = request{decoder: decoder{members: r.members[:0]}, parts: r.parts[:0], tools: r.tools[:0], scratch: r.scratch}
	requests.Put(r)
}

// Lane is where a translated call goes.
type Lane struct {
	llmapi.Target
	// MaxOutput is the maximum of a call that has none, for an API that demands one.
	MaxOutput int64
	// RefusesMaxTokens is set for a chat server that may take only max_completion_tokens, whatever the model's name.
	RefusesMaxTokens bool
	// CountsBareRequest is set for a Gemini server that counts the tokens of a request which is not wrapped.
	CountsBareRequest bool
	// TakesTemplateSettings is set for a chat server that hands chat_template_kwargs to the model's template.
	TakesTemplateSettings bool
	// IsForeign picks the Seals that the lane cannot read. It may be nil.
	IsForeign func(llmapi.StateKey) bool
}

// lane is a Lane with what a codec needs to know of the call besides its body.
type lane struct {
	Lane
	model   text
	op      llmapi.Op
	streams bool
}

func (l *lane) counts() bool { return l.op == llmapi.CountTokens }

// Call is what is needed to translate the answer to a call, from any lane. It holds no part of the body.
type Call struct {
	// LeavesThinkingOn is set if the client asked for no thinking, and the lane's model may think all the same.
	LeavesThinkingOn bool

	request *llmapi.Request
	expects expectations
}

// Write returns the path and the body of a call at a lane to whose API Check found no obstacle.
func Write(req *llmapi.Request, body []byte, to Lane) (path string, translated []byte, call *Call) {
	r := read(req, body)
	defer r.release()
	r.eachSigned(func(p *part, state llmapi.State) {
		if to.IsForeign != nil && to.IsForeign(state.Key) {
			p.seal.signature = nil
		}
	})
	call = &Call{request: req, expects: r.expects}
	call.expects.streams, call.expects.asArray = req.Stream && !req.StreamsAsArray(), req.StreamsAsArray()
	call.expects.wantsUsage = req.AsksUsage()
	if req.API == llmapi.Responses {
		call.expects.tools = compactOr(r.expects.tools, "[]")
		call.expects.toolChoice = compactOr(r.expects.toolChoice, `"auto"`)
	}

	l := &lane{to, textOf(to.Model), req.Op, req.Stream}
	call.LeavesThinkingOn = r.reasoning.fitNoThinking(l) && !l.counts()

	// Each part may need more punctuation than it had.
	const perPart, perRequest = 40, 512
	w := writer{out: make([]byte, 0, len(body)+perPart*(len(r.parts)+len(r.tools))+perRequest), scratch: r.scratch}
	codecOf(to.API).writeRequest(w.raw("{"), r, l)
	w.out = req.AppendTier(w.out, to.Target)
	r.scratch = w.scratch
	return req.TranslatedPath(to.Target), w.raw("}").out, call
}

func compactOr(v value, absent string) value {
	if v == nil {
		return value(absent)
	}
	return appendCompact(make([]byte, 0, len(v)), v)
}
