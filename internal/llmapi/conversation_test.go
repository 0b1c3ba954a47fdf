package llmapi_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

var conversationPaths = map[string]string{
	"chat": "/v1/chat/completions", "completions": "/v1/completions", "embeddings": "/v1/embeddings",
	"responses": "/v1/responses", "messages": "/v1/messages", "invocation": "/serving-endpoints/s/invocations",
	"gemini": "/v1beta/models/s:generateContent", "gemini embeddings": "/v1beta/models/s:embedContent",
}

// conversationOf takes headers as names and values in turn.
func conversationOf(t *testing.T, api, fields string, headers ...string) llmapi.Conversation {
	t.Helper()
	session := llmapi.SessionOf(func(name string) []byte {
		for i := 0; i < len(headers); i += 2 {
			if headers[i] == name {
				return []byte(headers[i+1])
			}
		}
		return nil
	})
	body := "\ufeff" + `{"model":"s",` + fields + `}`
	return parsed(t, conversationPaths[api], body).Conversation([]byte(body), session)
}

func TestTurnsShareTheirOpening(t *testing.T) {
	const more = `{"role":"assistant","content":"Yes?"},{"role":"user","content":"More"}`
	for name, c := range map[string]struct{ api, first, later string }{
		"a string becomes a list": {"chat",
			`"messages":[{"role":"system","content":"Be brief"},{"role":"user","content":"Hi"}]`,
			`"tools":[{"type":"function"}],"messages":[{"content":[{"text":"Be brief","type":"text"}],"role":"system"},
				{"role":"user","content":[{"type":"text","text":"Hi"}]},` + more + `]`},
		"escapes differ": {"chat",
			`"messages":[{"role":"user","content":"é 😀 / <\n"}]`,
			`"messages":[{"role":"user","content":"\u00e9 \ud83d\uDE00 \/ \u003c\u000a"},` + more + `]`},
		"a long text's escapes differ": {"chat",
			`"messages":[{"role":"user","content":"` + strings.Repeat("é / "+strings.Repeat("a", 300)+"//", 20) + `"}]`,
			`"messages":[{"role":"user","content":"` + strings.Repeat(`\u00E9 \/ `+strings.Repeat("a", 300)+`\//`, 20) + `"},` + more + `]`},
		"a setting has messages of its own": {"chat",
			`"messages":[{"role":"user","content":"Hi"}],"extra":{"messages":[{"role":"user"},` + more + `]}`,
			`"messages":[{"role":"user","content":"Hi"},` + more + `],"extra":{"messages":[]}`},
		"the path names no API": {"invocation",
			`"messages":[{"role":"user","content":"Hi"}]`,
			`"messages":[{"role":"user","content":"Hi"},` + more + `]`},
		"the answer is begun for the model": {"chat",
			`"messages":[{"role":"user","content":"Hi"},{"role":"user","content":"You"},{"role":"assistant","content":"{"}]`,
			`"messages":[{"role":"user","content":"Hi"},{"role":"user","content":"You"},` + more + `]`},
		"cache marks move": {"messages",
			`"system":[{"type":"text","text":"x-anthropic-billing-header: cch=1;"},{"type":"text","text":"Be brief"}],
				"messages":[{"role":"user","content":[{"type":"text","text":"Hi","cache_control":{"ttl":"1h"}}]}]`,
			`"messages":[{"role":"user","content":"Hi"},` + more + `],"metadata":{"user_id":null},"system":[
				{"text":"x-anthropic-billing-header: cch=2;"},{"text":"Be brief","cache_control":{"ttl":"5m"}}]`},
		"an input becomes items": {"responses",
			`"instructions":"Be brief","input":"Hi","prompt_cache_key":""`,
			`"instructions":"Be brief","input":[{"type":"message","id":"msg_1","status":"completed","role":"user",
				"content":[{"type":"input_text","text":"Hi"}]},{"type":"function_call"},{"type":"function_call_output"}]`},
		"a role is added": {"gemini",
			`"system_instruction":{"parts":{"text":"Be brief"}},"contents":{"parts":[{"text":"Hi"}]}`,
			`"systemInstruction":{"role":"user","parts":[{"text":"Be brief"}]},"contents":[
				{"role":"user","parts":[{"text":"Hi"}]},{"role":"model","parts":[]},{"parts":[{"text":"More"}]}]`},
	} {
		t.Run(name, func(t *testing.T) {
			first, later := conversationOf(t, c.api, c.first), conversationOf(t, c.api, c.later)
			if first.ID == 0 || first.ID != later.ID || !first.Tentative || later.Tentative {
				t.Errorf("the first turn is %+v, and the later one %+v", first, later)
			}
		})
	}
}

func TestOpeningsDiffer(t *testing.T) {
	for _, c := range []struct{ api, fields string }{
		{"chat", `"messages":[{"role":"system","content":"Shared"},{"role":"user","content":"%s"}]`},
		{"chat", `"messages":[{"role":"system","content":"%s"},{"role":"user","content":"Shared"}]`},
		{"chat", `"messages":[{"role":"assistant","content":"Welcome"},{"role":"user","content":"%s"}]`},
		{"chat", `"messages":[{"role":"user","content":[{"text":"Describe it"},{"image_url":{"url":"%s"}}]}]`},
		{"chat", `"metadata":{"user_id":"shared"},"messages":[{"role":"user","content":"%s"}]`},
		{"messages", `"system":"Shared","messages":[{"role":"user","content":"%s"}]`},
		{"responses", `"input":[{"type":"item_reference","name":"Shared"},{"role":"user","content":"%s"}]`},
		{"gemini", `"systemInstruction":{"parts":[{"text":"Shared"}]},"contents":[{"parts":[{"text":"%s"}]}]`},
	} {
		if conversationOf(t, c.api, fmt.Sprintf(c.fields, "a")) == conversationOf(t, c.api, fmt.Sprintf(c.fields, "b")) {
			t.Errorf("%s is one conversation, whatever it says", c.fields)
		}
	}
}

func TestAKeyNamesTheConversation(t *testing.T) {
	const hi = `"messages":[{"role":"user","content":"Hi"}]`
	want := conversationOf(t, "chat", `"prompt_cache_key":"k"`)
	if want.ID == 0 || want.Tentative || want == conversationOf(t, "chat", `"prompt_cache_key":"other"`) {
		t.Fatalf("got %+v", want)
	}
	for i, got := range []llmapi.Conversation{
		conversationOf(t, "chat", hi+`,"prompt_cache_key":"k"`),
		conversationOf(t, "completions", `"prompt":"Hi","prompt_cache_key":"k"`),
		conversationOf(t, "messages", hi+`,"metadata":{"other":"x","user_id":"k"}`),
		conversationOf(t, "responses", `"conversation":"k"`),
		conversationOf(t, "responses", `"conversation":{"id":"k"}`),
		conversationOf(t, "responses", `"conversation":"other","prompt_cache_key":"k"`),
		conversationOf(t, "responses", `"prompt_cache_key":"k","conversation":"other"`),
		conversationOf(t, "responses", `"prompt_cache_key":"other"`, "session-id", "k"),
		conversationOf(t, "messages", hi, "x-session-id", "other", "x-claude-code-session-id", "k"),
		conversationOf(t, "gemini", `"contents":[]`, "session-id", "", "x-session-affinity", "k"),
	} {
		if got != want {
			t.Errorf("case %d is %+v, want %+v", i, got, want)
		}
	}
}

func TestSomeCallsAreNoConversation(t *testing.T) {
	for i, got := range []llmapi.Conversation{
		conversationOf(t, "embeddings", `"input":"Hi","prompt_cache_key":"k"`, "session-id", "k"),
		conversationOf(t, "gemini embeddings", `"content":{"parts":[{"text":"Hi"}]}`, "session-id", "k"),
		conversationOf(t, "completions", `"prompt":"Hi","":"Hi"`),
		conversationOf(t, "chat", `"messages":[{"role":"system","content":"Shared"}],"prompt_cache_key":7`),
		conversationOf(t, "chat", `"messages":[1,null,[],{"role":5}]`),
		conversationOf(t, "responses", `"instructions":"Shared","input":[{"type":"function_call_output","output":"1"}]`),
	} {
		if got != (llmapi.Conversation{}) {
			t.Errorf("case %d is %+v", i, got)
		}
	}
}

// A recorded call continues the one before it if it is from the same source, and has more messages.
func TestRecordedConversationsKeepTheirID(t *testing.T) {
	dir := testenv.Shared(t, "conversations")
	beginsAnother := map[string]bool{
		"test_text_plain_document_anthropic.yaml#1":                                    true, // its first message is reworded
		"test_openai_conversation_id_auto_respects_pydantic_ai_conversation_id.yaml#2": true, // it forks a stored one
	}
	lists := map[string]string{"chat": "messages", "messages": "messages", "responses": "input", "gemini": "contents"}
	for api, list := range lists {
		lines, err := os.ReadFile(filepath.Join(dir, api+".jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		var last struct {
			source   string
			messages int
			id       uint64
		}
		turns := 0
		for line := range bytes.Lines(lines) {
			name := gjson.GetBytes(line, "source").Str
			source, _, _ := strings.Cut(name, "#")
			body := []byte(gjson.GetBytes(line, "request").Raw)
			request, refusal := llmapi.Parse(post(t, conversationPaths[api]), body)
			if refusal != nil {
				continue
			}
			id, messages := request.Conversation(body, llmapi.Conversation{}).ID, len(gjson.GetBytes(body, list).Array())
			if source == last.source && messages > last.messages {
				turns++
				kept := id != 0 && id == last.id
				if kept == beginsAnother[filepath.Base(name)] {
					t.Errorf("%s keeps its id: %t", name, kept)
				}
			}
			last.source, last.messages, last.id = source, messages, id
		}
		t.Logf("%s: %d later turns", api, turns)
		if turns == 0 {
			t.Errorf("%s has no later turns", api)
		}
	}
}
