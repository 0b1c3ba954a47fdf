package call

import (
	"cmp"

	"github.com/spillway-gateway/spillway/internal/ledger"
)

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

// recordLocked charges a call that broke off, gives the row to the ledger, and takes the call out of the Registry.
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
