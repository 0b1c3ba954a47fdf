package admission

import (
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/syncmap"
)

// A provider may spill a reserved call itself, and bill it per token. Only its answer says so. Budgets
// therefore treat a reserved lane that has spilled lately as one that costs money.

const (
	// spillMemory is how long one such spill counts.
	spillMemory = time.Hour
	// namingMemory is how long a lane that has called a call reserved is taken to say so of each. It outlasts
	// any term, since a provider whose contract has ended spills every call.
	namingMemory = 100 * 24 * time.Hour
)

// noteProviderSpill remembers it if the present lane is reserved and served the call at another tier.
func (t *Ticket) noteProviderSpill(now time.Time, served billing.Tier) {
	lane := t.Lane()
	if lane.Tier == billing.Reserved && served != billing.Reserved {
		t.engine.spills.Store(lane.ID, now.UnixNano())
	}
}

func (e *Engine) spilledLately(lane *catalog.Lane, now int64) bool {
	at, ok := e.spills.Load(lane.ID)
	return ok && now-at < int64(spillMemory)
}

// PrepaidTier returns the tier that a reserved lane's answers name when the reservation covered the call, so
// that any other means a spill. It is empty for any other lane, and where the answers do not tell: most servers
// call every call standard. One that has called a call reserved does tell.
func (e *Engine) PrepaidTier(lane *catalog.Lane) billing.Tier {
	if lane.Tier != billing.Reserved {
		return ""
	}
	if _, tells := e.namedReserved.Load(lane.ID); tells {
		return billing.Reserved
	}
	return lane.Endpoint.Provider.PrepaidTier(lane.Upstream.URL)
}

// NoteReportedTier takes the tier that the present lane's answer names, or "", and reports whether that means
// that its provider spilled the call.
func (t *Ticket) NoteReportedTier(reported billing.Tier) (spilled bool) {
	lane := t.Lane()
	if lane.Tier != billing.Reserved || reported == "" {
		return false
	}
	if reported == billing.Reserved {
		if lane.Endpoint.Provider.ShowsSpillByTier() {
			t.engine.namedReserved.Store(lane.ID, t.now)
		}
		return false
	}
	prepaid := t.engine.PrepaidTier(lane)
	return prepaid != "" && reported != prepaid
}

// sweepSpills forgets what has lapsed, and so the lanes that have been retired.
func (e *Engine) sweepSpills(now time.Time) {
	forget := func(lanes syncmap.Map[string, int64], memory time.Duration) {
		for lane, at := range lanes.All() {
			if at < now.Add(-memory).UnixNano() {
				lanes.Delete(lane)
			}
		}
	}
	forget(e.spills, spillMemory)
	forget(e.namedReserved, namingMemory)
}
