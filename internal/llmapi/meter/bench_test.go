package meter_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
)

// BenchmarkLargeAnswer meters 400 KB of each kind that makes a whole answer large, and searches it for a secret.
// docs/reference/performance.md compares it with its own run as Wasm.
func BenchmarkLargeAnswer(b *testing.B) {
	fill := func(piece string) string { return strings.Repeat(piece, (400<<10)/len(piece)) }
	const usage = `"usage":{"prompt_tokens":30,"total_tokens":30}}`
	for _, c := range []struct {
		name   string
		api    string
		answer string
	}{
		{"prose", "chat", `{"choices":[{"message":{"content":"` + fill(`The \"reserved\" pool served the nightly batch.\n`) + `"}}],` + usage},
		{"numbers", "embeddings", `{"data":[{"embedding":[` + fill("-0.006929283,0.023064255,") + `0]}],` + usage},
		{"base64", "embeddings", `{"data":[{"embedding":"` + fill("AAB4Pl1N/+9z") + `"}],` + usage},
	} {
		b.Run(c.name, func(b *testing.B) {
			body := []byte(c.answer)
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				meter.New(meter.FormatOf(c.api), meter.Options{}).Write(body, true)
				if bytes.Contains(body, []byte("sk-proj-")) {
					b.Fatal("the answer has a secret")
				}
			}
		})
	}
}
