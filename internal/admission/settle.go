package admission

import (
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
)

// oweFor sets the charges for a call that used u on the lane that has the hold, served at tier.
// The budgets' are left to oweBudgets.
func (t *Ticket) oweFor(u *billing.Usage, tier billing.Tier) {
	t.oweLimitsOnly(u)
	step := t.step()
	e := step.Lane.Endpoint
	if e == nil {
		return
	}
	if tier == billing.Reserved {
		weighted := e.Weights().Of(*u)
		t.owe(step.main, weighted)
		t.owe(step.share, weighted)
		return
	}
	if step.Lane.Tier == billing.Reserved {
		// The provider spilled the call itself, so it took nothing of the reservation.
		return
	}
	tokens := float64(u.Total())
	t.owe(step.main, tokens)
	if tier == billing.Priority {
		t.owe(step.priority, tokens)
		t.owe(step.workspace, tokens)
	}
}

// oweLimitsOnly sets the charges for a call that counts u against its rate limits, and nothing against a lane.
func (t *Ticket) oweLimitsOnly(u *billing.Usage) {
	t.oweNothing()
	t.oweLimits(&t.limits, u.Total())
	t.oweLimits(&t.shadow, u.Total())
}

func (t *Ticket) charge(now time.Time) {
	t.engine.buckets.Charge(now.UnixNano(), t.entries)
	t.recordCharges()
}

// Cancel returns everything that was taken for a call that never reached a lane.
func (t *Ticket) Cancel(now time.Time) {
	if t.settled || !t.Admitted() {
		return
	}
	t.settled = true
	t.oweNothing()
	t.charge(now)
	t.LeaveSlot()
}

// Settle replaces the hold with what was used at the tier that served. It has no effect a second time.
// whole says that the answer was complete, so that the caller's next holds may be estimated from it.
func (t *Ticket) Settle(now time.Time, used billing.Usage, tier billing.Tier, whole bool) {
	if t.settled || !t.Admitted() {
		return
	}
	t.settled = true
	t.noteProviderSpill(now, tier)
	t.noteWarmth(now, &used, tier)
	t.oweFor(&used, tier)
	if !t.budgets.empty() {
		t.oweBudgets(t.Tariff(tier).Micros(&used), 0)
	}
	t.charge(now)
	t.LeaveSlot()
	if whole && t.MaxOutput != 0 {
		t.recordUsage(now.UnixNano(), &used)
	}
}
