package abridge

import (
	"slices"
	"strings"
	"testing"
)

// BenchmarkAbridge takes 400 KB through both ends. docs/reference/performance.md says how to run it as Wasm.
func BenchmarkAbridge(b *testing.B) {
	for name, vector := range map[string]string{
		"base64": `"` + strings.Repeat(base64Run, 7) + `"`, "numbers": `[` + strings.Repeat(numberRun+",", 6) + `0]`,
	} {
		body := []byte(`{"data":[` + strings.Repeat(`{"object":"embedding","embedding":`+vector+`},`, 48) + `{}],` + usage)
		b.Run(name, func(b *testing.B) {
			var store Store
			var restored []byte
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				answer := open(&store, "embeddings")
				for chunk := range slices.Chunk(body, 128<<10) {
					restored = answer.Restore(restored[:0], answer.Abridge(chunk, true, 0))
				}
				answer.Close()
			}
		})
	}
}
