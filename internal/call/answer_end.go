package call

import (
	"cmp"
	"net/http"

	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// This file is the ways in which an Answer ends, each of which settles the call.

// settleIfEnded settles before the chunk that ends the answer is let go, since clients stop at the
// answer's own end marker without waiting for the body's. It reports whether a stream was cut short.
func (a *Answer) settleIfEnded(end bool) (cut bool) {
	if !end && !a.meter.Done() {
		return false
	}
	if !a.meter.Truncated() || a.head.Status >= http.StatusBadRequest {
		a.settle(ledger.Complete)
		return false
	}
	a.settle(ledger.UpstreamCut)
	return a.stream
}

// CutUnread settles an answer whose client has stopped reading, as a hang-up. It reports false if the
// answer has ended, and so holds nothing up.
func (a *Answer) CutUnread() bool {
	running := !a.settled
	a.settle(ledger.ClientLeft)
	return running
}

// replaceUnreadable answers in place of a response that cannot be decoded. An error keeps its status.
func (a *Answer) replaceUnreadable(cause string) *Response {
	status := a.status
	if status < http.StatusBadRequest {
		status = http.StatusBadGateway
	}
	a.judge(true)
	return a.replace(ledger.UpstreamCut, &llmapi.Error{
		Status: status, Code: "upstream_unreadable", Message: "The model server's answer cannot be read: " + cause + ".",
	})
}

// close comes with the end of the call, whether or not the answer has begun or ended.
func (a *Answer) close() {
	if a.call == nil {
		return
	}
	if a.awaitsError() {
		a.judge(true)
	}
	a.settle(brokeOff)
	a.inflater.Close()
}

// settle closes the call with what has been seen. Only the first time counts.
func (a *Answer) settle(ending ledger.Ending) {
	if a.settled {
		return
	}
	a.settled = true
	r := result{ending: ending, status: a.status, firstByte: a.firstByte}
	hasError := a.head.Status >= http.StatusBadRequest || a.hasFailed || (a.meter != nil && a.meter.Failed())
	if ending == brokeOff && !a.headersSent {
		r.status = 0
	} else if hasError {
		r.ending = ledger.Failed
	}
	a.readUsage(&r)
	c := a.call
	c.mu.Lock()
	defer c.mu.Unlock()
	a.passOnReportLocked()
	c.settleLocked(r)
}

// readUsage fills in what the meter has seen.
func (a *Answer) readUsage(r *result) {
	if a.meter != nil && !a.meter.ServedNothing() {
		r.usage, r.estimated = a.meter.Usage()
		r.countsPieces = r.ending == ledger.Complete && a.meter.CountsPieces()
	}
}

// passOnReportLocked gives the call what the body has said so far of its tier, until that has been charged.
func (a *Answer) passOnReportLocked() {
	if a.meter != nil && a.call.phase == dispatched {
		a.reportTierLocked()
	}
}

func (a *Answer) reportTierLocked() {
	c := a.call
	tier := cmp.Or(a.head.Report.Tier, a.meter.Tier())
	overflowed := c.ticket.NoteReportedTier(tier)
	c.reported = provider.Report{Tier: tier, OnDemand: overflowed || a.head.Report.OnDemand || a.meter.OnDemand()}
}
