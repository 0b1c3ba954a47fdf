// Package planner answers how many model units to buy, what an expiry will cost and what a change
// of configuration would do, by replaying recorded calls through the admission decision. It has no
// rules of admission of its own, and knows nothing of Envoy or HTTP.
package planner

import (
	"container/heap"
	"math/rand/v2"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/reservation"
	"github.com/spillway-gateway/spillway/internal/bucket"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/planner/trace"
)

// maxInFlight bounds a replay's memory.
const maxInFlight = 100_000

var errCrowded = invalid("more than %d calls would be under way at once; "+
	"are the trace's times and latencies right, and to the second?", maxInFlight)

// player runs calls, oldest first, through an engine of its own on the trace's clock.
type player struct {
	engine *admission.Engine
	seeds  *rand.Rand
	calls  *trace.Trace
	// used is what the latest call used.
	used billing.Usage
	// requests has the request that each of the trace's origins makes.
	requests []admission.Request
	inFlight flights
	spare    []*flight
}

// flight is a call from its admission to its end.
type flight struct {
	used   billing.Usage
	ticket admission.Ticket
}

func newPlayer(
	calls *trace.Trace, requests []admission.Request, reservations func(*catalog.Endpoint) reservation.Schedule,
) *player {
	// Every player has the same seeds, so that two replays differ only by their configuration.
	seeds := rand.New(rand.NewPCG(1, 1))
	return &player{
		engine: admission.NewWithReservations(bucket.NewSet(), reservations), seeds: seeds,
		calls: calls, requests: requests,
	}
}

// play decides c. The ticket is valid until the next call, and is nil when c's origin has no service.
func (p *player) play(c *trace.Call) (*admission.Ticket, error) {
	for len(p.inFlight) > 0 && p.inFlight[0].ends <= c.At {
		ends := p.inFlight[0].ends
		f := heap.Pop(&p.inFlight).(*flight)
		f.ticket.Settle(time.Unix(0, ends), f.used, f.ticket.Lane().Tier, true)
		p.spare = append(p.spare, f)
	}
	p.calls.Usage(c, &p.used)
	request := p.requests[c.Origin]
	request.Input, request.Seed, request.Replayed = int64(c.Input), p.seeds.Uint64(), true
	request.Free = c.Input == 0 && p.used.IsZero()
	switch {
	case request.Service == nil:
		return nil, nil
	case len(p.inFlight) == maxInFlight:
		return nil, errCrowded
	case len(p.spare) == 0:
		p.spare = append(p.spare, &flight{})
	}
	f := p.spare[len(p.spare)-1]
	p.engine.Admit(time.Unix(0, c.At), request, &f.ticket)
	if f.ticket.Admitted() {
		p.spare = p.spare[:len(p.spare)-1]
		f.used = p.used
		p.inFlight.add(ending{c.At + int64(c.Duration()), f})
	}
	return &f.ticket, nil
}

// flights is a heap with the call that ends first on top.
type flights []ending

// ending keeps a flight's time beside it, so that ordering flights reads none of their large tickets.
type ending struct {
	ends   int64
	flight *flight
}

// add is heap.Push, without the allocation that putting e in an interface takes.
func (h *flights) add(e ending) {
	*h = append(*h, e)
	heap.Fix(h, len(*h)-1)
}

func (h flights) Len() int           { return len(h) }
func (h flights) Less(i, j int) bool { return h[i].ends < h[j].ends }
func (h flights) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *flights) Push(e any)        { *h = append(*h, e.(ending)) }

func (h *flights) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last.flight
}
