package ledger

import (
	"cmp"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/money"
)

// Figures are totals over calls of one currency.
type Figures struct {
	// Calls includes the refused. Failed ones ended with an error or were cut off upstream.
	Calls      int64 `json:"calls"`
	Refused    int64 `json:"refused"`
	Failed     int64 `json:"failed"`
	ClientLeft int64 `json:"client_left"`
	Spilled    int64 `json:"spilled"`

	InputTokens       int64 `json:"input_tokens"`
	CachedInputTokens int64 `json:"cached_input_tokens"`
	CacheWriteTokens  int64 `json:"cache_write_tokens"`
	OutputTokens      int64 `json:"output_tokens"`
	ReasoningTokens   int64 `json:"reasoning_tokens"`

	// Cost leaves out the unpriced calls. It is nil, not 0, when there are some and no other cost anything.
	Cost          *money.Amount `json:"cost"`
	Currency      string        `json:"currency"`
	UnpricedCalls int64         `json:"unpriced_calls"`
	// EstimatedCost is the part of Cost that rests on estimated tokens.
	EstimatedCalls int64        `json:"estimated_calls"`
	EstimatedCost  money.Amount `json:"estimated_cost"`

	OtherUsage
	UnitSeconds float64 `json:"unit_seconds"`
	// Unpriced counts the calls that used each thing with no price of its own. Their cost may be too low.
	Unpriced map[string]int64 `json:"unpriced"`

	// unweighed is the reserved calls that are not in UnitSeconds, such as those of schema 4. It is nil without any.
	unweighed *sums
}

// AllUnitSeconds is UnitSeconds with the reserved calls that have no such figure of their own, which weigh gives them.
func (f *Figures) AllUnitSeconds(weigh func(billing.Usage) float64) float64 {
	if f.unweighed == nil {
		return f.UnitSeconds
	}
	return f.UnitSeconds + weigh(f.unweighed.usage())
}

// A tally adds cells up into Figures.
type tally struct {
	all                                  sums
	estimated                            subtotal
	refused, failed, clientLeft, spilled int64
	uses, unpriced                       counts
	unweighed                            *sums
}

func (t *tally) add(c *cell, outcome *Call) {
	t.all.add(&c.sums)
	t.uses.addPacked(c.uses)
	if outcome.Estimated {
		t.estimated.add(&c.sums)
	}
	if c.sums[sumUnitMicros] == 0 && c.sums[sumInput] > 0 && outcome.Tier == string(billing.Reserved) {
		if t.unweighed == nil {
			t.unweighed = new(sums)
		}
		t.unweighed.add(&c.sums)
	}
	calls := c.sums[sumCalls]
	for _, name := range outcome.Unpriced {
		t.unpriced.add(name, calls)
	}
	t.spilled += calls * count(outcome.Spilled)
	switch outcome.Ending {
	case Refused:
		t.refused += calls
	case Failed, UpstreamCut:
		t.failed += calls
	case ClientLeft:
		t.clientLeft += calls
	}
}

// merge adds all the cells that other has had.
func (t *tally) merge(other *tally) {
	t.all.add(&other.all)
	t.estimated = t.estimated.plus(other.estimated)
	t.refused += other.refused
	t.failed += other.failed
	t.clientLeft += other.clientLeft
	t.spilled += other.spilled
	for name, n := range other.uses {
		t.uses.add(name, n)
	}
	for name, n := range other.unpriced {
		t.unpriced.add(name, n)
	}
	if other.unweighed != nil {
		t.unweighed = cmp.Or(t.unweighed, new(sums))
		t.unweighed.add(other.unweighed)
	}
}

func (t *tally) figures(currency string) Figures {
	f := Figures{
		Calls: t.all[sumCalls], Refused: t.refused, Failed: t.failed, ClientLeft: t.clientLeft, Spilled: t.spilled,
		InputTokens: t.all[sumInput], CachedInputTokens: t.all[sumCachedInput], CacheWriteTokens: t.all[sumCacheWrite],
		OutputTokens: t.all[sumOutput], ReasoningTokens: t.all[sumReasoning],
		Currency: currency, UnpricedCalls: t.all[sumUnpriced],
		EstimatedCalls: t.estimated.calls, EstimatedCost: t.estimated.cost(),
		OtherUsage: t.all.otherUsage(t.uses), UnitSeconds: t.all.unitSeconds(), Unpriced: t.unpriced,
		unweighed: t.unweighed,
	}
	if cost := t.all.cost(); f.UnpricedCalls == 0 || !cost.IsZero() {
		f.Cost = &cost
	}
	return f
}

// entry returns m's value for key, which it adds if there is none.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	v := m[key]
	if v == nil {
		v = new(V)
		m[key] = v
	}
	return v
}
