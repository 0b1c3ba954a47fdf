package call

import (
	"time"

	"github.com/spillway-gateway/spillway/internal/bypass"
)

// This file is an answer's part in letting its ordinary events go round Spillway. See the package bypass.

// leased is what an answer keeps of its latest lease.
type leased struct {
	// seal is empty until the first.
	seal string
	at   int
	// isOpen is set until another chunk is written.
	isOpen bool
	// given is when it was given, and heardOf when that or its latest receipt came.
	given, heardOf time.Time
}

// unreportedAt returns how long events may have passed, by the time end, without Spillway's hearing of them.
func (l *leased) unreportedAt(end time.Time) time.Duration {
	if !l.isOpen {
		return 0
	}
	lasted := min(end.Sub(l.given), bypass.Term)
	return max(0, lasted-l.heardOf.Sub(l.given))
}

// Lease returns the lease that goes with what Write has just returned. It reports false if the events that
// follow may need more than the meter.
func (a *Answer) Lease() (bypass.Lease, bool) {
	passesAsItIs := a.inflater == nil && a.translator == nil && len(a.redactor.tail) == 0
	isUnderWay := a.headersSent && a.judged && !a.settled
	// A keep-alive is sent only after an event, and Spillway will not see how the passing bytes end.
	if a.meter == nil || !passesAsItIs || !isUnderWay || !a.sent.endsAnEvent() || a.call.registry.draining.Load() {
		return bypass.Lease{}, false
	}
	bookmark, hasBookmark := a.meter.Bookmark()
	starts := a.redactor.starts()
	if !hasBookmark || !bypass.CanWatchFor(starts) {
		return bypass.Lease{}, false
	}
	if a.leased.seal == "" {
		a.leased.seal = bypass.NewSeal()
	}
	a.leased.at, a.leased.isOpen = a.received, true
	a.leased.given = time.Now()
	a.leased.heardOf = a.leased.given
	return bypass.Lease{At: a.received, Seal: a.leased.seal, SecretStarts: starts, Bookmark: bookmark}, true
}

// TakeReceipt takes a receipt that has come apart from the body. It reports false for one that is out of date.
func (a *Answer) TakeReceipt(receipt []byte) bool {
	_, taken := a.cutReceipt(receipt)
	if taken {
		a.shareProgress()
	}
	return taken
}

// endLease takes the receipt that chunk begins with, if it does, and returns the provider's bytes.
func (a *Answer) endLease(chunk []byte) []byte {
	chunk, _ = a.cutReceipt(chunk)
	a.leased.isOpen = false
	return chunk
}

func (a *Answer) cutReceipt(data []byte) (rest []byte, taken bool) {
	if a.leased.seal == "" {
		return data, false
	}
	receipt := bypass.Receipt{Progress: a.meter.Progress}
	rest, found := receipt.Cut(data, a.leased.seal)
	isCurrent := found && a.leased.isOpen && receipt.From == a.leased.at && receipt.To >= a.received
	if isCurrent {
		a.call.registry.bypassed.Add(int64(receipt.To - a.received))
		a.received, a.meter.Progress = receipt.To, receipt.Progress
		a.leased.heardOf = time.Now()
	}
	return rest, isCurrent
}

// starts returns how each secret begins, which is enough to look for it and gives Envoy's metadata little of it.
func (r *redactor) starts() (starts []string) {
	for _, secret := range r.secrets {
		starts = append(starts, string(secret[:shortestSecret]))
	}
	return starts
}
