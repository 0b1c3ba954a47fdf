package ledger

import (
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/db"
)

// A pager collects one page of the rows that match a snapshot's filter. The table has no index
// but time, so it asks the roll-ups which minutes have such rows.
type pager struct {
	*snapshot
	newestFirst bool
	after       *position // nil on the first page
	limit       int
	rows        []row
	// spare is the memory of the last page's calls, which the next page reuses.
	spare  []Call
	copier copier
}

func (p *pager) full() bool { return len(p.rows) >= p.limit }

// ahead returns the part of a span that earlier pages have not passed.
func (p *pager) ahead(period span) span {
	switch {
	case p.after == nil:
		return period
	case p.newestFirst:
		return period.within(span{0, min(p.after.at, endOfTime) + 1})
	}
	return period.within(span{p.after.at, endOfTime})
}

func (p *pager) fill() error {
	rest := p.ahead(p.filter.span())
	if p.filter.family() == byOutcome && !p.filter.narrows(outcomes) {
		return p.read(rest, "")
	}
	if err := p.prepare(); err != nil {
		return err
	}
	nearest := "min"
	if p.newestFirst {
		nearest = "max"
	}
	for !p.full() {
		var t sql.NullInt64
		err := p.tx.QueryRowContext(p.ctx, `SELECT `+nearest+`(time_us) FROM ledger_calls WHERE time_us >= $1 AND time_us < $2`,
			rest.from, rest.to).Scan(&t)
		if err != nil || !t.Valid {
			return db.InStep("find the next call", err)
		}
		start := floor(t.Int64, day)
		if err := p.search(day, start, rest); err != nil {
			return err
		}
		if p.newestFirst {
			rest.to = start
		} else {
			rest.from = start + day
		}
	}
	return nil
}

// search reads the busy hours of a day, or the busy minutes of an hour, as far as they are in bounds.
func (p *pager) search(grain, start int64, bounds span) error {
	var busy uint64
	ids := [...]map[int64]bool{callers: {}, outcomes: {}}
	err := p.cells(p.filter.family(), grain, span{start, start + grain}, func(c *cell, _, _ *Call) error {
		busy |= c.busy
		if grain == hour {
			ids[callers][c.caller], ids[outcomes][c.outcome] = true, true
		}
		return nil
	})
	if err != nil {
		return err
	}
	var where string
	for dim, column := range [...]string{callers: "caller_id", outcomes: "outcome_id"} {
		if p.filter.narrows(dim) {
			where += " AND " + column + " IN " + list(slices.Collect(maps.Keys(ids[dim])))
		}
	}
	for _, period := range p.busySpans(busy, start, finer(grain)) {
		if p.full() {
			return nil
		}
		if period.within(bounds).empty() {
			continue
		}
		if grain == day {
			err = p.search(hour, period.from, bounds)
		} else {
			err = p.readWithDetails(period.within(bounds), where)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// busySpans lists the periods whose bits are set, in the page's order. Adjoining minutes are joined.
func (p *pager) busySpans(busy uint64, start, grain int64) (spans []span) {
	for ; busy != 0; busy, start = busy>>1, start+grain {
		if busy&1 == 0 {
			continue
		}
		last := len(spans) - 1
		adjoins := last >= 0 && spans[last].to == start
		if grain == minute && adjoins {
			spans[last].to += grain
		} else {
			spans = append(spans, span{start, start + grain})
		}
	}
	if p.newestFirst {
		slices.Reverse(spans)
	}
	return spans
}

// readWithDetails is read for outcomes of which some may lack what the filter needs. It keeps only the
// rows that match with their details.
func (p *pager) readWithDetails(period span, where string) error {
	for !p.full() {
		checked := len(p.rows)
		err := p.read(period, where)
		if err != nil || p.filter.needs() == (needs{}) || len(p.rows) == checked {
			return err
		}
		mayHaveMore := p.full()
		p.after = new(p.rows[len(p.rows)-1].position)
		if err := p.dropMismatches(checked); err != nil || !mayHaveMore {
			return err
		}
	}
	return nil
}

func (p *pager) dropMismatches(from int) error {
	unchecked := p.rows[from:]
	p.rows = p.rows[:from]
	for _, r := range unchecked {
		outcome, err := p.matchWithDetails(r.ids[outcomes], r.ids[details])
		if err != nil {
			return err
		}
		if outcome != nil {
			p.rows = append(p.rows, r)
		}
	}
	return nil
}

// read adds the rows of a span that have the filter's tags and prices, and meet the conditions in where.
func (p *pager) read(period span, where string, args ...any) error {
	arg := func(value any) string {
		args = append(args, value)
		return fmt.Sprintf("$%d", len(args))
	}
	period = p.ahead(period)
	where = "time_us >= " + arg(period.from) + " AND time_us < " + arg(period.to) + where
	beyond, order := ">", "time_us, request_id"
	if p.newestFirst {
		beyond, order = "<", "time_us DESC, request_id DESC"
	}
	if p.after != nil {
		where += fmt.Sprintf(" AND (time_us <> %s OR request_id %s %s)", arg(p.after.at), beyond, arg(p.after.id))
	}
	where += p.filter.rowConditions(p.reader.db.Dialect(), arg)
	query := fmt.Sprintf("SELECT %s FROM ledger_calls WHERE %s ORDER BY %s LIMIT %s",
		strings.Join(rowColumns, ", "), where, order, arg(p.limit-len(p.rows)))
	err := db.EachRow(p.ctx, p.tx, func(rows *sql.Rows) error {
		p.rows = append(slices.Grow(p.rows, p.limit-len(p.rows)), row{})
		return p.rows[len(p.rows)-1].scan(rows)
	}, query, args...)
	return db.InStep("read calls", err)
}

// calls puts the page's rows together.
func (p *pager) calls() ([]Call, error) {
	if p.spare == nil || len(p.spare) < len(p.rows) {
		p.spare = make([]Call, len(p.rows))
	}
	calls := p.spare[:len(p.rows)]
	clear(calls)
	// Copying dimensions is slow, and many rows have the same three.
	assembled := map[[len(dimensions)]int64]*Call{}
	for i := range p.rows {
		r, c := &p.rows[i], &calls[i]
		if earlier := assembled[r.ids]; earlier != nil {
			*c = *earlier
		} else if err := p.assemble(c, r.ids); err != nil {
			return nil, err
		}
		assembled[r.ids] = c
		r.toCall(c)
	}
	return calls, nil
}

func (p *pager) assemble(c *Call, ids [len(dimensions)]int64) error {
	for dim, id := range ids {
		shared, err := p.find(dim, id)
		if err != nil {
			return err
		}
		p.copier.copy(&dimensions[dim], c, shared)
	}
	return nil
}
