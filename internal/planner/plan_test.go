package planner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/planner/trace"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// A unit serves 1,000 tokens a minute, so full use of one is worth 43.80 a month at standard and 87.60 at priority.
const model = `
models:
  - name: m
    price: {input: 1, output: 1}
    priority_price: {input: 2, output: 2}
    unit: {tokens_per_minute: 1000, monthly_price: {1_month: 40, 3_months: 30}}
`

// gateway is model with a reserved endpoint that has the given settings, and a service with the given ones.
func gateway(reserved, service string) string {
	return model + `
endpoints:
  - {name: pool, model: m, capacity: reserved, url: "http://pool.example/v1", ` + reserved + `}
  - {name: shared, model: m, url: "http://shared.example/v1", priority: {}}
services:
  - {name: chat, can_query: [everyone], destinations: [pool], ` + service + `}
  - {name: other, can_query: [everyone], destinations: [shared]}
users: [{name: ana}, {name: bob}]
`
}

const (
	bought = "reservations: [{name: q1, units: 100, term: 3_months, start: 2027-01-01, monthly_price: 20}]"
	spills = "fallbacks: [shared]"
)

var today = time.Date(2027, 1, 15, 0, 0, 0, 0, time.UTC)

// steady is ten hours of 120 calls a minute of 1,000 tokens, which fill 120 units, from each origin.
func steady(t *testing.T, origins ...trace.Origin) *trace.Trace {
	t.Helper()
	testenv.Bulk(t)
	var b trace.Builder
	began := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	for i := range 600 * 120 {
		for _, o := range origins {
			if err := b.Add(trace.Call{At: began.Add(time.Duration(i) * time.Second / 2).UnixNano(), Input: 900, Output: 100}, o); err != nil {
				t.Fatal(err)
			}
		}
	}
	calls := b.Trace()
	calls.To = began.Add(10 * time.Hour)
	return calls
}

func plan(t *testing.T, yaml string, calls *trace.Trace, r PlanRequest) *Plan {
	t.Helper()
	if r.At = today; r.Service == "" && r.Model == "" {
		r.Model = "m"
	}
	p, err := NewPlan(t.Context(), catalogtest.Build(t, yaml), calls, r)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, within)
	}
}

// costs allows for the burst that a replay starts with, a 600th of the trace.
func costs(t *testing.T, what string, got *money.Amount, want float64) {
	t.Helper()
	if got == nil {
		t.Fatalf("%s is unpriced, want %v", what, want)
	}
	near(t, what, got.InexactFloat64(), want, 20)
}

func advises(t *testing.T, r *Recommendation, want string) {
	t.Helper()
	if r == nil {
		t.Fatalf("there is no recommendation, want %s", want)
	}
	if got := fmt.Sprintf("%d units, buy %d %s", r.Units, r.UnitsToBuy, r.Term); strings.TrimSpace(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func shows(t *testing.T, write func(io.Writer) error, wants ...string) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	for _, want := range wants {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
	return out.String()
}

func TestPlanAgreesWithAnIndependentSimulation(t *testing.T) {
	const yaml = "models: [{name: m, unit: {tokens_per_minute: 3900, weights: {input: 1, cached_input: 0.1, output: 4}}}]"
	for name, rows := range map[string][4][2]float64{
		"conv": {{101, 70}, {101, 41}, {98, 13}, {84, 1}},
		"code": {{74, 57}, {66, 23}, {53, 6}, {42, 1}},
	} {
		calls, err := trace.ReadFile(t.Context(), testenv.Shared(t, "traces/AzureLLMInferenceTrace_"+name+".csv"), trace.Options{})
		if err != nil {
			t.Fatal(err)
		}
		p := plan(t, yaml, calls, PlanRequest{})
		for i, want := range rows {
			o := p.Options[i]
			near(t, fmt.Sprint(name, " utilisation at ", o.Units), 100*o.Utilisation, want[0], 2)
			near(t, fmt.Sprint(name, " spill at ", o.Units), 100*o.SpilledTokenFraction, want[1], 2)
		}
	}
}

func TestPlanOfASteadyLoad(t *testing.T) {
	var done, total int64
	p := plan(t, model, steady(t, trace.Origin{}), PlanRequest{Workers: 1, Progress: func(d, n int64) { done, total = d, n }})
	if len(p.Options) != 3 || p.Options[2].Units != 150 || p.Options[2].SpilledCalls != 0 {
		t.Fatalf("the options should end at 150 units with no spill: %+v", p.Options)
	}
	o := p.Options[1]
	near(t, "mean units", p.MeanUnits, 120, 1e-9)
	near(t, "utilisation at 100", o.Utilisation, 1, 0.005)
	near(t, "utilisation at 150", p.Options[2].Utilisation, 0.8, 1e-9)
	near(t, "spill at 100", o.SpilledTokenFraction, 1.0/6, 0.005)
	near(t, "calls spilled at 100", float64(o.SpilledCalls), 12_000, 150)
	costs(t, "pay per token", p.PayPerToken.Standard, 120*43.8)
	costs(t, "1 month, standard", o.MonthlyCost["1_month"].Standard, 4000+20*43.8)
	costs(t, "3 months, priority", o.MonthlyCost["3_months"].Priority, 3000+20*87.6)
	costs(t, "3 months, no fallback", o.MonthlyCost["3_months"].NoFallback, 3000)
	near(t, "break-even of 1 month against standard", p.BreakEven[0].Utilisation, 40/43.8, 1e-6)
	advises(t, p.Cheapest, "100 units, buy 100 3_months")
	advises(t, p.WithinTarget, "150 units, buy 150 3_months")
	if done != 3*72_000 || done > total {
		t.Errorf("progress ended at %d of %d", done, total)
	}
	shows(t, p.WriteText, "72,000 calls", "buy 100 units for 3 months", "warning: This rests on only 10.0 hours")
	shows(t, func(w io.Writer) error { return json.NewEncoder(w).Encode(p.Options[2]) },
		`"units":150`, `"utilisation":0.8`, `"spilled_token_fraction":0`, `"1_month":{"standard":"6000","priority":"6000","none":"6000"}`)
}

func TestRecommendations(t *testing.T) {
	calls := steady(t, trace.Origin{})
	for name, c := range map[string]struct {
		yaml             string
		request          PlanRequest
		cheapest, within string
		cost             float64
	}{
		"dear units":          {strings.Replace(model, "40, 3_months: 30", "90, 3_months: 80", 1), PlanRequest{}, "0 units, buy 0", "150 units, buy 150 3_months", 120 * 43.8},
		"loose target":        {model, PlanRequest{SpillTarget: new(0.2)}, "100 units, buy 100 3_months", "100 units, buy 100 3_months", 3000 + 20*43.8},
		"no fallback":         {model, PlanRequest{Fallback: "None"}, "150 units, buy 150 3_months", "150 units, buy 150 3_months", 4500},
		"existing":            {gateway(bought, spills), PlanRequest{}, "100 units, buy 0", "150 units, buy 50 3_months", 2000 + 20*43.8},
		"configured priority": {gateway(bought, "fallbacks: [{endpoint: shared, tier: priority}]"), PlanRequest{Service: "chat"}, "150 units, buy 50 3_months", "150 units, buy 50 3_months", 3500},
		"too many bought":     {gateway(strings.Replace(bought, "100", "500", 1), spills), PlanRequest{}, "500 units, buy 0", "500 units, buy 0", 10_000},
		"larger step":         {gateway(bought, spills), PlanRequest{Step: 200}, "100 units, buy 0", "300 units, buy 200 3_months", 2000 + 20*43.8},
		"endpoint's price":    {strings.Replace(gateway(bought, spills), "priority: {}", "price: {input: 0.5, output: 0.5}", 1), PlanRequest{}, "100 units, buy 0", "150 units, buy 50 3_months", 2000 + 10*43.8},
	} {
		t.Run(name, func(t *testing.T) {
			p := plan(t, c.yaml, calls, c.request)
			advises(t, p.Cheapest, c.cheapest)
			advises(t, p.WithinTarget, c.within)
			costs(t, "the cheapest", p.Cheapest.MonthlyCost, c.cost)
		})
	}
}

func TestAnUnpricedModelIsSizedAndNeverFree(t *testing.T) {
	p := plan(t, "models: [{name: m, unit: {tokens_per_minute: 1000}}]", steady(t, trace.Origin{}), PlanRequest{})
	advises(t, p.WithinTarget, "150 units, buy 150")
	if p.Cheapest != nil || p.PayPerToken.Standard != nil || p.Options[0].MonthlyCost["1_month"].NoFallback != nil {
		t.Errorf("an unpriced plan has costs: %+v", p)
	}
	shows(t, p.WriteText, "Costs cannot be compared")
	if page := shows(t, p.WriteHTML); strings.Count(page, "<svg") != 1 {
		t.Error("the page should have the chart of use alone")
	}
}

func TestTheEndpointsBurstDecidesWhatAPeakSpills(t *testing.T) {
	// Forty calls in four seconds, every minute: 40 units on average.
	var b trace.Builder
	for i := range 400 {
		at := today.Add(time.Duration(i/40)*time.Minute + time.Duration(i%40)*100*time.Millisecond)
		if err := b.Add(trace.Call{At: at.UnixNano(), Input: 1000}, trace.Origin{}); err != nil {
			t.Fatal(err)
		}
	}
	calls := b.Trace()
	near(t, "spill with a minute's burst", plan(t, model, calls, PlanRequest{}).Options[0].SpilledTokenFraction, 0, 0)
	// Six seconds saved up and four of refill are 8,333 tokens, and the call that overdraws them.
	near(t, "spill with a burst of 6s", plan(t, gateway("burst: 6s", spills), calls, PlanRequest{}).Options[0].SpilledTokenFraction, 31.0/40, 0.02)
}

func TestPlanCountsDemandOnly(t *testing.T) {
	calls := steady(t, trace.Origin{Service: "chat"}, trace.Origin{Service: "chat", Fate: trace.Starved},
		trace.Origin{Service: "chat", Fate: trace.Barred}, trace.Origin{Service: "other"})
	p := plan(t, gateway(bought, spills), calls, PlanRequest{Service: "chat"})
	near(t, "mean units", p.MeanUnits, 240, 1e-9)
	if p.Traffic.UnservedCalls != 72_000 || p.Traffic.LeftOutCalls != 144_000 {
		t.Errorf("got %+v", p.Traffic)
	}
}

func TestASweepEndsWhenOnlySlotsAreShort(t *testing.T) {
	p := plan(t, gateway("max_concurrent: 3", spills), steady(t, trace.Origin{}), PlanRequest{})
	near(t, "spill at the last size", p.Options[len(p.Options)-1].SpilledTokenFraction, 0.5, 0.01)
	shows(t, p.WriteText, "no size does")
}

func TestNamesStayTextInTheReport(t *testing.T) {
	p := plan(t, model, steady(t, trace.Origin{}), PlanRequest{})
	p.Model, p.Warnings = "<script>x</script>", []string{"<img src=x>\x1b[2J"}
	page := shows(t, p.WriteHTML, "&lt;script&gt;", "&lt;img", "<svg", "pay per token only")
	if strings.Contains(page, "<script") || strings.Contains(page, "<img") || strings.Contains(shows(t, p.WriteText), "\x1b") {
		t.Error("a name became markup or an escape")
	}
}

func TestPlanSaysWhatIsWrong(t *testing.T) {
	c := catalogtest.Build(t, model+"  - {name: plain}\n  - {name: tiny, unit: {tokens_per_minute: 0.001}}")
	calls := steady(t, trace.Origin{})
	for want, r := range map[string]PlanRequest{
		"no model \"mm\"":    {Model: "mm"},
		"cannot be reserved": {Model: "plain"},
		"no service":         {Service: "chat"},
		"steps of 50":        {Model: "m", Step: 70},
		"from 0 to 1":        {Model: "m", SpillTarget: new(5.0)},
		"fallback":           {Model: "m", Fallback: "cheap"},
		"larger --step":      {Model: "tiny"},
	} {
		if _, err := NewPlan(t.Context(), c, calls, r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := NewPlan(ctx, c, calls, PlanRequest{Model: "m"}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled plan gave %v", err)
	}
	calls.To = calls.From
	if _, err := NewPlan(t.Context(), c, calls, PlanRequest{Model: "m"}); err == nil || !strings.Contains(err.Error(), "same time") {
		t.Errorf("a trace of no length gave %v", err)
	}
}
