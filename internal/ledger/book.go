package ledger

import (
	"maps"
	"slices"
)

// A book adds cells up into a report, with a sheet for each currency. If a cell can be in several rows, finish must
// come before any reading.
type book struct {
	*grouping
	sheets map[string]*sheet
	// last is the sheet of the cell before, which is nearly always the next one's.
	last *sheet
}

func newBook(g *grouping) *book { return &book{grouping: g, sheets: map[string]*sheet{}} }

type sheet struct {
	currency string
	rows     map[rowName]*rowTally
	total    tally
	// waiting has the cells that belong in several rows, and are not yet in those or in the total. Very many
	// belong in the same ones, and adding each to all of them would be most of a report's work.
	waiting map[placementKey]*placedTally
}

type placedTally struct {
	placement
	tally
}

// mostWaiting bounds a sheet's memory.
const mostWaiting = 1 << 14

type rowTally struct {
	tally
	overlap subtotal
}

var errTooManyRows = badQueryf("the report has more than %d rows; group by less, or narrow the period or the filter",
	MaxRows)

func (b *book) sheetOf(currency string) *sheet {
	if b.last != nil && b.last.currency == currency {
		return b.last
	}
	if b.sheets[currency] == nil {
		b.sheets[currency] = &sheet{currency: currency, rows: map[rowName]*rowTally{}, waiting: map[placementKey]*placedTally{}}
	}
	b.last = b.sheets[currency]
	return b.last
}

func (b *book) add(c *cell, caller, outcome *Call) error {
	s, p := b.sheetOf(outcome.Currency), b.place(c, caller, outcome)
	if p.rows() == 1 {
		s.total.add(c, outcome)
		p.each(func(name rowName, _ int) { entry(s.rows, name).add(c, outcome) })
		return s.checkSize()
	}
	waiting := s.waiting[p.key()]
	if waiting == nil {
		waiting = &placedTally{placement: p}
		s.waiting[p.key()] = waiting
	}
	waiting.add(c, outcome)
	if len(s.waiting) < mostWaiting {
		return nil
	}
	return s.addWaiting()
}

func (b *book) finish() error {
	for _, s := range b.sheets {
		if err := s.addWaiting(); err != nil {
			return err
		}
	}
	return nil
}

func (s *sheet) addWaiting() error {
	defer clear(s.waiting)
	for _, waiting := range s.waiting {
		s.total.merge(&waiting.tally)
		waiting.each(func(name rowName, _ int) {
			row := entry(s.rows, name)
			row.merge(&waiting.tally)
			row.overlap.add(&waiting.all)
		})
		if err := s.checkSize(); err != nil {
			return err
		}
	}
	return nil
}

func (s *sheet) checkSize() error {
	if len(s.rows) > MaxRows {
		return errTooManyRows
	}
	return nil
}

func (b *book) totals() (totals []Figures) {
	if len(b.sheets) == 0 {
		return []Figures{new(tally).figures("")}
	}
	for _, currency := range slices.Sorted(maps.Keys(b.sheets)) {
		totals = append(totals, b.sheets[currency].total.figures(currency))
	}
	return totals
}

func (b *book) rows() []Row {
	type line struct {
		values []string // and then the currency
		*rowTally
	}
	var lines []line
	for currency, s := range b.sheets {
		for name, t := range s.rows {
			lines = append(lines, line{append(b.values(name), currency), t})
		}
	}
	slices.SortFunc(lines, func(a, b line) int { return slices.Compare(a.values, b.values) })
	rows := make([]Row, len(lines))
	for i, line := range lines {
		rows[i] = Row{
			Key: b.key(line.values), Figures: line.figures(line.values[len(b.columns)]),
			Overlap: Overlap{line.overlap.calls, line.overlap.cost()},
		}
	}
	return rows
}
