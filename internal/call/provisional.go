package call

import (
	"cmp"
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/ledger"
)

// A provider bills a call even if this process is killed before it has a row. So each running call gives the ledger
// a provisional row: the one that it would have if the gateway cut it now.

const (
	// NoteEvery is how often NoteRunning should be called.
	NoteEvery = 500 * time.Millisecond
	// renoteAfter is the least time between a call's provisional rows while only its usage grows.
	renoteAfter = 2 * time.Second
)

// provisional is what a call's last provisional row was made from.
type provisional struct {
	at    time.Time
	stage stage
	usage billing.Usage
}

// stage changes a few times in a call, and each change is noted at once.
type stage struct {
	phase            phase
	attempts, status int
}

// NoteRunning gives note the provisional row of each admitted call that has none, or one that is out of date.
// None comes after the call's real row. note must not wait.
func (r *Registry) NoteRunning(note func(*ledger.Call)) {
	for _, c := range r.calls.All() {
		// A call that holds its lock for long is waiting for a lane, which has nothing of it yet.
		if c.mu.TryLock() {
			c.noteLocked(note)
			c.mu.Unlock()
		}
	}
}

func (c *Call) noteLocked(note func(*ledger.Call)) {
	if c.phase == recorded || c.api == "" || len(c.attempts) == 0 {
		return
	}
	now, r := time.Now(), c.resultSoFarLocked()
	next := provisional{at: now, stage: stage{c.phase, len(c.attempts), r.status}, usage: r.usage}
	isFresh := next.usage == c.noted.usage || now.Sub(c.noted.at) < renoteAfter
	if next.stage == c.noted.stage && isFresh {
		return
	}
	c.noted = next

	// The row is built from the call's result, which is put back afterwards.
	defer func(actual result) { c.result = actual }(c.result)
	c.result = r
	if r.ending == brokeOff {
		c.result.ending = cmp.Or(c.broken.ending, ledger.UpstreamCut)
		c.result.at = cmp.Or(r.at, now)
		c.result.usage.SetOthers(slices.Clone(r.usage.Others()))
		c.completeUsageLocked()
	}
	note(c.rowLocked())
}

// resultSoFarLocked is the result of the call if it broke off now.
func (c *Call) resultSoFarLocked() result {
	switch {
	case c.phase == closed:
		return c.result
	case c.progress.status != 0:
		return c.progress
	}
	return c.unansweredLocked(brokeOff)
}

// shareProgress tells the call what has been seen of the answer, which only its own stream may read.
func (a *Answer) shareProgress() {
	if a.settled {
		return
	}
	r := result{status: a.status, firstByte: a.firstByte}
	a.readUsage(&r)
	a.call.mu.Lock()
	defer a.call.mu.Unlock()
	a.call.progress = r
}
