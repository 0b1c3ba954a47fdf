package integration

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

var counterStores = []struct {
	name  string
	start func(testing.TB, ...string) *testenv.Server
}{{"memcached", testenv.Memcached}, {"redis", testenv.Redis}}

// patientStore ends a store's URL where a busy machine must not look like an outage.
const patientStore = "?timeout=20s"

// Every call uses 400 tokens, which cost 0.0004.
const (
	fleetCallTokens = 400
	fleetConfig     = `
models:
  - {name: m, price: {input: 1, output: 1}, unit: {tokens_per_minute: 2400, weights: {input: 1, cached_input: 1, output: 1}, monthly_price: {1_month: 1}}}
endpoints:
  - {name: shared, model: m, url: "%[1]s/v1"}
  - {name: pool, model: m, capacity: reserved, url: "%[1]s/v1", reservations: [{name: r, units: 50, term: 1_month, start: %[2]s}]}
services:
  - {name: five, can_query: [everyone], destinations: [shared], rate_limits: {service: {qpm: 5, per: hour}}}
  - {name: qpm, can_query: [everyone], destinations: [shared], rate_limits: {service: {qpm: 1000}, user_default: {qpm: 5}}}
  - {name: tpm, can_query: [everyone], destinations: [shared], rate_limits: {service: {tpm: 120000}}}
  - {name: reserved, can_query: [everyone], destinations: [pool]}
  - {name: budgeted, can_query: [everyone], destinations: [shared]}
  - {name: busy, can_query: [everyone], destinations: [shared], rate_limits: {service: {qpm: 10000000, tpm: 4000000000}}}
  - {name: steady, can_query: [everyone], destinations: [shared], rate_limits: {service: {qpm: 1200, burst: 5s}}}
budgets:
  - {name: b, for: service:budgeted, amount: 0.004, per: month}
`
)

type replicas []*gateway

func fleetYAML(t *testing.T) string {
	models := serve(t, simulator.New(simulator.Options{Hook: always(simulator.Behaviour{InputTokens: fleetCallTokens - 16, OutputTokens: 16})}))
	return fmt.Sprintf(fleetConfig, models.URL, yesterday())
}

func startReplicas(t *testing.T, yaml, counters string) (fleet replicas) {
	for range 3 {
		fleet = append(fleet, startGateway(t, yaml, "--counters", counters))
	}
	fleet.awaitLog("the fleet has changed", "replicas=3", 1)
	return fleet
}

// awaitLog waits until each replica has logged a line with the message and the detail so many times.
func (r replicas) awaitLog(message, detail string, times int) {
	line := regexp.MustCompile(regexp.QuoteMeta(message) + ".*" + regexp.QuoteMeta(detail))
	for _, g := range r {
		testenv.Eventually(g.tb, "each replica to say: "+message, func() bool { return len(line.FindAllString(g.log(), -1)) >= times })
	}
}

// call has a prompt whose estimate is near what the provider will count.
func (r replicas) call(i int, service string) reply {
	return r[i%len(r)].post(ana, chatPath, promptBody(service, strings.Repeat("word ", 300), `"max_tokens":16`))
}

// load has two callers on each replica call in turn until stop says so, and returns how many were admitted.
func (r replicas) load(t *testing.T, service string, pause time.Duration, stop func(calls int) bool) int {
	var calls, admitted atomic.Int64
	var callers sync.WaitGroup
	for i := range 2 * len(r) {
		callers.Go(func() {
			for ; !stop(int(calls.Add(1))); time.Sleep(pause) {
				switch got := r.call(i, service); got.Status {
				case 200:
					admitted.Add(1)
				case 429:
				default:
					t.Errorf("got %v", got)
					return
				}
			}
		})
	}
	callers.Wait()
	return int(admitted.Load())
}

// expectSteadyRate calls the service "steady" until done, and checks that its limit was neither passed nor far undercut.
func (r replicas) expectSteadyRate(t *testing.T, done func() bool) {
	const perSecond, burst = 20, 100
	// A busy machine makes fewer calls than the limit allows. What is due is what one bucket would admit of those made.
	oneBucket := rate.NewLimiter(perSecond, burst)
	var due atomic.Int64
	began := time.Now()
	admitted := r.load(t, "steady", 50*time.Millisecond, func(int) bool {
		if done() {
			return true
		}
		if oneBucket.Allow() {
			due.Add(1)
		}
		return false
	})
	bound := burst + perSecond*time.Since(began).Seconds()
	t.Logf("admitted %d calls, where %d were due and the bound is %.0f", admitted, due.Load(), bound)
	if float64(admitted) > 1.03*bound || int64(2*admitted) < due.Load() {
		t.Error("want at least half of those that were due, and at most 3% above the bound")
	}
}

func onEachStore(t *testing.T, test func(*testing.T, *testenv.Server)) {
	t.Parallel()
	for _, kind := range counterStores {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			test(t, kind.start(t))
		})
	}
}

func TestFleetHoldsOneLimit(t *testing.T) {
	onEachStore(t, func(t *testing.T, store *testenv.Server) {
		fleet := startReplicas(t, fleetYAML(t), store.URL+patientStore)
		t.Run("5 QPM admits 5 of 60", func(t *testing.T) {
			if got := atOnce(60, func(i int) reply { return fleet.call(i, "qpm") }); got[200] != 5 || got[429] != 55 {
				t.Errorf("got %v", got)
			}
		})
		for _, service := range []string{"tpm", "reserved"} {
			t.Run(service+" stays within 3% of the bound", func(t *testing.T) {
				const tpm = 120000.0
				began := time.Now()
				tokens := float64(fleetCallTokens * fleet.load(t, service, 0, func(calls int) bool { return calls > 900 }))
				bound := tpm * (1 + time.Since(began).Minutes())
				t.Logf("admitted %.1f%% of the bound", 100*tokens/bound)
				if tokens > 1.03*bound || tokens < 0.97*tpm {
					t.Errorf("admitted %.0f tokens against a bound of %.0f", tokens, bound)
				}
			})
		}
		t.Run("a budget is shared", func(t *testing.T) {
			awayFromMidnight()
			for i := range 10 {
				fleet.call(i, "budgeted").expect(t, 200)
			}
			for i := range 3 {
				fleet.call(i, "budgeted").expect(t, 429, "x-spillway-reason", "budget_spent")
			}
		})
	})
}

func TestFleetRarelyWaitsForTheStore(t *testing.T) {
	onEachStore(t, func(t *testing.T, store *testenv.Server) {
		fleet := startReplicas(t, fleetYAML(t), store.URL+patientStore)
		// A pause of the machine ages every copy, and so adds a few waits. More calls outweigh those, but
		// not waits that are the rule.
		admitted := 0
		testenv.Eventually(t, "under 1% of the calls to have waited", func() bool {
			// Long enough for a copy to grow old twice, were it not refreshed.
			until := time.Now().Add(2500 * time.Millisecond)
			admitted += fleet.load(t, "busy", 0, func(calls int) bool { return calls > 2400 && time.Now().After(until) })
			waited := 0
			for _, g := range fleet {
				waited += int(g.metric("spillway_store_waits_total"))
			}
			t.Logf("%d of %d calls waited", waited, admitted)
			return waited*100 < admitted
		})
		for _, g := range fleet {
			g.stop(syscall.SIGTERM)
		}
		fleet.awaitLog("left the fleet", "waited_for_store=", 1)
	})
}

func TestFleetOutlastsItsStore(t *testing.T) {
	onEachStore(t, func(t *testing.T, store *testenv.Server) {
		yaml := fleetYAML(t)
		fleet := startReplicas(t, yaml, store.URL+"?timeout=1s")
		five := func(calls, want int) {
			t.Helper()
			if got := atOnce(calls, func(i int) reply { return fleet.call(i, "five") }); got[200] != want || got[429] != calls-want {
				t.Errorf("got %v, want %d admitted", got, want)
			}
		}
		var done atomic.Bool
		var steady sync.WaitGroup
		defer steady.Wait()
		defer done.Store(true)
		steady.Go(func() { fleet.expectSteadyRate(t, done.Load) })

		for i, fault := range []struct {
			begin, end func()
			left       int
		}{{store.Stop, store.Start, 5}, {store.Pause, store.Resume, 0}} {
			fault.begin()
			fleet.awaitLog("the counter store is down", "replicas=3", i+1)
			five(30, fault.left)
			fault.end()
			fleet.awaitLog("the counter store is back", "", i+1)
			five(30, 0)
		}

		// The store now knows what was spent while it was away.
		newcomer := startGateway(t, yaml, "--counters", store.URL+patientStore)
		newcomer.chat(ana, "five").expect(t, 429)
	})
}
