package integration

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"
)

// arriving is a provider that sends its answer at once, or with a pause after each TLS record's worth, as a network does.
func arriving(answer []byte, pause time.Duration) http.HandlerFunc {
	piece := len(answer)
	if pause > 0 {
		piece = 16 << 10
	}
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("content-type", "application/json")
		for chunk := range slices.Chunk(answer, piece) {
			_, _ = w.Write(chunk)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(pause)
		}
	}
}

// BenchmarkAbridging measures the CPU of a batch of embeddings, with the bypass and without.
func BenchmarkAbridging(b *testing.B) {
	for _, vectors := range []int{128, 256, 1024} {
		for _, pause := range []time.Duration{0, time.Millisecond} {
			b.Run(fmt.Sprintf("%dKB/pause=%v", 8*vectors, pause), func(b *testing.B) {
				model := benchModelOf(serve(b, arriving([]byte(embeddingsAnswer(base64Vectors(1, vectors))), pause)))
				l := load{
					path: "/v1/embeddings", body: `{"model":"chat","input":[` + listOf(vectors, `"Hello"`) + `]}`,
					connections: 8, lasts: briefly,
				}
				l.compare(b, model.plainEnvoy(b),
					startGateway(b, model.everythingOn()).subject("abridged"),
					startGateway(b, model.everythingOn(), "--no-bypass").subject("whole"))
			})
		}
	}
}
