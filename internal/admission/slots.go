package admission

import (
	"context"
	"sync"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/catalog"
)

// busyRetry is the wait that a call is told when only a slot is missing, which no arithmetic predicts.
const busyRetry = time.Second

func busyCause(lane *catalog.Lane) Cause {
	return Cause{Reason: EndpointBusy, Key: endpointKey(kindSlots, lane.Endpoint, ""), Wait: busyRetry}
}

// claimSlot reports whether lane has a free slot, and takes it if the lane would be the call's first.
func (t *Ticket) claimSlot(lane *catalog.Lane) bool {
	e := lane.Endpoint
	switch {
	case e == nil || e.MaxConcurrent == 0:
		return true
	case t.dry || len(t.Ladder) > 0:
		pool := t.engine.slotPool(e)
		active, _ := pool.load()
		return pool == t.slot || active < e.MaxConcurrent
	}
	return t.takeSlot(e)
}

func (t *Ticket) takeSlot(e *catalog.Endpoint) bool {
	pool := t.engine.slotPool(e)
	if !pool.enter(e.MaxConcurrent) {
		return false
	}
	t.slot = pool
	return true
}

// Wait blocks a Queued call until it has a slot, and reports whether it got one. Once the endpoint's
// max_wait has passed, it gives up. If ctx ends first the call stays Queued, and may Move, or Wait for the rest
// of that time.
func (t *Ticket) Wait(ctx context.Context) bool {
	lane := t.Lane()
	slots := t.engine.slotPool(lane.Endpoint)
	if t.waitEnds.IsZero() {
		t.waitEnds = time.Now().Add(lane.Endpoint.MaxWait)
	}
	bounded, cancel := context.WithDeadline(ctx, t.waitEnds)
	defer cancel()
	if slots.wait(bounded, t.Caller.ID, lane.Endpoint.MaxConcurrent, lane.Tier == billing.Priority) {
		t.slot, t.Queued = slots, false
		return true
	}
	if ctx.Err() == nil {
		t.GiveUp(time.Now())
	}
	return false
}

// GiveUp turns the ticket of a Queued call into a refusal that consumed nothing.
func (t *Ticket) GiveUp(now time.Time) {
	t.Cancel(now)
	t.Refusal, t.Queued = busyCause(t.Lane()), false
}

// LeaveSlot frees the call's place among its endpoint's max_concurrent, if it has one. Settle and Cancel
// do so too.
func (t *Ticket) LeaveSlot() {
	if t.slot != nil {
		t.slot.leave()
		t.slot = nil
	}
}

func (e *Engine) slotPool(endpoint *catalog.Endpoint) *slotPool {
	pool, _ := e.slotPools.LoadOrCompute(endpoint.Name, func() (*slotPool, bool) { return &slotPool{}, false })
	return pool
}

// Slots returns how many calls run on, and wait for, an endpoint that has max_concurrent.
func (e *Engine) Slots(endpoint *catalog.Endpoint) (active, waiting int) {
	return e.slotPool(endpoint).load()
}

// slotPool is an endpoint's slots in this process. Waiting calls get them priority ahead of standard.
type slotPool struct {
	mu                 sync.Mutex
	size, active       int
	priority, standard fairQueue
}

func (pool *slotPool) load() (active, waiting int) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	return pool.active, pool.priority.length + pool.standard.length
}

// enter takes a slot if one is free once every waiting call has one.
func (pool *slotPool) enter(size int) bool {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.size = size
	pool.handOutLocked()
	if pool.active >= size {
		return false
	}
	pool.active++
	return true
}

// wait reports whether it got a slot before ctx ended.
func (pool *slotPool) wait(ctx context.Context, caller string, size int, priority bool) bool {
	queue := &pool.standard
	if priority {
		queue = &pool.priority
	}
	pool.mu.Lock()
	pool.size = size
	w := queue.push(caller)
	pool.handOutLocked()
	pool.mu.Unlock()

	select {
	case <-w.granted:
		return true
	case <-ctx.Done():
	}
	pool.mu.Lock()
	defer pool.mu.Unlock()
	select {
	case <-w.granted:
		return true
	default:
		queue.remove(w)
		return false
	}
}

func (pool *slotPool) leave() {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.active--
	pool.handOutLocked()
}

func (pool *slotPool) handOutLocked() {
	for _, queue := range [...]*fairQueue{&pool.priority, &pool.standard} {
		for pool.active < pool.size && queue.length > 0 {
			pool.active++
			close(queue.pop().granted)
		}
	}
}
