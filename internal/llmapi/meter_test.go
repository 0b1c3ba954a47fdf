package llmapi_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

const (
	sse       = "text/event-stream; charset=utf-8"
	plainJSON = "application/json"
)

// meteredAPIs are those whose usage is all in the answer. pieces_test.go has the others.
var meteredAPIs = slices.DeleteFunc(llmapi.APIs(), func(api llmapi.API) bool {
	return api.IsTokenless() || api.IsByThePiece()
})

// verdict is what a meter says of a response.
type verdict struct {
	usage                              billing.Usage
	estimated, done, failed, truncated bool
	tier                               billing.Tier
	events                             int
	// others lists the other models that the usage had, so that two verdicts can be compared.
	others string
}

// reading adds what the client received.
type reading struct {
	verdict
	shown string
}

func meter(r *llmapi.Request, contentType string, chunks ...string) reading {
	m := llmapi.NewMeter(r, r.API, contentType)
	var shown strings.Builder
	var buffer []byte
	for i, chunk := range chunks {
		buffer = append(buffer[:0], chunk...) // reused, so a meter that kept a chunk would show it
		out, changed := m.Write(buffer, i == len(chunks)-1)
		if !changed {
			out = buffer
		}
		shown.Write(out)
	}
	usage, estimated := m.Usage()
	var others string
	for _, other := range usage.Others() {
		others += other.Model + ": " + describe(other.Usage) + "; "
	}
	usage.SetOthers(nil)
	return reading{verdict{usage, estimated, m.Done(), m.Failed(), m.Truncated(), m.Tier(), m.Events(), others}, shown.String()}
}

func pieces(s string, size int) []string {
	var all []string
	for ; len(s) > size; s = s[size:] {
		all = append(all, s[:size])
	}
	return append(all, s, "")
}

// meterEveryWay reads body whole, a byte at a time and cut in two at every byte, and wants one result.
func meterEveryWay(t *testing.T, r *llmapi.Request, contentType, body string) reading {
	t.Helper()
	whole := meter(r, contentType, body)
	if got := meter(r, contentType, pieces(body, 1)...); got != whole {
		t.Fatalf("byte by byte: got %+v, but whole %+v", got, whole)
	}
	// A long body takes many cuts in each pass, too far apart to meet in one event of usual size.
	const apart = 1500
	for first := range min(len(body), apart) {
		if got := meter(r, contentType, append([]string{body[:first]}, pieces(body[first:], apart)...)...); got != whole {
			t.Fatalf("cut at %d: got %+v, but whole %+v", first, got, whole)
		}
	}
	return whole
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

const (
	chatText     = `{"choices":[{"delta":{"content":"12345678"},"finish_reason":null}],"usage":null}`
	chatFinish   = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	chatUsage    = `{"choices":[],"usage":{"prompt_tokens":30,"completion_tokens":7,"total_tokens":37,"prompt_tokens_details":{"cached_tokens":20,"cache_write_tokens":4}}}`
	messageStart = `{"type":"message_start","message":{"usage":{"input_tokens":6,"cache_read_input_tokens":20,"cache_creation_input_tokens":4,"output_tokens":1,"service_tier":"priority"}}}`
	messageText  = `{"type":"content_block_delta","delta":{"type":"text_delta","text":"12345678"}}`
	geminiText   = `{"candidates":[{"content":{"parts":[{"text":"12345678"}]}}],"usageMetadata":{"promptTokenCount":40,"candidatesTokenCount":9}}`
	geminiFinish = `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":25,"toolUsePromptTokenCount":5,"candidatesTokenCount":4,"thoughtsTokenCount":3,"trafficType":"PROVISIONED_THROUGHPUT"}}`

	inputEstimate = 11
)

var cachedUsage = billing.Usage{Input: 30, CachedInput: 20, CacheWrite: 4, Output: 7}

func guess(output int64) billing.Usage { return billing.Usage{Input: inputEstimate, Output: output} }

func wholeChat(usage string) string {
	return `{"choices":[{"message":{"content":"12345678"},"finish_reason":"stop"}],"usage":` + usage + `}`
}

var responses = []struct {
	name              string
	api               llmapi.API
	contentType, body string
	want              verdict
}{
	{"chat stream", llmapi.Chat, sse, ": hello\n\n" + events(chatText, chatFinish, chatUsage, "[DONE]"), verdict{usage: cachedUsage, done: true, events: 4}},
	{"no blank line at the end", llmapi.Chat, sse, events(chatUsage) + "data:[DONE]", verdict{usage: cachedUsage, done: true, events: 2}},
	{"no end marker", llmapi.Chat, sse, events(chatText, chatFinish, chatUsage), verdict{usage: cachedUsage, events: 3}},
	{"data on several lines", llmapi.Chat, sse, events(strings.ReplaceAll(chatUsage, ",", ",\ndata: "), "[DONE]"), verdict{usage: cachedUsage, done: true, events: 2}},
	{"silent provider", llmapi.Chat, sse, events(chatText, chatText, chatFinish, "[DONE]"), verdict{usage: guess(4), estimated: true, done: true, events: 4}},
	{"cut in the text", llmapi.Chat, sse, events(chatText) + `data: {"choices":[{"delta":{"content":"\u8a9e\n1`, verdict{usage: guess(4), estimated: true, truncated: true, events: 1}},
	{"cut in the usage", llmapi.Chat, sse, events(chatText, chatFinish) + "data: " + chatUsage[:42], verdict{usage: guess(2), estimated: true, events: 2}},
	{"cut after running totals", llmapi.Chat, sse, events(`{"choices":[{"delta":{"content":"a"}}],"usage":{"prompt_tokens":30,"completion_tokens":5}}`),
		verdict{usage: billing.Usage{Input: 30, Output: 5}, estimated: true, truncated: true, events: 1}},
	{"zeros at the end are believed", llmapi.Chat, plainJSON, wholeChat(`{"prompt_tokens":0,"completion_tokens":0}`), verdict{done: true, events: 1}},
	{"reasoning and tools", llmapi.Chat, sse, events(`{"choices":[{"delta":{"reasoning":"1234","reasoning_content":"1234","tool_calls":[{"id":"not text","function":{"arguments":"{\"\"}"}}]}}]}`),
		verdict{usage: billing.Usage{Input: inputEstimate, Output: 2, Reasoning: 1}, estimated: true, truncated: true, events: 1}},
	{"error in a stream", llmapi.Chat, sse, events(chatText, `{"error":{"message":"x"}}`), verdict{usage: guess(2), estimated: true, failed: true, events: 2}},
	{"tier settles late", llmapi.Chat, sse, events(`{"service_tier":"priority"}`, `{"service_tier":"default"}`, `{"service_tier":"","error":null}`, "[DONE]"),
		verdict{usage: guess(0), estimated: true, done: true, tier: billing.Standard, events: 4}},
	{"usage in the content", llmapi.Chat, plainJSON, `{"usage":{"prompt_tokens":3,"completion_tokens":4},"choices":[{"message":{"content":"\"}}],\"usage\":{\"prompt_tokens\":99}","usage":{"prompt_tokens":99}}}]}`,
		verdict{usage: billing.Usage{Input: 3, Output: 4}, done: true, events: 1}},
	{"negative", llmapi.Chat, plainJSON, wholeChat(`{"prompt_tokens":-5,"completion_tokens":4}`), verdict{usage: guess(2), estimated: true, done: true, events: 1}},
	{"huge", llmapi.Chat, plainJSON, wholeChat(`{"prompt_tokens":5,"completion_tokens":9223372036854775807}`), verdict{usage: guess(2), estimated: true, done: true, events: 1}},
	{"more cached than input", llmapi.Chat, plainJSON, wholeChat(`{"prompt_tokens":5.0,"completion_tokens":4,"num_cached_tokens":9}`), verdict{usage: billing.Usage{Input: 5, CachedInput: 5, Output: 4}, done: true, events: 1}},
	{"thoughts only in the total", llmapi.Chat, plainJSON, wholeChat(`{"prompt_tokens":5,"completion_tokens":4,"total_tokens":12}`), verdict{usage: billing.Usage{Input: 5, Output: 7, Reasoning: 3}, done: true, events: 1}},
	{"cut JSON", llmapi.Chat, plainJSON, wholeChat(`{"prompt_tokens":5`), verdict{usage: billing.Usage{Input: 5, Output: 2}, estimated: true, truncated: true}},
	{"embeddings", llmapi.Embeddings, plainJSON, `{"data":[{"embedding":[0.1,-2e-3]}],"usage":{"total_tokens":8}}`, verdict{usage: billing.Usage{Input: 8}, done: true, events: 1}},
	{"Responses stream", llmapi.Responses, sse, events(`{"type":"response.created","response":{"service_tier":"auto","usage":null}}`, `{"type":"response.output_text.delta","delta":"a"}`,
		`{"response":{"service_tier":"priority","error":null,"usage":{"input_tokens":30,"output_tokens":7,"input_tokens_details":{"cached_tokens":20,"cache_write_tokens":4}}},"type":"response.incomplete"}`),
		verdict{usage: cachedUsage, done: true, tier: billing.Priority, events: 3}},
	{"Responses failure", llmapi.Responses, sse, events(`{"delta":"12345678"}`, `{"type":"response.failed","response":{"output":[{"content":[{"text":"12345678"}]}]}}`),
		verdict{usage: guess(2), estimated: true, done: true, failed: true, events: 2}},
	{"Responses cut in its last event", llmapi.Responses, sse, "event: response.completed\n" + `data: {"type":"response.completed","response":{`, verdict{usage: guess(0), estimated: true, truncated: true}},
	{"Messages stream", llmapi.Messages, sse, events(messageStart, `{"type":"ping"}`, messageText, `{"delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":null,"output_tokens":7}}`, `{"type":"message_stop"}`),
		verdict{usage: cachedUsage, done: true, tier: billing.Priority, events: 4}},
	{"Messages cut", llmapi.Messages, sse, events(messageStart, messageText), verdict{usage: billing.Usage{Input: 30, CachedInput: 20, CacheWrite: 4, Output: 2}, estimated: true, truncated: true, tier: billing.Priority, events: 2}},
	{"Messages error", llmapi.Messages, sse, "event: error\n" + events(`{}`), verdict{usage: guess(0), estimated: true, failed: true, events: 1}},
	{"Messages iterations", llmapi.Messages, plainJSON, `{"usage":{"iterations":[{"input_tokens":1,"cache_read_input_tokens":20,"output_tokens":5},{"input_tokens":5,"cache_creation_input_tokens":4,"output_tokens":2}],"input_tokens":5,"output_tokens":2}}`,
		verdict{usage: cachedUsage, done: true, events: 1}},
	{"Gemini stream", llmapi.Gemini, sse, strings.ReplaceAll(events(geminiText, geminiFinish), "\n", "\r\n"), verdict{usage: billing.Usage{Input: 30, Output: 7, Reasoning: 3}, tier: billing.Reserved, events: 2}},
	{"Gemini array", llmapi.Gemini, plainJSON, "[" + geminiText + ",\r\n" + geminiFinish + "]", verdict{usage: billing.Usage{Input: 30, Output: 7, Reasoning: 3}, done: true, tier: billing.Reserved, events: 2}},
	{"Gemini array cut", llmapi.Gemini, plainJSON, "[" + geminiText, verdict{usage: billing.Usage{Input: 40, Output: 9}, estimated: true, truncated: true, events: 1}},
}

func TestMeter(t *testing.T) {
	for _, c := range responses {
		t.Run(c.name, func(t *testing.T) {
			got := meterEveryWay(t, &llmapi.Request{API: c.api, Input: inputEstimate}, c.contentType, c.body)
			if want := (reading{c.want, c.body}); got != want {
				t.Errorf("\n got %+v\nwant %+v", got, want)
			}
		})
	}
}

func streamedChat(t testing.TB) *llmapi.Request {
	return parsed(t, chatPath, `{"model":"s","stream":true}`)
}

func TestOnlyTheInjectedUsageEventIsHidden(t *testing.T) {
	before := events(`{"choices":[],"prompt_filter_results":[],"usage":null}`, `{"usage":{"prompt_tokens":1},"choices":[{"delta":{}}]}`) + ": alive\n"
	after := events(`{"choices":[],"moderation":{}}`, "[DONE]")
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		body := strings.ReplaceAll(before+events(chatUsage)+after, "\n", ending)
		got := meterEveryWay(t, streamedChat(t), sse, body)
		if got.shown != strings.ReplaceAll(before+after, "\n", ending) || got.usage != cachedUsage || got.estimated {
			t.Errorf("lines ending in %q: got %+v", ending, got)
		}
		asked := parsed(t, chatPath, `{"model":"s","stream":true,"stream_options":{"include_usage":true}}`)
		if got := meter(asked, sse, body); got.shown != body {
			t.Errorf("a client that asked for usage got %q", got.shown)
		}
	}
}

func TestAnErrorWithUsageIsShown(t *testing.T) {
	body := events(`{"choices":[],"usage":{"prompt_tokens":1},"error":{"code":500}}`)
	if got := meterEveryWay(t, streamedChat(t), sse, body); got.shown != body {
		t.Errorf("got %q", got.shown)
	}
}

func TestHoldingBackIsBounded(t *testing.T) {
	m, behind := llmapi.NewMeter(streamedChat(t), llmapi.Chat, sse), 0
	for _, chunk := range pieces(`data: {"x":"`+strings.Repeat("a", 4*llmapi.MaxHidden), 1000) {
		if out, changed := m.Write([]byte(chunk), false); changed {
			behind += len(chunk) - len(out)
		}
		if behind > llmapi.MaxHidden {
			t.Fatalf("%d bytes are held back", behind)
		}
	}
	if behind != 0 {
		t.Errorf("%d bytes were never released", behind)
	}
}

func TestMeteringNeitherCopiesNorAllocates(t *testing.T) {
	for name, c := range map[string]struct {
		request      *llmapi.Request
		start, chunk string
	}{
		"ordinary events":    {streamedChat(t), "", events(chatText)},
		"running totals":     {&llmapi.Request{API: llmapi.Gemini}, "", events(geminiText)},
		"an endless string":  {&llmapi.Request{API: llmapi.Responses}, `data: {"type":"`, strings.Repeat("a", 4096)},
		"an endless key":     {&llmapi.Request{API: llmapi.Responses}, `data: {"`, strings.Repeat("a", 4096)},
		"an endless number":  {&llmapi.Request{API: llmapi.Responses}, `data: {"usage":{"input_tokens":`, strings.Repeat("9", 4096)},
		"an endless nesting": {&llmapi.Request{API: llmapi.Responses}, `data: `, strings.Repeat("[", 4096)},
		"an endless comment": {&llmapi.Request{API: llmapi.Responses}, `:`, strings.Repeat("a", 4096)},
	} {
		allocationsOfANewMeter := func() float64 {
			m, chunk := llmapi.NewMeter(c.request, c.request.API, sse), []byte(c.chunk)
			m.Write([]byte(c.start), false)
			// One long run, since AllocsPerRun rounds down and would miss a buffer that doubles.
			return testing.AllocsPerRun(1, func() {
				for range 100 {
					if _, changed := m.Write(chunk, false); changed {
						t.Fatalf("%s: a chunk was changed", name)
					}
				}
			})
		}
		// The count is the whole process's, and Go's runtime allocates now and then. The meter's own would be in every count.
		fewest := math.Inf(1)
		for try := 0; try < 5 && fewest > 0; try++ {
			fewest = min(fewest, allocationsOfANewMeter())
		}
		if fewest > 0 {
			t.Errorf("%s: %v allocations", name, fewest)
		}
	}
}

func TestCountingTokensUsesNone(t *testing.T) {
	r := parsed(t, "/v1beta/models/s:countTokens", `{}`)
	if got := meter(r, plainJSON, `{"totalTokens":9}`); got.usage != (billing.Usage{}) || got.estimated {
		t.Errorf("got %+v", got)
	}
}
