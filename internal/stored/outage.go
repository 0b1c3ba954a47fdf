package stored

import (
	"context"
	"sync"
	"time"
)

const (
	// probeEvery is shorter than a call's wait for its record. So every process notices an outage that is long
	// enough for an id to reach a client before its record reaches the database.
	probeEvery   = time.Second
	longestProbe = 2 * time.Second
)

// outages tells when other processes may have records that they could not write. They cannot say so, since the
// database is all that they share, so this one goes by the failures that it has seen itself.
type outages struct {
	mu sync.Mutex
	// began is zero while the database works.
	began time.Time
	// caughtUp is when the others will have written what waited through the outages so far.
	caughtUp time.Time
}

// note takes the result of a write.
func (o *outages) note(now time.Time, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case err != nil && o.began.IsZero():
		o.began = now
	case err == nil && !o.began.IsZero():
		if at := now.Add(timeToCatchUp(now.Sub(o.began))); at.After(o.caughtUp) {
			o.caughtUp = at
		}
		o.began = time.Time{}
	}
}

// timeToCatchUp allows for a write that still hangs, which takes the longer to recover the longer it has hung,
// and for a backlog, which is written many times faster than it grew.
func timeToCatchUp(outage time.Duration) time.Duration {
	return time.Second + max(min(outage, time.Minute), outage/10)
}

func (o *outages) mayHideRecords(now time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.began.IsZero() || now.Before(o.caughtUp)
}

// keepProbing lets a process notice an outage though it has nothing to write.
func (s *Store) keepProbing(ctx context.Context) {
	for sleep(ctx, probeEvery); ctx.Err() == nil; sleep(ctx, probeEvery) {
		// A process that is alone must still see the end of an outage, since it may be joined later.
		if s.shared.Load() || s.outages.mayHideRecords(s.now()) {
			s.probe(ctx)
		}
	}
}

func (s *Store) probe(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, longestProbe)
	defer cancel()
	err := s.table.writeNothing(ctx)
	s.outages.note(s.now(), err)
}
