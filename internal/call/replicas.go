package call

import (
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/pool"
)

// A lane that is a pool stands in Envoy's ladder once for each replica, and Envoy numbers all of a call's
// tries from 1. To admission the pool is still one lane and one attempt, which fails only with its last try.

// poolTries is a call's tries on one pool.
type poolTries struct {
	pool *pool.Pool
	// first is Envoy's number for the first try.
	first int
	// statuses has an entry for each try that the call may make, and present indexes the latest to begin.
	statuses []int
	present  int
	// replica is that of the present try, once Envoy has named it.
	replica string
	// busy is the last 429 of a replica that had a sibling behind it.
	busy guard.Failure

	// suspects are the replicas that have failed the call. They are to blame only once another has served it.
	suspects []string
	served   bool
	// waited is set if a try waited for a slot. Envoy may have timed that out before any replica had it.
	waited bool
	// firstSent indexes the try that got the slot. Those before it ended while they waited.
	firstSent int
}

func (p *poolTries) last() int { return len(p.statuses) - 1 }

// hasMore reports whether another try on the pool would follow the present one. A nil p has none.
func (p *poolTries) hasMore() bool { return p != nil && p.present < p.last() }

// hasBusyReplica reports whether a replica before the last answered 429. A nil p has none.
func (p *poolTries) hasBusyReplica() bool { return p != nil && p.busy.Fault != guard.NoFault }

// earlierStatuses returns those of the tries before the present one. A nil p has none.
func (p *poolTries) earlierStatuses() []int {
	if p == nil {
		return nil
	}
	return p.statuses[p.firstSent:p.present]
}

// exhaust says that Envoy has made all the tries. p may be nil.
func (p *poolTries) exhaust() {
	if p != nil {
		p.present = p.last()
	}
}

// indexOf returns the place of o's try in statuses.
func (p *poolTries) indexOf(o guard.Origin) int {
	if o.Try == 0 {
		// The lane has only just become a pool. Without a number, no later try can be counted on.
		return p.last()
	}
	return min(max(o.Try-p.first, 0), p.last())
}

// reach makes o's try the present one, unless a later has begun. p may be nil.
func (p *poolTries) reach(o guard.Origin) {
	if p != nil && p.indexOf(o) >= p.present {
		p.present, p.replica = p.indexOf(o), o.Replica
	}
}

// noteWait says that the present try has waited for a slot. p may be nil.
func (p *poolTries) noteWait(gotSlot bool) {
	if p == nil {
		return
	}
	p.waited = true
	if gotSlot {
		p.firstSent = p.present
	}
}

// suspect notes that a replica failed the call. Word of that may come after a sibling's answer.
func (p *poolTries) suspect(replica string) {
	if p.waited || slices.Contains(p.suspects, replica) {
		return
	}
	p.suspects = append(p.suspects, replica)
	if p.served && replica != p.replica {
		p.pool.Failed(time.Now(), replica)
	}
}

// serve notes that the present replica has served the call, which shows that the request was a good one.
// p may be nil.
func (p *poolTries) serve() {
	if p == nil {
		return
	}
	now := time.Now()
	p.served = true
	for _, replica := range p.suspects {
		if replica != p.replica {
			p.pool.Failed(now, replica)
		}
	}
	p.pool.Served(now, p.replica)
}

// laneFailure returns what the pool's last failure counts as for its lane. A pool with a replica that
// was only busy is busy, whatever is wrong with another. p may be nil.
func (p *poolTries) laneFailure(last guard.Failure) guard.Failure {
	if !p.hasBusyReplica() || last.Fault == guard.RateLimited {
		return last
	}
	busy := p.busy
	busy.Status = last.Status
	return busy
}

// planTriesLocked returns the ladder as Envoy is to walk it, and notes its pools.
func (c *Call) planTriesLocked() []*catalog.Lane {
	t := &c.ticket
	ladder := make([]*catalog.Lane, 0, len(t.Ladder))
	for position, step := range t.Ladder {
		lane := t.Steps[step].Lane
		tries := 1
		if replicas := c.registry.pools.Of(lane.ID); replicas != nil {
			if c.pools == nil {
				c.pools = make([]*poolTries, len(t.Ladder))
			}
			tries = replicas.Tries(time.Now())
			c.pools[position] = &poolTries{pool: replicas, first: len(ladder) + 1, statuses: make([]int, tries)}
		}
		for range tries {
			ladder = append(ladder, lane)
		}
	}
	return ladder
}

// affinityLocked returns Routing.Affinity. releaseAffinityLocked must follow.
func (c *Call) affinityLocked() uint64 {
	if c.pools != nil && c.registry.pools.Keep(c.asked.Seed) {
		c.keepsReplica = true
		return c.asked.Seed
	}
	return 0
}

func (c *Call) releaseAffinityLocked() {
	if c.keepsReplica {
		c.registry.pools.Release(c.asked.Seed)
		c.keepsReplica = false
	}
}

// presentPoolLocked returns nil if the present lane is no pool.
func (c *Call) presentPoolLocked() *poolTries {
	if c.pools == nil {
		return nil
	}
	return c.pools[c.ticket.Position()]
}

// failReplicaLocked notes a failure on the present lane if a sibling is to be tried, and reports whether one is.
func (c *Call) failReplicaLocked(o guard.Origin, failure guard.Failure) bool {
	p := c.presentPoolLocked()
	if p == nil || p.indexOf(o) == p.last() {
		return false
	}
	p.statuses[p.indexOf(o)] = failure.Status
	if failure.Fault == guard.RateLimited {
		p.busy = failure
	} else if !c.isMismatchLocked(failure.Fault) {
		p.suspect(o.Replica)
	}
	return true
}

// ReplicaSilent notes that a replica of the lane with the given id took the call, and gave no answer.
func (c *Call) ReplicaSilent(lane, replica string) {
	c.whenLockIsFree(func() {
		for _, a := range c.attempts {
			if a.lane.ID == lane && a.pool != nil {
				a.pool.suspect(replica)
			}
		}
	})
}
