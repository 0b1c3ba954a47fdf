package catalog_test

import (
	"math"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/config"
)

const pricedModels = `
models:
  - name: full
    price:
      input: 2
      output: 10
      cached_input: 0.2
      cache_write: 2.5
      cache_write_long: 4
      audio_input: 30
      cached_audio_input: 3
      image_input: 5
      audio_output: 60
      image_output: 40
      video_input: 7
      video_output: 50
      per_use: {web_search: 0.01, web_search_high: 0.03, code_interpreter: 0.03, image: 0.04}
      above:
        - {input_tokens: 200000, input: 4, output: 15, cached_input: 0.4}
        - {input_tokens: 500000, input: 8}
      regions: {us: 1.1}
    priority_price: {input: 4, output: 20}
  - {name: plain, price: {input: 1, output: 5}}
  - name: by-piece
    price: {input: 1, output: 5, reasoning: 3, per_use: {request: 0.005, grounded_prompt: 0.035, image: 0.04}}
  - {name: free, price: {input: 0, output: 0}}
  - {name: advisor, price: {input: 5, output: 25, above: {input_tokens: 1000, input: 10, output: 50}}}
  - {name: unpriced}
endpoints:
  - {name: full, model: full, url: "http://a.test"}
  - {name: plain, model: plain, url: "http://a.test"}
  - {name: by-piece, model: by-piece, url: "http://a.test"}
  - {name: free, model: free, url: "http://a.test"}
  - {name: unpriced, model: unpriced, url: "http://a.test"}
`

func withOther(own billing.Usage, model string, other billing.Usage) billing.Usage {
	own.Add(&other)
	own.SetOthers([]billing.ModelUsage{{Model: model, Usage: other}})
	return own
}

func TestEveryKindOfCharge(t *testing.T) {
	type usage = billing.Usage
	type uses = billing.Uses
	const standard, priority, reserved = billing.Standard, billing.Priority, billing.Reserved
	everyKind := usage{
		Input: 7000, CachedInput: 2000, CachedAudioInput: 1000, CacheWrite: 2000, CacheWriteLong: 1000,
		AudioInput: 1000, ImageInput: 1000, Output: 4000, Reasoning: 1000, AudioOutput: 1000, ImageOutput: 1000,
	}
	small, advice := usage{Input: 1000, Output: 100}, usage{Input: 2000, Output: 100}
	searching := usage{Input: 1000, Uses: uses{billing.WebSearch: 5, billing.WebFetch: 1}}
	video := usage{Input: 1000, VideoInput: 1000, Output: 1000, VideoOutput: 1000}
	drawing := usage{Output: 1000, ImageOutput: 1000, Uses: uses{billing.Image: 1}}
	c := catalogtest.Build(t, pricedModels)
	for name, tc := range map[string]struct {
		endpoint       string
		tier           billing.Tier
		used           usage
		cost, unpriced string
	}{
		"every kind": {"full", standard, everyKind, "0.1667", ""},
		"every kind with two prices": {"plain", standard, everyKind, "0.027",
			"audio_input audio_output cache_write cache_write_long cached_audio_input cached_input image_input image_output"},
		"video":                        {"full", standard, video, "0.057", ""},
		"video with no price":          {"plain", standard, video, "0.006", "video_input video_output"},
		"a free model":                 {"free", standard, everyKind, "0", ""},
		"parts beyond their whole":     {"full", standard, usage{Input: 1000, CachedInput: 900, AudioInput: 900}, "0.00318", ""},
		"at a threshold":               {"full", standard, usage{Input: 200_000, Output: 1000}, "0.41", ""},
		"cached input passes it":       {"full", standard, usage{Input: 200_001, CachedInput: 200_000, Output: 1000}, "0.095004", ""},
		"a write above it":             {"full", standard, usage{Input: 300_000, CacheWrite: 100_000}, "1.05", "cache_write"},
		"the second threshold":         {"full", standard, usage{Input: 600_000, Output: 1000}, "4.815", ""},
		"a tier with no threshold":     {"full", priority, usage{Input: 300_000}, "1.2", "above"},
		"a tier with no price":         {"plain", priority, small, "0.0015", "tier:priority"},
		"a snapshot of a second model": {"plain", standard, withOther(small, "advisor-2026-01-02", advice), "0.0265", ""},
		"searches":                     {"full", standard, searching, "0.052", ""},
		"searches at priority":         {"full", priority, searching, "0.054", ""},
		"searches on reserved":         {"full", reserved, searching, "0.05", ""},
		"searches with no price":       {"plain", standard, searching, "0.001", "web_search"},
		"searches by the prompt":       {"by-piece", standard, searching, "0.041", ""},
		"search context sizes": {"full", standard,
			usage{Uses: uses{billing.WebSearchLow: 1, billing.WebSearchHigh: 1, billing.CodeExecution: 1}}, "0.07", ""},
		"an image by its tokens":   {"full", standard, drawing, "0.04", ""},
		"an image by the piece":    {"by-piece", standard, drawing, "0.045", ""},
		"reasoning":                {"by-piece", standard, usage{Output: 2000, Reasoning: 1000}, "0.013", ""},
		"no request fee reserved":  {"by-piece", reserved, small, "0", ""},
		"no request fee for zero":  {"by-piece", standard, usage{}, "0", ""},
		"a region":                 {"full", priority, usage{Input: 1000, Region: "us", Uses: searching.Uses}, "0.0544", ""},
		"a region with no factor":  {"plain", standard, usage{Input: 1000, Region: "us"}, "0.001", "region:us"},
		"a second model":           {"plain", standard, withOther(small, "advisor", advice), "0.0265", ""},
		"a second model, reserved": {"plain", reserved, withOther(small, "advisor", advice), "0.025", ""},
		"an unknown second model":  {"plain", standard, withOther(small, "other", advice), "0.004", "model:other"},
		"only other models":        {"unpriced", standard, withOther(usage{}, "advisor", advice), "0.025", ""},
		"an unpriced model":        {"unpriced", standard, withOther(small, "advisor", advice), "null", ""},
	} {
		t.Run(name, func(t *testing.T) {
			tariff := c.Tariff(c.Endpoints[tc.endpoint], tc.tier)
			bill := tariff.Bill(&tc.used)
			cost, micros := "null", 0.0
			if bill.Cost != nil {
				cost, micros = bill.Cost.String(), bill.Cost.Shift(6).InexactFloat64()
			}
			equal(t, []string{cost, strings.Join(bill.Unpriced, " ")}, []string{tc.cost, tc.unpriced})
			if got := tariff.Micros(&tc.used); math.Abs(got-micros) > 1e-6 {
				t.Errorf("a budget is charged %v millionths, and the bill is %v", got, micros)
			}
		})
	}
}

func TestAModelThatAdvisesItselfIsNoSecondModel(t *testing.T) {
	e := catalogtest.Build(t, pricedModels).Endpoints["plain"]
	for model, others := range map[string]int{"plain": 0, "plain-20260102": 0, "plain-mini": 1} {
		used := withOther(billing.Usage{Input: 10}, model, billing.Usage{Input: 5})
		e.ClaimOwnTokens(&used)
		equal(t, []any{len(used.Others()), used.Input}, []any{others, int64(15)})
	}
}

func TestAReservationPaysOnlyForItsOwnModel(t *testing.T) {
	c := catalogtest.Build(t, `models: [{name: m, unit: {tokens_per_minute: 1, weights: {cache_write: 1.25, cache_write_long: 2, output: 5, audio_output: 20}}}]`)
	own := billing.Usage{Input: 300, CacheWrite: 200, CacheWriteLong: 100, Output: 30, Reasoning: 10, AudioOutput: 10}
	equal(t, c.Models["m"].Unit.Weights.Of(withOther(own, "advisor", own)), 100+125+200+100+200.0)
}

func TestABudgetIsChargedWithoutAllocating(t *testing.T) {
	c := catalogtest.Build(t, pricedModels)
	used := billing.Usage{Input: 1000, CachedInput: 500, Output: 100}
	equal(t, testing.AllocsPerRun(10, func() { c.Tariff(c.Endpoints["plain"], billing.Standard).Micros(&used) }), 0.0)
}

func TestAPriceThatLeavesOutAKnownChargeGetsOneWarning(t *testing.T) {
	const caches = "cached_input: 1, cache_write: 3, cache_write_long: 4"
	for _, c := range []struct{ provider, prices, want string }{
		{"openai", "price: {input: 2, output: 9}", "models[m].price: has no price for cached_input, which"},
		{"openai", "price: {input: 2, output: 9, cached_input: 2}", ""},
		{"openai", "price: {input: 2, output: 0}", ""},
		{"vllm", "price: {input: 2, output: 9}", ""},
		{"anthropic", "price: {input: 2, output: 9, cache_write: 3}", "cache_write_long, cached_input or web_search,"},
		{"anthropic", "price: {input: 2, output: 9, per_use: {web_search: 0}, " + caches + "}", ""},
		{"vllm", "price: {input: 2, output: 9, " + caches + ", above: {input_tokens: 9, input: 4, cached_input: 2}}",
			"models[m].price.above: has no price for cache_write or cache_write_long, so"},
		{"databricks", "price: {input: 2, output: 9, above: {input_tokens: 9, input: 4}}, priority_price: {input: 4, output: 18}",
			"models[m].priority_price: has no price for above,"},
	} {
		endpoint := "model: m, url: 'http://a.test', provider: " + c.provider
		if strings.Contains(c.prices, "priority_price") {
			endpoint += ", priority: {}"
		}
		warnings := catalogtest.Build(t, "models: [{name: m, "+c.prices+"}]\n"+
			"endpoints: [{name: a, "+endpoint+"}, {name: b, "+endpoint+"}]").Warnings
		if len(warnings) != min(1, len(c.want)) || !strings.Contains(warnings.Error(), c.want) {
			t.Errorf("%s with %s: got %q, want %q", c.provider, c.prices, warnings.Error(), c.want)
		}
	}
}

func TestBadPricesAreRefusedWithTheirPlaces(t *testing.T) {
	for price, want := range map[string]string{
		"per_use: {web_serch: 1}":                                           "price.per_use[web_serch]: is no use that is counted",
		"per_use: {web_search: -1}":                                         "price.per_use[web_search]: must not be negative",
		"per_use: {request: 0.0000000000001}":                               "has more than 12 decimals",
		"per_use: {image: 1, image_generation: 2}":                          "is another name for image",
		"audio_input: 0.0000001":                                            "price.audio_input: has more than 6 decimals",
		"above: {input: 4}":                                                 "price.above.input_tokens: must be a number above 0",
		"above: {input_tokens: 9}":                                          "price.above.input: is needed",
		"above: {input_tokens: 9, input: 4, per_use: {}}":                   "unknown key `per_use`",
		"above: [{input_tokens: 9, input: 4}, {input_tokens: 9, input: 5}]": "price.above[1].input_tokens: must be more than",
		"regions: {us: 0}":                                                  "price.regions[us]: must be a number above 0",
	} {
		source, err := config.Parse("f.yaml", []byte("version: 1\nmodels: [{name: m, price: {input: 1, output: 1, "+price+"}}]"), nil)
		if err == nil {
			_, err = catalog.FromSource(source)
		}
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "f.yaml:2:") {
			t.Errorf("%s: got %v, want %s", price, err, want)
		}
	}
}
