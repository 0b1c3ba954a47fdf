package llmapi

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/spillway-gateway/spillway/internal/llmapi/eventstream"
	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
)

// Converse is Amazon Bedrock's Converse API.
const Converse API = "converse"

var converse = spec{
	api:           Converse,
	otelOperation: "chat",
	example: Example{
		Path: "/model/{service}/converse",
		Body: `{"messages": [{"role": "user", "content": [{"text": "Hello"}]}]}`,
	},

	bases: []base{{"/model", func(rest string) (Route, bool) { return Converse.spec().matchAction("/model" + rest) }}},
	actions: []action{
		{path: "/converse"},
		{path: "/converse-stream", streams: true},
		{path: "/count-tokens", op: CountTokens},
	},
	methods:           postOnly,
	modelPrefix:       "model/",
	modelIsOneSegment: true,
	countedModel:      WithoutGeography,
	headerPrefix:      "x-amzn-errortype",
	requestIDHeader:   "x-amzn-requestid",

	fields:            converseFields,
	hasConverseBlocks: true,
	tierField:         "serviceTier",
	tierIsObject:      true,
	hasOutput:         true,
	maximumFields:     []field{fieldMaxTokens},
	// A prompt's variables fill a template that Bedrock keeps.
	openEndedSettings: []string{"systemtool", "promptvariables"},

	conversation: conversationFields{preamble: []string{"system"}, messages: "messages"},

	response:  meter.Converse,
	made:      newStateReader(meter.Converse, madeByConverse),
	errorBody: converseErrorBody,
	cutEvent:  converseCutEvent,
	// A binary stream has nothing that every SDK passes over.
	keepAlive: []byte{},
}

// geography matches what makes a model's id that of an inference profile, such as "us." in us.anthropic.claude.
var geography = regexp.MustCompile(`^(arn:[^/]*:inference-profile/)?([a-z]{2}|us-gov|apac|global)\.`)

// WithoutGeography returns the id of the model behind one of Bedrock's inference profiles, and any other id as it is.
// Bedrock runs many models only under a profile, and counts tokens only without one.
func WithoutGeography(model string) string { return geography.ReplaceAllString(model, "") }

var madeByConverse = below([]madeField{
	{path: "signature", kind: Sealed},
	{path: "reasoningText.signature", kind: Sealed},
	{path: "redactedContent", kind: Sealed},
}, "output.message.content.reasoningContent", "delta.reasoningContent")

var converseFields = []fieldName{
	{"messages", fieldMessages, anything, nil},
	{"inferenceConfig", fieldGenerationConfig, anObject, []fieldName{{"maxTokens", fieldMaxTokens, aNumber, nil}}},
	{"toolConfig", fieldTools, anything, nil},
	{"serviceTier", fieldTier, anObject, []fieldName{{"type", fieldTierType, aString, nil}}},
	// Latency-optimised inference has a dearer price, which no lane has.
	{"performanceConfig", fieldSpeed, anObject, nil},
	{"additionalModelRequestFields", fieldModelSettings, anObject, []fieldName{
		{"service_tier", fieldInnerTier, anything, nil},
		{"speed", fieldInnerTier, anything, nil},
	}},
}

// converseBlock passes the value of key in a content block if only Converse gives it a meaning, and reports
// whether it did.
func (s *scan) converseBlock(key []byte) bool {
	switch string(key) {
	case "reasoningContent":
		s.mayHaveState = true
		s.content(false)
	case "toolResult", "reasoningText", "guardContent":
		s.content(false)
	case "image", "document", "video", "audio":
		p, files := part{attached: true}, s.bound.files
		s.converseFile(&p)
		s.endPart(&p, files)
	case "redactedContent":
		p := part{kind: []byte("redacted_thinking")}
		s.payload(&p, false)
		s.endPart(&p, s.bound.files)
	default:
		return false
	}
	return true
}

// converseSeal passes a block's reasoningContent, and returns its signature or its redacted data, or nil.
func (s *stateScan) converseSeal() (seal []byte) {
	s.eachMember(func(_ int, name []byte) {
		switch string(name) {
		case "signature", "redactedcontent":
			seal = s.quoted()
		case "reasoningtext":
			seal = s.converseSeal()
		default:
			s.skip()
		}
	})
	return seal
}

// converseFile passes a file, whose format and bytes stand at different depths, as one part.
func (s *scan) converseFile(p *part) {
	if s.Peek() != '{' {
		s.value()
		return
	}
	for more := s.Enter('}'); more; more = s.Next('}') {
		switch string(plainText(s.promptKey())) {
		case "format":
			p.noteConverseFormat(s.word())
		case "source", "s3Location":
			s.converseFile(p)
		case "bytes":
			s.payload(p, true)
		case "uri":
			s.payload(p, false)
		default:
			s.value()
		}
	}
}

func (p *part) noteConverseFormat(format []byte) {
	switch string(format) {
	case "txt", "md", "csv", "html":
		p.textFile = true
	case "png", "jpeg", "gif", "webp":
		p.imageFile = true
	default:
		p.otherFile = true
	}
}

// converseErrorBody has the type where AWS's SDKs look when no header gives it. They would take a code for one.
func converseErrorBody(e *Error) object {
	return e.withLimit(object{"__type": converseErrorType(e), "message": e.Message})
}

func converseErrorType(e *Error) string {
	switch e.Status {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden:
		return "AccessDeniedException"
	case http.StatusNotFound:
		return "ResourceNotFoundException"
	case http.StatusTooManyRequests:
		if e.Final {
			// The SDKs retry by the type, and know no x-should-retry.
			return "ServiceQuotaExceededException"
		}
		return "ThrottlingException"
	case http.StatusBadGateway, http.StatusServiceUnavailable:
		return "ServiceUnavailableException"
	case http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return "ModelTimeoutException"
	}
	if e.Status >= http.StatusInternalServerError {
		return "InternalServerException"
	}
	return "ValidationException"
}

// converseCutEvent is an exception. A stream has fewer types of those, and spells them with a small letter.
func converseCutEvent(e *Error) []byte {
	name := converseErrorType(e)
	if name != "ThrottlingException" && name != "ValidationException" && name != "ServiceUnavailableException" {
		name = "InternalServerException"
	}
	return eventstream.AppendException(nil, strings.ToLower(name[:1])+name[1:], marshal(object{"message": e.Message}))
}
