package ledger_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/ledger/ledgertest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// tester is a *testing.T or a *rapid.T.
type tester interface {
	Helper()
	Fatalf(string, ...any)
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// same compares two values as JSON, in which equal amounts look alike.
func same(t tester, what string, got, want any) {
	t.Helper()
	g, err := json.Marshal(got)
	check(t, err)
	w, err := json.Marshal(want)
	check(t, err)
	if string(g) != string(w) {
		t.Fatalf("%s:\n got %.1500s\nwant %.1500s", what, g, w)
	}
}

func open(t testing.TB, d *db.DB, spool string) *ledger.Ledger {
	l := ledger.Open(d, ledger.Options{SpoolDir: spool, Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { _ = l.Close(context.Background()) })
	return l
}

func each(t *testing.T, test func(*testing.T, *ledger.Ledger, *db.DB)) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) { test(t, open(t, d, t.TempDir()), d) })
}

func amount(text string) *money.Amount {
	a, err := money.Parse(text)
	if err != nil {
		panic(err)
	}
	return &a
}

// recent makes up n calls from the last span of time.
func recent(n int, span time.Duration) []*ledger.Call {
	now := time.Now()
	return slices.Collect(ledgertest.History{Calls: n, From: now.Add(-span), To: now}.All())
}

// callAt is a complete call by ana.
func callAt(t time.Time, cost string, edits ...func(*ledger.Call)) *ledger.Call {
	c := &ledger.Call{
		RequestID: ledgertest.RequestID(t), Time: t.Truncate(time.Microsecond).UTC(), Service: "chat", Principal: "ana", PrincipalKind: "user",
		Status: 200, Ending: ledger.Complete, Tier: "standard", TierAsked: "standard", Currency: "USD", ModelAsked: "chat",
	}
	if cost != "" {
		c.Cost = amount(cost)
	}
	for _, edit := range edits {
		edit(c)
	}
	return c
}

func record(t testing.TB, l *ledger.Ledger, calls ...*ledger.Call) {
	t.Helper()
	for _, c := range calls {
		l.Record(c)
	}
	check(t, l.Flush(t.Context()))
}

func scan(ctx context.Context, t tester, l *ledger.Ledger, f ledger.Filter) (calls []*ledger.Call) {
	t.Helper()
	check(t, l.Scan(ctx, f, func(c *ledger.Call) error {
		calls = append(calls, new(*c))
		return nil
	}))
	return calls
}
