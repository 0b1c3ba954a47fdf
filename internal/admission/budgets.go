package admission

import (
	"cmp"
	"math"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/ref"
)

const (
	// heldRetry is the wait that a call is told when only holds fill a budget. No arithmetic predicts
	// when their calls end.
	heldRetry = 2 * time.Second
	// maxBudgetHold is above any budget, and low enough that sums of holds are exact.
	maxBudgetHold = 1 << 50
)

func (t *Ticket) addBudgets(now time.Time) {
	c := t.Catalog
	if len(c.Budgets) == 0 || t.Service.MCP != nil || t.Free {
		return
	}
	const usualBudgets = 8
	var buffer [usualBudgets]*catalog.Budget
	ofService := append(buffer[:0], c.Budgets[ref.Join(ref.Service, t.Service.Name)]...)
	t.budgets.from = len(t.entries)
	for _, b := range c.BudgetsOf(ofService, t.Caller) {
		key, limit := budgetBucket(c, b, now)
		if b.IsDefault {
			// This is the bucket of b.Of, without the copy.
			key.Name = t.Caller.ID
		}
		t.add(key, &limit, nil)
	}
	t.budgets.to = len(t.entries)
}

// checkBudgets returns the cause that closes every lane that costs money.
func (t *Ticket) checkBudgets() Cause {
	if t.budgets.empty() {
		return Cause{}
	}
	var spent, held Cause
	for i := t.budgets.from; i < t.budgets.to; i++ {
		spent = longerOf(spent, t.shortfall(i, 1, BudgetSpent))
		e := &t.entries[i]
		heldByOthers := e.Held - t.budgetHold
		if e.Level-heldByOthers < 1 {
			held = Cause{Reason: BudgetHeld, Key: e.Key, Wait: heldRetry}
		}
	}
	return cmp.Or(spent, held)
}

// oweBudgets sets the charges that bring the call's account with each budget to a spend and a hold.
func (t *Ticket) oweBudgets(spend, hold float64) {
	for i := t.budgets.from; i < t.budgets.to; i++ {
		t.owe(i, spend)
		t.entries[i].Hold = hold - t.budgetHold
	}
}

func (t *Ticket) recordBudgetHold() {
	if !t.budgets.empty() {
		t.budgetHold += t.entries[t.budgets.from].Hold
	}
}

// worstCost is the most that the call can cost on the present lane, in whole millionths.
func (t *Ticket) worstCost() float64 {
	lane := t.Lane()
	if t.budgets.empty() || !t.costsMoney(lane) {
		return 0
	}
	model := lane.Endpoint.Model
	input, output := t.mostInput(model), t.mostOutput(model)
	if t.Replayed {
		output = t.likelyOutput
	}
	most := money.Most{Input: input, Output: output, Uses: t.MostUses}
	worst := t.Tariff(lane.Tier).MostMicros(most)
	if t.mayFallToStandard(lane) {
		worst = max(worst, t.Tariff(billing.Standard).MostMicros(most))
	}
	return math.Ceil(min(worst, maxBudgetHold))
}

// Tariff returns what the call pays if the present lane serves it at tier. The hour that counts is the one at
// which that lane admitted it.
func (t *Ticket) Tariff(tier billing.Tier) money.Tariff {
	e := t.Lane().Endpoint
	if e == nil {
		return money.Tariff{}
	}
	return t.Catalog.Tariff(e, tier).At(t.now)
}

// mayFallToStandard reports whether the provider may serve a call on a lane of another tier as standard.
func (t *Ticket) mayFallToStandard(lane *catalog.Lane) bool {
	if lane.Tier == billing.Reserved {
		return t.engine.spilledLately(lane, t.now)
	}
	return lane.Tier != billing.Standard
}

// costsMoney reports whether the call may be billed on lane. A reservation does not pay for hosted tools.
func (t *Ticket) costsMoney(lane *catalog.Lane) bool {
	if lane.Endpoint == nil {
		return false
	}
	tier := lane.Tier
	if tier == billing.Reserved && t.mayFallToStandard(lane) {
		tier = billing.Standard
	}
	price := lane.Endpoint.PriceAt(tier)
	if price != nil && !price.IsFree() {
		return true
	}
	hasTools := t.MostUses != billing.MostUses{}
	return hasTools && t.Catalog.Tariff(lane.Endpoint, tier).MostMicros(money.Most{Uses: t.MostUses}) > 0
}
