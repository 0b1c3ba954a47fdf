package call

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// attempt is a call's turn on one lane. That is one of Envoy's tries, or in a pool up to one for each replica.
// status is 0 while the lane has given no answer.
type attempt struct {
	lane   *catalog.Lane
	status int
	// fault is set once the attempt has failed, and retryAt is when its lane asked to be tried again.
	fault   guard.Fault
	retryAt time.Time
	// queued is set if the attempt ended while it waited for a slot, so that the lane never had the call.
	queued bool
	// omissions are what the request has lost for this lane.
	omissions []llmapi.Omission
	// pool is nil unless the lane is one. status and fault are then those of its last try.
	pool *poolTries
}

// Try says what to do with the request that Envoy is about to send to a lane.
type Try struct {
	Lane *catalog.Lane
	// PassOver is set if the lane has no room or no credential, so that it must not get the call.
	PassOver bool
	// Watch is the value of guard.HeaderWatch, or empty.
	Watch string
}

// Attempt says that Envoy is about to try a lane, and admits the call there. at is the try's guard.HeaderLane.
// The call is sent there, or passes over the lane if that has filled since Admit, or is refused if it was the last.
func (c *Call) Attempt(ctx context.Context, at string) (try Try, refusal *Response) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.moveToLocked(guard.ParseOrigin(at)) {
		return Try{}, outOfOrder()
	}
	t := &c.ticket
	wasPassedOver := t.PassedOver()
	t.AdmitAttempt(time.Now())
	if t.PassedOver() && !wasPassedOver {
		// The lane never has the call, so the attempt that moveToLocked began is dropped. The lane's step says why.
		c.attempts = c.attempts[:len(c.attempts)-1]
	}
	if t.Queued {
		gotSlot := t.Wait(ctx)
		c.presentPoolLocked().noteWait(gotSlot)
	}
	if !t.PassedOver() {
		// A call that has waited in vain is no longer admitted.
		c.lastAttemptLocked().queued = t.Queued || !t.Admitted()
	}
	switch {
	case !t.Admitted():
		return Try{}, c.refuseAttemptLocked()
	case t.PassedOver():
		return passOver(t.Lane()), nil
	case t.Queued:
		// Envoy dropped the try while it waited. Its next message will show whether it goes on to another lane.
		return Try{}, outOfOrder()
	}
	return c.signInLocked(ctx)
}

func passOver(lane *catalog.Lane) Try {
	return Try{Lane: lane, PassOver: true, Watch: guard.Watch{PassOver: true}.String()}
}

// AttemptFailed notes a failure that the guard saw.
func (c *Call) AttemptFailed(failure guard.Failure) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := guard.ParseOrigin(failure.Lane)
	if c.moveToLocked(o) && !c.failReplicaLocked(o, failure) {
		c.failAttemptLocked(failure)
	}
}

// noAnswer is the failure of a lane that was silent, or could not be reached.
var noAnswer = guard.Failure{Fault: guard.ServerError}

// accountRest is how long a lane rests after a fault of its account, which no retry will mend.
const accountRest = 10 * time.Second

// failAttemptLocked ends the present attempt, unless it has failed before, and counts that against its lane.
func (c *Call) failAttemptLocked(failure guard.Failure) {
	last := c.lastAttemptLocked()
	if last.fault != guard.NoFault || last.queued {
		return
	}
	failure = last.pool.laneFailure(failure)
	now, wait, fault := time.Now(), waitAsked(failure), failure.Fault
	last.status, last.fault, last.retryAt = cmp.Or(failure.Status, last.status), fault, now.Add(wait)

	if c.isMismatchLocked(fault) {
		return
	}
	if fault.OfAccount() {
		c.registry.outages.AccountFailed(now, last.lane, fault, failure.Status)
	}
	if identity := last.lane.Upstream.Identity; identity != nil && fault.OfCredential() {
		c.registry.keeper.Refused(*identity)
	}
	if fault.OfAccount() && !fault.IsUnexplained() {
		wait = max(wait, accountRest)
	}
	c.registry.engine.LaneFailed(now, last.lane, c.asked.Caller, wait)
}

// isMismatchLocked reports whether fault says only that the server cannot take this request. Such a fault
// does not count against the lane.
func (c *Call) isMismatchLocked(fault guard.Fault) bool {
	// A server may say that a chat model is missing when it is asked for an image. If it says so when asked
	// to count tokens, the model really is missing.
	deniesModel := fault == guard.ModelMissing && c.request.Op != llmapi.CountTokens
	deniesPath := fault.IsUnexplained() || c.lastAttemptLocked().status == http.StatusNotImplemented
	lacksOperation := c.request.IsRare() && (deniesPath || deniesModel)
	// Where the caller names the model, its absence says nothing of the account.
	e := c.lastAttemptLocked().lane.Endpoint
	lacksNamedModel := e != nil && e.PassesName && (fault == guard.ModelMissing || fault.IsUnexplained())
	return fault == guard.WindowTooSmall || fault == guard.TierRefused || lacksOperation || lacksNamedModel
}

// moveToLocked makes o's lane the present attempt. It reports false if the call is
// not under way, or that lane is not ahead in its ladder.
func (c *Call) moveToLocked(o guard.Origin) bool {
	if c.phase != dispatched {
		return false
	}
	t := &c.ticket
	ahead := slices.IndexFunc(t.Ladder[t.Position():], func(step int) bool { return t.Steps[step].Lane.ID == o.Lane })
	if ahead < 0 {
		return false
	}
	// Envoy says nothing of a lane that it could not reach, so each one that is left behind with no known
	// failure counts as having given no answer.
	for range ahead {
		c.presentPoolLocked().exhaust()
		c.failAttemptLocked(noAnswer)
		t.Move(time.Now(), t.Position()+1)
		c.beginAttemptLocked()
	}
	c.presentPoolLocked().reach(o)
	return true
}

func (c *Call) beginAttemptLocked() {
	c.attempts = append(c.attempts, attempt{lane: c.ticket.Lane(), pool: c.presentPoolLocked()})
	c.attemptBegan = time.Now()
}

func (c *Call) lastAttemptLocked() *attempt { return &c.attempts[len(c.attempts)-1] }

// waitAsked returns how long a provider's refusal asks to be left alone, or 0.
func waitAsked(failure guard.Failure) time.Duration {
	clamp := func(nanoseconds float64) time.Duration {
		return time.Duration(min(nanoseconds, float64(admission.MaxRest)))
	}
	if ms, err := strconv.ParseFloat(failure.RetryAfterMS, 64); err == nil && ms > 0 {
		return clamp(ms * float64(time.Millisecond))
	}
	if seconds, err := strconv.ParseFloat(failure.RetryAfter, 64); err == nil && seconds > 0 {
		return clamp(seconds * float64(time.Second))
	}
	if at, err := http.ParseTime(failure.RetryAfter); err == nil {
		return time.Until(at)
	}
	return 0
}
