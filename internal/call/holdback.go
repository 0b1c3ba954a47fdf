package call

import (
	"time"

	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/ledger"
)

// An answer's headers wait for its body where that may change them: it may name another tier, or be an
// error that the client should not get as it is. The wait has the same bounds as the guard's.
// It has nothing to do with the call's hold on its limits.

// holdback is why an answer's headers wait, and until when.
type holdback struct {
	// forTier waits for the first event, which may name the tier. forOutput waits until the answer has been
	// judged, which is at its first output or its error.
	forTier, forOutput bool
	// ends is when the headers go anyway, if they are a stream's or any of the body waits behind them.
	ends time.Time
	// outputDue is when first_token_timeout passes on the last lane, and is zero otherwise. Envoy enforces
	// that timeout only while the guard holds a response back, and the last lane has no guard.
	outputDue time.Time
}

// Holding reports whether the headers, and so the body, must wait for more of the body.
func (a *Answer) Holding() bool { return a.holding }

// reviewHoldback follows each chunk, and lets the headers go once they have nothing left to wait for.
func (a *Answer) reviewHoldback(end bool) {
	if !a.holding {
		return
	}
	awaitsTier := a.holdback.forTier && a.meter != nil && a.meter.Events() == 0
	awaitsOutput := a.holdback.forOutput && !a.judged
	waits := awaitsTier || awaitsOutput || a.awaitsError() || a.awaitsTranslation()
	a.holding = !end && a.received <= guard.MostHeld && waits
}

// Deadline returns when to call Expire, or the zero time. Each Write and Expire may change it.
func (a *Answer) Deadline() time.Time {
	var deadline time.Time
	switch {
	case a.holding && !a.firstByte.IsZero():
		deadline = later(a.holdback.ends, a.firstByte.Add(guard.ShortestHold))
	case a.holding && a.stream && !a.awaitsFirstToken() && !a.awaitsError():
		// A stream's client may be waiting for its headers alone.
		deadline = a.holdback.ends
	}
	if a.awaitsFirstToken() && (deadline.IsZero() || a.holdback.outputDue.Before(deadline)) {
		return a.holdback.outputDue
	}
	return deadline
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (a *Answer) awaitsFirstToken() bool {
	return !a.holdback.outputDue.IsZero() && !a.judged && !a.settled
}

// Expire acts on a Deadline that has passed: it lets the headers go, or returns a Response as Write does.
func (a *Answer) Expire() (replacement *Response) {
	now, deadline := time.Now(), a.Deadline()
	if deadline.IsZero() || now.Before(deadline) {
		return nil
	}
	if a.awaitsFirstToken() && !now.Before(a.holdback.outputDue) {
		a.judge(true)
		// Missing first_token_timeout is a failed attempt, which is free.
		a.meter = nil
		return a.replace(ledger.Failed, errTimeout)
	}
	a.holding = false
	if !a.awaitsError() {
		return nil
	}
	a.judge(true)
	if err := a.screenError(); err != nil {
		return a.replace(ledger.Failed, err)
	}
	return nil
}
