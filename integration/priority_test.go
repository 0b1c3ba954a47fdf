package integration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

const askPriority = `"service_tier":"priority"`

func TestPriorityOrStandardAndToldWhy(t *testing.T) {
	t.Parallel()
	p := startProvider(t, simulator.Options{Priority: true, Hook: func(c *simulator.Call) simulator.Behaviour {
		if c.Tier == "priority" && c.Model == "refusing" {
			return simulator.Behaviour{Status: http.StatusTooManyRequests}
		}
		return simulator.Behaviour{InputTokens: 900, OutputTokens: 100}
	}})
	url := "model: m, url: '" + p.URL + "/v1'"
	// With a burst of 900 minutes, the last call that a bucket admits leaves a debt that outlasts the test.
	g := startOnWarmEnvoy(t, `
endpoints:
  - {name: tiered, `+url+`, burst: 900m, tpm: 20, priority: {tpm: 4, tpm_per_workspace: 1, workspaces: {batch: 9}}}
  - {name: contended, `+url+`, burst: 900m, tpm: 5, priority: {}}
  - {name: plain, `+url+`}
  - {name: refusing, `+url+`, upstream_model: refusing, priority: {}}
services:
  - {name: chat, can_query: [everyone], can_use_priority: [user:ana, service_principal:nightly], destinations: [tiered]}
  - {name: contended, can_query: [everyone], destinations: [contended]}
  - {name: plain, can_query: [everyone], destinations: [plain]}
  - {name: refusing, can_query: [everyone], destinations: [refusing]}`)
	ask := func(key, service, tier, reason string) {
		t.Helper()
		r := g.chat(key, service, askPriority).expect(t, http.StatusOK, "x-spillway-tier", tier, "x-spillway-reason", reason)
		if served := p.call(r.ID()).ServedTier; served != tier {
			t.Fatalf("the provider served %s", served)
		}
	}

	ask(bob, "chat", "standard", "priority_not_entitled")
	ask(ana, "plain", "standard", "priority_unsupported")
	ask(ana, "refusing", "standard", "upstream_429")
	ask(ana, "chat", "priority", "")
	ask(ana, "chat", "standard", "priority_exhausted") // her workspace's bucket
	for range 3 {
		ask(nightly, "chat", "priority", "")
	}
	ask(nightly, "chat", "standard", "priority_exhausted") // the endpoint's

	for range 3 {
		g.chat(ana, "contended").expect(t, http.StatusOK, "x-spillway-tier", "standard")
	}
	g.chat(ana, "contended").expect(t, http.StatusTooManyRequests, "x-spillway-reason", "endpoint_exhausted")
	ask(ana, "contended", "priority", "")
}

func TestCallsWaitForASlotWithPriorityFirst(t *testing.T) {
	t.Parallel()
	arrived, release := make(chan string, 8), make(chan struct{})
	p := startProvider(t, simulator.Options{Priority: true, Hook: func(c *simulator.Call) simulator.Behaviour {
		arrived <- gjson.Get(c.Body, "user").Str
		<-release
		return simulator.Behaviour{}
	}})
	defer close(release)
	g := startOnWarmEnvoy(t, `
endpoints:
  - {name: e, model: m, url: '`+p.URL+`/v1', priority: {}, max_concurrent: 1, max_wait: 1m}
  - {name: brief, model: m, url: '`+p.URL+`/v1', max_concurrent: 1, max_wait: 200ms}
services:
  - {name: chat, can_query: [everyone], destinations: [e]}
  - {name: brief, can_query: [everyone], destinations: [brief]}`)
	const queue = `spillway_calls_waiting{endpoint="e"}`
	replies := make(chan reply, 8)
	start := func(ctx context.Context, name string, waiting int, fields ...string) {
		go func() {
			replies <- finish(open(ctx, http.MethodPost, g.URL+chatPath, ana, chatBody("chat", append(fields, `"user":"`+name+`"`)...)))
		}()
		testenv.Eventually(t, name+" to be admitted", func() bool { return g.metric(queue) == float64(waiting) && len(arrived) > 0 })
	}
	start(t.Context(), "running", 0)
	start(t.Context(), "standard", 1)
	start(t.Context(), "priority", 2, askPriority)
	impatient, leave := context.WithCancel(t.Context())
	start(impatient, "impatient", 3, askPriority)
	leave()
	<-replies
	testenv.Eventually(t, "the call that left to give up its place", func() bool { return g.metric(queue) == 2 })

	for _, want := range []string{"running", "priority", "standard"} {
		if got := <-arrived; got != want {
			t.Fatalf("%s came before %s", got, want)
		}
		release <- struct{}{}
		(<-replies).expect(t, http.StatusOK)
	}

	go g.chat(ana, "brief")
	<-arrived
	r := g.chat(ana, "brief").expect(t, http.StatusTooManyRequests, "x-spillway-reason", "endpoint_busy")
	if row := g.row(r.ID()); row.Ending != ledger.Refused || row.LatencyMS < 200 {
		t.Errorf("the row is %+v", row)
	}
}

// The provider has a capacity of its own, and is offered twice that. A machine that cannot keep the
// pace offers less, so it tries again with everything slowed down.
func TestPriorityIsServedAtTwiceTheProvidersCapacity(t *testing.T) {
	for _, gap := range []time.Duration{4 * time.Millisecond, 8 * time.Millisecond, 24 * time.Millisecond} {
		priority, standard, keptPace := offerTwiceTheCapacity(t, gap)
		t.Logf("a call every %v: %.1f%% of priority and %.1f%% of standard served", gap, 100*priority, 100*standard)
		if priority < 0.999 {
			t.Fatal("want all priority calls served")
		}
		if !keptPace {
			continue
		}
		if standard < 0.25 || standard > 0.75 {
			t.Error("want standard calls to take the rest")
		}
		return
	}
	t.Error("the calls could not be made even at the slowest pace")
}

// offerTwiceTheCapacity makes a call after each gap, and returns the part of each tier that was served.
// A minute of the real thing is run as 500 gaps, by a burst of that length.
func offerTwiceTheCapacity(t *testing.T, gap time.Duration) (priority, standard float64, keptPace bool) {
	const calls, tokensPerCall = 2500, 1000
	capacity, burst := int(time.Minute/gap)*tokensPerCall/2, 500*gap
	p := startProvider(t, simulator.Options{
		Priority: true, OutputTokens: 100, FirstToken: 5 * gap, TokensPerMinute: capacity, Burst: burst,
	})
	g := startOnWarmEnvoy(t, fmt.Sprintf(`
endpoints: [{name: e, model: m, url: '%s/v1', tpm: %d, burst: %v, priority: {}}]
services: [{name: chat, can_query: [everyone], destinations: [e]}]`, p.URL, capacity, burst))

	// After a pause of the machine, only so many calls come in a bunch.
	const bunch = 25
	pace := rate.NewLimiter(rate.Every(gap), bunch)
	var running errgroup.Group
	running.SetLimit(bunch)

	var offered, served [2]atomic.Int64
	random, began := rand.New(rand.NewPCG(1, 2)), time.Now()
	for range calls {
		check(t, pace.Wait(t.Context()))
		class, tier, field := 0, "standard", `"service_tier":"default"`
		if random.Float64() < 0.2 {
			class, tier, field = 1, "priority", askPriority
		}
		body := promptBody("chat", strings.Repeat("word", random.IntN(1800)+1), field)
		offered[class].Add(1)
		running.Go(func() error {
			r := g.post(ana, chatPath, body)
			if r.Status == http.StatusOK && r.Header.Get("x-spillway-tier") == tier {
				served[class].Add(1)
			}
			return r.Err
		})
	}
	check(t, running.Wait())
	part := func(class int) float64 { return float64(served[class].Load()) / float64(offered[class].Load()) }
	return part(1), part(0), time.Since(began) < calls*gap*11/10
}

func TestFallbackToAnEndpointThatFilledUpMeanwhileKeepsToItsSlots(t *testing.T) {
	t.Parallel()
	refuse, finishCall := make(chan struct{}), make(chan struct{})
	defer close(finishCall)
	arrived := make(chan struct{}, 2)
	holding := func(until chan struct{}, status int) *provider {
		return startProvider(t, simulator.Options{Hook: func(*simulator.Call) simulator.Behaviour {
			arrived <- struct{}{}
			<-until
			return simulator.Behaviour{Status: status}
		}})
	}
	g := startOnWarmEnvoy(t, `
endpoints:
  - {name: first, model: m, url: '`+holding(refuse, http.StatusTooManyRequests).URL+`/v1'}
  - {name: narrow, model: m, url: '`+holding(finishCall, 0).URL+`/v1', max_concurrent: 1, max_wait: 100ms}
services:
  - {name: chat, can_query: [everyone], destinations: [first], fallbacks: [narrow]}
  - {name: direct, can_query: [everyone], destinations: [narrow]}`)
	spilling := make(chan reply)
	go func() { spilling <- g.chat(ana, "chat") }()
	<-arrived
	go g.chat(bob, "direct")
	<-arrived
	close(refuse)
	r := (<-spilling).expect(t, http.StatusTooManyRequests, "x-spillway-reason", "endpoint_busy", "retry-after", "1")
	if row := g.row(r.ID()); len(arrived) != 0 || row.Status != r.Status || row.InputTokens != 0 {
		t.Errorf("%d more calls reached the endpoint, and the row is %+v", len(arrived), row)
	}
}
