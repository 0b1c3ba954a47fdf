package ledger

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// mostRetriedCalls bounds the memory of retriedDays, at about 60 bytes for each call.
const mostRetriedCalls = 1_000_000

// retriedDays remembers the calls from before schema 9 that moved on from a lane: see lacksAttempts. They are
// few, but finding them reads all of their day's rows, which is too slow to do for every page.
type retriedDays struct {
	// mu is held while a day is read, so that queries which need the same day read it once.
	mu      sync.Mutex
	byStart map[int64]*retriedDay
}

// A retriedDay never changes.
type retriedDay struct {
	// calls tells whether it is out of date. Until a day is pruned, calls are only ever added to it.
	calls int64
	// cells has a packed cell for each row, by the id of its details.
	cells map[int64][]byte
}

// WarmUp reads the last month's retried calls, so that the first page after a start need not.
func (l *Reader) WarmUp(ctx context.Context) {
	// A page meets any failure again, and reports it.
	_, _ = l.Health(ctx, Filter{From: time.Now().AddDate(0, 0, -31)}, 0)
}

// retriedWithDetails is singlesWithDetails for outcomes that all lack their attempts.
func (s *snapshot) retriedWithDetails(f family, period span, outcomeIDs map[int64]bool, visit visitor) error {
	fn := s.filtered(f, s.withDetails(visit))
	for start := floor(period.from, day); start < period.to; start += day {
		retried, err := s.retriedOn(start)
		if err != nil {
			return err
		}
		part := period.within(span{start, start + day})
		if retried == nil {
			err = s.singlesWithDetails(f, part, outcomeIDs, visit)
		} else {
			err = retried.each(part, outcomeIDs, fn)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *retriedDay) each(period span, outcomeIDs map[int64]bool, fn func(*cell) error) error {
	for detail, packed := range d.cells {
		err := versioned.unpack(packed, func(c *cell) error {
			if c.at < period.from || c.at >= period.to || !outcomeIDs[c.outcome] {
				return nil
			}
			c.detail = detail
			return fn(c)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// retriedOn returns all the retried calls of a day, whatever the filter, or nil if there is no room for them.
func (s *snapshot) retriedOn(start int64) (*retriedDay, error) {
	all, wholeDay := s.unfiltered(), span{start, start + day}
	found, outcomeIDs := &retriedDay{cells: map[int64][]byte{}}, map[int64]bool{}
	err := all.cells(byOutcome, day, wholeDay, func(c *cell, _, outcome *Call) error {
		if lacksAttempts(outcome) {
			found.calls += c.sums[sumCalls]
			outcomeIDs[c.outcome] = true
		}
		return nil
	})
	if err != nil || found.calls == 0 {
		return found, err
	}

	days := &s.reader.retriedDays
	days.mu.Lock()
	defer days.mu.Unlock()
	if known := days.byStart[start]; known != nil && known.calls == found.calls {
		return known, nil
	}
	isOutdated := func(other int64, _ *retriedDay) bool { return other == start || other < s.firstCall }
	maps.DeleteFunc(days.byStart, isOutdated)
	if days.callsLocked()+found.calls > mostRetriedCalls {
		return nil, nil
	}
	err = all.singles(byOutcome, wholeDay, amongOutcomes(outcomeIDs), func(c *cell, _, _ *Call) error {
		found.cells[c.detail] = c.pack(found.cells[c.detail])
		return nil
	})
	if err != nil {
		return nil, err
	}
	if days.byStart == nil {
		days.byStart = map[int64]*retriedDay{}
	}
	days.byStart[start] = found
	return found, nil
}

func (d *retriedDays) callsLocked() (calls int64) {
	for _, one := range d.byStart {
		calls += one.calls
	}
	return calls
}

// unfiltered returns the same moment with a filter that picks every call.
func (s *snapshot) unfiltered() *snapshot {
	all := *s
	all.setFilter(&Filter{})
	return &all
}

// amongOutcomes is the condition on rows that picks those of some outcomes.
func amongOutcomes(ids map[int64]bool) string {
	return " AND outcome_id IN " + list(slices.Collect(maps.Keys(ids)))
}
