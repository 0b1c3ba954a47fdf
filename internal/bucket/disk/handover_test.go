package disk

import (
	"errors"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/bucket"
)

// budget is a charge and a hold on a budget of 100.
func budget(now time.Time, charge, hold float64) bucket.Entry {
	limit := bucket.Limit{Capacity: 100, Ends: now.Add(time.Hour).UnixNano()}
	return bucket.Entry{Key: bucket.Key{Kind: "budget"}, Limit: limit, Charge: charge, Hold: hold}
}

func TestASuccessorCountsTheCallsOfItsPredecessors(t *testing.T) {
	folder, now := t.TempDir(), time.Now()
	start := func(takingOver bool) *Handover { return NewHandover(now, folder, bucket.NewSet(), takingOver) }
	sync := func(h *Handover, at time.Time) {
		t.Helper()
		if err := h.Sync(at); err != nil {
			t.Fatal(err)
		}
	}
	call := func(h *Handover, charge, hold float64) {
		h.buckets.Charge(now.UnixNano(), []bucket.Entry{budget(now, charge, hold)})
		sync(h, now)
	}
	sees := func(h *Handover, spent, held float64) {
		t.Helper()
		entries := []bucket.Entry{budget(now, 0, 0)}
		h.buckets.Peek(now.UnixNano(), entries)
		if e := entries[0]; 100-e.Level != spent || e.Held != held {
			t.Errorf("%v is spent and %v held, want %v and %v", 100-e.Level, e.Held, spent, held)
		}
	}

	first := start(false)
	call(first, 5, 60)
	second := start(true)
	sees(second, 0, 60) // The 5 come with the saved levels.
	call(first, 10, -20)
	call(second, 0, 7)
	sees(second, 10, 47)

	third := start(true)
	sees(third, 0, 47)
	call(first, 1, -10)
	sync(second, now)
	sync(third, now)
	sees(third, 1, 37)
	for h, want := range map[*Handover]bool{first: true, second: true, third: false} {
		if got := h.HasSuccessor(now); got != want {
			t.Errorf("the process with %d predecessors has a successor: %t", len(h.earlier), got)
		}
	}
	if first.HasSuccessor(time.Now().Add(time.Minute)) {
		t.Error("successors that have gone still count")
	}

	// The first two are killed.
	sync(third, time.Now().Add(time.Minute))
	sees(third, 1, 0)
	sees(start(false), 0, 0)
}

func TestASuccessorsLimitsFollowThoseOfItsPredecessor(t *testing.T) {
	folder, now := t.TempDir(), time.Now()
	ana, bob := bucket.Payer{Caller: 1, Needed: 10}, bucket.Payer{Caller: 2, Needed: 10}
	limit := func(payer bucket.Payer, charge float64) []bucket.Entry {
		return []bucket.Entry{{Key: bucket.Key{Kind: "tpm"}, Limit: bucket.PerMinute(100, time.Minute), Payer: payer, Charge: charge}}
	}
	level := func(h *Handover, payer bucket.Payer) float64 {
		entries := limit(payer, 0)
		h.buckets.Peek(now.UnixNano(), entries)
		return entries[0].Level
	}
	old := NewHandover(now, folder, bucket.NewSet(), false)
	if err := old.Sync(now); err != nil {
		t.Fatal(err)
	}
	next := NewHandover(now, folder, bucket.NewSet(), true)

	admit := func(entries []bucket.Entry) { old.buckets.Decide(now.UnixNano(), entries, asAsked{}) }
	settle := func(entries []bucket.Entry) { old.buckets.Charge(now.UnixNano(), entries) }
	for _, step := range []struct {
		name    string
		do      func([]bucket.Entry)
		entries []bucket.Entry
	}{
		{"a call is admitted", admit, limit(bob, 40)},
		{"all that it took is refunded", settle, limit(bob, -40)},
		{"another is admitted", admit, limit(ana, 30)},
		{"it uses so much that its caller is in debt", settle, limit(ana, 5000)},
		{"some of that is refunded", settle, limit(ana, -2000)},
		{"and the rest", settle, limit(ana, -3010)},
	} {
		step.do(step.entries)
		if err := errors.Join(old.Sync(now), next.Sync(now), next.Sync(now)); err != nil {
			t.Fatal(err)
		}
		for _, payer := range []bucket.Payer{ana, bob} {
			if got, want := level(next, payer), level(old, payer); got != want {
				t.Errorf("after %s, caller %d has %v at the successor and %v at the predecessor", step.name, payer.Caller, got, want)
			}
		}
	}
	if own := next.buckets.Accounts(); len(own) > 0 {
		t.Errorf("the successor reports the charges as its own: %+v", own)
	}
}

// asAsked takes the charges that the entries came with.
type asAsked struct{}

func (asAsked) Decide() {}
