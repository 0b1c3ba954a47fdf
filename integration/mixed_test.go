package integration

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

var mixedCalls = flag.Int("mixed.calls", 10_000, "how many calls the test of mixed calls makes")

// fate is what befalls a call of the run.
type fate int

const (
	answered fate = iota
	fallsBack
	leavesBeforeHeaders
	leavesInMidStream
	isCut
	isRejected
	failsEverywhere
	isRefused
)

// fateOf gives 4 in 101 calls a fallback, and 1 each of the other mishaps. The modulus is prime, so
// that every fate meets every API.
func fateOf(n int) fate {
	switch n %= 101; {
	case n%25 == 1:
		return fallsBack
	case n%10 == 0 && n/10 >= int(leavesBeforeHeaders) && n/10 <= int(isRefused):
		return fate(n / 10)
	}
	return answered
}

var mixedEndings = map[fate]ledger.Ending{
	answered: ledger.Complete, fallsBack: ledger.Complete, leavesBeforeHeaders: ledger.ClientLeft, leavesInMidStream: ledger.ClientLeft,
	isCut: ledger.UpstreamCut, isRejected: ledger.Failed, failsEverywhere: ledger.Failed, isRefused: ledger.Refused,
}

// mixedRun is a run of numbered calls. The number travels to the provider in the baggage header.
type mixedRun struct {
	mu    sync.Mutex
	calls []mixedCall
}

type mixedCall struct {
	id      string
	hangUp  func()
	counted charge // by the provider
}

func (s *mixedRun) update(n int, change func(*mixedCall)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.calls[n])
}

func numberOf(c *simulator.Call) int {
	n, _ := strconv.Atoi(c.Header.Get("baggage"))
	return n
}

func (s *mixedRun) behave(c *simulator.Call) simulator.Behaviour {
	n := numberOf(c)
	b := simulator.Behaviour{InputTokens: 20 + n%37, OutputTokens: 1 + n%3, CachedFraction: float64(n%4) / 4}
	if isSlowEnoughToBypass := c.Stream && n%8 == 0; isSlowEnoughToBypass {
		b.OutputTokens, b.PerToken = 6, 15*time.Millisecond
	}
	switch fateOf(n) {
	case fallsBack:
		if c.Model == "first" {
			b.Status = []int{429, 503}[n%2]
		}
	case leavesBeforeHeaders:
		b.Silent = true
		s.update(n, func(call *mixedCall) { call.id = c.RequestID; call.hangUp() })
	case leavesInMidStream:
		b.OutputTokens, b.Gate, b.GateAfter = 9, make(chan struct{}), 5
	case isCut:
		b.OutputTokens, b.CutAfter = 9, 5
	case isRejected:
		b.Status = 400
	case failsEverywhere:
		b.Status = 500
	default:
	}
	return b
}

func (s *mixedRun) observe(c simulator.Call) {
	if c.Status == http.StatusOK {
		s.update(numberOf(&c), func(call *mixedCall) { call.id, call.counted = c.RequestID, chargeFor(c) })
	}
}

var mixedForms = slices.Concat(bothWays(allWires...), unstreamed(allWires...), unstreamed(allWires...))

func (s *mixedRun) call(ctx context.Context, url string, n int) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	s.update(n, func(call *mixedCall) { call.hangUp = hangUp })
	f, key, fate := mixedForms[n%len(mixedForms)], []string{ana, bob, nightly}[n%7%3], fateOf(n)
	switch fate {
	case leavesInMidStream:
		f = form{tieredWires[n%len(tieredWires)], true}
	case isRefused:
		key = cat
	default:
	}
	f = f.to("chat")
	resp, err := open(ctx, http.MethodPost, url+f.target(), key, f.body(), "baggage", strconv.Itoa(n))
	if err == nil {
		s.update(n, func(call *mixedCall) { call.id = resp.Header.Get("x-request-id") })
	}
	if fate == leavesInMidStream {
		hangUp()
	}
	if r := finish(resp, err); mixedEndings[fate] == ledger.Complete && (r.Status != 200 || r.Err != nil) {
		return fmt.Errorf("call %d, %v: %v", n, f, r)
	}
	return nil
}

// run makes the calls from one number up to another, 32 at a time.
func (s *mixedRun) run(t *testing.T, url string, from, to int) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	var callers sync.WaitGroup
	var started atomic.Int64
	for range 32 {
		callers.Go(func() {
			for n := from + int(started.Add(1)) - 1; n < to && !t.Failed(); n = from + int(started.Add(1)) - 1 {
				if err := s.call(ctx, url, n); err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
}

func TestMixedCallsLeaveOneExactRowEachAndNothingElse(t *testing.T) {
	const warmUp = 500
	calls := *mixedCalls
	s := &mixedRun{calls: make([]mixedCall, calls)}
	url := serve(t, simulator.New(simulator.Options{Hook: s.behave, Observe: s.observe})).URL
	// The limit refills by less than one hold in the longest run.
	g := startOnWarmEnvoy(t, fmt.Sprintf(`
models: [{name: m, price: {input: 0.60, cached_input: 0.10, output: 2.20}}]
endpoints:
  - {name: first, model: m, upstream_model: first, provider: databricks, url: %[1]s, max_concurrent: 1000}
  - {name: second, model: m, provider: databricks, url: %[1]s}
services:
  - name: chat
    can_query: [group:research, service_principal:nightly]
    destinations: [first]
    fallbacks: [second]
    rate_limits: {service: {tpm: 300, per: day, burst: 36500d}}
`, url))
	idle := func() bool { return g.metric("spillway_calls_live") == 0 }

	began := time.Now()
	s.run(t, g.URL, 0, warmUp)
	testenv.Eventually(t, "the first calls to end", idle)
	goroutines := g.metric("go_goroutines")
	s.run(t, g.URL, warmUp, calls)
	t.Logf("%d calls took %v", calls, time.Since(began))
	testenv.Eventually(t, "every call to end", idle)
	// Some goroutines come and go, such as those of this very request for metrics.
	testenv.Eventually(t, "the calls' goroutines to end", func() bool { return g.metric("go_goroutines") <= goroutines+5 })
	same(t, "slots in use", g.metric(`spillway_slots_used{endpoint="first"}`), 0)
	g.expectBypassWasTaken()

	tokens := s.audit(t, g.rowsOnceThereAre(calls))
	const limit = `{rule="service",service="chat",unit="tpm"}`
	spent := g.metric("spillway_limit_capacity"+limit) - g.metric("spillway_limit_level"+limit)
	refilled := 300 * time.Since(began).Hours() / 24
	between(t, "tokens taken from the limit", int64(spent), tokens-int64(refilled)-2, tokens+1)
}

// audit compares the ledger with what the clients and the provider saw, and returns its sum of tokens.
func (s *mixedRun) audit(t *testing.T, rows map[string]ledger.Call) (tokens int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	faults, fellBack := map[string]int{}, 0
	// Beyond a rate, a caller's refusals are counted in the row of an earlier one.
	var summarised, repeats int64
	for n, call := range s.calls {
		row, hasRow := rows[call.id]
		if !hasRow && fateOf(n) == isRefused {
			summarised++
			continue
		}
		delete(rows, call.id)
		ending := mixedEndings[fateOf(n)]
		repeats += row.Count() - 1
		got := chargeOf(row)
		right := got.Ending == ending
		switch ending {
		case ledger.Complete:
			right = got == call.counted
		case ledger.ClientLeft, ledger.UpstreamCut:
			right = right && got.Input > 0
		default:
			right = got == charge{Ending: ending}
		}
		if kind := fmt.Sprintf("fate %d ended as %q", fateOf(n), got.Ending); !right {
			if faults[kind]++; faults[kind] == 1 {
				t.Errorf("call %d: the provider counted %+v, and the row is %+v", n, call.counted, row)
			}
		}
		if ending == ledger.Complete && len(row.Attempts) == 2 {
			fellBack++
		}
		tokens += row.InputTokens + row.OutputTokens
	}
	same(t, "rows of no call", len(rows), 0)
	same(t, "refusals counted in the rows of others", repeats, summarised)
	same(t, "wrong rows", faults, map[string]int{})
	// Most but not all, since a lane that is resting is not tried.
	between(t, "calls that fell back", int64(fellBack), int64(len(s.calls)/100), int64(len(s.calls)/24))
	return tokens
}
