package trace

import (
	"context"
	"time"

	"github.com/spillway-gateway/spillway/internal/ledger"
)

// FromLedger returns the calls that f picks. Their period is f's, less any part before the ledger's
// first call or after its last: a gateway that was not running says nothing of demand.
//
// since leaves out the calls to a service from before its time. It may be nil.
func FromLedger(ctx context.Context, l *ledger.Reader, f ledger.Filter, since map[string]time.Time) (*Trace, error) {
	var b Builder
	err := l.Scan(ctx, f, func(c *ledger.Call) error {
		if c.Time.Before(since[c.Service]) {
			return nil
		}
		return b.AddRecord(c)
	})
	if err != nil {
		return nil, err
	}
	t := b.Trace()
	if t.Len() == 0 {
		return t, nil
	}
	// The first call of any service opens the period, and the last one closes it.
	first, last, err := l.Extent(ctx)
	if err != nil || last.IsZero() {
		return t, err
	}
	// Retention may have removed the first call since it was read.
	if first.Before(t.From) {
		t.From = first
	}
	t.To = last
	if !f.To.IsZero() && f.To.Before(t.To) {
		t.To = f.To
	}
	if f.From.After(t.From) {
		t.From = f.From
	}
	return t, nil
}
