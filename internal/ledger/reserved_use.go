package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
)

// reservationUse is what calls took of one reservation in a month.
type reservationUse struct {
	purchase *Purchase
	// unitSeconds has each payer's.
	unitSeconds map[rowName]float64
	// split has the payers that have a part of some calls.
	split map[rowName]bool
	// sizeUnknown is set when tokens had to stand in for unit seconds.
	sizeUnknown bool
}

// reservedUse measures the use of each purchase. It counts every caller's calls, whatever the
// statement's filter, since what others took was not idle.
func (l *Reader) reservedUse(
	ctx context.Context, g *grouping, month span, purchases []Purchase,
) ([]reservationUse, error) {
	uses := make([]reservationUse, len(purchases))
	stacks := map[string]stack{}
	for i := range purchases {
		p := &purchases[i]
		uses[i] = reservationUse{purchase: p, unitSeconds: map[rowName]float64{}, split: map[rowName]bool{}}
		stacks[p.Endpoint] = append(stacks[p.Endpoint], &uses[i])
	}
	if len(purchases) == 0 {
		return uses, nil
	}
	return uses, l.query(ctx, Filter{Tier: string(billing.Reserved)}, func(s *snapshot) error {
		if err := s.prepare(); err != nil {
			return err
		}
		for _, period := range steadyPeriods(stacks, month) {
			serving := map[string]stack{}
			for endpoint, all := range stacks {
				serving[endpoint] = all.serving(toTime(period.from))
			}
			err := s.coverFor(g, s.answerable(period), func(c *cell, caller, outcome *Call) error {
				return serving[outcome.Endpoint].add(g, c, caller, outcome)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// steadyPeriods cuts a month wherever the reservations that serve some endpoint change.
func steadyPeriods(stacks map[string]stack, month span) (periods []span) {
	cuts := []int64{month.from, month.to}
	for _, all := range stacks {
		for _, use := range all {
			for _, edge := range [...]time.Time{earliestUse(use.purchase.Start), use.purchase.Start, use.purchase.End} {
				// Calls are timed to the microsecond, and a reservation may be timed more finely.
				at := edge.Add(time.Microsecond - 1).UnixMicro()
				changes := !slices.Equal(all.serving(toTime(at-1)), all.serving(toTime(at)))
				if changes && at > month.from && at < month.to {
					cuts = append(cuts, at)
				}
			}
		}
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	for i := range len(cuts) - 1 {
		periods = append(periods, span{cuts[i], cuts[i+1]})
	}
	return periods
}

// A stack is reservations of one endpoint.
type stack []*reservationUse

// earliestUse is the earliest time that a call can have which was admitted at start.
func earliestUse(start time.Time) time.Time {
	const longestArrival = 10 * time.Minute
	return start.Add(-longestArrival).Truncate(time.Hour)
}

// serving returns those that a reserved call at t counts against. A call may seem to lie outside them
// all, since it is timed before it is admitted, and only to the hour once its row is pruned. It then
// belongs to those that ended last, or else to those that start first. One from well before them all
// belongs to none: it ran on an owned endpoint that had the same name.
func (all stack) serving(t time.Time) stack {
	if active := all.activeAt(t); len(active) > 0 {
		return active
	}
	firstStart, lastEnd := all[0].purchase.Start, time.Time{}
	for _, use := range all {
		p := use.purchase
		if p.Start.Before(firstStart) {
			firstStart = p.Start
		}
		if !p.End.After(t) && p.End.After(lastEnd) {
			lastEnd = p.End
		}
	}
	if t.Before(earliestUse(firstStart)) {
		return nil
	}
	if lastEnd.IsZero() {
		return all.activeAt(firstStart)
	}
	return all.activeAt(lastEnd.Add(-1))
}

// activeAt returns the bought reservations that are active at t, or else the unbought periods that hold t.
func (all stack) activeAt(t time.Time) stack {
	active := slices.DeleteFunc(slices.Clone(all), func(use *reservationUse) bool {
		return t.Before(use.purchase.Start) || !t.Before(use.purchase.End)
	})
	bought := slices.DeleteFunc(slices.Clone(active), func(use *reservationUse) bool { return use.purchase.Unbought })
	if len(bought) > 0 {
		return bought
	}
	return active
}

// add spreads a cell over the reservations by their units, so that all are equally busy.
func (all stack) add(g *grouping, c *cell, caller, outcome *Call) error {
	coverage := 0
	for _, use := range all {
		coverage += use.purchase.Units
	}
	for _, use := range all {
		taken := use.weigh(c) * float64(use.purchase.Units) / float64(coverage)
		if taken == 0 {
			continue
		}
		g.place(c, caller, outcome).each(func(payer rowName, among int) {
			use.unitSeconds[payer] += taken / float64(among)
			if among > 1 {
				use.split[payer] = true
			}
		})
		if len(use.unitSeconds) > MaxRows {
			return errTooManyRows
		}
	}
	return nil
}

// weigh returns a cell's unit seconds. The calls of schema 4 have outcomes of their own, so no cell
// has both calls that were weighed and calls that were not.
func (use *reservationUse) weigh(c *cell) float64 {
	if recorded := c.unitSeconds(); recorded > 0 {
		return recorded
	}
	used := c.usage()
	if use.purchase.UnitSeconds != nil {
		return use.purchase.UnitSeconds(used)
	}
	use.sizeUnknown = use.sizeUnknown || used.Total() > 0
	return float64(used.Total())
}
