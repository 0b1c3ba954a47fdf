package integration

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// completeCalls makes n calls that must succeed, and returns their ids.
func (s *stage) completeCalls(t *testing.T, n int) []string {
	t.Helper()
	ids, forms := make([]string, n), bothWays(allWires...)
	statuses := atOnce(n, func(i int) reply {
		r := s.ask(forms[i%len(forms)])
		ids[i] = r.ID()
		return r
	})
	same(t, "statuses", statuses, map[int]int{200: n})
	return ids
}

func TestCleanShutdownLosesNoRow(t *testing.T) {
	t.Parallel()
	s := startPlainStage(t, "", "")
	never := s.behaving(simulator.Behaviour{OutputTokens: 500, Gate: make(chan struct{}), GateAfter: 45})
	outlasting := s.readUntil(t, form{chatWire, true}.saying(longPrompt), never, refrain, 3)
	defer outlasting.Body.Close()
	ids := s.completeCalls(t, 200)
	left := s.hangUpWhenHeard(t, form{wire: chatWire}.saying(longPrompt).upTo(1))
	same(t, "exit status", s.stop(syscall.SIGTERM), 0)

	s.start()
	rows := s.rowsOnceThereAre(len(ids) + 2)
	for _, id := range ids {
		same(t, "charge", chargeOf(rows[id]), chargeFor(s.seen(t, id)))
	}
	estimatedCharge(t, rows[left], ledger.ClientLeft, 0, 1)
	estimatedCharge(t, rows[outlasting.Header.Get("x-request-id")], ledger.UpstreamCut, 39, 50)
}

func TestCallsThatRunWhenSpillwayIsKilledAreCharged(t *testing.T) {
	t.Parallel()
	awayFromMidnight()
	never := make(chan struct{})
	p := startProvider(t, simulator.Options{Hook: func(c *simulator.Call) simulator.Behaviour {
		if !strings.Contains(c.Body, longPrompt) {
			return simulator.Behaviour{}
		}
		return simulator.Behaviour{OutputTokens: 500, Gate: never, GateAfter: 45}
	}})
	g := startGateway(t, fmt.Sprintf(`
models: [{name: m, price: {input: 1000, output: 1000}, max_output_tokens: 500}]
endpoints: [{name: e, model: m, url: '%s/v1'}]
services: [{name: chat, can_query: [everyone], destinations: [e]}]
budgets: [{name: b, for: everyone, amount: 100, per: month}]`, p.URL))
	go g.post(ana, chatPath, promptBody("chat", longPrompt, `"stream":true`))
	go g.post(bob, chatPath, promptBody("chat", longPrompt))
	g.row(g.chat(cat, "chat").expect(t, http.StatusOK).ID())
	testenv.Eventually(t, "both running calls to be saved, and the stream with its output", func() bool {
		files, _ := filepath.Glob(filepath.Join(g.data(), "spool", "running-*.jsonl"))
		return slices.ContainsFunc(files, func(file string) bool {
			saved, _ := os.ReadFile(file)
			return gjson.GetBytes(saved, `..#(row.output_tokens>=39)`).Exists() && gjson.GetBytes(saved, `..#(row.principal=="bob")`).Exists()
		})
	})
	g.stop(syscall.SIGKILL)

	g.start()
	all, rows, spent := g.rows(""), map[string]ledger.Call{}, 0.0
	for _, row := range all {
		rows[row.Principal] = row
		spent += row.Cost.InexactFloat64()
	}
	same(t, "rows", len(all), 3)
	estimatedCharge(t, rows["ana"], ledger.UpstreamCut, 39, 50)
	estimatedCharge(t, rows["bob"], ledger.UpstreamCut, 0, 0)
	same(t, "the ending of the call that had ended", rows["cat"].Ending, ledger.Complete)
	same(t, "the budget's spend", fmt.Sprintf("%.6f", g.metric(`spillway_budget_spent{budget="b",currency="USD"}`)), fmt.Sprintf("%.6f", spent))
}

func TestCallsGoOnWhileTheDatabaseIsDown(t *testing.T) {
	inBackground(t, callsGoOnWhileTheDatabaseIsDown)
}

func callsGoOnWhileTheDatabaseIsDown(t *testing.T) {
	postgres := testenv.Postgres(t)
	s := startPlainStage(t, "", "", "--database", postgres.URL)
	ids := s.completeCalls(t, 20)
	s.rowsOnceThereAre(len(ids))

	postgres.Stop()
	// A minute outlasts every timeout on the way to the database.
	for stopped := time.Now(); time.Since(stopped) < time.Minute; time.Sleep(time.Second) {
		ids = append(ids, s.completeCalls(t, 10)...)
	}
	testenv.Eventually(t, "a write to fail", func() bool { return strings.Contains(s.log(), "the ledger cannot write") })
	postgres.Start()
	s.rowsOnceThereAre(len(ids))

	// The rows outlast the process too.
	postgres.Stop()
	ids = append(ids, s.completeCalls(t, 100)...)
	same(t, "exit status", s.stop(syscall.SIGTERM), 0)
	postgres.Start()
	s.start()
	rows := s.rowsOnceThereAre(len(ids))
	same(t, "rows", len(rows), len(ids))
	for _, id := range ids {
		same(t, "charge", chargeOf(rows[id]), chargeFor(s.seen(t, id)))
	}
}
