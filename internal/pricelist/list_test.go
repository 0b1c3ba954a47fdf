package pricelist

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

const plain = `"input_cost_per_token": 1e-06, "output_cost_per_token": 2e-06`

var today = time.Date(2028, 1, 31, 0, 0, 0, 0, time.UTC)

func parse(tb testing.TB, text string) *List {
	tb.Helper()
	l, err := Parse([]byte(text), nil)
	if err != nil {
		tb.Fatal(err)
	}
	return l
}

// entryWith returns the entry that has these fields, in a list with a good one.
func entryWith(t *testing.T, fields string) *Entry {
	t.Helper()
	l := parse(t, `{"good": {`+plain+`}, "m": {`+fields+`},
		"openai/container": {"litellm_provider": "openai", "code_interpreter_cost_per_session": 0.03}}`)
	if l.Entry("good").Price == nil {
		t.Fatal("the entry spoiled another")
	}
	return l.Entry("m")
}

// figures writes all that an entry gives on one line.
func figures(e *Entry) string {
	var parts []string
	for _, c := range Changes(nil, e) {
		parts = append(parts, c.Field+"="+c.After)
	}
	return strings.Join(parts, " ")
}

func TestEveryKindOfPriceIsRead(t *testing.T) {
	const plainIs = "price.input=1 price.output=2"
	for name, c := range map[string]struct{ fields, want string }{
		"exponents": {
			`"input_cost_per_token": 2.5e-07, "output_cost_per_token": 0.0000123456E+1`,
			"price.input=0.25 price.output=123.456",
		},
		"the noise of floats": {
			`"input_cost_per_token": 4.0000000000000003e-07, "output_cost_per_token": 2.9999999999999997e-06`,
			"price.input=0.4 price.output=3",
		},
		"a converted currency": {
			`"input_cost_per_token": 1.063829787e-07, "output_cost_per_token": 0`, "price.input=0.106383 price.output=0",
		},
		"quotes and nulls": {
			`"input_cost_per_token": " 1e-6", "output_cost_per_token": "0.000002", "cache_read_input_token_cost": null`,
			plainIs,
		},
		"caches": {
			plain + `, "cache_read_input_token_cost": 1e-07, "cache_creation_input_token_cost": 1.25e-06,
			"cache_creation_input_token_cost_above_12hr": 2e-06`,
			"price.cache_write=1.25 price.cache_write_long=2 price.cached_input=0.1 " + plainIs,
		},
		"audio and images": {
			plain + `, "input_cost_per_audio_token": 3e-05, "output_cost_per_audio_token": 6e-05,
			"cache_read_input_audio_token_cost": 3e-06, "input_cost_per_image_token": 5e-06,
			"output_cost_per_image_token": 4e-05, "output_cost_per_image": 0.045`,
			"price.audio_input=30 price.audio_output=60 price.cached_audio_input=3 price.image_input=5 " +
				"price.image_output=40 " + plainIs + " price.per_use.image=0.045",
		},
		"reasoning at its own price": {plain + `, "output_cost_per_reasoning_token": 4e-06`, plainIs + " price.reasoning=4"},
		"reasoning at output's":      {plain + `, "output_cost_per_reasoning_token": 2e-06`, plainIs},
		"long input": {
			plain + `, "input_cost_per_token_above_200k_tokens": 2e-06, "output_cost_per_token_above_200k_tokens": 3e-06,
			"cache_creation_input_token_cost_above_1hr_above_200k_tokens": 4e-06`,
			"price.above.cache_write_long=4 price.above.input=2 price.above.input_tokens=200000 price.above.output=3 " + plainIs,
		},
		"two thresholds": {
			plain + `, "input_cost_per_token_above_256k_tokens": 3e-06, "input_cost_per_token_above_32k_tokens": 2e-06`,
			"price.above.0.input=2 price.above.0.input_tokens=32000 price.above.1.input=3 price.above.1.input_tokens=256000 " +
				plainIs,
		},
		"ranges": {
			`"tiered_pricing": [{"range": [256000.0, 1e6], "input_cost_per_token": 5e-06, "output_cost_per_token": 6e-06},
			{"range": [0, 256000.0], ` + plain + `}]`,
			"price.above.input=5 price.above.input_tokens=256000 price.above.output=6 " + plainIs,
		},
		"tiers": {
			plain + `, "input_cost_per_token_priority": 2e-06, "output_cost_per_token_priority": 4e-06,
			"input_cost_per_token_flex": 5e-07, "output_cost_per_token_flex": 1e-06, "input_cost_per_token_batches": 1e-09`,
			"flex_price.input=0.5 flex_price.output=1 " + plainIs + " priority_price.input=2 priority_price.output=4",
		},
		"half a tier": {plain + `, "input_cost_per_token_flex": 5e-07`, plainIs},
		"a tier with one of its prices for long input": {
			plain + `, "input_cost_per_token_above_272k_tokens": 2e-06, "output_cost_per_token_above_272k_tokens": 3e-06,
			"input_cost_per_token_priority": 2e-06, "output_cost_per_token_priority": 4e-06,
			"input_cost_per_token_above_272k_tokens_priority": 5e-06`,
			"price.above.input=2 price.above.input_tokens=272000 price.above.output=3 " + plainIs +
				" priority_price.above.input=5 priority_price.above.input_tokens=272000 priority_price.above.output=6" +
				" priority_price.input=2 priority_price.output=4",
		},
		"fast mode and a region": {
			plain + `, "provider_specific_entry": {"us": 1.1, "fast": 2.0, "other": "text"}`,
			plainIs + " price.regions.us=1.1 priority_price.input=2 priority_price.output=4",
		},
		"searches by size": {
			plain + `, "search_context_cost_per_query":
			{"search_context_size_low": 0.008, "search_context_size_medium": 0.008, "search_context_size_high": 0.012}`,
			plainIs + " price.per_use.web_search=0.008 price.per_use.web_search_high=0.012",
		},
		"Google's searches by the prompt": {
			plain + `, "litellm_provider": "gemini", "search_context_cost_per_query": {"search_context_size_medium": 0.035},
			"google_maps_grounding_cost_per_query": 0.025`,
			plainIs + " price.per_use.grounded_prompt=0.035 price.per_use.maps_search=0.025",
		},
		"Google's searches by the query": {
			plain + `, "litellm_provider": "gemini", "search_context_cost_per_query": {"search_context_size_medium": 0.014},
			"web_search_billing_unit": "per_query"`,
			plainIs + " price.per_use.web_search=0.014",
		},
		"the vendor's containers": {plain + `, "litellm_provider": "openai"`, plainIs + " price.per_use.code_execution=0.03"},
		"requests":                {plain + `, "input_cost_per_request": 0.005`, plainIs + " price.per_use.request=0.005"},
		"speech": {
			`"mode": "audio_speech", "input_cost_per_character": 1.5e-05`, "price.input=0 price.per_use.character=0.000015",
		},
		"transcription": {
			`"mode": "audio_transcription", "input_cost_per_second": 0.0001, "output_cost_per_second": 0`,
			"price.input=0 price.per_use.second=0.0001",
		},
		"characters beside tokens": {
			`"mode": "embedding", "input_cost_per_token": 1e-07, "input_cost_per_character": 2.5e-08`, "price.input=0.1",
		},
		"the rent of a deployment": {`"mode": "chat", "input_cost_per_second": 0.01`, ""},
		"windows and a date": {
			`"max_input_tokens": 1e6, "max_output_tokens": 8192.0, "deprecation_date": "2028-03-01"`,
			"max_input_tokens=1000000 max_output_tokens=8192 shutdown=2028-03-01",
		},
		"an alias": {`"alias_of": "good", "output_cost_per_token": 5e-06`, "price.input=1 price.output=5"},
	} {
		e := entryWith(t, c.fields)
		if got := figures(e); got != c.want || e.Fault != "" {
			t.Errorf("%s:\n got %s %s\nwant %s", name, got, e.Fault, c.want)
		}
	}
}

func TestAnOddEntryHasNoPriceAndSaysWhy(t *testing.T) {
	const cached = plain + `, "cache_read_input_token_cost": `
	for fields, want := range map[string]string{
		cached + `-1e-07`:        "cache_read_input_token_cost is negative",
		cached + `"0,0000001"`:   "is not a number",
		cached + `"$1"`:          "is not a number",
		cached + `""`:            "is not a number",
		cached + `true`:          "is not a number",
		cached + `[1e-07]`:       "is not a number",
		cached + `1e-99`:         "is out of range",
		cached + `1e-15`:         "is out of range",
		cached + `0.25`:          "too high to be the price of one token",
		`"alias_of": "m"`:        "circle",
		`"alias_of": "another"`:  "not in the list",
		plain + `, "a":1, "a":2`: `"a" twice`,

		`"input_cost_per_token": 1e-06`:                                                               "output_cost_per_token is missing",
		plain + `, "search_context_cost_per_query": 0.01`:                                             "is not an object",
		plain + `, "provider_specific_entry": {"fast": 0}`:                                            "provider_specific_entry.fast is out of range",
		plain + `, "scheduled_pricing": [{"effective_at": "soon"}]`:                                   "effective_at",
		`"tiered_pricing": [{"range": [1000, 2000], ` + plain + `}]`:                                  "start at 0",
		plain + `, "scheduled_pricing": [{"effective_at": "2099-01-01", "input_cost_per_token": -1}]`: "in scheduled_pricing",
	} {
		if e := entryWith(t, fields); e.Price != nil || !strings.Contains(e.Fault, want) {
			t.Errorf("%s: got %s, with the fault %q; want %q", fields, figures(e), e.Fault, want)
		}
	}

	l := parse(t, `{"twice": {`+plain+`}, "same": {`+plain+`}, "twice": {}, "same": {`+plain+`}, "list": [1]}`)
	if l.Entry("twice").Fault == "" || l.Entry("list").Fault == "" || l.Entry("same").Price == nil {
		t.Errorf("got %+v, %+v and %+v", l.Entry("twice"), l.Entry("list"), l.Entry("same"))
	}
}

func TestVideoTokensHaveTheirOwnPrices(t *testing.T) {
	e := entryWith(t, plain+`, "input_cost_per_video_token": 3e-06, "output_cost_per_video_token": 1.2e-05`)
	if want := "price.input=1 price.output=2 price.video_input=3 price.video_output=12"; figures(e) != want || len(e.Unapplied) > 0 {
		t.Errorf("got %s, without %v", figures(e), e.Unapplied)
	}
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	e := entryWith(t, plain+`, "input_cost_per_video_per_second": 1e-05, "input_cost_per_token_batches": 1e-07,
		"max_input_tokens": "128k", "deprecation_date": "01/02/2028"`)
	caveats := strings.Join(e.Caveats, "; ")
	for _, want := range []string{"max_input_tokens", "deprecation_date"} {
		if !strings.Contains(caveats, want) {
			t.Errorf("%q is not in %q", want, caveats)
		}
	}
	if strings.Join(e.Unapplied, " ") != "input_cost_per_video_per_second" || figures(e) != "price.input=1 price.output=2" {
		t.Errorf("got %s, without %v", figures(e), e.Unapplied)
	}
}

func TestOnlyAPriceListIsOne(t *testing.T) {
	const good = `{"m": {` + plain + `}}`
	packed, _ := Encode("prices.json.gz", []byte(good))
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(good)
	first := parse(t, good)
	for _, same := range []string{good, "\ufeff" + good, wide, string(packed)} {
		if again, err := Parse([]byte(same), first); again != first {
			t.Errorf("%q was parsed again: %v", same, err)
		}
	}
	for text, want := range map[string]string{
		" \n":                              "empty",
		"<!DOCTYPE html>":                  "web page",
		"[" + good + "]":                   "not a JSON object",
		"sk-a-misplaced-secret":            "not a JSON object",
		good[:30]:                          "cut short",
		"{\n\"m\": 1,\n}":                  "not valid JSON, in line 3",
		good + good:                        "not valid JSON",
		"{}":                               "no prices",
		`{"sample_spec": {` + plain + `}}`: "no prices",
		`{"message": "Not Found"}`:         "no price that can be read",
		string(packed[:len(packed)-9]):     "cannot be decompressed",
	} {
		_, err := Parse([]byte(text), nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func published(tb testing.TB) []byte {
	data, err := os.ReadFile(testenv.Shared(tb, "prices/model_prices_and_context_window.json"))
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// The published figures are floats, so a reader of floats must come as near to ours as the rounding allows.
func TestThePublishedListIsReadWhole(t *testing.T) {
	data := published(t)
	l := parse(t, string(data))
	var floats map[string]struct {
		Input  *float64 `json:"input_cost_per_token"`
		Output *float64 `json:"output_cost_per_token"`
		Ranges []any    `json:"tiered_pricing"`
	}
	if err := json.Unmarshal(data, &floats); err != nil {
		t.Fatal(err)
	}
	priced := 0
	for _, name := range l.Names() {
		e, f := l.Entry(name), floats[name]
		if e.Fault != "" {
			t.Errorf("%s: %s", name, e.Fault)
		}
		vendor, model, _ := e.soldAs()
		if m := l.Find(Query{Vendor: vendor, Model: model}, today); e.Price != nil && !m.Priced() {
			t.Errorf("%s is not found by its vendor and model: %s", name, m.Missing)
		}
		if f.Input == nil || f.Output == nil || f.Ranges != nil {
			continue
		}
		priced++
		near := func(perMillion, each float64) bool { return max(perMillion-each*1e6, each*1e6-perMillion) < 5.1e-7 }
		if e.Price == nil || !near(e.Price.Input.InexactFloat64(), *f.Input) || !near(e.Price.Output.InexactFloat64(), *f.Output) {
			t.Errorf("%s: got %s, want %g and %g", name, figures(e), *f.Input, *f.Output)
		}
	}
	if priced < 1000 {
		t.Errorf("only %d entries were compared", priced)
	}
}

func BenchmarkParse(b *testing.B) {
	data := published(b)
	for b.Loop() {
		if _, err := Parse(data, nil); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"m": {` + plain + `, "tiered_pricing": [{"range": [0, 1], ` + plain + `}]}, "a": {"alias_of": "m"}}`)
	f.Add(`{"m": {` + plain + `, "input_cost_per_token_above_1k_tokens": 0, "provider_specific_entry": {"fast": 2}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		l, err := Parse([]byte(text), nil)
		if err != nil {
			return
		}
		m := l.Find(Query{Model: "m"}, today)
		if (m.Entry == nil) == (m.Missing == "") || m.Priced() && m.Entry.Price.Input.IsNegative() {
			t.Errorf("got %+v", m)
		}
	})
}
