package admission

import (
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/bucket"
	"github.com/spillway-gateway/spillway/internal/catalog"
)

// Ticket is the decision about one call, and its account until it settles. It is not safe for
// concurrent use.
//
// Every change to that account has three steps. The methods named owe say what the call's total with each
// bucket is to be, and leave the difference in the entry's Charge. Buckets.Decide or Buckets.Charge takes
// those. recordCharges then adds them to the claims. So taking a hold, moving it and settling are the same
// operation with different totals.
type Ticket struct {
	Request
	// Refusal has an empty Reason when the call was admitted.
	Refusal Cause
	// Shadow is the shadow limit that would have refused the call, if any.
	Shadow Cause
	// Steps are all the lanes that the service offers this call, with why each was passed over. A
	// reserved lane that the call yields to warm conversations is there again at the end.
	Steps []Step
	// Ladder indexes the Steps that the call may use, in order.
	Ladder []int
	// Hold is the estimate that was charged to rates and capacities.
	Hold billing.Usage
	// Queued is true when the call must Wait for a slot on its present lane.
	Queued bool

	engine *Engine
	// offered counts the Steps without the reserved lanes that are repeated at the end.
	offered int
	now     int64
	// dry marks a decision that takes nothing.
	dry     bool
	settled bool
	// position indexes Ladder: the lane that has the hold.
	position int
	// undecided is set from Move until AdmitAttempt.
	undecided bool
	slot      *slotPool
	// waitEnds is when the wait for a slot on the present endpoint does. It is zero until that begins.
	waitEnds time.Time

	// entries and claims run in parallel, one for each bucket that the call might touch.
	entries        []bucket.Entry
	claims         []claim
	limits, shadow limitCheck
	budgets        span
	// budgetHold is what the call has set aside in each of its budgets, in millionths.
	budgetHold float64
	// payer is the caller as shared buckets know them.
	payer bucket.Payer

	likelyOutput int64
	cachedShare  float64

	warmth warmth
	// hasMargins is set if any claim has a margin.
	hasMargins bool
}

// claim is a call's account with one bucket.
type claim struct {
	// rule is nil for a bucket that is not a rate limit.
	rule *catalog.Rule
	// charged is what the call has been charged so far.
	charged float64
	// use is set for a reserved bucket that warm calls draw on, and margin is what this call leaves them of it.
	use    *bucketUse
	margin float64
}

// span is a range of a ticket's entries.
type span struct{ from, to int }

func (s span) empty() bool { return s.from == s.to }

// none stands for the index of a bucket that does not exist.
const none = -1

// prepare lists the buckets and lanes of req. It returns false when no limit need be touched.
func (t *Ticket) prepare(e *Engine, now time.Time, req *Request, dry bool) bool {
	if !t.prepareLimits(e, now, req, dry) {
		return false
	}
	var buffer [catalog.UsualDestinations]*catalog.Target
	t.prepareLanes(now, t.Service.Order(t.candidates(buffer[:0]), t.Seed))
	return true
}

// prepareLanes is the part of prepare that lists the budgets, and the ladder with the given destinations.
func (t *Ticket) prepareLanes(now time.Time, destinations []*catalog.Target) {
	t.predictUsage()
	t.addBudgets(now)
	t.findWarmth()
	t.addSteps(now, destinations)
	t.offered = len(t.Steps)
}

// prepareLimits is the part of prepare that checks permission and lists the rate limits.
func (t *Ticket) prepareLimits(e *Engine, now time.Time, req *Request, dry bool) bool {
	if t.entries == nil {
		const usualBuckets, usualSteps = 8, 3
		t.entries = make([]bucket.Entry, 0, usualBuckets)
		t.claims = make([]claim, 0, usualBuckets)
		t.Steps = make([]Step, 0, usualSteps)
	}
	// Assigning a literal with these fields would build a second ticket and copy it, and a ticket is large.
	steps, ladder, entries, claims := t.Steps[:0], t.Ladder[:0], t.entries[:0], t.claims[:0]
	*t = Ticket{}
	t.Steps, t.Ladder, t.entries, t.claims = steps, ladder, entries, claims
	t.Request, t.engine, t.now, t.dry = *req, e, now.UnixNano(), dry
	if !req.Service.CanQuery.Allows(req.Caller) {
		t.Refusal = Cause{Reason: NotPermitted, Wait: bucket.Never, Forbidden: true}
		return false
	}
	t.payer = bucket.Payer{Caller: xxhash.Sum64String(req.Caller.ID), Needed: 1}
	t.limits = t.addLimits(&req.Service.Limits, KindQPM, KindTPM)
	t.shadow = t.addLimits(&req.Service.ShadowLimits, KindShadowQPM, KindShadowTPM)
	return true
}

// add lists a bucket and returns its index, or none for a nil limit.
func (t *Ticket) add(key bucket.Key, limit *bucket.Limit, rule *catalog.Rule) int {
	if limit == nil {
		return none
	}
	entry := newEntry(t.Catalog, key, *limit)
	// A shared bucket keeps each caller's debt apart. A budget has no refill that could pay a debt, and a
	// caller's own limit is not shared.
	if key.Kind != KindBudget && key.Name != t.Caller.ID {
		entry.Payer = t.payer
	}
	t.entries = append(t.entries, entry)
	t.claims = append(t.claims, claim{rule: rule})
	return len(t.entries) - 1
}

// owe sets the charge that brings the call's account with bucket i to amount.
func (t *Ticket) owe(i int, amount float64) {
	if i != none {
		t.entries[i].Charge = amount - t.claims[i].charged
	}
}

// oweNothing sets the charges that return all that the call holds.
func (t *Ticket) oweNothing() {
	for i := range t.entries {
		t.owe(i, 0)
	}
	t.oweBudgets(0, 0)
}

func (t *Ticket) recordCharges() {
	for i := range t.entries {
		t.claims[i].charged += t.entries[i].Charge
	}
	t.recordBudgetHold()
}

// Admitted reports whether the call may go ahead.
func (t *Ticket) Admitted() bool { return t.Refusal.Reason == "" }

// Lane returns the lane that has the hold. The call must have been admitted.
func (t *Ticket) Lane() *catalog.Lane { return t.step().Lane }

func (t *Ticket) step() *Step { return &t.Steps[t.Ladder[t.position]] }

// Position returns the index of Lane in the Ladder.
func (t *Ticket) Position() int { return t.position }

// Spilled reports whether a call that was served at tier was meant for reserved capacity and went elsewhere.
func (t *Ticket) Spilled(tier billing.Tier) bool {
	first := &t.Steps[0]
	wasMeantForIt := !first.Skip.isUnfit() || t.isPinnedBy(first.Skip.Reason)
	return first.Lane.Tier == billing.Reserved && tier != billing.Reserved && wasMeantForIt
}

// Buckets returns every bucket that the decision looked at, with its level then and the charge decided.
func (t *Ticket) Buckets() []bucket.Entry { return t.entries }
