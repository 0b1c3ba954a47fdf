package call

import (
	"time"

	"github.com/spillway-gateway/spillway/internal/ledger"
)

// A broken call waits for Envoy's report, which says which side broke it and what last took the bypass.
// If Envoy says nothing, it has itself been stopped, and the client is not to blame. But the reports of all calls
// share a stream, so when thousands break at once, as when a load balancer restarts, the last come seconds late.

const (
	// breakageWait is how long a broken call waits at least, and longestBreakageWait how long at most.
	breakageWait        = 700 * time.Millisecond
	longestBreakageWait = 15 * time.Second
	// reportsPause is the longest gap within a backlog of reports. Envoy tries to send one each second.
	reportsPause = 2 * time.Second
)

// breakage is Envoy's report on a call that broke off.
type breakage struct {
	// ending names the side that broke it, and is empty until Envoy has said.
	ending ledger.Ending
	// status is the one that the client was sent, if Envoy names one.
	status int
	// receipt is for the last events that took the bypass. It is empty if the module did not run to the end.
	receipt []byte
	// unreported is how long events may have taken the bypass unseen, if there is no receipt.
	unreported time.Duration
	// waiting is set while the row waits for the report.
	waiting *time.Timer
}

// BrokeAfter says which side broke the call off. receipt is the bypass.Stream.LastReceipt of its answer, if the
// report has one. status is the one that the client was sent, or 0.
func (c *Call) BrokeAfter(receipt []byte, ending ledger.Ending, status int) {
	c.whenLockIsFree(func() {
		c.broken.receipt = receipt
		c.brokeLocked(ending, status)
	})
}

// whenLockIsFree runs report with the lock held: at once if it can, and else on another goroutine. The reports of
// all calls come on one stream, which must not stall behind a call that waits for a slot or for the database.
func (c *Call) whenLockIsFree(report func()) {
	finish := func() {
		defer c.mu.Unlock()
		report()
	}
	if c.mu.TryLock() {
		finish()
		return
	}
	go func() {
		c.mu.Lock()
		finish()
	}()
}

func (c *Call) brokeLocked(ending ledger.Ending, status int) {
	if c.registry.cutting.Load() {
		ending = ledger.UpstreamCut
	}
	c.broken.ending, c.broken.status = ending, status
	if c.broken.waiting != nil && c.phase != recorded {
		c.broken.waiting.Stop()
		c.recordLocked()
	}
}

// Reporting says that a report has come from Envoy, on whichever call.
func (r *Registry) Reporting() { r.lastReport.Store(new(time.Now())) }

func (r *Registry) mayHaveReportsToCome() bool {
	last := r.lastReport.Load()
	return last != nil && time.Since(*last) < reportsPause && !r.cutting.Load()
}

// awaitReportLocked has the call recorded without its report, unless that comes in time.
func (c *Call) awaitReportLocked() {
	giveUp := time.Now().Add(longestBreakageWait)
	c.broken.waiting = time.AfterFunc(breakageWait, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.phase == recorded {
			return
		}
		if c.registry.mayHaveReportsToCome() && time.Now().Before(giveUp) {
			c.broken.waiting.Reset(breakageWait)
			return
		}
		c.brokeLocked(ledger.UpstreamCut, 0)
	})
}
