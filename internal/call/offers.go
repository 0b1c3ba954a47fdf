package call

import (
	"slices"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/ledger"
)

// noRoomReasons are those of a lane that could have carried the call, but for its capacity.
var noRoomReasons = []admission.Reason{
	admission.NoCoverage, admission.ReservedExhausted, admission.ShareExhausted, admission.ReservedForWarm,
	admission.PriorityExhausted, admission.EndpointExhausted, admission.EndpointBusy,
}

// offersLocked says what each lane did with a call that has ended. A lane was not offered a call that it
// could not carry, that a limit or a budget kept from it, or that an earlier lane took.
func (c *Call) offersLocked() (offers []ledger.Offer) {
	add := func(lane *catalog.Lane, result ledger.Result) {
		if lane.Endpoint != nil && result != "" {
			offers = ledger.AddOffer(offers, ledger.Offer{Endpoint: lane.Endpoint.Name, Tier: string(lane.Tier), Result: result})
		}
	}
	// Attempts come first, since a reserved lane that the call left to warm conversations may take it after all.
	for i := range c.attempts {
		add(c.attempts[i].lane, c.resultOfLocked(i))
	}
	passed := c.passedStepsLocked()
	for i := range passed {
		switch reason := passed[i].Skip.Reason; {
		case reason == admission.LaneResting:
			add(passed[i].Lane, ledger.LaneResting)
		case slices.Contains(noRoomReasons, reason):
			add(passed[i].Lane, ledger.LaneNoRoom)
		case reason == "" && len(c.attempts) == 0:
			// The call waited here for a slot, in vain.
			add(passed[i].Lane, ledger.LaneNoRoom)
		}
	}
	return offers
}

// resultOfLocked returns the result of attempt i, or none if the call was refused before the lane had it.
func (c *Call) resultOfLocked(i int) ledger.Result {
	a, isLast := &c.attempts[i], i == len(c.attempts)-1
	switch {
	case a.queued:
		return ledger.LaneNoRoom
	case !isLast || a.fault != guard.NoFault:
		return ledger.LaneFailed
	case c.result.refusal != nil:
		return ""
	}
	_, change := servedTier(a.lane.Tier, c.reported)
	downgraded := change == admission.ProviderSpilled || change == admission.ProviderDowngraded
	return ledger.LastResult(c.result.ending, downgraded)
}

// passedStepsLocked returns the steps that the call went past, and the one where it ended.
func (c *Call) passedStepsLocked() []admission.Step {
	t, refusal := &c.ticket, c.result.refusal
	isForRoom := refusal != nil && slices.Contains(noRoomReasons, admission.Reason(refusal.Code))
	switch {
	case isForRoom:
		return t.Steps
	case len(c.attempts) > 0:
		return t.Steps[:t.Ladder[t.Position()]+1]
	}
	return nil
}
