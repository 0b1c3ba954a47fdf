package admission

import (
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/bucket"
	"github.com/spillway-gateway/spillway/internal/catalog"
)

// Step is one lane that a service offers a call.
type Step struct {
	Lane *catalog.Lane
	// Skip says why the lane is not in the ladder.
	Skip Cause
	// Downgrade says why a call that wants priority or flex does not have that lane of this endpoint.
	Downgrade Reason

	// destination is the one that the lane belongs to, or nil for a fallback and an MCP server.
	destination *catalog.Target
	// closed is a cause that does not depend on any level.
	closed Cause
	// These index the ticket's entries, or are none. main is a reserved lane's capacity, or else the endpoint's tpm.
	main, priority, workspace int
	shares                    span
	// share is the one of shares that pays, or none for a call that borrows.
	share int
}

// addSteps lists the call's ladder with the given destinations, and the buckets of each lane.
func (t *Ticket) addSteps(now time.Time, destinations []*catalog.Target) {
	var buffer [catalog.UsualSteps]catalog.Step
	for _, offered := range t.Service.Ladder(buffer[:0], destinations, t.tiersAt) {
		step := Step{Lane: offered.Lane, main: none, priority: none, workspace: none, share: none}
		if offered.Fallback == 0 {
			step.destination = offered.Target
		}
		t.Steps = append(t.Steps, step)
		if offered.Target != nil {
			t.addLaneBuckets(now, &t.Steps[len(t.Steps)-1], offered.Target)
		}
	}
}

func (t *Ticket) addLaneBuckets(now time.Time, step *Step, target *catalog.Target) {
	if reason := t.unfit(target.Endpoint); reason != "" {
		step.closed = Cause{Reason: reason, Wait: bucket.Never, unfit: true}
		return
	}
	if !t.budgets.empty() && target.Endpoint.IsUnpricedForName() {
		// The caller chooses the model here, and would choose one that no budget counts.
		step.closed = Cause{Reason: ModelUnpriced, Key: t.entries[t.budgets.from].Key, Wait: bucket.Never, Forbidden: true}
		return
	}
	switch step.Lane.Tier {
	case billing.Reserved:
		t.addReserved(now, step)
	case billing.Priority:
		t.addPriority(step)
	default:
		step.main = t.sharedBucket(target.Endpoint)
		step.Downgrade = t.tierDenied(target)
	}
}

// candidates returns the destinations that could take the call. If there is none, the first that gets any
// calls stands in, to say why. An MCP service has no destinations. It reuses the memory of buffer.
func (r *Request) candidates(buffer []*catalog.Target) []*catalog.Target {
	fits := func(destination *catalog.Target) bool { return r.unfit(destination.Endpoint) == "" }
	destinations := r.Service.Candidates(buffer, fits)
	if len(destinations) == 0 {
		destinations = r.drainedCandidates(buffer)
	}
	if len(destinations) > 0 {
		return destinations
	}
	destinations = r.Service.Candidates(buffer, catalog.AnyTarget)
	return destinations[:min(1, len(destinations))]
}

// unfit says why the call can never use e.
func (r *Request) unfit(e *catalog.Endpoint) Reason {
	reserved := e.Reserved != nil
	switch {
	case !e.Serves(r.API):
		return APIUnsupported
	case r.Choice == ReservedOnly && !reserved, r.Choice == NeverReserved && reserved:
		return CallerChoice
	}
	return r.restricted(e)
}

// sharedBucket returns the index of the one bucket that all of e's tiers are charged to.
func (t *Ticket) sharedBucket(e *catalog.Endpoint) int {
	for i := range t.Steps {
		if step := &t.Steps[i]; step.Lane.Endpoint == e && step.main != none {
			return step.main
		}
	}
	i := t.add(endpointKey(KindShared, e, ""), e.TPM, nil)
	if i != none && e.Priority != nil {
		t.needsHalf(i)
	}
	return i
}

func (t *Ticket) addPriority(step *Step) {
	e := step.Lane.Endpoint
	ofWorkspace, overridden := e.PriorityTPMOfWorkspace[t.Caller.Workspace]
	if !overridden {
		ofWorkspace = e.PriorityTPMPerWorkspace
	}
	step.main = t.sharedBucket(e)
	step.priority = t.add(endpointKey(KindPriority, e, ""), e.PriorityTPM, nil)
	step.workspace = t.add(endpointKey(KindWorkspace, e, t.Caller.Workspace), ofWorkspace, nil)
}

func (t *Ticket) addReserved(now time.Time, step *Step) {
	e := step.Lane.Endpoint
	key := endpointKey(KindReserved, e, "")
	reservations := t.engine.reservationsOf(e)
	rate, changed := e.ReservedRateWith(reservations, now)
	if rate == 0 {
		step.closed = Cause{Reason: NoCoverage, Key: key, Wait: bucket.Never}
		if next, ok := reservations.NextChange(now); ok {
			step.closed.Wait = next.Sub(now)
		}
		return
	}
	limit := reservedLimit(e, rate)
	step.main = t.add(key, &limit, nil)
	if len(e.Shares) > 0 {
		t.needsHalf(step.main)
	}
	for _, share := range e.Shares {
		if _, member := slices.BinarySearch(t.Caller.Groups, share.Group); member {
			floor := shareLimit(e, rate, share)
			t.add(endpointKey(KindShare, e, share.Group), &floor, nil)
		}
	}
	step.shares = span{step.main + 1, len(t.entries)}
	noteCoverageChange(t.entries[step.main:], changed)
	t.addMargins(step)
}
