package gateway_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/gateway"
	"github.com/spillway-gateway/spillway/internal/planner"
	"github.com/spillway-gateway/spillway/internal/planner/trace"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

const (
	key = "test-key-planner-0123456789"
	// config takes the provider's URL, the day, a unit's tokens a minute, and the pool's burst.
	config = `
version: 1
models: [{name: m, unit: {tokens_per_minute: %[3]d, weights: {output: 4}}}]
endpoints:
  - {name: pool, model: m, capacity: reserved, url: "%[1]s/pool/v1", burst: %[4]s, reservations: [{name: r, units: 50, term: 1_month, start: %[2]s}]}
  - {name: shared, model: m, url: "%[1]s/shared/v1"}
services: [{name: chat, can_query: [everyone], destinations: [pool], fallbacks: [shared]}]
users: [{name: ana, api_key: ` + key + `}]
`
)

// The pool holds 72,000 weighted tokens and refills by 50 a minute. The calls come one after another, and
// the 59th leaves a debt that takes over ten minutes to pay, so the machine's speed decides nothing.
func TestEnvoySpillsWhatThePlanPredicts(t *testing.T) {
	r := startRig(t, 1, 24*time.Hour)
	for i := range uint32(100) {
		must(t, r.send(&trace.Call{Input: 640 + 500*(i%3), Output: 25, Millis: speedUp}))
	}
	got, want := r.spilledAndPlanned()
	if got < 0.4 || got > 0.42 || got != want {
		t.Errorf("%v of the tokens spilled, and the plan says %v; both should be that of the last 41 calls", got, want)
	}
}

// A slice of five minutes is sent in five seconds, to a pool with 60 times the rate and a 60th of the burst.
const (
	slice   = 5 * time.Minute
	speedUp = 60
)

// BenchmarkPlanAgainstEnvoy compares the two under bursts of concurrent calls. It needs a quiet machine.
func BenchmarkPlanAgainstEnvoy(b *testing.B) {
	b.Run("bursts", func(b *testing.B) {
		var calls trace.Builder
		random := rand.New(rand.NewPCG(1, 2))
		for range 900 {
			// Calls come in the first 40 seconds of every 100.
			at := time.Duration(random.IntN(3))*100*time.Second + time.Duration(random.Int64N(int64(40*time.Second)))
			call := trace.Call{At: int64(at), Input: 100 + random.Uint32N(2000), Output: 1 + random.Uint32N(60)}
			must(b, calls.Add(call, trace.Origin{}))
		}
		compareInRealTime(b, calls.Trace())
	})
	b.Run("production", func(b *testing.B) {
		path := testenv.Shared(b, "traces/AzureLLMInferenceTrace_code.csv")
		calls, err := trace.ReadFile(b.Context(), path, trace.Options{})
		must(b, err)
		compareInRealTime(b, calls)
	})
}

func compareInRealTime(b *testing.B, calls *trace.Trace) {
	r := startRig(b, 234_000, time.Minute/speedUp)
	var sending errgroup.Group
	began := time.Now()
	for c := range calls.All() {
		if offset := time.Duration(c.At - calls.From.UnixNano()); offset < slice {
			time.Sleep(time.Until(began.Add(offset / speedUp)))
			sending.Go(func() error { return r.send(c) })
		}
	}
	must(b, sending.Wait())
	got, want := r.spilledAndPlanned()
	b.ReportMetric(100*got, "%spilled")
	b.ReportMetric(100*want, "%planned")
	if got == 0 || math.Abs(got-want) > 0.02 {
		b.Errorf("%v of the tokens spilled, and the plan says %v; some should, and within 2 points of it", got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// provider answers each call as the trace did, and notes when it came. A busy machine sends calls
// late, so the plan is made from those times.
type provider struct {
	mu             sync.Mutex
	seen           trace.Builder
	tokens, spills float64
	err            error
}

func (p *provider) answer(call *simulator.Call) simulator.Behaviour {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := trace.Call{At: time.Now().UnixNano()}
	_, figures, _ := strings.Cut(call.Body, `"content": "`)
	_, err := fmt.Sscan(figures, &c.Input, &c.Output, &c.Millis)
	lasts := c.Duration() / speedUp
	c.Millis = uint32(lasts.Milliseconds())
	p.err = cmp.Or(p.err, err, p.seen.Add(c, trace.Origin{}))
	p.tokens += float64(c.Input + c.Output)
	if strings.HasPrefix(call.Path, "/shared") {
		p.spills += float64(c.Input + c.Output)
	}
	return simulator.Behaviour{InputTokens: int(c.Input), OutputTokens: int(c.Output), FirstToken: lasts}
}

// rig is a gateway with a real Envoy in front of a provider.
type rig struct {
	testing.TB
	provider provider
	gateway  *gateway.Gateway
}

func startRig(tb testing.TB, tokensPerUnit int, burst time.Duration) *rig {
	r := &rig{TB: tb}
	upstream := httptest.NewServer(simulator.New(simulator.Options{Hook: r.provider.answer}))
	tb.Cleanup(upstream.Close)
	file, today := filepath.Join(tb.TempDir(), "spillway.yaml"), time.Now().UTC().Format(time.DateOnly)
	must(tb, os.WriteFile(file, fmt.Appendf(nil, config, upstream.URL, today, tokensPerUnit, burst), 0o600))
	g, err := gateway.Start(context.WithoutCancel(tb.Context()), gateway.Options{
		Config: file, Listen: "127.0.0.1:0", Admin: "127.0.0.1:0", Data: tb.TempDir(),
		Envoy: testenv.Envoy(tb), EnvoyWorkers: 1, Drain: time.Second, Log: slog.New(slog.DiscardHandler),
	})
	must(tb, err)
	tb.Cleanup(func() { must(tb, g.Stop()) })
	r.gateway = g
	return r
}

// spilledAndPlanned returns the part of the tokens that spilled, and the part that a plan of the same calls spills.
func (r *rig) spilledAndPlanned() (spilled, planned float64) {
	p := &r.provider
	p.mu.Lock()
	defer p.mu.Unlock()
	must(r, p.err)
	plan, err := planner.NewPlan(r.Context(), r.gateway.Catalog(), p.seen.Trace(), planner.PlanRequest{Service: "chat"})
	must(r, err)
	return p.spills / p.tokens, plan.Options[0].SpilledTokenFraction
}

func (r *rig) send(c *trace.Call) error {
	content := fmt.Sprintln(c.Input, c.Output, c.Millis, strings.Repeat("word", int(c.Input)))
	body := fmt.Sprintf(`{"model": "chat", "messages": [{"role": "user", "content": %q}]}`, content)
	address := r.gateway.Listen.String()
	request, err := http.NewRequest(http.MethodPost, "http://"+address+"/v1/chat/completions", strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("status %d: %s", response.StatusCode, answer)
	}
	return err
}
