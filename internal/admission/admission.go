// Package admission is the one decision about a call: whether its limits have room, which lanes it
// may use, and what is held until it settles. It is plain Go over a catalog, buckets and a time
// that is passed in, and knows nothing of Envoy, wire formats or the ledger.
//
// A Ticket lists a Step for each lane that the service offers the call, and the buckets that it might
// touch. Admit decides on all their levels at once. The steps with room make the ticket's Ladder, and the
// first of them takes the hold. Move shifts the hold when a lane fails, and Settle or Cancel ends it.
package admission

import (
	"sync/atomic"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/reservation"
	"github.com/spillway-gateway/spillway/internal/bucket"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/syncmap"
)

// Buckets is where buckets are kept: a bucket.Set, or one that a fleet shares.
type Buckets interface {
	Decide(now int64, entries []bucket.Entry, d bucket.Decider)
	Charge(now int64, entries []bucket.Entry)
	Peek(now int64, entries []bucket.Entry)
	Raise(now int64, entry bucket.Entry, spent float64)
}

// Engine decides calls. What it remembers is keyed by name, so it outlives any one catalog.
type Engine struct {
	buckets Buckets
	// reservations is nil, unless a replay puts others in place of the catalog's.
	reservations func(*catalog.Endpoint) reservation.Schedule

	histories syncmap.Map[callerOnService, *usageHistory]
	speeds    syncmap.Map[string, *laneSpeed]
	slotPools syncmap.Map[string, *slotPool]
	rests     syncmap.Map[string, *laneRests]
	// spills has, for a reserved lane, when its provider last spilled a call, and namedReserved when it last
	// called one reserved.
	spills, namedReserved syncmap.Map[string, int64]

	// uses has a record for each reserved bucket and share that warm calls have lately drawn on.
	uses syncmap.Map[bucket.Key, *bucketUse]
	// hasHadWarmCalls spares a search of uses where there are no conversations, as in a replay.
	hasHadWarmCalls atomic.Bool

	openings   *openingCounts
	lastServed lastServed
}

// New returns an Engine that decides on buckets.
func New(buckets Buckets) *Engine {
	return &Engine{
		buckets:       buckets,
		histories:     syncmap.New[callerOnService, *usageHistory](),
		speeds:        syncmap.New[string, *laneSpeed](),
		slotPools:     syncmap.New[string, *slotPool](),
		rests:         syncmap.New[string, *laneRests](),
		spills:        syncmap.New[string, int64](),
		uses:          syncmap.New[bucket.Key, *bucketUse](),
		namedReserved: syncmap.New[string, int64](),
		openings:      newOpeningCounts(),
	}
}

// NewWithReservations returns an Engine for a replay, which asks what other reservations would have done.
func NewWithReservations(buckets Buckets, reservations func(*catalog.Endpoint) reservation.Schedule) *Engine {
	e := New(buckets)
	e.reservations = reservations
	return e
}

func (e *Engine) reservationsOf(endpoint *catalog.Endpoint) reservation.Schedule {
	if e.reservations != nil {
		return e.reservations(endpoint)
	}
	return endpoint.Reservations
}

// Choice is the capacity that a caller confines a call to.
type Choice uint8

// The choices.
const (
	AnyCapacity Choice = iota
	ReservedOnly
	NeverReserved
)

// Request is what the decision needs to know of a call.
type Request struct {
	Catalog *catalog.Catalog
	Service *catalog.Service
	Caller  *catalog.Principal
	API     llmapi.API
	// Queries is 1, or for MCP the number of messages that count.
	Queries int
	// Input is the estimated input, and MaxOutput the call's own maximum over all its Choices, or -1.
	Input, MaxOutput int64
	// MostInput is the most tokens that the body can come to, where that is more than Input.
	MostInput int64
	// OpenEnded marks a call whose body does not bound its input, such as one that names a stored file.
	OpenEnded bool
	// Prompts is how many inputs the call has that each get the model's whole window, and Choices how
	// many answers it asks for over all of them. For both, 0 counts as 1.
	Prompts, Choices int64
	// MostUses bounds what the call's hosted tools can do.
	MostUses billing.MostUses
	// Free marks a call that runs no model, such as a count of tokens. No budget covers it.
	Free bool
	// Replayed marks a recorded call. Its maximum was not recorded, so budgets hold its likely output.
	Replayed bool
	// Tierless marks a call that cannot be served as priority or flex, though others in its API can.
	Tierless bool
	// Tier is priority or flex, if the call asks for one, and otherwise empty.
	Tier   billing.Tier
	Choice Choice
	// Restrictions confine the call further. Most calls have none.
	Restrictions []Restriction
	// Conversation is the zero value for a call that is part of none, and where the service follows none.
	Conversation llmapi.Conversation
	// Seed orders the destinations. It is random, or what Engine.Seed gives for the call's conversation.
	Seed uint64
}

// Admit decides req and writes the result to t, whose memory it reuses. A call that is not refused
// has been charged, and must be settled; if t.Queued, call Wait first.
func (e *Engine) Admit(now time.Time, req Request, t *Ticket) {
	if t.prepare(e, now, &req, false) {
		e.buckets.Decide(t.now, t.entries, (*decision)(t))
		t.recordCharges()
		t.startProbe()
	}
}

// Explain writes to t what Admit would decide, and takes nothing.
func (e *Engine) Explain(now time.Time, req Request, t *Ticket) {
	if t.prepare(e, now, &req, true) {
		e.buckets.Peek(t.now, t.entries)
		(*decision)(t).Decide()
	}
}

// Sweep forgets the usage and failures of those that have been quiet for an hour, retired lanes, and
// conversations that have gone cold.
func (e *Engine) Sweep(now time.Time) {
	quiet := now.Add(-time.Hour).UnixNano()
	for key, h := range e.histories.All() {
		if h.at.Load() < quiet {
			e.histories.Delete(key)
		}
	}
	for lane, r := range e.rests.All() {
		if r.forget(quiet) {
			e.rests.Delete(lane)
		}
	}
	for lane, s := range e.speeds.All() {
		if !s.learnedSince(now.Add(-speedLife).UnixNano()) {
			e.speeds.Delete(lane)
		}
	}
	e.sweepSpills(now)
	for key, use := range e.uses.All() {
		if use.forget(now.UnixNano()) {
			e.uses.Delete(key)
		}
	}
	e.lastServed.sweep(now.UnixNano())
}
