package llmapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// describe lists what u has that is not zero.
func describe(u billing.Usage) string {
	var words []string
	for kind := range billing.Kinds {
		if n := *u.Count(kind); n != 0 {
			words = append(words, fmt.Sprintf("%s=%d", kind, n))
		}
	}
	for use := range billing.UseKinds {
		if n := u.Uses[use]; n != 0 {
			words = append(words, fmt.Sprintf("%s=%d", use, n))
		}
	}
	if u.Region != "" {
		words = append(words, "region="+u.Region)
	}
	return strings.Join(words, " ")
}

func (v verdict) charges() string {
	text := v.others + describe(v.usage)
	if v.estimated {
		text += " estimated"
	}
	return text
}

// mainCounts leaves out what is only a finer part of them, and the uses.
func mainCounts(u billing.Usage) billing.Usage {
	return billing.Usage{Input: u.Input, CachedInput: u.CachedInput, CacheWrite: u.CacheWrite, Output: u.Output, Reasoning: u.Reasoning}
}

func contentTypeOf(body string) string {
	if strings.HasPrefix(body, "data:") {
		return sse
	}
	return plainJSON
}

const (
	messageStop   = `{"type":"message_stop"}`
	smallUsage    = `"usage":{"input_tokens":10,"output_tokens":5}`
	searchItem    = `{"action":{"type":"search"},"status":"completed","type":"web_search_call"}`
	openPageItem  = `{"type":"web_search_call","action":{"type":"open_page"}}`
	codeItem      = `{"type":"code_interpreter_call"}`
	searchResult  = `{"type":"content_block_start","content_block":{"type":"web_search_tool_result","content":[{"type":"web_search_result"}]}}`
	zeroChatUsage = `"usage":{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0}`
	geminiCounts  = `"usageMetadata":{"promptTokenCount":10,"candidatesTokenCount":5}`
)

func itemAdded(item string) string {
	return `{"type":"response.output_item.added","item":` + item + `}`
}
func itemDone(item string) string { return `{"item":` + item + `,"type":"response.output_item.done"}` }
func completed(members string) string {
	return `{"type":"response.completed","response":{` + members + `}}`
}

var charges = []struct {
	name       string
	api        llmapi.API
	body, want string
}{
	{"audio", llmapi.Chat,
		wholeChat(`{"prompt_tokens":100,"completion_tokens":50,"prompt_tokens_details":{"audio_tokens":60,"image_tokens":10},"completion_tokens_details":{"audio_tokens":40}}`),
		"input=100 audio_input=60 image_input=10 output=50 audio_output=40"},
	{"parts beyond their whole", llmapi.Chat,
		wholeChat(`{"prompt_tokens":100,"completion_tokens":5,"prompt_tokens_details":{"audio_tokens":60,"cached_tokens":70},"completion_tokens_details":{"image_tokens":40}}`),
		"input=100 cached_input=70 audio_input=30 output=5 image_output=5"},
	{"a long write through LiteLLM", llmapi.Chat,
		wholeChat(`{"prompt_tokens":100,"completion_tokens":5,"prompt_tokens_details":{"cache_creation_tokens":60,"cache_creation_token_details":{"ephemeral_1h_input_tokens":40}}}`),
		"input=100 cache_write=60 cache_write_long=40 output=5"},
	{"cut in a recording", llmapi.Chat, events(`{"choices":[{"delta":{"audio":{"data":"AAAA","transcript":"1234"}}}]}`),
		"input=11 output=1001 audio_output=1000 estimated"},
	{"usage in the choice", llmapi.Chat,
		events(chatText, `{"choices":[{"delta":{},"finish_reason":"stop","usage":{"prompt_tokens":19,"completion_tokens":13,"cached_tokens":8}}]}`, "[DONE]"),
		"input=19 cached_input=8 output=13"},
	{"the call's usage wins over a choice's", llmapi.Chat,
		`{"usage":{"prompt_tokens":9,"completion_tokens":8},"choices":[{"usage":{"prompt_tokens":9,"completion_tokens":4}}]}`, "input=9 output=8"},
	{"chat in the words of Responses", llmapi.Chat, wholeChat(`{"input_tokens":9,"output_tokens":8,"input_tokens_details":{"cached_tokens":2}}`),
		"input=9 cached_input=2 output=8"},
	{"Responses in the words of chat", llmapi.Responses, `{"usage":{"prompt_tokens":9,"completion_tokens":8}}`, "input=9 output=8"},
	{"OpenRouter's searches", llmapi.Chat, wholeChat(`{"prompt_tokens":9,"completion_tokens":8,"server_tool_use_details":{"web_search_requests":2}}`),
		"input=9 output=8 web_search=2"},
	{"a citation shows a search", llmapi.Chat,
		`{"choices":[{"message":{"annotations":[{"url_citation":{}},{"url_citation":{}}]}}],"usage":{"prompt_tokens":9,"completion_tokens":8}}`,
		"input=9 output=8 web_search=1"},
	{"Perplexity's context size", llmapi.Chat, wholeChat(`{"prompt_tokens":9,"completion_tokens":8,"search_context_size":"low"}`), "input=9 output=8 web_search_low=1"},
	{"Perplexity's research", llmapi.Chat,
		wholeChat(`{"prompt_tokens":9,"completion_tokens":8,"total_tokens":17,"citation_tokens":100,"reasoning_tokens":200,"num_search_queries":7}`),
		"input=109 output=208 reasoning=200 web_search=7"},
	{"Groq's models and tools", llmapi.Chat, events(
		`{"choices":[{"delta":{"executed_tools":[{"type":"search","arguments":"{}"}]}}]}`,
		`{"choices":[{"delta":{"executed_tools":[{"output":"found","type":"search"}]}}]}`,
		`{"choices":[{"finish_reason":"stop"}],"x_groq":{"usage":{"prompt_tokens":30,"completion_tokens":6},"usage_breakdown":{"models":[`+
			`{"model":"vendor\/a-model-whose-name-is-longer-than-a-token","usage":{"prompt_tokens":10,"completion_tokens":1}},`+
			`{"usage":{"prompt_tokens":15,"completion_tokens":2},"model":"not a name"},`+
			`{"model":"vendor/a-model-whose-name-is-longer-than-a-token","usage":{"prompt_tokens":5,"completion_tokens":3}}]}}}`, "[DONE]"),
		"vendor/a-model-whose-name-is-longer-than-a-token: input=15 output=4; unknown: input=15 output=2; input=30 output=6 web_search=1"},

	{"a 12-hour write", llmapi.Responses,
		`{"usage":{"input_tokens":100,"output_tokens":5,"input_tokens_details":{"cache_write_tokens":60,"cache_write_tokens_details":{"ttl_12h_tokens":40,"ttl_30m_tokens":20}}}}`,
		"input=100 cache_write=60 cache_write_long=40 output=5"},
	{"tools in the output", llmapi.Responses,
		`{"output":[` + searchItem + `,` + openPageItem + `,` + searchItem + `,` + codeItem + `,` + codeItem +
			`,{"type":"file_search_call"},{"type":"file_search_call","status":"failed"},{"type":"function_call"}],` + smallUsage + `}`,
		"input=10 output=5 web_search=2 file_search=1 code_execution=1"},
	{"a stream shows each tool three times", llmapi.Responses,
		events(itemAdded(searchItem), itemDone(searchItem), itemAdded(`{"type":"web_search_call"}`), itemDone(openPageItem),
			completed(`"output":[`+searchItem+`,`+openPageItem+`],`+smallUsage)),
		"input=10 output=5 web_search=1"},
	{"tools only in the last event", llmapi.Responses, events(completed(`"output":[` + searchItem + `],` + smallUsage)), "input=10 output=5 web_search=1"},
	{"cut while a tool runs", llmapi.Responses,
		events(`{"type":"response.created","response":{"tool_usage":{"web_search":{"num_requests":0}}}}`, itemAdded(searchItem), itemDone(searchItem), itemAdded(searchItem)),
		"input=11 web_search=2 estimated"},
	{"the provider's count of searches wins", llmapi.Responses,
		`{"output":[` + searchItem + `,` + searchItem + `],"tool_usage":{"image_gen":{"input_tokens":0,"output_tokens":0},"web_search":{"num_requests":1}},` + smallUsage + `}`,
		"input=10 output=5 web_search=1"},
	{"xAI's tools", llmapi.Responses,
		`{"usage":{"input_tokens":10,"output_tokens":5,"server_side_tool_usage_details":{"web_search_calls":2,"x_search_calls":3,"code_interpreter_calls":4}}}`,
		"input=10 output=5 web_search=2 x_search=3 code_execution=4"},
	{"the image tool's model", llmapi.Responses, events(completed(smallUsage + `,"output":[{"type":"image_generation_call"}],` +
		`"tool_usage":{"image_gen":{"input_tokens":30,"input_tokens_details":{"image_tokens":20},"output_tokens":4000}},` +
		`"tools":[{"type":"function","parameters":{"model":"no"}},{"type":"image_generation","model":"painter-2"}]`)),
		"painter-2: input=30 image_input=20 output=4000 image_output=4000; input=40 image_input=20 output=4005 image_output=4000 image=1"},
	{"the image tool's default", llmapi.Responses, `{` + smallUsage + `,"tool_usage":{"image_gen":{"output_tokens":9,"output_tokens_details":{"image_tokens":7}}}}`,
		"gpt-image-1: output=9 image_output=7; input=10 output=14 image_output=7"},

	{"a 1-hour write, searches and a region", llmapi.Messages, events(
		`{"type":"message_start","message":{"usage":{"input_tokens":10,"cache_creation_input_tokens":60,"cache_creation":{"ephemeral_5m_input_tokens":20,"ephemeral_1h_input_tokens":40},"inference_geo":"us","output_tokens":1}}}`,
		searchResult,
		`{"delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":90,"cache_creation_input_tokens":60,"output_tokens":7,"server_tool_use":{"web_search_requests":5,"web_fetch_requests":1}}}`, messageStop),
		"input=150 cache_write=60 cache_write_long=40 output=7 web_search=5 web_fetch=1 region=us"},
	{"no region", llmapi.Messages, `{"usage":{"input_tokens":10,"output_tokens":5,"inference_geo":"not_available"}}`, "input=10 output=5"},
	{"cut after searches", llmapi.Messages, events(messageStart, searchResult, searchResult,
		`{"content_block":{"content":{"type":"web_search_tool_result_error"},"type":"web_search_tool_result"}}`),
		"input=30 cached_input=20 cache_write=4 output=1 web_search=2 estimated"},
	{"code that ran", llmapi.Messages,
		`{"content":[{"type":"bash_code_execution_tool_result"},{"type":"text_editor_code_execution_tool_result"}],` + smallUsage + `}`,
		"input=10 output=5 code_execution=1"},
	{"an advisor", llmapi.Messages, events(messageStart, `{"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":7,"iterations":[`+
		`{"model":"own-name","input_tokens":6,"cache_read_input_tokens":20,"cache_creation_input_tokens":4,"output_tokens":7,"type":"message"},`+
		`{"type":"advisor_message","model":"wise","input_tokens":50,"cache_creation_input_tokens":10,"cache_creation":{"ephemeral_1h_input_tokens":10},"output_tokens":3}]}}`, messageStop),
		"wise: input=60 cache_write=10 cache_write_long=10 output=3; input=90 cached_input=20 cache_write=14 cache_write_long=10 output=10"},

	{"modalities, of which some are cached", llmapi.Gemini, `{"usageMetadata":{"promptTokenCount":1000,"cachedContentTokenCount":300,"candidatesTokenCount":50,` +
		`"promptTokensDetails":[{"modality":"TEXT","tokenCount":100},{"tokenCount":400,"modality":"AUDIO"},{"modality":"IMAGE","tokenCount":200},{"modality":5,"tokenCount":100},{"modality":"VIDEO","tokenCount":200}],` +
		`"cacheTokensDetails":[{"modality":"AUDIO","tokenCount":150},{"modality":"DOCUMENT","tokenCount":50},{"modality":3,"tokenCount":80}],"candidatesTokensDetails":[{"modality":4,"tokenCount":45}]}}`,
		"input=1000 cached_input=300 cached_audio_input=150 audio_input=250 image_input=250 video_input=120 output=50 audio_output=45"},
	{"a video is no image", llmapi.Gemini,
		`{"candidates":[{"content":{"parts":[{"inlineData":{"mimeType":"video/mp4"}}]}}],"usageMetadata":{"promptTokenCount":10,"candidatesTokenCount":900,"candidatesTokensDetails":[{"modality":"VIDEO","tokenCount":890}]}}`,
		"input=10 output=900 video_output=890"},
	{"video in a prompt", llmapi.Chat, `{"usage":{"prompt_tokens":100,"completion_tokens":5,"prompt_tokens_details":{"video_tokens":90}}}`,
		"input=100 video_input=90 output=5"},
	{"an image, in running totals", llmapi.Gemini, events(
		`{"candidates":[{"content":{"parts":[{"inlineData":{"mimeType":"image/png"}}]}}],"usageMetadata":{"promptTokenCount":10,"candidatesTokenCount":1290,"candidatesTokensDetails":[{"modality":"IMAGE","tokenCount":1290}]}}`,
		`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":10,"candidatesTokenCount":1295,"candidatesTokensDetails":[{"modality":"IMAGE","tokenCount":1290}]}}`),
		"input=10 output=1295 image_output=1290 image=1"},
	{"a chart is no generated image", llmapi.Gemini,
		`{"candidates":[{"content":{"parts":[{"codeExecutionResult":{}},{"inlineData":{"mimeType":"image/png"}}]}}],` + geminiCounts + `}`, "input=10 output=5"},
	{"queries that are listed twice", llmapi.Gemini, events(
		`{"candidates":[{"groundingMetadata":{"webSearchQueries":["","a"]}}]}`,
		`{"candidates":[{"finishReason":"STOP","groundingMetadata":{"webSearchQueries":["","a","b"],"groundingChunks":[{"web":{}}]}}],`+geminiCounts+`}`),
		"input=10 output=5 web_search=2"},
	{"queries to Maps", llmapi.Gemini,
		`{"candidates":[{"groundingMetadata":{"webSearchQueries":["a","b"],"groundingChunks":[{"maps":{}}]}}],` + geminiCounts + `}`, "input=10 output=5 maps_search=2"},

	{"a step of a program", llmapi.Messages, events(`{"type":"message_start","message":{"usage":{"input_tokens":0,"output_tokens":0}}}`, messageStop), ""},
	{"a cached answer", llmapi.Chat, events(chatText, chatFinish, `{"choices":[],`+zeroChatUsage+`}`, "[DONE]"), ""},
	{"zeros with no end marker", llmapi.Gemini, events(`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":0}}`), ""},
	{"zeros before the text", llmapi.Chat, events(`{`+zeroChatUsage+`}`, chatText, chatFinish, "[DONE]"), "input=11 output=2 estimated"},
	{"zeros beside the text", llmapi.Chat, events(`{"choices":[{"delta":{"content":"1234"}}],`+zeroChatUsage+`}`, chatFinish, "[DONE]"), "input=11 output=1 estimated"},
	{"zeros, then a cut", llmapi.Messages, events(`{"type":"message_start","message":{"usage":{"input_tokens":0,"output_tokens":0}}}`), "input=11 estimated"},
	{"zeros after counts", llmapi.Chat, events(chatFinish, chatUsage, `{`+zeroChatUsage+`}`, "[DONE]"), "input=30 cached_input=20 cache_write=4 output=7"},
	{"no counts are not zeros", llmapi.Chat, wholeChat(`{"prompt_tokens":null}`), "input=11 output=2 estimated"},
}

func TestEveryWayThatProvidersCharge(t *testing.T) {
	for _, c := range charges {
		t.Run(c.name, func(t *testing.T) {
			got := meterEveryWay(t, &llmapi.Request{API: c.api, Input: inputEstimate}, contentTypeOf(c.body), c.body)
			if got.charges() != c.want {
				t.Errorf("\n got %s\nwant %s", got.charges(), c.want)
			}
		})
	}
}

func TestHangingUpBeforeTheEndIsNotFree(t *testing.T) {
	m := llmapi.NewMeter(&llmapi.Request{API: llmapi.Chat, Input: inputEstimate}, llmapi.Chat, sse)
	m.Write([]byte(events(chatText, `{"choices":[{"finish_reason":"stop"}],`+zeroChatUsage+`}`)), false)
	if got, estimated := m.Usage(); got != guess(2) || !estimated {
		t.Errorf("got %s", describe(got))
	}
}

func TestOtherModelsAreBounded(t *testing.T) {
	var list []string
	for i := range 100 {
		list = append(list, fmt.Sprintf(`{"model":"m%d","input_tokens":1}`, i))
	}
	got := meter(&llmapi.Request{API: llmapi.Messages}, plainJSON, `{"usage":{"input_tokens":1,"iterations":[`+strings.Join(list, ",")+`]}}`)
	if !strings.HasSuffix(got.charges(), "m7: input=1; unknown: input=92; input=100") {
		t.Errorf("got %s", got.charges())
	}
}

func TestASearchThatOnlyTheRequestShows(t *testing.T) {
	r := parsed(t, chatPath, `{"model":"s","web_search_options":{"search_context_size":"high"}}`)
	if got := meter(r, plainJSON, wholeChat(`{"prompt_tokens":9,"completion_tokens":8}`)); got.charges() != "input=9 output=8 web_search_high=1" {
		t.Errorf("got %s", got.charges())
	}
}

func TestAServerThatCountsOneChoiceIsNotBelieved(t *testing.T) {
	whole := func(text, finish string, output int, more string) string {
		choice := fmt.Sprintf(`{"message":{"content":%q},"finish_reason":%q}`, text, finish)
		return fmt.Sprintf(`{"choices":[%s,%s],"usage":{"prompt_tokens":9,"completion_tokens":%d}%s}`, choice, choice, output, more)
	}
	streamed := func(output int) string {
		token := events(`{"choices":[{"delta":{"content":"a"}}]}`)
		usage := fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":%d}}`, output)
		return strings.Repeat(token, 12) + events(chatFinish, chatFinish, usage, "[DONE]")
	}
	prose, longTokens := strings.Repeat("word ", 20), strings.Repeat("ภาษา", 20)
	const two = `{"model":"s","n":2}`
	for name, c := range map[string]struct{ request, body, want string }{
		"too much text":      {two, whole(prose, "stop", 20, ""), "input=9 output=50 estimated"},
		"the text of both":   {two, whole(prose, "stop", 40, ""), "input=9 output=40"},
		"one choice asked":   {`{"model":"s"}`, whole(prose, "stop", 20, ""), "input=9 output=20"},
		"long tokens":        {`{"model":"s","n":2,"messages":[{"content":"` + longTokens[:108] + `"}]}`, whole(longTokens, "stop", 40, ""), "input=9 output=40"},
		"one maximum":        {`{"model":"s","n":2,"max_tokens":6}`, whole("a b c", "length", 6, ""), "input=9 output=12 estimated"},
		"both maximums":      {`{"model":"s","n":2,"max_tokens":6}`, whole("a b c", "length", 12, ""), "input=9 output=12"},
		"llama.cpp's timing": {two, whole("a b c", "stop", 4, `,"timings":{"predicted_n":4}`), "input=9 output=8 estimated"},
		"too many events":    {two, streamed(6), "input=9 output=12 estimated"},
		"an event a token":   {two, streamed(12), "input=9 output=12"},
	} {
		if got := meterEveryWay(t, parsed(t, chatPath, c.request), contentTypeOf(c.body), c.body); got.charges() != c.want {
			t.Errorf("%s: got %s, want %s", name, got.charges(), c.want)
		}
	}
	prompts := parsed(t, "/v1/completions", `{"model":"s","prompt":["a","b"],"max_tokens":6}`)
	if got := meter(prompts, plainJSON, whole("a b c", "length", 6, "")); got.charges() != "input=18 output=12 estimated" {
		t.Errorf("two prompts: got %s", got.charges())
	}
}

func TestTheMostThatHostedToolsCanDo(t *testing.T) {
	const responses, messages, gemini = "/v1/responses", "/v1/messages", "/v1beta/models/s:generateContent"
	for _, c := range []struct {
		path, members string
		want          billing.MostUses
	}{
		{responses, `"tools":[{"parameters":{"google_search":{},"modalities":["image"]},"type":"function"}]`, billing.MostUses{}},
		{responses, `"tools":[{"type":"web_search"},{"type":"image_generation"}]`, billing.MostUses{Others: 30, Images: 4}},
		{responses, `"max_tool_calls":50,"tools":[{"type":"web_search"},{"type":"file_search"}]`, billing.MostUses{Others: 50}},
		{responses, `"max_tool_calls":50`, billing.MostUses{}},
		{messages, `"tools":[{"max_uses":5,"type":"web_search_20250305"},{"type":"bash_20250124"}]`, billing.MostUses{Others: 5}},
		{chatPath, `"n":2,"web_search_options":{}`, billing.MostUses{Others: 60}},
		{chatPath, `"web_search_options":null,"modalities":["text","audio"]`, billing.MostUses{}},
		{gemini, `"tools":[{"google_search":{}}],"generationConfig":{"responseModalities":["IMAGE"]}`, billing.MostUses{Others: 30, Images: 4}},
	} {
		if got := parsed(t, c.path, `{"model":"s",`+c.members+`}`).MostUses; got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.members, got, c.want)
		}
	}
}
