package translate_test

import (
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/llmapi/eventstream"
	"github.com/spillway-gateway/spillway/internal/llmapi/translate"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

const (
	converse   = llmapi.Converse
	converseHi = `"messages":[{"role":"user","content":[{"text":"Hi"}]}]`

	converseUsage = `"usage":{"inputTokens":10,"cacheReadInputTokens":20,"outputTokens":12}`
)

// frames joins events, each given as its name, a space and its JSON.
func frames(events ...string) string {
	var out []byte
	for _, event := range events {
		name, payload, _ := strings.Cut(event, " ")
		if strings.HasSuffix(name, "Exception") {
			out = eventstream.AppendException(out, name, []byte(payload))
		} else {
			out = eventstream.AppendEvent(out, name, []byte(payload))
		}
	}
	return string(out)
}

func isFrames(body string) bool { return strings.HasPrefix(body, "\x00") }

func framePayloads(tb testing.TB, body string) (all []node) {
	var reader eventstream.Reader
	whole, _ := reader.Write([]byte(body), func(e eventstream.Event) { all = append(all, decode(tb, string(e.Payload))) })
	if len(whole) != len(body) {
		tb.Fatalf("not whole frames: %.2000q", body)
	}
	return all
}

func (a *askedReader) addConverse(r node) {
	for _, t := range r.list("toolConfig.tools") {
		if name := t.str("toolSpec.name"); name != "" {
			a.tools = append(a.tools, name)
		}
	}
	for _, m := range r.list("messages") {
		for _, b := range m.list("content") {
			if use := b.at("toolUse"); use.v != nil {
				a.call(use.str("toolUseId"), use.str("name"), use.at("input"))
			}
			result := b.at("toolResult")
			output := result.texts("content")
			for _, piece := range result.list("content") {
				if json := piece.at("json"); json.v != nil {
					output += json.String()
				}
			}
			if result.v != nil {
				a.result(a.toolOf[result.str("toolUseId")], output)
			}
		}
	}
}

func (a *answerReader) converse(e node) {
	a.text += e.texts("output.message.content") + e.str("delta.text")
	a.reasoning += e.str("delta.reasoningContent.text")
	for _, b := range e.list("output.message.content") {
		a.reasoning += b.str("reasoningContent.reasoningText.text")
		if use := b.at("toolUse"); use.v != nil {
			a.addCall(use.str("name"), use.at("input").String())
		}
	}
	if use := e.at("start|delta.toolUse"); use.v != nil {
		a.addToCall(e.at("contentBlockIndex").String(), use.str("name"), use.str("input"))
	}
	a.stop += e.str("stopReason")
	a.failure += e.str("message")
}

// sameConverseCall is sameCall in Converse.
const sameConverseCall = `{"inferenceConfig":{"maxTokens":100,"temperature":0.5},
	"toolConfig":{"toolChoice":{"any":{}},
		"tools":[{"toolSpec":{"name":"weather","description":"Tells it","inputSchema":{"json":` + citySchema + `}}}]},
	"system":[{"text":"Be \"brief\".\n"}],
	"messages":[
	{"role":"user","content":[{"text":"Caf\u00e9 ☕?"},{"image":{"format":"png","source":{"bytes":"QU+/"}}}]},
	{"role":"assistant","content":[{"text":"Looking."},
		{"toolUse":{"toolUseId":"a","name":"weather","input":{"city": "Z\"ü"}}},
		{"toolUse":{"toolUseId":"b","name":"weather","input":{}}}]},
	{"role":"user","content":[
		{"toolResult":{"toolUseId":"a","content":[{"text":"Sun"}]}},
		{"toolResult":{"toolUseId":"b","content":[{"text":"Rain"}]}}]}]}`

// sameConverseAnswer is sameAnswer in Converse.
var sameConverseAnswer = []reply{
	ok(converse, `{"stopReason":"tool_use",`+converseUsage+`,"output":{"message":{"content":[
		{"reasoningContent":{"reasoningText":{"text":"Hm.","signature":"SIG+/="}}},{"text":"Caf\u00e9\n"},
		{"toolUse":{"toolUseId":"a","name":"f","input":{"x": "\""}}},{"toolUse":{"toolUseId":"b","name":"g","input":{}}}]}}}`),
	ok(converse, frames(sameConverseEvents...)),
}

var sameConverseEvents = []string{
	`messageStart {"role":"assistant","p":"abc"}`,
	`contentBlockDelta {"contentBlockIndex":0,"delta":{"reasoningContent":{"text":"Hm."}}}`,
	`contentBlockDelta {"contentBlockIndex":0,"delta":{"reasoningContent":{"signature":"SIG+/="}}}`,
	`contentBlockStop {"contentBlockIndex":0}`,
	`contentBlockDelta {"contentBlockIndex":1,"delta":{"text":"Caf\u00e9\n"}}`, `contentBlockStop {"contentBlockIndex":1}`,
	`contentBlockStart {"contentBlockIndex":2,"start":{"toolUse":{"toolUseId":"a","name":"f"}}}`,
	`contentBlockDelta {"contentBlockIndex":2,"delta":{"toolUse":{"input":"{\"x\":\"\\\"\"}"}}}`,
	`contentBlockStop {"contentBlockIndex":2}`,
	`contentBlockStart {"contentBlockIndex":3,"start":{"toolUse":{"toolUseId":"b","name":"g"}}}`,
	`contentBlockStop {"contentBlockIndex":3}`, `messageStop {"stopReason":"tool_use"}`, `metadata {` + converseUsage + `}`,
}

func TestConverseBecomesEachAPIAndEachBecomesIt(t *testing.T) {
	for _, api := range apis {
		sameJSON(t, string(api), callAt(t, paths[converse], sameConverseCall).writtenFor(t, api), sameCall[api])
		sameJSON(t, "from "+string(api), callAt(t, paths[api], sameCall[api]).writtenFor(t, converse), sameConverseCall)
	}
}

func TestAnswersFromAndToConverse(t *testing.T) {
	check := func(t *testing.T, api llmapi.API, heard string) {
		got := gistOfAnswer(t, api, heard)
		want := answered{text: "Café\n", reasoning: "Hm.", calls: []string{`f{"x":"\""}`, "g{}"}, stop: got.stop}
		if !reflect.DeepEqual(got, want) || got.stop == "" || ok(api, heard).tokens() != [...]int64{30, 20, 12, 0} {
			t.Errorf("got %q in\n%q", got, heard)
		}
	}
	for _, r := range sameConverseAnswer {
		eachClient(t, r, check)
	}
	for _, r := range sameAnswer {
		check(t, converse, hello(t, converse, false).hears(t, r))
		check(t, converse, hello(t, converse, true).hears(t, r))
	}
}

func TestSignaturesSurviveConverse(t *testing.T) {
	for _, api := range apis {
		next := callIn(t, api, nextTurn(api, hello(t, api, false).hears(t, sameConverseAnswer[1])))
		has{"messages.1.content.0.reasoningContent.reasoningText": `{"text":"Hm.","signature":"SIG+/="}`}.
			check(t, next.writtenFor(t, converse))
	}
	for _, r := range sameAnswer {
		turn := gjson.Get(hello(t, converse, false).hears(t, r), "output.message").Raw
		next := callIn(t, converse, `"messages":[{"role":"user","content":[{"text":"Hi"}]},`+turn+
			`,{"role":"user","content":[{"toolResult":{"toolUseId":"a","content":[{"json":[1]}]}}]}]`)
		if written := next.writtenFor(t, r.api); !strings.Contains(written, `"SIG+/="`) || !next.HasTranslatedState {
			t.Errorf("%s gets %s", r.api, written)
		}
	}
}

func TestWhatAModelAtBedrockGets(t *testing.T) {
	const asks = `"messages":[{"role":"user","content":[{"type":"text","text":"Hi","cache_control":{"type":"ephemeral","ttl":"1h"}},
		{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,QQ=="}}]}],
		"reasoning_effort":"low","temperature":1.5,"response_format":{"type":"json_schema","json_schema":{"name":"n","schema":{"type":"object"}}}`
	for model, want := range map[string]has{
		"us.anthropic.claude-sonnet-4-5-20250929-v1:0": {
			"additionalModelRequestFields": `{"thinking":{"type":"enabled","budget_tokens":1024}}`,
			"inferenceConfig":              `{"maxTokens":32000}`,
			"messages.0.content.1":         `{"cachePoint":{"type":"default","ttl":"1h"}}`,
			"messages.0.content.2":         `{"document":{"format":"pdf","name":"Document 1","source":{"bytes":"QQ=="}}}`,
		},
		"anthropic.claude-opus-5": {"additionalModelRequestFields.thinking.type": `"adaptive"`, "outputConfig.effort": `"low"`},
		"us.amazon.nova-pro-v1:0": {
			"additionalModelRequestFields": "", "inferenceConfig": `{"temperature":1}`,
			"messages.0.content.1": `{"cachePoint":{"type":"default"}}`,
		},
		"openai.gpt-oss-120b-1:0": {
			"additionalModelRequestFields": `{"reasoning_effort":"low"}`, "messages.0.content.#": "2",
			"outputConfig.textFormat.structure.jsonSchema": `{"name":"n","schema":"{\"type\":\"object\",\"additionalProperties\":false}"}`,
		},
	} {
		c, to := callIn(t, chat, asks), laneOf(converse)
		to.Model = model
		_, body, _ := translate.Write(c.Request, c.body, to)
		t.Run(model, func(t *testing.T) { want.check(t, string(body)) })
	}
}

func TestWithNoToolToCallEarlierCallsBecomeText(t *testing.T) {
	history := `"messages":[` + chatCall + `,{"role":"tool","tool_call_id":"a","content":"Sun"}]`
	for _, members := range []string{history, history + `,"tool_choice":"none",` + chatTools} {
		has{
			"toolConfig":         "",
			"messages.#.content": `[[{"text":"[Tool call a: f {}]"}],[{"text":"[Result of tool call a]"},{"text":"Sun"}]]`,
		}.check(t, callIn(t, chat, members).writtenFor(t, converse))
	}
}

var callAsText = regexp.MustCompile(`(?s)^\[Tool call (\S*): (\S+) (.*)\]$`)

// forbidsTools matches the word for that in every API.
var forbidsTools = regexp.MustCompile(`(?i)"(tool_choice|type|mode)": "none"`)

// checkRealRequestWithoutTools is checkSameRequest for a call to Converse in which no tool may be called.
func checkRealRequestWithoutTools(t *testing.T, written, body string, want asked) {
	if len(want.tools) > 0 && !forbidsTools.MatchString(body) {
		t.Errorf("the tools %q are lost", want.tools)
	}
	var got askedReader
	for _, m := range decode(t, written).list("messages") {
		for _, b := range m.list("content") {
			if parts := callAsText.FindStringSubmatch(b.str("text")); parts != nil {
				got.calls = append(got.calls, call(parts[2], node{parts[3]}))
			} else {
				got.say(m.str("role"), b.str("text"))
			}
		}
	}
	got.say("system", decode(t, written).texts("system"))
	for _, output := range want.outputs {
		if !isSubsequence(strings.Join(strings.Fields(output), ""), got.user) {
			t.Errorf("the result %.200q is lost", output)
		}
	}
	want.tools, want.results, want.outputs = nil, nil, nil
	checkSameRequest(t, got.asked, want)
}

func TestObstaclesFromAndToConverse(t *testing.T) {
	says := func(block string) string { return `"messages":[{"role":"user","content":[` + block + `]}]` }
	for _, c := range []struct {
		client, lane   llmapi.API
		members, field string
	}{
		{converse, chat, converseHi + `,"guardrailConfig":{"guardrailIdentifier":"g"}`, "guardrailConfig"},
		{converse, chat, converseHi + `,"toolConfig":{"tools":[{"systemTool":{"name":"n"}}]}`, "toolConfig.tools[0].systemTool"},
		{converse, chat, converseHi + `,"additionalModelRequestFields":{"odd":1}`, "additionalModelRequestFields.odd"},
		{converse, gemini, says(`{"guardContent":{"text":{"text":"a"}}}`), "messages[0].content[0].guardContent"},
		{converse, gemini, says(`{"image":{"format":"png","source":{"s3Location":{"uri":"s3://a"}}}}`), "messages[0].content[0].image.source.s3Location"},
		{converse, chat, says(`{"video":{"format":"mp4","source":{"bytes":"QQ=="}}}`), "messages[0].content[0].video"},
		{chat, converse, says(`{"type":"image_url","image_url":{"url":"https://a.example/b.png"}}`), "messages[0].content[0].image_url.url"},
	} {
		if got := callIn(t, c.client, c.members).obstacleTo(c.lane); got == nil || got.Field != c.field {
			t.Errorf("%s: the obstacle is %v, want %s", c.members, got, c.field)
		}
	}
}

func TestFailuresFromAndToConverse(t *testing.T) {
	const begun = `contentBlockDelta {"delta":{"text":"A"}}`
	throttled := ok(converse, frames(begun, `throttlingException {"message":"Slow"}`))
	for r, want := range map[reply]string{
		throttled:                                           "Slow",
		{converse, 400, `{"message":"Bad"}`}:                "Bad",
		ok(converse, frames(begun)):                         "ended before",
		ok(converse, `{"stopReason":"malformed_tool_use"}`): "malformed_tool_use",
		ok(converse, frames(`contentBlockStart {"start":{"image":{"format":"png"}}}`)): "image",
	} {
		eachClient(t, r, func(t *testing.T, api llmapi.API, heard string) {
			if got := gistOfAnswer(t, api, heard); !strings.Contains(got.failure, want) {
				t.Errorf("got %q, want the error %q", got, want)
			}
		})
	}
	if _, failure := hello(t, chat, false).begin(throttled).Write([]byte(throttled.body), true); failure.Status != http.StatusTooManyRequests {
		t.Errorf("got %+v", failure)
	}
	broken := ok(chat, stream(chatDelta(`"content":"A"`), `{"error":{"message":"Broke"}}`))
	for _, streams := range []bool{false, true} {
		if got := gistOfAnswer(t, converse, hello(t, converse, streams).hears(t, broken)); got.failure != "Broke" {
			t.Errorf("got %q", got)
		}
	}
}

func TestConverseCountsTokens(t *testing.T) {
	const counted = `{"input":{"converse":{` + converseHi + `}}}`
	anthropic := callAt(t, "/v1/messages/count_tokens", `{"model":"s",`+sayHi+`}`)
	sameJSON(t, "the request", anthropic.writtenFor(t, converse), counted)
	sameJSON(t, "the answer", anthropic.hears(t, ok(converse, `{"inputTokens":9}`)), `{"input_tokens":9}`)
	aws := callAt(t, "/model/s/count-tokens", counted)
	has{"messages.0.content.0.text": `"Hi"`}.check(t, aws.writtenFor(t, messages))
	sameJSON(t, "AWS's answer", aws.hears(t, ok(messages, `{"input_tokens":9}`)), `{"inputTokens":9}`)
}

// Admission has not read such a wrapper as the call, and what stands beside it would be lost.
func TestOnlyACountOfTokensIsUnwrapped(t *testing.T) {
	for field, c := range map[string]client{
		"input":                  callIn(t, converse, `"input":{"converse":{`+converseHi+`}}`),
		"generateContentRequest": callIn(t, gemini, geminiHi+`,"generateContentRequest":{`+geminiHi+`}`),
	} {
		if got := c.obstacleTo(messages); got == nil || got.Field != field {
			t.Errorf("the obstacle is %v, want %s", got, field)
		}
	}
}

func TestRealConversationsFromAndToConverse(t *testing.T) {
	testenv.Bulk(t)
	hostedAtBedrock := regexp.MustCompile(`"systemTool"`)
	var plain, passed [2]int
	try := func(direction int, from, to llmapi.API, call recorded) {
		isPlain := !hostedOrStored.Match(call.Request) && !hostedAtBedrock.Match(call.Request)
		if call.Status != http.StatusOK || strings.HasSuffix(call.Path, "/compact") {
			return
		}
		t.Run(fmt.Sprint(call.Source, " to ", to), func(t *testing.T) {
			goesThrough := checkRealRequest(t, from, to, call)
			if goesThrough && !isPlain {
				t.Error("a hosted tool or stored state was translated")
			}
			if goesThrough {
				passed[direction]++
			}
			if isPlain {
				plain[direction]++
				checkRealAnswer(t, to, ok(from, call.Response+string(call.Frames)))
			}
		})
	}
	fromBedrock := readLines[recorded](t, "conversations", "converse.jsonl")
	for _, api := range apis {
		for _, call := range fromBedrock {
			try(0, converse, api, call)
		}
		for _, call := range readLines[recorded](t, "conversations", string(api)+".jsonl") {
			try(1, api, converse, call)
		}
	}
	t.Logf("from Converse %d of %d went through, and to it %d of %d", passed[0], plain[0], passed[1], plain[1])
	if (passed[0]+passed[1])*100 < (plain[0]+plain[1])*95 {
		t.Error("that is less than 95%")
	}
}
