package integration

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// A call with halfADollar holds just over half of dollarBudget, so that two fill it.
const (
	halfADollar  = `"max_tokens":250000`
	dollarBudget = "budgets: [{name: team, for: 'group:research', amount: 1, per: month}]"
)

// gatedProvider answers with 250,000 tokens once gate is closed.
func gatedProvider(t *testing.T, gate <-chan struct{}) *provider {
	answer := `{"choices":[],"usage":{"prompt_tokens":1,"completion_tokens":250000}}`
	return &provider{tb: t, URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-gate:
			playing(http.StatusOK, false, answer, len(answer))(w, r)
		case <-r.Context().Done():
		case <-t.Context().Done(): // the test failed before it opened the gate
		}
	})).URL}
}

// meteredOnly is poolAndShared without the pool.
func meteredOnly(shared *provider) string {
	return slowPool + oneEndpoint(shared.URL) + limitedService("chat", `{}`) + "\n"
}

// meteredCall is a call that the budget covers from the start.
func (g *gateway) meteredCall(fields ...string) reply {
	return g.post(ana, chatPath, chatBody("chat", fields...), "x-spillway-capacity", "never-reserved")
}

const callsAtOnce = 12

// fillBudget makes callsAtOnce calls, of which all but two must be refused while those two run.
func fillBudget(t *testing.T, ask func(i int) reply) (running <-chan reply) {
	t.Helper()
	replies := make(chan reply, callsAtOnce)
	for i := range callsAtOnce {
		go func() { replies <- ask(i) }()
	}
	for range callsAtOnce - 2 {
		r := (<-replies).expect(t, http.StatusTooManyRequests, "x-spillway-reason", "budget_held", "retry-after", "2")
		same(t, "code", r.JSON("error.code").Str, "budget_held")
	}
	return replies
}

func TestParallelCallsThatFallBackKeepToABudget(t *testing.T) {
	t.Parallel()
	awayFromMidnight()
	gate := make(chan struct{})
	// The pool fails none until it has them all, so each was admitted while the budget was empty.
	var arrived atomic.Int32
	allArrived := make(chan struct{})
	down := startProvider(t, simulator.Options{Hook: func(*simulator.Call) simulator.Behaviour {
		if arrived.Add(1) == callsAtOnce {
			close(allArrived)
		}
		select {
		case <-allArrived:
		case <-t.Context().Done():
		}
		return simulator.Behaviour{Status: http.StatusServiceUnavailable}
	}})
	g := startOnWarmEnvoy(t, poolAndShared(down, gatedProvider(t, gate), reserve(5000))+dollarBudget)
	running := fillBudget(t, func(int) reply { return g.chat(ana, "chat", halfADollar) })
	close(gate)
	(<-running).expect(t, http.StatusOK)
	(<-running).expect(t, http.StatusOK)

	r := g.meteredCall().expect(t, http.StatusTooManyRequests, "x-spillway-reason", "budget_spent", "retry-after", "", "x-should-retry", "false")
	same(t, "type and code", r.JSON("error.[type,code]").Raw, `["insufficient_quota","insufficient_quota"]`)
	now := time.Now().UTC()
	reset := time.Date(now.Year(), now.Month()+1, 1, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	if !strings.Contains(r.JSON("error.message").Str, reset) {
		t.Errorf("the refusal does not say %s: %v", reset, r)
	}
	same(t, "the ledger's reason", g.row(r.ID()).Reason, "budget_spent")
}

func TestAKillLeavesNoHoldOnABudget(t *testing.T) {
	t.Parallel()
	awayFromMidnight()
	gate := make(chan struct{})
	p := gatedProvider(t, gate)
	g := startGateway(t, meteredOnly(p)+limitedService("later", `{service: {qpm: 9, per: day}}`)+"\n"+dollarBudget)
	running := fillBudget(t, func(int) reply { return g.meteredCall(halfADollar) })
	// A save that has this later call's query was made while the holds stood.
	go g.chat(cat, "later")
	g.awaitSavedSpend(0.9)
	g.stop(syscall.SIGKILL)
	<-running
	<-running
	close(gate)
	g.start()
	g.meteredCall(halfADollar).expect(t, http.StatusOK)
}

// awaitReportOfHolds waits until a gateway has told a successor what its calls hold now. The first new
// report may have been begun earlier, so it waits for two.
func (g *gateway) awaitReportOfHolds() {
	for range 2 {
		since := time.Now()
		testenv.Eventually(g.tb, "a report of the holds", func() bool {
			reports, _ := os.ReadDir(filepath.Join(g.data(), "running"))
			return slices.ContainsFunc(reports, func(report os.DirEntry) bool {
				info, err := report.Info()
				finished := filepath.Ext(report.Name()) == ""
				return err == nil && finished && info.ModTime().After(since)
			})
		})
	}
}

func TestAnUpgradeCountsTheCallsThatRunInTheOldProcess(t *testing.T) {
	t.Parallel()
	awayFromMidnight()
	gate := make(chan struct{})
	p, socket := gatedProvider(t, gate), freeSocket(t)
	flags := []string{"--no-envoy", "--grpc", socket, "--listen", freeAddress(t), "--admin", freeAddress(t)}
	// The limit refills by less than a token in a minute.
	limited := limitedService("chat", `{service: {tpm: 1000, per: day, burst: 36500d}}`)
	old := startGateway(t, slowPool+oneEndpoint(p.URL)+limited+"\n"+dollarBudget, flags...)
	old.bootstrap("--grpc", socket)
	running := fillBudget(t, func(int) reply { return old.meteredCall(halfADollar) })
	oldID := old.meteredCall().ID()
	old.awaitReportOfHolds()

	next := &gateway{tb: t, Config: old.Config, flags: append(old.flags, "--upgrade")}
	next.start()
	testenv.Eventually(t, "the new process to refuse a call", func() bool {
		r := old.meteredCall().expect(t, http.StatusTooManyRequests, "x-spillway-reason", "budget_held")
		return !strings.HasSuffix(r.ID(), call.InstanceOf(oldID))
	})
	close(gate)
	(<-running).expect(t, http.StatusOK)
	(<-running).expect(t, http.StatusOK)
	<-old.exited
	testenv.Eventually(t, "the new process to count the spend", func() bool {
		r := old.meteredCall().expect(t, http.StatusTooManyRequests)
		return r.Header.Get("x-spillway-reason") == "budget_spent"
	})
	const limit = `{rule="service",service="chat",unit="tpm"}`
	testenv.Eventually(t, "the new process's limit to count the tokens", func() bool {
		taken := next.metric("spillway_limit_capacity"+limit) - next.metric("spillway_limit_level"+limit)
		return math.Abs(taken-2*250_001) < 10
	})
}

func TestAFleetKeepsToABudget(t *testing.T) {
	onEachStore(t, func(t *testing.T, store *testenv.Server) {
		awayFromMidnight()
		gate := make(chan struct{})
		defer close(gate)
		p := gatedProvider(t, gate)
		yaml, counters := meteredOnly(p)+dollarBudget, store.URL+patientStore
		replicas := []*gateway{startGateway(t, yaml, "--counters", counters), startGateway(t, yaml, "--counters", counters)}
		fillBudget(t, func(i int) reply { return replicas[i%2].meteredCall(halfADollar) })
	})
}

func TestHangingUpIsChargedWhatTheLaneUsuallyProduces(t *testing.T) {
	t.Parallel()
	s := startPlainStage(t, "", "")
	const thinking = 200 * time.Millisecond
	f := form{wire: chatWire}
	finished := s.billed(t, s.ask(f, s.behaving(simulator.Behaviour{OutputTokens: 2000, FirstToken: thinking})...))

	ctx, hangUp := context.WithCancel(t.Context())
	heard := make(chan string, 1)
	script := s.scripted(simulator.New(simulator.Options{Hook: func(c *simulator.Call) simulator.Behaviour {
		heard <- c.RequestID
		time.AfterFunc(thinking, hangUp)
		return simulator.Behaviour{Silent: true}
	}}))
	finish(open(ctx, http.MethodPost, s.URL+f.target(), ana, f.saying(strings.Repeat("word ", 200_000)).body(), script...))
	row := s.rowOf(t, <-heard)

	// Each lane had its call for at least the thinking, and at most the row's latency.
	thinkingMS := float64(thinking.Milliseconds())
	between(t, "output", row.OutputTokens, int64(2000*thinkingMS/finished.LatencyMS), int64(2000*row.LatencyMS/thinkingMS))
	same(t, "input, as much as a model takes", row.InputTokens, 200_000)
}

// upTo sets the call's own maximum, which also bounds what hanging up is charged.
func (f form) upTo(tokens int) form {
	switch f.name {
	case embeddingsWire.name:
		return f
	case responsesWire.name:
		return f.with(fmt.Sprintf(`"max_output_tokens":%d`, tokens))
	case geminiWire.name, geminiArrayWire.name:
		return f.with(fmt.Sprintf(`"generationConfig":{"maxOutputTokens":%d}`, tokens))
	}
	return f.with(fmt.Sprintf(`"max_tokens":%d`, tokens))
}

func TestAnUnpricedUpgradeIsBilledAsTheBudgetCountsIt(t *testing.T) {
	t.Parallel()
	upgrading := simulator.Behaviour{InputTokens: 1000, OutputTokens: 1, Tier: simulator.Priority}
	p := startProvider(t, simulator.Options{Priority: true, Hook: always(upgrading)})
	g := startGateway(t, strings.Replace(meteredOnly(p), "priority_price:", "#", 1))
	row := g.row(g.meteredCall().expect(t, http.StatusOK, "x-spillway-tier", "priority").ID())
	same(t, "cost", costOf(row), "0.001002")
}
