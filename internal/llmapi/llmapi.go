// Package llmapi knows the wire formats of the model APIs and MCP: their paths, the few request fields
// that Spillway reads or rewrites, and their errors. It knows nothing of providers, Envoy, limits or
// configuration.
//
// Each API is one spec, in a file named for it. The rest of the package reads the spec and never asks
// which API it has. The shape of an API's responses is in the package meter, which the spec refers to.
//
// A call has two APIs. The client's (Route.API, Request.API) decides how the request is read, and the
// form of errors and of the cut event. The lane's (Target.API) decides the path, the tier field and how
// the response is metered. Where they differ, the package translate writes the request and the answer.
package llmapi

import (
	"net/url"
	"slices"

	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
)

// API is the name of a protocol, as the ledger and the metrics give it.
type API string

func init() {
	register(&chat, &completions, &embeddings, &responses, &messages, &gemini, &converse,
		&rerank, &moderations, &images, &speech, &transcription, &mcp)
}

// spec is all that is particular to one API. A field left at zero means that the API lacks the feature.
type spec struct {
	api API
	// otelOperation is OpenTelemetry's gen_ai.operation.name.
	otelOperation string
	example       Example

	// bases are the path prefixes at which a request is taken for this API until the rest says otherwise.
	bases []base
	// actions are its calls.
	actions []action
	// methods are the HTTP methods that they take.
	methods []string
	// modelPrefix is set if the path names the model, as "/" + modelPrefix + model + action, and not the body.
	modelPrefix string
	// countedModel, if set, returns the name under which such a path counts a model's tokens.
	countedModel func(string) string
	// modelIsOneSegment is set if a slash in that name must be escaped.
	modelIsOneSegment bool
	// readQuery returns the client's key, and the parameters that go on to the provider. Those must be
	// constants, so that no parameter can steer a provider.
	readQuery func(a action, query url.Values) (key, forwarded string)
	// claimListing adapts a route that lists models, if its headers show a client of this API.
	claimListing func(r Route, hasHeader func(name string) bool) Route

	// sharedHeaders are request headers that go on to a provider, whatever the call's API.
	sharedHeaders []string
	// demandedHeader is the name and value of one that a request must have, for a client of another API.
	demandedHeader [2]string
	// ownHeaders go on only in a call of this API.
	ownHeaders []string
	// headerPrefix begins further ownHeaders, and response headers that go on to the client.
	headerPrefix string
	// requestIDHeader is where its SDKs look for the request's id, if not in x-request-id.
	requestIDHeader string

	// fields are the members of a request that are read or rewritten.
	fields []fieldName
	// hasConverseBlocks is set if a message's blocks are known by their one key, and have no type.
	hasConverseBlocks bool
	// defaultModel is the service of a request that names none.
	defaultModel string
	// measure completes a request to a model that may be sold by the piece. files are those of a form.
	measure func(r *Request, s *scan, files [][]byte) *Error
	// conversation says where a request shows which conversation it belongs to.
	conversation conversationFields
	// stateFields name state at the top of a request, by their folded names, in this API only.
	stateFields map[string]*stateField
	// hasItems is set if the objects in "input" have ids, by which a provider may look them up.
	hasItems bool
	// isJSONRPC is set if a body is JSON-RPC messages. They count as queries, use no tokens, and go
	// unchanged to the server's own URL.
	isJSONRPC bool
	// tierField is the member that asks for a tier.
	tierField string
	// tierIsObject is set if that member is an object, which has the word as its type.
	tierIsObject bool
	// hasOutput is set if its calls generate tokens.
	hasOutput bool
	// maximumFields are those that every server of the API obeys as a bound on the output.
	maximumFields []field
	// thinksWithinMaximum is set if a thinking budget is part of that bound, and not on top of it.
	thinksWithinMaximum bool
	// answersEachPrompt is set if a request may list prompts, each with choices of its own.
	answersEachPrompt bool
	// openEndedSettings make a provider load or fetch input that is not in the body. Each is the end of a
	// folded name, and is looked for at any depth.
	openEndedSettings []string
	// inputIsText is set if a bare string in "input" is text even when it is an image's data: URL.
	inputIsText bool
	// streamsUsageOnRequest is set if a stream has usage only with stream_options.include_usage.
	streamsUsageOnRequest bool

	// response says how to meter a response.
	response *meter.Format
	// mayAnswerOpaquely is set if a response may be a recording or a plain text.
	mayAnswerOpaquely bool
	// made also reads the state that a response makes, and madeInThread does so for a call that has a "thread".
	made, madeInThread *stateReader
	// errorBody renders an error, and cutEvent the event that raises one in a stream.
	errorBody func(*Error) object
	cutEvent  func(*Error) []byte
	// keepAlive is set if its SDKs cannot read a comment in a stream.
	keepAlive []byte

	// tierMember is the text that adds tierField to a body, up to its value. register sets it.
	tierMember string
}

// unknownAPI stands for a call whose API is not known. It has no feature, and its errors take the form
// that most clients read.
var unknownAPI = spec{errorBody: openAIErrorBody, cutEvent: openAICutEvent}

// tierObjectOpening stands before the word in a tier that is an object.
const tierObjectOpening = `{"type":"`

var specs []*spec

func register(all ...*spec) {
	specs = all
	for _, s := range specs {
		s.tierMember = `,"` + s.tierField + `":"`
		if s.tierIsObject {
			s.tierMember = `,"` + s.tierField + `":` + tierObjectOpening
		}
		registerRoutes(s)
	}
}

func (a API) spec() *spec {
	for _, s := range specs {
		if s.api == a {
			return s
		}
	}
	return &unknownAPI
}

func (s *spec) namesModelInPath() bool { return s.modelPrefix != "" }

// APIs lists every API.
func APIs() []API {
	apis := make([]API, len(specs))
	for i, s := range specs {
		apis[i] = s.api
	}
	return apis
}

// HasTier reports whether any call in the API can be served as priority or flex.
func (a API) HasTier() bool { return a.spec().tierField != "" }

// HasOutput reports whether any call in the API generates tokens.
func (a API) HasOutput() bool { return a.spec().hasOutput }

// StreamsFrames reports whether the API's streams are AWS's binary ones, and not server-sent events.
func (a API) StreamsFrames() bool { return a.spec().response.StreamsFrames() }

// IsTokenless reports whether the API's calls reach no model, and are counted only as queries.
func (a API) IsTokenless() bool { return a.spec().isJSONRPC }

// OTelOperation returns OpenTelemetry's name for what the API's calls do.
func (a API) OTelOperation() string { return a.spec().otelOperation }

// RequestIDHeader returns the response header in which the API's SDKs look for the request's id,
// or "" if that is x-request-id.
func (a API) RequestIDHeader() string { return a.spec().requestIDHeader }

// ForwardsHeader reports whether a request header, in lower case, is one that an API defines and that
// goes on in a call of a.
func (a API) ForwardsHeader(name []byte) bool {
	for _, s := range specs {
		if slices.Contains(s.sharedHeaders, string(name)) {
			return true
		}
	}
	own := a.spec()
	return slices.Contains(own.ownHeaders, string(name)) || own.hasHeaderPrefix(name)
}

// IsResponseHeader reports whether a response header, in lower case, is one that an API defines.
func IsResponseHeader(name []byte) bool {
	return slices.ContainsFunc(specs, func(s *spec) bool { return s.hasHeaderPrefix(name) })
}

func (s *spec) hasHeaderPrefix(name []byte) bool {
	length := len(s.headerPrefix)
	return length > 0 && len(name) >= length && string(name[:length]) == s.headerPrefix
}
