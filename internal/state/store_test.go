package state

import (
	"fmt"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/db/dbtest"
)

// putUsers makes so many users, or moves them to another group, in one change.
func (f *fixture) putUsers(count int, group string) {
	f.Helper()
	edits := make([]Edit, count)
	for i := range edits {
		edits[i] = Edit{Kind: Users, Spec: fmt.Appendf(nil, `{"name":"u%d","groups":[%q]}`, i, group)}
	}
	changed, err := f.Apply(f.Context(), root, edits...)
	f.ok(err)
	f.equal(changed, count)
}

// A change is one transaction with a deadline, which a round trip for each record would pass.
func TestBulkChangeTakesFewRoundTrips(t *testing.T) {
	t.Parallel()
	const users = 1000
	database := dbtest.NewDistant(t, 0)
	f := started(t, database.DB)
	f.putUsers(users/2, "old")
	if trips := database.RoundTrips(func() { f.putUsers(users, "new") }); trips > users/10 {
		t.Errorf("%d round trips to save %d users", trips, users)
	}

	restarted := f.restarted(base)
	for _, name := range []string{"user:u0", "user:u999"} {
		f.equal(fmt.Sprint(restarted.Catalog().Principals[name].Groups), "[new]")
	}
}

// BenchmarkBulkChange edits 10,000 users in a database that is 2 ms away.
func BenchmarkBulkChange(b *testing.B) {
	const users = 10_000
	f := started(b, dbtest.NewDistant(b, 2*time.Millisecond).DB)
	f.putUsers(users, "first")
	for round := 0; b.Loop(); round++ {
		f.putUsers(users, fmt.Sprint("g", round))
	}
}
