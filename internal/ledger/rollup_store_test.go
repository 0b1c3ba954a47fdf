package ledger_test

import (
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/db/dbtest"
)

// A fold is one transaction with a deadline. The calls that were spooled during a long outage fall into thousands
// of roll-ups, and a round trip for each would pass the deadline every time that the fold is tried.
func TestFoldOfABacklogTakesFewRoundTrips(t *testing.T) {
	t.Parallel()
	database := dbtest.NewDistant(t, 0)
	l := open(t, database.DB, "")
	const minutes = 600
	calls := recent(2*minutes, minutes*time.Minute)
	record(t, l, calls...)

	if trips := database.RoundTrips(func() { check(t, l.Fold(t.Context())) }); trips > minutes/2 {
		t.Errorf("%d round trips for the roll-ups of %d minutes", trips, minutes)
	}
	totals(t, l, calls)
}

// BenchmarkFoldOfABacklog folds two days of calls in a database that is 2 ms away.
func BenchmarkFoldOfABacklog(b *testing.B) {
	l := open(b, dbtest.NewDistant(b, 2*time.Millisecond).DB, "")
	for b.Loop() {
		b.StopTimer()
		record(b, l, recent(9000, 48*time.Hour)...)
		b.StartTimer()
		check(b, l.Fold(b.Context()))
	}
}
