package call

import (
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// statusClientLeft stands in the ledger for the status of a client that did not wait for one.
const statusClientLeft = 499

// brokeOff is the ending of a call until it is known which side broke it.
const brokeOff ledger.Ending = ""

// result is how a call ended. It is set when the call closes.
type result struct {
	ending ledger.Ending
	// status is what the client was sent, or 0 if nothing.
	status int
	// refusal is Spillway's own, and rule the setting behind it.
	refusal *llmapi.Error
	rule    string
	// failure is the code of the error that Spillway gave in place of the last lane's answer.
	failure admission.Reason

	usage     billing.Usage
	estimated bool
	// countsPieces is set if the pieces in usage are exact, though its tokens may be estimated.
	countsPieces bool
	// firstByte is when the answer's body began, if it did, and at is when the call closed.
	firstByte, at time.Time
}

func (c *Call) closeLocked(r result) {
	r.at = time.Now()
	c.phase, c.result = closed, r
	c.routed.Store(true)
	c.releaseAffinityLocked()
}

// settleLocked closes a dispatched call, and replaces its hold with what it used. What an answer that
// broke off costs depends on which side broke it, so its hold stays until that is known.
func (c *Call) settleLocked(r result) {
	if c.phase != dispatched {
		return
	}
	c.closeLocked(r)
	if r.ending == brokeOff {
		c.ticket.LeaveSlot()
		return
	}
	c.chargeLocked()
}

// chargeLocked settles the ticket of a closed call whose ending is known.
func (c *Call) chargeLocked() {
	c.completeUsageLocked()
	now, t, r := time.Now(), &c.ticket, &c.result
	tier, _ := servedTier(t.Lane().Tier, c.reported)
	complete := r.ending == ledger.Complete
	t.Settle(now, r.usage, tier, complete)
	if complete && !r.estimated {
		t.LearnSpeed(now, r.usage.Output, r.at.Sub(c.attemptBegan))
	}
}

// completeUsageLocked turns what was seen of a call into what it is charged for.
func (c *Call) completeUsageLocked() {
	r := &c.result
	if r.estimated {
		r.usage = c.boundEstimateLocked(r.usage, r.at.Sub(c.attemptBegan))
	}
	if e := c.ticket.Lane().Endpoint; e != nil {
		e.ClaimOwnTokens(&r.usage)
	}
}

// boundEstimateLocked keeps a guess between what the model can take and what it usually produces.
func (c *Call) boundEstimateLocked(u billing.Usage, ran time.Duration) billing.Usage {
	// Any other input is the provider's running figure.
	if u.Input == c.request.Input {
		u.Input = c.ticket.GuessedInput()
		u.AudioInput = min(u.AudioInput, u.Input)
	}
	// A model works on out of sight, so hanging up must be no discount. A provider that stalls or breaks
	// off is another matter: its silence is not output.
	if c.result.ending == ledger.ClientLeft {
		unseen := max(0, c.ticket.UsualOutput(ran)-u.Output)
		u.Output += unseen
		if u.AudioOutput > 0 {
			u.AudioOutput += unseen
		}
		c.request.RaiseToExpected(&u)
	}
	if gap := c.broken.unreported; gap > 0 {
		withGap := min(u.Output+c.ticket.UsualOutput(gap), c.ticket.UsualOutput(ran))
		u.Output = max(u.Output, withGap)
	}
	return u
}

// unansweredLocked is the result of a call whose answer never began. Unless its last attempt is known
// to have failed or never to have left, a provider has the prompt and will bill for it.
func (c *Call) unansweredLocked(ending ledger.Ending) result {
	last := c.lastAttemptLocked()
	if last.queued || last.fault != guard.NoFault || c.request.Input == 0 {
		return result{ending: ending}
	}
	return result{ending: ending, usage: billing.Usage{Input: c.request.Input}, estimated: true}
}
