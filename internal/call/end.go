package call

import (
	"cmp"
	"time"

	"github.com/spillway-gateway/spillway/internal/ledger"
)

// breakage is Envoy's word on a call that broke off.
type breakage struct {
	// ending names the side that broke it, and is empty until Envoy has said.
	ending ledger.Ending
	// status is the one that the client was sent, if Envoy names one.
	status int
	// receipt is for the last events that took the bypass. It is empty if the module did not run to the end.
	receipt []byte
	// unreported is how long events may have taken the bypass unseen, if there is no receipt.
	unreported time.Duration
	// waiting is set while the row waits for that word.
	waiting *time.Timer
}

// End closes the call if nothing else has, and records it. Whoever began the call must call it, once.
func (c *Call) End() {
	c.answer.close()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.phase < dispatched:
		// A decision that panicked may have taken a slot.
		c.ticket.LeaveSlot()
		c.closeLocked(result{ending: ledger.ClientLeft})
	case c.phase == dispatched:
		c.settleLocked(c.unansweredLocked(brokeOff))
	}
	if c.result.ending == brokeOff && c.broken.ending == "" {
		c.awaitReportLocked()
		return
	}
	c.recordLocked()
}

// BrokeAfter says which side broke the call off. receipt is the bypass.Stream.LastReceipt of its answer, if the
// report has one. status is the one that the client was sent, or 0.
func (c *Call) BrokeAfter(receipt []byte, ending ledger.Ending, status int) {
	c.onceUnlocked(func() {
		c.broken.receipt = receipt
		c.brokeLocked(ending, status)
	})
}

// onceUnlocked runs report with the lock held, and does not wait for that. The reports of all calls come on one
// stream, which a call that waits for a slot or for the database must not hold up.
func (c *Call) onceUnlocked(report func()) {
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

func (c *Call) recordLocked() {
	c.phase = recorded
	if r := &c.result; r.ending == brokeOff {
		r.ending, r.status = c.broken.ending, cmp.Or(c.broken.status, r.status)
		c.countBypassedLocked()
		c.chargeLocked()
	}
	if c.api != "" {
		c.registry.record(c.rowLocked())
	}
	c.registry.remove(c)
}

// countBypassedLocked adds the last events that took the bypass to the result of a call that broke off.
func (c *Call) countBypassedLocked() {
	// The call has ended, so its answer has no other user.
	a := &c.answer
	if len(c.broken.receipt) == 0 {
		c.broken.unreported = a.leased.unreportedAt(c.result.at)
		return
	}
	if a.TakeReceipt(c.broken.receipt) {
		a.readUsage(&c.result)
		a.reportTierLocked()
	}
}
