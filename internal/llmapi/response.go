package llmapi

import (
	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
)

// Meter reads a response as it passes.
type Meter = meter.Meter

// NewMeter returns a meter for a 2xx response to r, from a lane whose API is lane. That API must not be
// tokenless, nor the body compressed.
func NewMeter(r *Request, lane API, contentType string) *Meter {
	format := lane.spec().response
	if reader := r.stateReader(lane.spec()); reader != nil {
		format = reader.format
	}
	return meter.New(format, meter.Options{
		Streamed:       IsEventStream(contentType),
		Opaque:         lane.spec().isOpaque(contentType),
		EstimatedInput: r.Input,
		Expected:       r.expected,
		HideUsage:      r.addsUsageEvent(lane.spec()),
		Free:           r.Op != Generate,
		Choices:        r.Choices, Prompts: r.Prompts, MaxOutput: r.MaxOutput,
		Searches: r.hosted.searches, SearchSize: r.hosted.searchSize,
	})
}

// HasBulkyAnswer reports whether the answer is likely to be large, and mostly numbers or base64. Such an
// answer makes no stored state, so its meter reads no more than its API's format says.
func (r *Request) HasBulkyAnswer() bool {
	// A vector of a usual size takes 8 KB in base64, and more as numbers.
	const manyVectors = 96
	embedsMany := (r.API == Embeddings || r.route.action.embeds) && r.Prompts >= manyVectors
	return (embedsMany || r.API == Images) && !r.Stream
}

// IsEventStream reports whether a content-type is that of a stream of events.
func IsEventStream(contentType string) bool { return meter.IsStream(contentType) }
