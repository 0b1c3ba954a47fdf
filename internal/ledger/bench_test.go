package ledger_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/ledger/ledgertest"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkRecord measures the whole process's CPU for ten seconds' calls at 5,000 a second, in
// the batches and the roll-ups that they would make.
func BenchmarkRecord(b *testing.B) {
	const calls, batch = 50_000, 1250
	for name, url := range map[string]func() string{
		"sqlite":   func() string { return filepath.Join(b.TempDir(), "spillway.db") },
		"postgres": func() string { return dbtest.PostgresURL(b) },
	} {
		b.Run(name, func(b *testing.B) {
			l := open(b, dbtest.Open(b, url()), b.TempDir())
			var spent time.Duration
			for b.Loop() {
				all := recent(calls, time.Second)
				before := cpuTime(b)
				for i := 0; i < calls; i += batch {
					record(b, l, all[i:i+batch]...)
				}
				check(b, l.Fold(b.Context()))
				spent += cpuTime(b) - before
			}
			b.ReportMetric(float64(spent.Microseconds())/float64(b.N*calls), "cpu-µs/call")
		})
	}
}

// BenchmarkQueries runs on a month of LEDGER_BENCH_CALLS calls, 10 million unless set. To keep
// them between runs, or to use PostgreSQL, name a database in LEDGER_BENCH_DATABASE.
func BenchmarkQueries(b *testing.B) {
	l, month := filledLedger(b)
	ctx := b.Context()
	run := func(name string, query func() (any, error)) { runQuery(b, name, query) }
	for _, by := range strings.Fields("service principal group workspace key tag tag:project endpoint model tier day hour principal,service,day group,tag,tier") {
		run("report/"+by, func() (any, error) { return l.Report(ctx, month, strings.Split(by, ",")...) })
	}
	ofOne := ledger.Filter{From: month.From, To: month.To, Principal: "user1@example.com", PrincipalKind: "user"}
	for _, by := range strings.Fields("hour tag") {
		run("report_of_one/"+by, func() (any, error) { return l.Report(ctx, ofOne, by) })
	}
	tagged := ledger.Filter{From: month.From, To: month.To, Tags: map[string]string{"project": "evals"}}
	run("report_of_tag/service", func() (any, error) { return l.Report(ctx, tagged, ledger.ByService) })
	run("statement", func() (any, error) { return l.Statement(ctx, ledger.Filter{}, month.To.AddDate(0, 0, -15), nil) })
	run("spend", func() (any, error) {
		return l.Spending(ctx, ledger.SpendQuery{Currency: "USD", From: month.From, Now: month.To, OfCallers: true})
	})
	for _, hours := range []time.Duration{1, 24, 7 * 24, 30 * 24} {
		f := ledger.Filter{From: month.To.Add(-hours * time.Hour), To: month.To}
		run("series/"+(hours*time.Hour).String(), func() (any, error) { return l.Series(ctx, f, 0, ledger.ByTier) })
	}
	run("health/endpoint", func() (any, error) {
		return l.Health(ctx, ledger.Filter{From: month.From, Endpoint: "model0-reserved"}, 0)
	})
	run("tag_keys", func() (any, error) { return l.TagKeys(ctx, month) })
	run("series/month_by_hour_and_service", func() (any, error) { return l.Series(ctx, month, time.Hour, ledger.ByService) })
	for name, f := range map[string]ledger.Filter{
		"all": {}, "rare_caller": {Principal: "user499@example.com", PrincipalKind: "user"}, "nobody": {Principal: "nobody"},
		"rare_failures": {Principal: "user499@example.com", Ending: ledger.Failed}, "tag": {Tags: map[string]string{"project": "evals"}},
		"lane_failures": {Lane: ledger.LaneFilter{Endpoint: "model7-reserved", Count: ledger.CountFailed}},
		"unknown_rule":  {Rule: "none"}, "unpriced": {Unpriced: new(true)}, "without_tag": {Without: []string{"tag:project"}},
	} {
		run("calls/"+name, func() (any, error) { return l.Calls(ctx, f, "", 0) })
	}
	page, err := l.Calls(ctx, ledger.Filter{To: month.From.Add(time.Hour)}, "", 1)
	check(b, err)
	run("call", func() (any, error) { return l.Call(ctx, ledger.Filter{}, page.Calls[0].RequestID) })
	run("scan/day", func() (any, error) {
		return nil, l.Scan(ctx, ledger.Filter{From: month.To.Add(-24 * time.Hour)}, func(*ledger.Call) error { return nil })
	})
}

func runQuery(b *testing.B, name string, query func() (any, error)) {
	b.Run(name, func(b *testing.B) {
		before := cpuTime(b)
		for b.Loop() {
			_, err := query()
			check(b, err)
		}
		b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
	})
}

func benchCalls(b *testing.B) int {
	calls, err := strconv.Atoi(cmp.Or(os.Getenv("LEDGER_BENCH_CALLS"), "10000000"))
	check(b, err)
	return calls
}

func lastMonth() ledger.Filter {
	now := time.Now()
	return ledger.Filter{From: now.AddDate(0, 0, -31), To: now}
}

func filledLedger(b *testing.B) (*ledger.Ledger, ledger.Filter) {
	l := open(b, dbtest.Open(b, cmp.Or(os.Getenv("LEDGER_BENCH_DATABASE"), filepath.Join(b.TempDir(), "spillway.db"))), b.TempDir())
	month := lastMonth()
	page, err := l.Calls(b.Context(), ledger.Filter{}, "", 1)
	check(b, err)
	if len(page.Calls) == 0 {
		check(b, ledgertest.History{Calls: benchCalls(b), From: month.From, To: month.To}.Fill(b.Context(), l))
		check(b, l.Fold(b.Context()))
	}
	return l, month
}

// BenchmarkHealthAfterAnUpgrade is an endpoint's month in LEDGER_BENCH_CALLS calls from before schema 9,
// of which one in a hundred fell back after an error.
func BenchmarkHealthAfterAnUpgrade(b *testing.B) {
	d := dbtest.SQLite(b)
	l, month := open(b, d, ""), lastMonth()
	n := 0
	for c := range (ledgertest.History{Calls: benchCalls(b), From: month.From, To: month.To}).All() {
		n++
		c.Lanes = nil
		if n%100 == 0 && c.Endpoint != "" {
			c.Reason = "upstream_error"
			c.Attempts = append([]ledger.Attempt{{Endpoint: "flaky", Tier: "standard", Status: 500}}, c.Attempts...)
		}
		l.Import(c)
		if n%4000 == 0 {
			check(b, l.Flush(b.Context()))
		}
	}
	check(b, l.Flush(b.Context()))
	check(b, l.Fold(b.Context()))
	month.Endpoint = "flaky"
	l.WarmUp(b.Context())
	for name, reader := range map[string]func() *ledger.Reader{
		"cold": func() *ledger.Reader { return ledger.NewReader(d) },
		"warm": func() *ledger.Reader { return l.Reader },
	} {
		runQuery(b, name, func() (any, error) { return reader().Health(b.Context(), month, 0) })
	}
}

// BenchmarkRunningCalls times what a provisional row costs to save, and then to recover after a kill.
func BenchmarkRunningCalls(b *testing.B) {
	const running = 5000
	spool, calls := b.TempDir(), recent(running, time.Minute)
	l := open(b, dbtest.SQLite(b), spool)
	for b.Loop() {
		for _, c := range calls {
			l.NoteRunning(c)
		}
		check(b, l.Flush(b.Context()))
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*running), "µs/row")

	left, d := asKilled(b, l, spool), dbtest.SQLite(b)
	began := time.Now()
	check(b, open(b, d, left).Flush(b.Context()))
	b.ReportMetric(float64(time.Since(began).Microseconds())/running, "µs/recovered")
}
