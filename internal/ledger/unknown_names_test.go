package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/ledger"
)

func askedInVain(at time.Time, who, name string) *ledger.Call {
	return callAt(at, "0", func(c *ledger.Call) {
		c.Principal, c.Service, c.ModelAsked, c.Tier, c.TierAsked = who, "", name, "", ""
		c.Status, c.Ending, c.Reason = 404, ledger.Refused, ledger.ReasonUnknownName
	})
}

func TestUnknownNamesAreCountedEvenInAFlood(t *testing.T) {
	each(t, func(t *testing.T, l *ledger.Ledger, d *db.DB) {
		start := time.Now().UTC().Truncate(time.Second).Add(-time.Minute)
		path := askedInVain(start, "ana", "")
		path.Reason, path.RefusedFor = "unknown_path", "POST /v1/files"
		record(t, l, path, callAt(start, "1"), askedInVain(start.Add(time.Second), "bob", "gpt-9"))
		var refusedFor string
		check(t, d.QueryRowContext(t.Context(), `SELECT refused_for FROM calls WHERE refused_for <> ''`).Scan(&refusedFor))
		same(t, "the view", refusedFor, path.RefusedFor)
		// Beyond 500, these share summaries.
		for i := range 900 {
			l.Record(askedInVain(start, "ana", []string{"gpt-9", "gpt-9", "opus"}[i%3]))
		}
		names, err := l.UnknownNames(t.Context(), ledger.Filter{})
		check(t, err)
		same(t, "the names", names, []ledger.UnknownName{
			{Name: "gpt-9", Calls: 601, Last: start.Add(time.Second), Callers: 2, Askers: []ledger.Asker{{"user:ana", 600}, {"user:bob", 1}}},
			{Name: "opus", Calls: 300, Last: start, Callers: 1, Askers: []ledger.Asker{{"user:ana", 300}}},
		})
		row, err := l.Call(t.Context(), ledger.Filter{}, path.RequestID)
		check(t, err)
		same(t, "the path", row.RefusedFor, "POST /v1/files")
	})
}

func TestOneCallersNamesAreBoundedAndCrowdOutNobodys(t *testing.T) {
	t.Parallel()
	l, start := open(t, dbtest.SQLite(t), ""), time.Now().Add(-time.Minute)
	// This is as a summary of an earlier flood is.
	l.Record(askedInVain(start.Add(-time.Second), "ana", ledger.OtherNames))
	for i := range 2999 {
		l.Record(askedInVain(start, "ana", fmt.Sprint("name-", i)))
	}
	record(t, l, askedInVain(start.Add(time.Second), "bob", "gpt-9"))
	names, err := l.UnknownNames(t.Context(), ledger.Filter{})
	check(t, err)
	same(t, "the rows", []any{len(names), names[0].Name, names[0].Calls, names[1].Name}, []any{52, "(other)", 2950, "gpt-9"})
	if rows := len(scan(t.Context(), t, l, ledger.Filter{})); rows > 700 {
		t.Errorf("the flood made %d rows", rows)
	}
}

func TestCallsUnderAVoidRecordCountAgainstNoOtherReservation(t *testing.T) {
	t.Parallel()
	l := open(t, dbtest.SQLite(t), "")
	record(t, l,
		callAt(april.AddDate(0, 0, 3), "0", madeBy("ana"), takes(300)),
		callAt(april.AddDate(0, 0, 17), "0", madeBy("bob"), takes(150)),
	)
	void := purchase(t, "pool", "typo", 5000, april, "120")
	void.Unbought, void.End = true, april.AddDate(0, 0, 20)
	// Half of its 30 days are in April.
	bought := purchase(t, "pool", "right", 50, april.AddDate(0, 0, 15), "120")
	same(t, "the charges", charged(t, l, ledger.Filter{}, "principal", void, bought),
		[]string{"ana 0 0 0", "bob 600 0 600", "pool/right 2400 0 2400"})
}
