package admission

import (
	"github.com/spillway-gateway/spillway/internal/admission/precedence"
	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/bucket"
)

// decision is a Ticket as its buckets see it.
type decision Ticket

// Decide runs with the buckets' levels filled in. It starts afresh, since it may be asked again.
func (d *decision) Decide() {
	t := (*Ticket)(d)
	t.oweNothing()
	t.LeaveSlot()
	t.Ladder, t.Queued = t.Ladder[:0], false
	t.Shadow, t.Hold = Cause{}, billing.Usage{}

	t.Refusal = t.checkLimits(&t.limits)
	// The lanes are checked even for a refused call, whose wait must cover them too.
	noRoom := t.checkLanes()
	// A rate limit says more than lanes for which no wait can be named.
	saysMore := noRoom.Wait != bucket.Never || noRoom.Forbidden
	if t.Admitted() || saysMore {
		t.Refusal = longerOf(t.Refusal, noRoom)
	}
	if t.Admitted() && !t.buildYieldingLadder() {
		t.Refusal = t.buildLadder()
	}
	if !t.Admitted() {
		return
	}

	t.Hold = t.hold()
	t.checkShadow()
	t.oweFor(&t.Hold, t.Lane().Tier)
	t.oweBudgets(0, t.worstCost())
}

// checkShadow notes the shadow limit that would have refused the call, which then pays none of them.
func (t *Ticket) checkShadow() {
	t.Shadow = t.checkLimits(&t.shadow)
	if t.Shadow.Reason != "" {
		t.shadow.payers = [allowances]int{none, none, none, none}
	}
}

// checkLanes marks the steps that have no room, and returns a cause if that is all of them.
func (t *Ticket) checkLanes() (soonest Cause) {
	budget := t.checkBudgets()
	open := false
	t.Steps = t.Steps[:t.offered]
	for i := range t.Steps {
		step := &t.Steps[i]
		step.Skip = t.checkLane(step)
		if budget.Reason != "" && !step.Skip.isUnfit() && t.costsMoney(step.Lane) {
			step.Skip = longerOf(step.Skip, budget)
		}
		if step.Skip.Reason == "" {
			open = true
		} else if step.Skip.explainsBetterThan(soonest) {
			soonest = step.Skip
		}
	}
	if open {
		return Cause{}
	}
	return soonest
}

// explainsBetterThan reports whether c, and not an earlier lane's cause, is the one to give a call that no
// lane has room for. That is the cause that passes first, among the lanes that the call could use.
func (c Cause) explainsBetterThan(earlier Cause) bool {
	if earlier.Reason == "" || earlier.isUnfit() {
		return true
	}
	return !c.isUnfit() && earlier.outlasts(c)
}

// isUnfit reports whether the cause is about a lane that the call could never have used.
func (c Cause) isUnfit() bool { return c.unfit }

func (t *Ticket) checkLane(step *Step) Cause {
	switch {
	case step.closed.Reason != "":
		return step.closed
	case step.Lane.Tier == billing.Reserved:
		return t.checkReserved(step)
	case step.Lane.Tier == billing.Priority:
		cause := t.shortfall(step.priority, 1, PriorityExhausted)
		cause = longerOf(cause, t.shortfall(step.workspace, 1, PriorityExhausted))
		return longerOf(cause, t.shortfall(step.main, 1, EndpointExhausted))
	case step.main != none && step.Lane.Endpoint.Priority != nil:
		// The lower half of the shared bucket is kept for priority calls.
		return t.shortfall(step.main, t.half(step.main), EndpointExhausted)
	}
	return t.shortfall(step.main, 1, EndpointExhausted)
}

func (t *Ticket) checkReserved(step *Step) Cause {
	exhausted := t.shortfall(step.main, 1, ReservedExhausted)
	if len(step.Lane.Endpoint.Shares) == 0 {
		return exhausted
	}
	step.share = none
	if payer := precedence.Payer(t.entries[step.shares.from:step.shares.to]); payer != none {
		step.share = step.shares.from + payer
		return exhausted
	}
	// Without room in a share the call borrows, from the upper half of the lane only.
	cause := t.shortfall(step.main, t.half(step.main), ShareExhausted)
	if cause.Reason == "" {
		return cause
	}
	cause.Key.Kind = KindShare
	for i := step.shares.from; i < step.shares.to; i++ {
		cause = shorterOf(cause, longerOf(exhausted, t.shortfall(i, 1, ShareExhausted)))
	}
	return cause
}

func (t *Ticket) half(i int) float64 { return max(1, t.entries[i].Limit.Capacity/2) }

// needsHalf notes that some calls need bucket i half full, so that no one call keeps them waiting longer.
func (t *Ticket) needsHalf(i int) { t.entries[i].Payer.Needed = t.half(i) }

// buildLadder lists the lanes with room, passing over resting and busy ones while there is another.
func (t *Ticket) buildLadder() (refusal Cause) {
	for _, skipResting := range [...]bool{true, false} {
		busy := none
		for i := range t.Steps {
			if t.addToLadder(i, skipResting) != EndpointBusy {
				continue
			}
			refusal = t.Steps[i].Skip
			if !t.mayQueueOn(busy) {
				busy = i
			}
		}
		if len(t.Ladder) > 0 {
			return Cause{}
		}
		if t.mayQueueOn(busy) {
			t.queueOn(busy)
			return Cause{}
		}
	}
	return refusal
}

// addToLadder adds step i if it has room, or returns why it is passed over all the same.
func (t *Ticket) addToLadder(i int, skipResting bool) Reason {
	step := &t.Steps[i]
	if step.Skip.Reason != "" && step.Skip.Reason != LaneResting {
		return ""
	}
	rest := t.checkRest(step.Lane)
	switch {
	case skipResting && rest.Reason != "":
		step.Skip = rest
	case t.isOneSiblingTooMany(step):
		step.Skip = Cause{Reason: LadderFull}
	case !t.claimSlot(step.Lane):
		step.Skip = busyCause(step.Lane)
	default:
		step.Skip = Cause{}
		t.Ladder = append(t.Ladder, i)
	}
	return step.Skip.Reason
}

// maxLanesOfDestinations is the length at which a ladder takes no further destination. It bounds the attempts
// that one call makes, and how long it takes to reach its fallbacks, however many destinations there are.
const maxLanesOfDestinations = 5

func (t *Ticket) isOneSiblingTooMany(step *Step) bool {
	if step.destination == nil || len(t.Ladder) < maxLanesOfDestinations {
		return false
	}
	last := &t.Steps[t.Ladder[len(t.Ladder)-1]]
	followsOwnPriority := last.destination == step.destination
	// A lane is listed once, so one that is also a fallback has no later place.
	return !followsOwnPriority && !t.Service.FallsBackTo(step.Lane.Endpoint)
}

// mayQueueOn reports whether there is a step i, whose endpoint lets calls wait for a slot.
func (t *Ticket) mayQueueOn(i int) bool { return i != none && t.Steps[i].Lane.Endpoint.MaxWait > 0 }

// queueOn makes the ladder of the busy lanes of step first's endpoint, which share its slots.
func (t *Ticket) queueOn(first int) {
	t.Queued = true
	endpoint := t.Steps[first].Lane.Endpoint
	for i := first; i < len(t.Steps); i++ {
		step := &t.Steps[i]
		if step.Skip.Reason == EndpointBusy && step.Lane.Endpoint == endpoint {
			step.Skip = Cause{}
			t.Ladder = append(t.Ladder, i)
		}
	}
}
