package ledger

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/ref"
)

// MaxRows is the most that a report may have.
const MaxRows = 250_000

// Report is totals by group.
type Report struct {
	// From and To are the filter's, but moved back to a whole hour or minute where the single calls
	// are past their retention.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// By names the keys of each row, in order. "principal" brings "principal_kind" with it.
	By   []string `json:"by"`
	Rows []Row    `json:"rows"`
	// Totals has an entry for each currency, and one when there are no calls. It counts each call
	// once, though a call with several groups or tags is in several rows.
	Totals []Figures `json:"totals"`
}

// Row is the calls of one currency that have the same keys. Those without a group or a tag have "" for it.
type Row struct {
	Key RowKey `json:"key"`
	Figures
	Overlap
}

// RowKey has a value for each thing that rows are grouped by.
type RowKey map[string]string

// Name returns the value of one of them. A principal's has its kind, as in user:ana.
func (k RowKey) Name(by string) string {
	if by == ByPrincipal && k[byKind] != "" {
		return ref.Join(k[byKind], k[by])
	}
	return k[by]
}

// Overlap is the part of a row that other rows count too, since its calls have several groups or tags.
type Overlap struct {
	OverlapCalls int64        `json:"overlap_calls"`
	OverlapCost  money.Amount `json:"overlap_cost"`
}

// Report totals the calls by any of the groupings ByService and so on. Rows are in the order of their keys.
func (l *Reader) Report(ctx context.Context, f Filter, by ...string) (*Report, error) {
	g, err := newGrouping(&f, by)
	if err != nil {
		return nil, err
	}
	book := newBook(g)
	period, err := l.total(ctx, f, g, book.add)
	if err == nil {
		err = book.finish()
	}
	if err != nil {
		return nil, err
	}
	r := &Report{By: g.columns, Rows: book.rows(), Totals: book.totals()}
	if !f.From.IsZero() {
		r.From = toTime(period.from)
	}
	if !f.To.IsZero() {
		r.To = toTime(period.to)
	}
	return r, nil
}

// total visits each call that f matches once, in cells that g can place, and returns the span covered.
func (l *Reader) total(ctx context.Context, f Filter, g *grouping, visit visitor) (period span, err error) {
	err = l.query(ctx, f, func(s *snapshot) error {
		if err := s.prepare(); err != nil {
			return err
		}
		period = s.answerable(f.span())
		return s.coverFor(g, period, visit)
	})
	return period, err
}

// coverFor is cover with the family and the grain that g needs.
func (s *snapshot) coverFor(g *grouping, period span, visit visitor) error {
	n := needs{model: slices.Contains(g.columns, ByModel)}
	return s.coverWithDetails(g.family, cmp.Or(g.grain, day), period, n, visit)
}
