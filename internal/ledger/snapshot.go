package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spillway-gateway/spillway/internal/db"
)

// A snapshot is the ledger at one moment, as one filter sees it. It serves one query.
type snapshot struct {
	ctx    context.Context
	tx     *sql.Tx
	reader *Reader
	filter *Filter

	// matching has the callers and outcomes met so far: nil for those that the filter leaves out.
	matching    [details]map[int64]*Call
	cellMatcher *cellMatcher
	// These are set by prepare.
	journal                []byte
	firstCall, firstMinute int64
	restorer               tagRestorer
	// cellsRead counts those that the filter leaves out too.
	cellsRead int
}

// flushForQuery lets a query see the calls that were recorded before it. It does not wait out a backlog.
func (l *Ledger) flushForQuery(ctx context.Context) {
	stats := l.Stats()
	if stats.Backlog == 0 || !stats.Healthy {
		return
	}
	flush := l.Flush
	if stats.Spooled > maxHeld {
		flush = l.writer.run
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_ = flush(ctx) // What is stored can be read all the same.
}

// query is read for a query that starts now.
func (l *Reader) query(ctx context.Context, f Filter, fn func(*snapshot) error) error {
	l.catchUp(ctx)
	return l.read(ctx, f, fn)
}

func (l *Reader) read(ctx context.Context, f Filter, fn func(*snapshot) error) error {
	if err := f.check(); err != nil {
		return err
	}
	return l.db.Read(ctx, func(tx *sql.Tx) error {
		s := &snapshot{ctx: ctx, tx: tx, reader: l}
		s.setFilter(&f)
		return fn(s)
	})
}

func (s *snapshot) setFilter(f *Filter) {
	s.filter, s.matching, s.cellMatcher = f, [...]map[int64]*Call{{}, {}}, newCellMatcher(f)
}

// prepare comes before any reading of roll-ups.
func (s *snapshot) prepare() (err error) {
	s.journal, err = readJournal(s.ctx, s.tx)
	if err != nil {
		return fmt.Errorf("read the journal: %w", err)
	}
	const horizon = `coalesce((SELECT time_us FROM ledger_horizon WHERE id = `
	err = s.tx.QueryRowContext(s.ctx, `SELECT `+horizon+`$1), 0), `+horizon+`$2), 0)`, callHorizon, minuteHorizon).
		Scan(&s.firstCall, &s.firstMinute)
	return db.InStep("read the horizons", err)
}

func (s *snapshot) find(dim int, id int64) (*Call, error) {
	return s.reader.dictionaries[dim].find(s.ctx, s.tx, &dimensions[dim], id)
}

// match returns a caller or an outcome, or nil if the filter leaves it out.
func (s *snapshot) match(dim int, id int64) (*Call, error) {
	c, met := s.matching[dim][id]
	if met {
		return c, nil
	}
	c, err := s.find(dim, id)
	if err != nil || !s.filter.matches(dim, c) {
		c = nil
	}
	s.matching[dim][id] = c
	return c, err
}

// A visitor is given a cell that matches the filter. It gets no caller from the family byOutcome.
type visitor func(c *cell, caller, outcome *Call) error

func (s *snapshot) filtered(f family, visit visitor) func(*cell) error {
	return func(c *cell) (err error) {
		s.cellsRead++
		var caller *Call
		if f != byOutcome {
			caller, err = s.match(callers, c.caller)
			if caller == nil {
				return err
			}
		}
		if f == byTags {
			c.tags = s.restorer.restore(c.tags, caller)
		}
		if s.cellMatcher.match(c) == noMatch {
			return nil
		}
		outcome, err := s.match(outcomes, c.outcome)
		if outcome == nil {
			return err
		}
		return visit(c, caller, outcome)
	}
}

// otherCallers picks the callers that filtered has already found the filter to leave out.
func (s *snapshot) otherCallers(f family) skipper {
	if f == byOutcome || !s.filter.narrows(callers) {
		return nil
	}
	matching := s.matching[callers]
	return func(id int64) bool {
		caller, met := matching[id]
		isOther := met && caller == nil
		if isOther {
			s.cellsRead++
		}
		return isOther
	}
}

// answerable moves back each end of a span that falls in a period whose calls are pruned, to that
// period's start. Spans that met before still meet. One that would pass NotBefore moves forward instead.
func (s *snapshot) answerable(period span) span {
	for _, t := range []*int64{&period.from, &period.to} {
		grain := minute
		if *t < s.firstMinute {
			grain = hour
		}
		if start := floor(*t, grain); start < s.firstCall {
			*t = start
			if start < s.filter.NotBefore.UnixMicro() {
				*t += grain
			}
		}
	}
	return period
}

// cover visits every call of an answerable span once, in the largest cells up to grain that fit.
func (s *snapshot) cover(f family, grain int64, period span, visit visitor) error {
	if period.empty() {
		return nil
	}
	minutesAreGone := grain == minute && period.from < s.firstMinute
	if grain == 0 || minutesAreGone {
		return s.singles(f, period, "", visit)
	}
	whole := span{ceil(period.from, grain), floor(period.to, grain)}
	if whole.empty() {
		return s.cover(f, finer(grain), period, visit)
	}
	if err := s.cover(f, finer(grain), span{period.from, whole.from}, visit); err != nil {
		return err
	}
	if err := s.periods(f, grain, whole, visit); err != nil {
		return err
	}
	return s.cover(f, finer(grain), span{whole.to, period.to}, visit)
}

// mostBytesSetAside bounds the matching cells that periods keeps, to spare itself a second reading.
const mostBytesSetAside = 32 << 20

// periods visits every call of whole periods of grain once. Where a cell cannot tell which of its
// calls match, it reads that caller's single calls instead, for as long as there are any.
func (s *snapshot) periods(f family, grain int64, whole span, visit visitor) error {
	if !s.filter.dividesCells() {
		return s.cells(f, grain, whole, visit)
	}
	// unsure has those callers, by the start of the period. No cell can be visited until all are known.
	unsure := map[int64]map[int64]bool{}
	var setAside []byte
	err := s.cells(f, grain, whole, func(c *cell, _, _ *Call) error {
		start, match := floor(c.at, grain), s.cellMatcher.match(c)
		if match == fullMatch && len(setAside) <= mostBytesSetAside {
			setAside = c.pack(setAside)
		}
		if match == mayMatch && start >= s.firstCall {
			if unsure[start] == nil {
				unsure[start] = map[int64]bool{}
			}
			unsure[start][c.caller] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	for start, ids := range unsure {
		where := " AND caller_id IN " + list(slices.Collect(maps.Keys(ids)))
		if err := s.singles(f, span{start, start + grain}, where, visit); err != nil {
			return err
		}
	}
	visitIfSure := func(c *cell, caller, outcome *Call) error {
		if unsure[floor(c.at, grain)][c.caller] || s.cellMatcher.match(c) != fullMatch {
			return nil
		}
		return visit(c, caller, outcome)
	}
	if len(setAside) > mostBytesSetAside {
		return s.cells(f, grain, whole, visitIfSure)
	}
	return versioned.unpack(setAside, s.filtered(f, visitIfSure))
}

// cells visits the cells of whole periods of grain: their roll-ups, and what the journal has to add.
// Those that only may match are among them.
func (s *snapshot) cells(f family, grain int64, whole span, visit visitor) error {
	fn := s.filtered(f, visit)
	if err := eachRolledUp(s.ctx, s.tx, f, grain, whole, s.otherCallers(f), fn); err != nil {
		return err
	}
	return versioned.unpack(s.journal, func(c *cell) error {
		if c.at < whole.from || c.at >= whole.to {
			return nil
		}
		c.busy = busyBit(c.at, grain)
		return fn(c)
	})
}

// singles visits a span row by row, as far as the rows meet the conditions in where.
func (s *snapshot) singles(f family, period span, where string, visit visitor) error {
	fn := s.filtered(f, visit)
	var c cell
	p := pager{snapshot: s, limit: scanPage}
	for {
		if err := p.read(period, where); err != nil {
			return err
		}
		for i := range p.rows {
			p.rows[i].toCell(&c)
			if err := fn(&c); err != nil {
				return err
			}
		}
		if !p.full() {
			return nil
		}
		p.after = new(p.rows[len(p.rows)-1].position)
		p.rows = p.rows[:0]
	}
}

// list writes ids for SQL's IN.
func list(ids []int64) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.FormatInt(id, 10)
	}
	return "(" + strings.Join(texts, ",") + ")"
}
