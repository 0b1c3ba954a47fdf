package integration

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

var (
	chaosCalls = flag.Int("chaos.calls", 3000, "how many calls TestChaos makes")
	chaosSeed  = flag.Uint64("chaos.seed", 1, "the seed of TestChaos")
)

const chaosKey = "the-chaos-providers-key"

// chaosYAML has a lone lane, a ladder whose lanes each need a rewrite, one with a dead lane, and one with few slots.
const chaosYAML = `
endpoints:
  - {name: a, model: a, provider: databricks, url: PROVIDER/a, upstream_key: KEY, priority: {}, max_concurrent: 1000}
  - {name: b, model: b, provider: databricks, url: PROVIDER/b, upstream_key: KEY}
  - {name: c, model: c, provider: databricks, url: PROVIDER/c, upstream_key: KEY}
  - {name: narrow, model: c, provider: databricks, url: PROVIDER/n, upstream_key: KEY, max_concurrent: 2, max_wait: 20ms}
  - {name: dead, model: c, provider: databricks, url: "http://127.0.0.1:DEAD"}
  - {name: calm, model: c, provider: databricks, url: PROVIDER/calm, upstream_key: KEY}
services:
  - {name: lone, can_query: [everyone], destinations: [a]}
  - {name: ladder, can_query: [everyone], destinations: [a], fallbacks: [b, c], first_token_timeout: 1s}
  - {name: gapped, can_query: [everyone], destinations: [b], fallbacks: [dead, narrow], idle_timeout: 2s}
  - {name: narrow, can_query: [everyone], destinations: [narrow]}
  - {name: calm, can_query: [everyone], destinations: [calm]}
`

// Clients and providers misbehave at every stage of a call, while a polite caller goes on beside them.
func TestChaos(t *testing.T) {
	t.Parallel()
	p := &chaosProvider{seed: *chaosSeed}
	yaml := strings.NewReplacer("PROVIDER", serve(t, p).URL, "KEY", chaosKey, "DEAD", fmt.Sprint(testenv.FreePort(t)))
	g := startGateway(t, yaml.Replace(chaosYAML), "--envoy-workers", "3")
	run := &chaosRun{gateway: g, connections: map[string]*http.Client{ana: h2cClient(t), bob: h2cClient(t)}}

	var callers sync.WaitGroup
	var started atomic.Int64
	for range 48 {
		callers.Go(func() {
			for n := started.Add(1); n <= int64(*chaosCalls) && !t.Failed(); n = started.Add(1) {
				if err := run.call(t.Context(), uint64(n)); err != nil {
					t.Errorf("call %d: %v", n, err)
				}
			}
		})
	}
	callers.Wait()

	testenv.Eventually(t, "every call to end", func() bool { return run.metric("spillway_calls_live") == 0 })
	for _, word := range []string{"restarting Envoy", "panic", "envoy bug", chaosKey} {
		same(t, "the log has "+word, strings.Contains(run.log(), word), false)
	}
	for _, endpoint := range []string{"a", "narrow"} {
		same(t, "slots in use on "+endpoint, run.metric(`spillway_slots_used{endpoint="`+endpoint+`"}`), 0)
	}
	// Rows are written in order, so the last call's row comes after all the others.
	run.row(run.chat(admin, "calm").ID())
	rows, endings := run.rowsOnceThereAre(1), map[ledger.Ending]int{}
	for id, n := range p.seen.Range {
		row, recorded := rows[id.(string)]
		if !recorded {
			t.Fatalf("call %d reached a provider, and has no row", n)
		}
		endings[row.Ending]++
	}
	t.Logf("%d calls left %d rows; those that reached a provider ended %v", *chaosCalls, len(rows), endings)
	run.expectBypassWasTaken()
	for _, ending := range []ledger.Ending{ledger.Complete, ledger.Failed, ledger.ClientLeft, ledger.UpstreamCut} {
		same(t, "some calls ended as "+string(ending), endings[ending] > 0, true)
	}
}

type chaosRun struct {
	*gateway
	// connections has one for each caller, which carries many calls over HTTP/2. Envoy may close that of
	// the caller who resets most of their streams.
	connections map[string]*http.Client
}

// call makes call n. It fails if a polite call is not served, or any answer has the provider's key.
func (run *chaosRun) call(ctx context.Context, n uint64) error {
	dice := rand.New(rand.NewPCG(*chaosSeed, n))
	size := pick(dice, 1, 1, 1, 1, 1, 1, 20_000, 20_000, 300_000)
	if dice.IntN(200) == 0 {
		size = 3 << 20
	}
	f := pick(dice, bothWays(tieredWires...)...).saying(strings.Repeat("x", size))
	if dice.IntN(4) == 0 {
		f = f.with(f.priority)
	}
	isBulky := dice.IntN(10) == 0
	if isBulky {
		f = manyEmbeddings
	}
	if polite := dice.IntN(10) == 0; polite {
		r := run.onSharedConnection(ctx, f.to("calm"), bob, fmt.Sprint(n, " ", politeMark))
		if r.Status != http.StatusOK || r.Err != nil || (isBulky && r.Body != chaosVectors) {
			return fmt.Errorf("a polite call got %v", r)
		}
		return nil
	}

	f = f.to(pick(dice, "lone", "ladder", "ladder", "ladder", "gapped", "narrow"))
	var r reply
	if dice.IntN(5) == 0 {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(dice.Float64()*float64(100*time.Millisecond)))
		defer cancel()
		r = run.onSharedConnection(ctx, f, ana, fmt.Sprint(n))
	} else {
		r = run.stepByStep(dice, f, fmt.Sprint(n))
	}
	if strings.Contains(r.Body, chaosKey) {
		return fmt.Errorf("the answer has the provider's key: %v", r)
	}
	if errors.Is(r.Err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("it was left waiting: %v", r)
	}
	return nil
}

func (run *chaosRun) onSharedConnection(ctx context.Context, f form, key, baggage string) reply {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, run.URL+f.target(), strings.NewReader(f.body()))
	if err != nil {
		return reply{Err: err}
	}
	req.Header.Set("authorization", "Bearer "+key)
	req.Header.Set("baggage", baggage)
	return finish(run.connections[key].Do(req))
}

// stepByStep sends a call in pieces with pauses between, and may leave after any step.
func (run *chaosRun) stepByStep(dice *rand.Rand, f form, baggage string) (r reply) {
	body, headers := []byte(f.body()), []string{"baggage", baggage}
	if dice.IntN(8) == 0 {
		body, headers = []byte(gzipped(f.body())), append(headers, "content-encoding", "gzip")
	}
	if dice.IntN(10) == 0 {
		headers = append(headers, "expect", "100-continue")
	}
	key, length := ana, pick(dice, len(body), len(body), unknownLength)
	if dice.IntN(30) == 0 {
		key = "not-a-key"
	}
	c, err := run.begin(pick(dice, bothProtocols...), key, f.target(), length, headers...)
	if err != nil {
		return reply{Err: err}
	}
	defer c.hangUp()

	var resp *http.Response
	read := func(most int64) {
		if r.Err == nil {
			var piece []byte
			piece, r.Err = io.ReadAll(io.LimitReader(resp.Body, most))
			r.Body += string(piece)
		}
	}
	half := dice.IntN(len(body))
	steps := []func(){
		func() { c.write(body[:half]) },
		func() { c.write(body[half:]) },
		func() { c.end(dice.IntN(3) == 0) },
		func() { resp, r.Err = c.response() },
		func() { read(1) },
		func() { read(1 << 30) },
	}
	if leaves := dice.IntN(2) == 0; leaves {
		steps = slices.Concat(steps[:pick(dice, 0, 1, 2, 3, 3, 3, 3, 4, 5)], []func(){pick(dice, c.reset, c.stop, c.hangUp), func() {}})
	}
	for _, step := range steps {
		dawdle(dice)
		step()
	}
	return r
}
