package llmapi_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// BenchmarkRequest has json.Valid, which only checks syntax, as its baseline.
func BenchmarkRequest(b *testing.B) {
	message := `{"role":"user","content":"` + strings.Repeat(`Some prose of the usual kind, with a \"quotation\" in it, and then the end of a line.\n`, 12) + `"}`
	const toolTurn = `{"role":"assistant","content":[{"type":"text","text":"I will look."},{"type":"tool_use","id":"toolu_0123456789","name":"read","input":{"path":"a.go"}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_0123456789","is_error":false,"content":"package a"}]}`
	for _, c := range []struct{ name, messages string }{
		{"1KB", message},
		{"400KB", strings.Repeat(message+",", 380) + message},
		{"400KB-opening", `{"role":"user","content":"` + strings.Repeat(`Der Speicher \"Nord\" l\u00e4uft, wenn es drei Tage lang geregnet hat.\n`, 5600) + `"}`},
		{"tool-turns", strings.Repeat(toolTurn+",", 100) + toolTurn},
		{"20MB-image", `{"content":[{"image_url":{"url":"data:image/png;base64,` + strings.Repeat("QUJD", 5<<20) + `"}}]}`},
	} {
		body := []byte(`{"messages":[` + c.messages + `],"model":"s","stream":true,"temperature":0.7}`)
		route, target, r := post(b, chatPath), lane(provider.OpenAI, billing.Standard), parsed(b, chatPath, string(body))
		target = inAPIOf(r, target)
		run(b, c.name+"/Parse", body, func() { _, _ = llmapi.Parse(route, body) })
		run(b, c.name+"/Conversation", body, func() { r.Conversation(body, llmapi.Conversation{}) })
		run(b, c.name+"/Rewrite", body, func() {
			_, patch := r.Rewrite(body, target)
			patch.Apply(body)
		})
		run(b, c.name+"/json.Valid", body, func() { json.Valid(body) })
	}
}

func BenchmarkMeter(b *testing.B) {
	const chunk = `{"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk","created":1755137921,"model":"a-model-2026-01-01",` +
		`"service_tier":"default","system_fingerprint":"fp_0123456789","choices":[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}],"usage":null}`
	for _, c := range []struct {
		name    string
		request *llmapi.Request
		data    string
	}{
		{"chat", streamedChat(b), chunk},
		{"messages", &llmapi.Request{API: llmapi.Messages}, messageText},
		{"gemini", &llmapi.Request{API: llmapi.Gemini}, geminiText},
		{"1MB-event", &llmapi.Request{API: llmapi.Responses}, `{"response":{"output":[{"text":"` + strings.Repeat("A line of the answer, repeated in the last event.\\n", 20_000) + `"}]}}`},
	} {
		m, event := llmapi.NewMeter(c.request, c.request.API, sse), []byte(events(c.data))
		run(b, c.name+"/Write", event, func() { m.Write(event, false) })
		run(b, c.name+"/json.Valid", event, func() { json.Valid(event[len("data:"):]) })
	}
}

// BenchmarkWholeAnswer covers a meter's whole life.
func BenchmarkWholeAnswer(b *testing.B) {
	for api, answer := range map[llmapi.API]string{
		llmapi.Chat: wholeChat(`{"prompt_tokens":30,"completion_tokens":7,"total_tokens":37,"prompt_tokens_details":{"cached_tokens":20,"audio_tokens":0},` +
			`"completion_tokens_details":{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}}`),
		llmapi.Messages: `{"type":"message","content":[{"type":"text","text":"12345678"}],"stop_reason":"end_turn","usage":{"input_tokens":6,"cache_creation_input_tokens":0,` +
			`"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":7,"service_tier":"standard","inference_geo":"global"}}`,
		llmapi.Gemini: `{"candidates":[{"content":{"parts":[{"text":"12345678"}]},"finishReason":"STOP"}],` +
			`"usageMetadata":{"promptTokenCount":40,"candidatesTokenCount":9,"totalTokenCount":49,"promptTokensDetails":[{"modality":"TEXT","tokenCount":40}]}}`,
	} {
		request, body := &llmapi.Request{API: api}, []byte(answer)
		run(b, string(api), body, func() {
			m := llmapi.NewMeter(request, api, plainJSON)
			m.Write(body, true)
			m.Usage()
		})
	}
}

func run(b *testing.B, name string, input []byte, f func()) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		b.SetBytes(int64(len(input)))
		for b.Loop() {
			f()
		}
	})
}
