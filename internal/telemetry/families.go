package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/spillway-gateway/spillway/internal/billing"
)

// tokenTypes do not overlap, so that their sum is what TPM counts.
var tokenTypes = [...]string{"uncached_input", "cached_input", "cache_write", "output"}

// finerKinds are parts of the tokenTypes that can have prices of their own.
var finerKinds = [...]billing.Kind{
	billing.CacheWriteLong, billing.CachedAudioInput, billing.AudioInput, billing.ImageInput,
	billing.VideoInput, billing.AudioOutput, billing.ImageOutput, billing.VideoOutput,
}

// families are the metrics that ledger rows count in.
type families struct {
	ended, tried, refused, shadowed, diverted, spilled *prometheus.CounterVec
	tokens, reserved, cost, estimated, unpriced        *prometheus.CounterVec
	finerTokens, uses, unpricedUsage, trimmed          *prometheus.CounterVec
	offered, laneSpilled, laneRefused                  *prometheus.CounterVec
	duration, firstToken, perToken, size               *prometheus.HistogramVec
	all                                                []*prometheus.MetricVec
}

// newFamilies registers the families that show money with private, and the others with auto.
func newFamilies(auto, private promauto.Factory) *families {
	f := &families{}
	counterIn := func(factory promauto.Factory, name, help string, labels ...string) *prometheus.CounterVec {
		family := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help},
			append([]string{"service"}, labels...))
		f.all = append(f.all, family.MetricVec)
		return family
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return counterIn(auto, name, help, labels...)
	}
	f.ended = counter("spillway_calls_total", "Calls that have ended, refused ones included.",
		"api", "endpoint", "tier", "tier_asked", "status", "ending")
	f.tried = counter("spillway_attempts_total", "Tries on a lane. Status 0 is no answer.",
		"endpoint", "tier", "status")
	f.offered = counter("spillway_lane_calls_total", "Calls that a lane was offered, by what it did with them.",
		"endpoint", "tier", "result")
	f.laneSpilled = counter("spillway_lane_spilled_calls_total",
		"Calls that were offered to a reserved lane, and ended on another tier.", "endpoint", "tier")
	f.laneRefused = counter("spillway_lane_refused_calls_total",
		"Calls that found no room on a lane, and that no other took.", "endpoint", "tier")
	f.refused = counter("spillway_refusals_total", "Calls that Spillway refused, by reason and kind of rule.",
		"reason", "rule", "unit")
	f.shadowed = counter("spillway_shadow_refusals_total", "Calls that a shadow limit would have refused.",
		"rule", "unit")
	f.diverted = counter("spillway_diverted_calls_total",
		"Calls that did not get their first lane or the tier asked for.", "reason")
	f.spilled = counter("spillway_spilled_calls_total", "Calls meant for reserved capacity that another tier served.",
		"tier")
	f.trimmed = counter("spillway_trimmed_calls_total",
		"Calls that were sent without another account's reasoning or ids.", "endpoint")
	f.tokens = counter("spillway_tokens_total", "Tokens used. The types do not overlap.", "endpoint", "tier", "type")
	f.reserved = counter("spillway_reserved_tokens_total", "Weighted tokens that reserved capacity served.", "endpoint")
	f.cost = counterIn(private, "spillway_cost_total", "Per-token spend. The ledger has the exact figure.",
		"endpoint", "tier", "currency")
	f.estimated = counter("spillway_estimated_calls_total", "Calls whose tokens are an estimate.", "endpoint")
	f.unpriced = counter("spillway_unpriced_calls_total", "Calls that used tokens on an endpoint with no price.",
		"endpoint")
	f.finerTokens = counter("spillway_token_details_total",
		"Audio, images and long cache writes among the tokens of spillway_tokens_total.", "endpoint", "tier", "type")
	f.uses = counter("spillway_uses_total", "Uses of hosted tools, and generated images.", "endpoint", "use")
	f.unpricedUsage = counter("spillway_unpriced_usage_total",
		"Times that a call used something with no price of its own.", "endpoint", "what")

	histogram := func(name, help string, bounds []float64, more ...string) *prometheus.HistogramVec {
		labels := []string{
			"service", "endpoint", "tier", "gen_ai_operation_name", "gen_ai_provider_name", "gen_ai_request_model",
		}
		family := auto.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: bounds},
			append(labels, more...))
		f.all = append(f.all, family.MetricVec)
		return family
	}
	// The bounds of times go further than OpenTelemetry advises, since a model may reason for minutes.
	times := prometheus.ExponentialBuckets(0.01, 2, 17)
	f.duration = histogram("gen_ai_server_request_duration_seconds",
		"Time from a request to the last byte of its answer.", times, "error_type")
	f.firstToken = histogram("gen_ai_server_time_to_first_token_seconds",
		"Time to the first token of a successful stream.", times)
	f.perToken = histogram("gen_ai_server_time_per_output_token_seconds",
		"Time for each later token of a successful stream.", prometheus.ExponentialBuckets(0.0025, 2, 11))
	f.size = histogram("gen_ai_client_token_usage", "Input and output tokens of a call.",
		prometheus.ExponentialBuckets(1, 4, 12), "gen_ai_token_type")
	return f
}
