package translate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/llmapi/translate"
	"github.com/spillway-gateway/spillway/internal/provider"
)

const citySchema = `{"type":"object","properties":{"city":{"type":"string"}}}`

// sameCall is one call as each API writes it, with what all four can say.
var sameCall = map[llmapi.API]string{
	chat: `{"model":"m","max_tokens":100,"temperature":0.5,"tool_choice":"required",
		"tools":[{"type":"function","function":{"name":"weather","description":"Tells it","parameters":` + citySchema + `}}],
		"messages":[
		{"role":"system","content":"Be \"brief\".\n"},
		{"role":"user","content":[{"type":"text","text":"Caf\u00e9 ☕?"},
			{"type":"image_url","image_url":{"url":"data:image/png;base64,QU+/"}}]},
		{"role":"assistant","content":"Looking.","tool_calls":[
			{"id":"a","type":"function","function":{"name":"weather","arguments":"{\"city\":\"Z\\\"ü\"}"}},
			{"id":"b","type":"function","function":{"name":"weather","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"a","content":"Sun"},
		{"role":"tool","tool_call_id":"b","content":"Rain"}]}`,
	responses: `{"model":"m","max_output_tokens":100,"temperature":0.5,"tool_choice":"required","store":false,
		"tools":[{"type":"function","name":"weather","description":"Tells it","strict":false,"parameters":` + citySchema + `}],
		"input":[
		{"type":"message","role":"system","content":"Be \"brief\".\n"},
		{"type":"message","role":"user","content":[{"type":"input_text","text":"Caf\u00e9 ☕?"},
			{"type":"input_image","detail":"auto","image_url":"data:image/png;base64,QU+/"}]},
		{"type":"message","role":"assistant","content":"Looking."},
		{"type":"function_call","call_id":"a","name":"weather","arguments":"{\"city\":\"Z\\\"ü\"}"},
		{"type":"function_call","call_id":"b","name":"weather","arguments":"{}"},
		{"type":"function_call_output","call_id":"a","output":"Sun"},
		{"type":"function_call_output","call_id":"b","output":"Rain"}]}`,
	messages: `{"model":"m","max_tokens":100,"temperature":0.5,"tool_choice":{"type":"any"},
		"tools":[{"name":"weather","description":"Tells it","input_schema":` + citySchema + `}],
		"system":[{"type":"text","text":"Be \"brief\".\n"}],
		"messages":[
		{"role":"user","content":[{"type":"text","text":"Caf\u00e9 ☕?"},
			{"type":"image","source":{"type":"base64","media_type":"image/png","data":"QU+/"}}]},
		{"role":"assistant","content":[{"type":"text","text":"Looking."},
			{"type":"tool_use","id":"a","name":"weather","input":{"city": "Z\"ü"}},
			{"type":"tool_use","id":"b","name":"weather","input":{}}]},
		{"role":"user","content":[
			{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"Sun"}]},
			{"type":"tool_result","tool_use_id":"b","content":[{"type":"text","text":"Rain"}]}]}]}`,
	gemini: `{"generationConfig":{"maxOutputTokens":100,"temperature":0.5},
		"toolConfig":{"functionCallingConfig":{"mode":"ANY"}},
		"tools":[{"functionDeclarations":[{"name":"weather","description":"Tells it","parametersJsonSchema":` + citySchema + `}]}],
		"systemInstruction":{"parts":[{"text":"Be \"brief\".\n"}]},
		"contents":[
		{"role":"user","parts":[{"text":"Caf\u00e9 ☕?"},{"inlineData":{"mimeType":"image/png","data":"QU+/"}}]},
		{"role":"model","parts":[{"text":"Looking."},
			{"functionCall":{"id":"a","name":"weather","args":{"city": "Z\"ü"}},
				"thoughtSignature":"c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="},
			{"functionCall":{"id":"b","name":"weather","args":{}}}]},
		{"role":"user","parts":[
			{"functionResponse":{"id":"a","name":"weather","response":{"output":"Sun"}}},
			{"functionResponse":{"id":"b","name":"weather","response":{"output":"Rain"}}}]}]}`,
}

func sameJSON(t *testing.T, what, got, want string) {
	t.Helper()
	if got == "" || want == "" {
		if got != want {
			t.Errorf("%s is %q, want %q", what, got, want)
		}
	} else if !reflect.DeepEqual(decode(t, got), decode(t, want)) {
		t.Errorf("%s is\n%s\nwant\n%s", what, decode(t, got), decode(t, want))
	}
}

func TestEachAPIBecomesEachOther(t *testing.T) {
	for _, api := range apis {
		for _, lane := range othersThan(api) {
			got := callAt(t, paths[api], sameCall[api]).writtenFor(t, lane)
			sameJSON(t, fmt.Sprint(api, " for ", lane), got, sameCall[lane])
		}
	}
}

// has lists paths in a body, each with the JSON that stands there, or "" for nothing.
type has map[string]string

func (h has) check(t *testing.T, body string) {
	t.Helper()
	decode(t, body)
	for path, want := range h {
		sameJSON(t, path, gjson.Get(body, path).Raw, want)
	}
}

const (
	sayHi       = `"messages":[{"role":"user","content":"Hi"}]`
	geminiHi    = `"contents":[{"parts":[{"text":"Hi"}]}]`
	chatTools   = `"tools":[{"type":"function","function":{"name":"f"}},{"type":"function","function":{"name":"g"}}]`
	closed      = `{"type":"object","properties":{"a":{"type":"string"}},"required":["a"],"additionalProperties":false}`
	hasOptional = `{"type":"object","properties":{"a":{"type":"string"}},"additionalProperties":false}`
	chatCall    = `{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":""}}]}`
)

func userSays(parts string) string  { return `"messages":[{"role":"user","content":[` + parts + `]}]` }
func geminiSays(part string) string { return `"contents":[{"parts":[` + part + `]}]` }

func TestWhatEachLaneGets(t *testing.T) {
	for name, c := range map[string]struct {
		client  llmapi.API
		members string
		lanes   map[llmapi.API]has
	}{
		"sampling": {chat, sayHi + `,"temperature":1.5,"top_p":0.9,"seed":3,"presence_penalty":0,"frequency_penalty":1,"stop":"x"`, map[llmapi.API]has{
			messages: {"temperature": "1", "top_p": "", "seed": "", "stop_sequences": `["x"]`, "max_tokens": "32000"},
			gemini:   {"generationConfig": `{"temperature":1.5,"topP":0.9,"seed":3,"frequencyPenalty":1,"stopSequences":["x"]}`},
		}},
		"no maximum is added where none is needed": {gemini, geminiHi + `,"generation_config":{"top_k":40.0}`, map[llmapi.API]has{
			chat:      {"@this": `{"model":"m",` + sayHi + `}`},
			responses: {"max_output_tokens": ""},
			messages:  {"top_k": "40"},
		}},
		"the client cannot pick a tier": {chat, sayHi + `,"service_tier":"priority","speed":"fast"`, map[llmapi.API]has{
			messages: {"service_tier": "", "speed": ""}, gemini: {"serviceTier": ""}, responses: {"service_tier": ""},
		}},
		"a stream": {messages, sayHi + `,"stream":true`, map[llmapi.API]has{
			chat: {"stream": "true", "stream_options": `{"include_usage":true}`}, responses: {"stream": "true"}, gemini: {"stream": ""},
		}},
		"a named tool, one at a time": {chat, sayHi + "," + chatTools + `,"parallel_tool_calls":false,"tool_choice":{"type":"function","function":{"name":"g"}}`, map[llmapi.API]has{
			responses: {"tool_choice": `{"type":"function","name":"g"}`, "parallel_tool_calls": "false"},
			messages: {
				"tool_choice":          `{"type":"tool","name":"g","disable_parallel_tool_use":true}`,
				"tools.0.input_schema": `{"type":"object","properties":{}}`,
			},
			gemini: {"toolConfig.functionCallingConfig": `{"mode":"ANY","allowedFunctionNames":["g"]}`},
		}},
		"allowed tools": {chat, sayHi + "," + chatTools + `,"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"auto","tools":[{"type":"function","function":{"name":"g"}}]}}`, map[llmapi.API]has{
			messages: {"tools.#.name": `["g"]`, "tool_choice": `{"type":"auto"}`},
		}},
		"Gemini's one allowed tool": {gemini, geminiHi + `,"tools":{"function_declarations":[{"name":"f"},{"name":"g"}]},"toolConfig":{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":["f"]}}`, map[llmapi.API]has{
			chat: {"tool_choice": `{"type":"function","function":{"name":"f"}}`, "tools.#": "2"},
		}},
		"strict tools": {messages, sayHi + `,"tools":[{"name":"f","strict":true,"input_schema":` + closed + `},{"name":"g","strict":true,"input_schema":` + hasOptional + `},{"name":"h","input_schema":` + closed + `}]`, map[llmapi.API]has{
			responses: {"tools.#.strict": `[true,false,false]`, "tools.0.parameters": closed},
		}},
		"structured output": {chat, sayHi + `,"response_format":{"type":"json_schema","json_schema":{"name":"n","strict":true,"schema":` + closed + `}}`, map[llmapi.API]has{
			responses: {"text.format": `{"type":"json_schema","name":"n","strict":true,"schema":` + closed + `}`},
			messages:  {"output_config.format": `{"type":"json_schema","schema":` + closed + `}`},
			gemini:    {"generationConfig": `{"responseMimeType":"application/json","responseJsonSchema":` + closed + `}`},
		}},
		"Gemini's dialect of schemas": {gemini, geminiHi + `,"generationConfig":{"responseMimeType":"application/json","responseSchema":
			{"type":"OBJECT","propertyOrdering":["type"],"properties":{"type":{"nullable":true,"type":"ARRAY","min_items":"1","items":{"type":"STRING","enum":["A"]}}}}}`, map[llmapi.API]has{
			chat: {"response_format.json_schema": `{"name":"response","strict":false,"schema":
				{"type":"object","properties":{"type":{"type":["array","null"],"minItems":1,"items":{"type":"string","enum":["A"]}}}}}`},
			messages: {"output_config.format.schema.additionalProperties": "false"},
		}},
		"an effort": {chat, sayHi + `,"reasoning_effort":"low","temperature":0.2`, map[llmapi.API]has{
			responses: {"reasoning": `{"effort":"low","summary":"auto"}`, "include": `["reasoning.encrypted_content"]`},
			messages:  {"thinking.type": `"adaptive"`, "output_config": `{"effort":"low"}`, "temperature": ""},
			gemini:    {"generationConfig.thinkingConfig": `{"thinkingBudget":1024,"includeThoughts":true}`},
		}},
		"no effort": {responses, `"input":"Hi","reasoning":{"effort":"none"}`, map[llmapi.API]has{
			chat: {"reasoning_effort": `"none"`}, messages: {"thinking": ""}, gemini: {"generationConfig.thinkingConfig": `{"thinkingBudget":0}`},
		}},
		"a budget": {messages, sayHi + `,"thinking":{"type":"enabled","budget_tokens":2000}`, map[llmapi.API]has{
			chat: {"reasoning_effort": `"medium"`}, gemini: {"generationConfig.thinkingConfig.thinkingBudget": "2000"},
		}},
		"no thinking with a forced tool": {chat, sayHi + "," + chatTools + `,"reasoning_effort":"high","tool_choice":"required"`, map[llmapi.API]has{
			messages: {"thinking": ""},
		}},
		"no thinking in a turn that began without": {chat, `"reasoning_effort":"high","messages":[{"role":"user","content":"Hi"},` + chatCall + `,{"role":"tool","tool_call_id":"a","content":"1"}]`, map[llmapi.API]has{
			messages: {"thinking": "", "messages.1.content.0.input": "{}"},
		}},
		"cache marks": {chat, `"messages":[{"role":"system","content":[{"type":"text","text":"S","cache_control":{"type":"ephemeral","ttl":"1h"}}]},
			{"role":"user","content":[{"type":"text","text":"U","prompt_cache_breakpoint":{"mode":"explicit"}}]}]`, map[llmapi.API]has{
			messages: {"system.0.cache_control": `{"type":"ephemeral","ttl":"1h"}`, "messages.0.content.0.cache_control": `{"type":"ephemeral"}`},
		}},
		"only the last four cache marks": {chat, userSays(strings.Repeat(`{"type":"text","text":"U","cache_control":{}},`, 5) + `{"type":"text","text":" \n"}`), map[llmapi.API]has{
			messages: {"messages.0.content.0.cache_control": "", "messages.0.content.#.cache_control|#": "4", "messages.0.content.#": "5"},
		}},
		"a PDF": {messages, userSays(`{"type":"document","title":"a.pdf","source":{"type":"base64","media_type":"application/pdf","data":"QUJD"}}`), map[llmapi.API]has{
			chat:      {"messages.0.content.0": `{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,QUJD"}}`},
			responses: {"input.0.content.0": `{"type":"input_file","filename":"a.pdf","file_data":"data:application/pdf;base64,QUJD"}`},
			gemini:    {"contents.0.parts.0": `{"inlineData":{"mimeType":"application/pdf","data":"QUJD"}}`},
		}},
		"a file of text": {chat, userSays(`{"type":"file","file":{"file_data":"data:text\/plain;base64,YSJiCg=="}}`), map[llmapi.API]has{
			messages: {"messages.0.content": `[{"type":"text","text":"a\"b\n"}]`},
		}},
		"an image's URL": {chat, userSays(`{"type":"image_url","image_url":{"url":"https://example.com/a.JPG?b","detail":"low"}}`), map[llmapi.API]has{
			messages: {"messages.0.content.0": `{"type":"image","source":{"type":"url","url":"https://example.com/a.JPG?b"}}`},
			gemini:   {"contents.0.parts.0.fileData": `{"fileUri":"https://example.com/a.JPG?b","mimeType":"image/jpeg"}`},
		}},
		"audio in the URL alphabet": {gemini, geminiSays(`{"inline_data":{"mime_type":"audio/mp3","data":"QU-_"}}`), map[llmapi.API]has{
			chat: {"messages.0.content.0.input_audio": `{"data":"QU+/","format":"mp3"}`},
		}},
		"a tool that failed, with an image": {messages, `"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}},{"type":"tool_use","id":"b","name":"g","input":{}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":[{"type":"text","text":"No"},{"type":"image","source":{"type":"url","url":"https://a/b"}}]},
			{"type":"tool_result","tool_use_id":"b"},{"type":"text","text":"Go on"}]}]`, map[llmapi.API]has{
			chat: {
				"messages.#.role": `["assistant","tool","tool","user","user"]`, "messages.1.content": `"Error: No"`,
				"messages.3.content.0.image_url.url": `"https://a/b"`,
			},
			responses: {"input.2.output.#.type": `["input_text","input_text","input_image"]`, "input.3.output": `""`},
			gemini: {
				"contents.1.parts.#.functionResponse.name": `["f","g"]`, "contents.1.parts.0.functionResponse.response": `{"error":"No"}`,
				"contents.2.parts": `[{"fileData":{"fileUri":"https://a/b"}},{"text":"Go on"}]`,
			},
		}},
		"calls without ids are paired in order": {gemini, `"contents":[{"role":"model","parts":[{"functionCall":{"name":"f"}},{"functionCall":{"name":"g"}},{"functionCall":{"name":"f"}}]},
			{"parts":[{"functionResponse":{"name":"g","response":{"a": 1}}},{"functionResponse":{"name":"f","id":"made-up"}},{"functionResponse":{"name":"f"}}]}]`, map[llmapi.API]has{
			chat: {
				"messages.0.tool_calls.#.id": `["call_0","call_1","call_2"]`, "messages.#.tool_call_id": `["call_1","call_0","call_2"]`,
				"messages.1.content": `"{\"a\":1}"`,
			},
		}},
		"an id that other APIs refuse": {chat, `"messages":[` + strings.Replace(chatCall, `"a"`, `"functions.f:0"`, 1) + `,{"role":"tool","tool_call_id":"functions.f:0","content":"1"}]`, map[llmapi.API]has{
			messages: {"messages.0.content.0.id": `"call_` + oddIDHash + `"`, "messages.1.content.0.tool_use_id": `"call_` + oddIDHash + `"`},
		}},
		"one system prompt": {responses, `"instructions":"A","input":[{"role":"developer","content":"B"},{"role":"user","content":"Hi"},{"role":"system","content":"C"}]`, map[llmapi.API]has{
			chat:     {"messages.#.content": `["A\n\nB","Hi","C"]`},
			messages: {"system.#.text": `["A","B","C"]`, "messages.#": "1"},
		}},
		"another API's signatures stay behind": {messages, `"messages":[{"role":"assistant","content":[{"type":"thinking","thinking":"Hm","signature":"c2ln"},{"type":"redacted_thinking","data":"c2ln"},{"type":"text","text":"A"}]},{"role":"user","content":"Hi"}]`, map[llmapi.API]has{
			chat: {"messages.0": `{"role":"assistant","content":"A"}`}, gemini: {"contents.0.parts": `[{"text":"A"}]`}, responses: {"input.#": "2"},
		}},
	} {
		for lane, want := range c.lanes {
			t.Run(name+" for "+string(lane), func(t *testing.T) { want.check(t, callIn(t, c.client, c.members).writtenFor(t, lane)) })
		}
	}
}

// oddIDHash begins the SHA-256 of functions.f:0.
const oddIDHash = "d6bdd4de328a22edd610f954"

func TestTheLanesModelDecidesSomeSpellings(t *testing.T) {
	thinks := callIn(t, responses, `"input":"Hi","max_output_tokens":4000,"reasoning":{"effort":"high"}`)
	withBudget := has{"thinking": `{"type":"enabled","budget_tokens":2000}`, "output_config": ""}
	withEffort := has{"thinking": `{"type":"adaptive"}`, "output_config.effort": `"high"`}
	for _, c := range []struct {
		api   llmapi.API
		model string
		want  has
	}{
		{messages, "claude-3-7-sonnet-latest", withBudget},
		{messages, "claude-sonnet-4-20250514", withBudget},
		{messages, "databricks-claude-haiku-4-5", withBudget},
		{messages, "claude-opus-4-8", withEffort},
		{messages, "claude-sonnet-5-5", withEffort},
		{chat, "gpt-5", has{"max_completion_tokens": "4000", "max_tokens": ""}},
		{chat, "gpt-oss:20b", has{"max_completion_tokens": "", "max_tokens": "4000"}},
	} {
		lane := laneOf(c.api)
		lane.Model = c.model
		_, body, _ := translate.Write(thinks.Request, thinks.body, lane)
		t.Run(c.model, func(t *testing.T) { c.want.check(t, string(body)) })
	}
}

func TestPathsAndTiers(t *testing.T) {
	counts := callAt(t, "/v1/messages/count_tokens?beta=true", `{"model":"s",`+sayHi+`}`)
	geminiCounts := callAt(t, "/v1beta/models/s:countTokens", `{"generateContentRequest":{"model":"models/s",`+geminiHi+`}}`)
	for _, c := range []struct {
		client
		lane llmapi.API
		path string
		want has
	}{
		{hello(t, gemini, true), chat, "/v1/chat/completions", has{"service_tier": `"priority"`}},
		{hello(t, chat, true), messages, "/v1/messages", has{"service_tier": `"standard_only"`, "speed": `"fast"`}},
		{hello(t, chat, false), gemini, "/v1beta/models/m:generateContent", has{"serviceTier": `"priority"`}},
		{hello(t, chat, true), gemini, "/v1beta/models/m:streamGenerateContent?alt=sse", nil},
		{counts, responses, "/v1/responses/input_tokens", has{"@keys": `["model","input"]`}},
		{counts, gemini, "/v1beta/models/m:countTokens", has{"@keys": `["generateContentRequest"]`, "generateContentRequest.model": `"models/m"`}},
		{geminiCounts, messages, "/v1/messages/count_tokens", has{"@keys": `["model","messages"]`, "messages.#": "1"}},
	} {
		lane := laneOf(c.lane)
		lane.Tier = billing.Priority
		path, body, _ := translate.Write(c.Request, c.body, lane)
		if path != c.path {
			t.Errorf("got the path %s, want %s", path, c.path)
		}
		c.want.check(t, string(body))
	}
	if counts.obstacleTo(chat) == nil {
		t.Error("chat cannot count tokens")
	}
	if callAt(t, "/v1beta/models/s:embedContent", `{"content":{"parts":[{"text":"Hi"}]}}`).obstacleTo(chat) == nil {
		t.Error("embeddings are not translated")
	}
}

func TestVertexTakesItsOwnForms(t *testing.T) {
	lane := laneOf(messages)
	lane.Provider, lane.RawPredict = provider.Vertex, true
	c := hello(t, chat, true)
	path, body, _ := translate.Write(c.Request, c.body, lane)
	if path != "/v1/publishers/anthropic/models/m:streamRawPredict" {
		t.Errorf("got the path %s", path)
	}
	has{"model": "", "anthropic_version": `"vertex-2023-10-16"`, "stream": "true"}.check(t, string(body))

	lane = laneOf(gemini)
	lane.Provider, lane.CountsBareRequest = provider.Vertex, true
	c = callAt(t, "/v1/messages/count_tokens", sameCall[messages])
	_, body, _ = translate.Write(c.Request, c.body, lane)
	has{"@keys": `["systemInstruction","contents","tools","generationConfig"]`}.check(t, string(body))
}

func TestObstaclesNameTheirField(t *testing.T) {
	type only = []llmapi.API
	for _, c := range []struct {
		client         llmapi.API
		members, field string
		// carriedBy are the lanes that can take it all the same.
		carriedBy only
	}{
		{chat, sayHi + `,"tomorrows_field":1`, "tomorrows_field", nil},
		{chat, sayHi + `,"n":2`, "n", nil},
		{chat, sayHi + `,"logprobs":true`, "logprobs", nil},
		{chat, sayHi + `,"logit_bias":{"1":2}`, "logit_bias", nil},
		{chat, sayHi + `,"modalities":["text","audio"]`, "modalities", nil},
		{chat, sayHi + `,"web_search_options":{}`, "web_search_options", nil},
		{chat, sayHi + `,"temperature":"hot"`, "temperature", nil},
		{chat, sayHi + `,"temperature":1,"temperature":0`, "temperature", nil},
		{chat, sayHi + `,"reasoning":{"effort":"low","depth":1}`, "reasoning.depth", nil},
		{chat, sayHi + `,"tools":[{"type":"custom","custom":{"name":"f"}}]`, "tools[0].type", nil},
		{chat, sayHi + `,"stop":["x"]`, "stop", only{messages, gemini}},
		{chat, sayHi + `,"response_format":{"type":"json_object"}`, "response_format", only{responses, gemini}},
		{chat, `"messages":[1]`, "messages[0]", nil},
		{chat, `"messages":[{"content":"Hi"}]`, "messages[0].role", nil},
		{chat, `"messages":[` + strings.Replace(chatCall, `""`, `"{\"a\":"`, 1) + `]`, "messages[0].tool_calls[0].function.arguments", only{responses}},
		{chat, userSays(`{"type":"text","text":"Hi"},{"type":"hologram"}`), "messages[0].content[1].type", nil},
		{chat, userSays(`{"type":"file","file":{"file_id":"f"}}`), "messages[0].content[0].file.file_id", nil},
		{chat, userSays(`{"type":"input_audio","input_audio":{"data":"QQ==","format":"wav"}}`), "messages[0].content[0].input_audio", only{gemini}},
		{responses, `"input":"Hi","previous_response_id":"resp_1"`, "previous_response_id", nil},
		{responses, `"input":"Hi","store":true`, "store", nil},
		{responses, `"input":"Hi","tools":[{"type":"web_search"}]`, "tools[0].type", nil},
		{responses, `"input":[{"id":"msg_1"}]`, "input[0].id", nil},
		{responses, `"input":[{"type":"item_reference","id":"msg_1"}]`, "input[0]", nil},
		{responses, `"input":[{"role":"user","content":[{"type":"input_file","file_url":"https://a/b"}]}]`, "input[0].content[0].file_url", only{messages, gemini}},
		{messages, sayHi + `,"inference_geo":"us"`, "inference_geo", nil},
		{messages, sayHi + `,"tools":[{"type":"bash_20250124","name":"bash"}]`, "tools[0].type", nil},
		{messages, sayHi + `,"context_management":{"edits":[{"type":"compact_20260112"}]}`, "context_management.edits[0].type", nil},
		{messages, `"messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":"{"}]`, "messages", only{gemini}},
		{messages, userSays(`{"type":"document","citations":{"enabled":true},"source":{"type":"text","data":"a"}}`), "messages[0].content[0].citations.enabled", nil},
		{gemini, geminiHi + `,"cached_content":"cachedContents/1"`, "cachedContent", nil},
		{gemini, geminiHi + `,"tools":[{"googleSearch":{}}]`, "tools[0].googleSearch", nil},
		{gemini, geminiHi + `,"safetySettings":[{"category":"A","threshold":"BLOCK_ONLY_HIGH"}]`, "safetySettings[0].threshold", nil},
		{gemini, geminiSays(`{"fileData":{"fileUri":"gs://a/b.png"}}`), "contents[0].parts[0].fileData.fileUri", nil},
		{gemini, geminiSays(`{"inlineData":{"mimeType":"video/mp4","data":"QQ=="}}`), "contents[0].parts[0].inlineData", nil},
		{gemini, geminiSays(strings.Repeat(`{"text":"a"},`, 100_000) + `{"text":"a"}`), "contents[0].parts[100000]", nil},
	} {
		call := callIn(t, c.client, c.members)
		for _, lane := range othersThan(c.client) {
			got, want := "", c.field
			if obstacle := call.obstacleTo(lane); obstacle != nil {
				got = obstacle.Field
			}
			if slices.Contains(c.carriedBy, lane) {
				want = ""
			}
			if got != want {
				t.Errorf("%.100s to %s: the obstacle is %q, want %q", c.members, lane, got, want)
			}
		}
	}
}

// TestEveryHintIsDocumented holds the list in the docs to the calls of drop in the codecs.
func TestEveryHintIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/guides/translation.md")
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob("*.go")
	hints := 0
	for _, file := range files {
		source, _ := os.ReadFile(file)
		for _, drop := range regexp.MustCompile(`\.drop\(("[^)]+)\)`).FindAllSubmatch(source, -1) {
			for quoted := range strings.SplitSeq(string(drop[1]), ",") {
				hint := strings.Trim(quoted, `" `)
				hints++
				if !regexp.MustCompile("[`.]" + hint + "`").Match(page) {
					t.Errorf("%s drops %s, which the docs do not list", file, hint)
				}
			}
		}
	}
	if hints == 0 {
		t.Error("found no hints")
	}
}
