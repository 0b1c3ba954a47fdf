package ledger

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/money"
)

// Indexes of sums. Cells store sums in this order, so a new one goes last.
const (
	sumCalls = iota
	sumUnpriced
	sumInput
	sumCachedInput
	sumCacheWrite
	sumOutput
	sumReasoning
	sumCostUnits
	sumCostPicos   // below one unit
	sumUnitMicros  // model units for a microsecond
	sumOtherTokens // the first of one for each of otherKinds

	sumCount = sumOtherTokens + len(otherKinds)
)

const (
	million      = 1_000_000
	picosPerUnit = million * million
)

// sums are the figures that add up over calls.
type sums [sumCount]int64

func (s *sums) add(other *sums) {
	for i, n := range other {
		s[i] += n
	}
	if s[sumCostPicos] >= picosPerUnit {
		s[sumCostPicos] -= picosPerUnit
		s[sumCostUnits]++
	}
}

func (s *sums) cost() money.Amount { return exactAmount(s[sumCostUnits], s[sumCostPicos]) }

func exactAmount(units, picos int64) money.Amount {
	if units == 0 && picos == 0 {
		return money.Amount{}
	}
	// Adding decimals is slow, and nearly every amount fits in an int64 of picos.
	if 0 <= units && units < million {
		return money.Amount{Decimal: decimal.New(units*picosPerUnit+picos, -12)}
	}
	return money.Amount{Decimal: decimal.New(picos, -12).Add(decimal.NewFromInt(units))}
}

func (s *sums) unitSeconds() float64 { return float64(s[sumUnitMicros]) / million }

func (s *sums) setOtherTokens(o *OtherUsage) {
	for i, n := range o.tokens() {
		s[sumOtherTokens+i] = *n
	}
}

func (s *sums) otherUsage(uses counts) OtherUsage {
	o := OtherUsage{Uses: uses}
	for i, n := range o.tokens() {
		*n = s[sumOtherTokens+i]
	}
	return o
}

func (s *sums) usage() billing.Usage {
	other := s.otherUsage(nil)
	return other.addedTo(billing.Usage{
		Input: s[sumInput], CachedInput: s[sumCachedInput], CacheWrite: s[sumCacheWrite],
		Output: s[sumOutput], Reasoning: s[sumReasoning],
	})
}

// A subtotal is the number and the cost of some of the calls of a sums.
type subtotal struct{ calls, units, picos int64 }

func (t *subtotal) add(s *sums) {
	picos := t.picos + s[sumCostPicos]
	t.calls += s[sumCalls]
	t.units += s[sumCostUnits] + picos/picosPerUnit
	t.picos = picos % picosPerUnit
}

func (t *subtotal) cost() money.Amount { return exactAmount(t.units, t.picos) }

// counts are numbers by name. The zero value is ready for use. Packed, they are pairs of a name
// and a number, in the order of the names.
type counts map[string]int64

func (c *counts) add(name string, n int64) {
	if *c == nil {
		*c = counts{}
	}
	(*c)[name] += n
}

func (c *counts) addPacked(packed []byte) {
	u := unpacker{packed: packed}
	for u.left() > 0 {
		name := u.text()
		c.add(string(name), int64(u.number()))
	}
}

func (c counts) pack(b []byte) []byte {
	if len(c) == 0 {
		return b
	}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		b = binary.AppendUvarint(appendText(b, name), uint64(c[name]))
	}
	return b
}
