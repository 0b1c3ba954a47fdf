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
