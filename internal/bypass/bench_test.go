package bypass

import (
	"testing"

	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
)

// BenchmarkPass is the entrance's work for one ordinary event. What counts is its run as Wasm.
func BenchmarkPass(b *testing.B) {
	event := []byte(`data: {"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk","created":1755137921,` +
		`"model":"a-model-2026-01-01","service_tier":"default","system_fingerprint":"fp_0123456789",` +
		`"choices":[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}],"usage":null}` + "\n\n")
	first := meter.New(meter.Chat, meter.Options{Streamed: true, HideUsage: true})
	first.Write(event, false)
	bookmark, _ := first.Bookmark()
	lease := Lease{At: len(event), SecretStarts: []string{"sk-proj-"}, Bookmark: bookmark}

	var stream Stream
	var skimmer meter.Meter
	stream.Forward(len(event), 0)
	stream.TakeLease([]byte(lease.String()))
	for b.Loop() {
		if !stream.Pass(&skimmer, event, 0) {
			b.Fatal("the event did not pass")
		}
	}
}
