package pricelist

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/config"
)

// Entry is what the list says of one model at one vendor. It never changes.
type Entry struct {
	Name string
	// Fault says why the entry cannot be read. It then has no prices.
	Fault string
	Prices
	// MaxInputTokens and MaxOutputTokens are 0 where the list does not give them.
	MaxInputTokens, MaxOutputTokens int64
	// Shutdown is the day on which the vendor stops serving the model, or zero. Successor may name the
	// model to move to.
	Shutdown  time.Time
	Successor string
	// Caveats say which window size, date or off-peak price is left out, since it cannot be read.
	Caveats []string
	// Unapplied names the entry's other prices that Spillway cannot express, such as that of a second of video.
	Unapplied []string

	vendor string
	// uplifts raise the prices at the vendor's regional hosts.
	uplifts []regionalUplift
	// next replaces the entry from nextAt on, where the list announces new prices.
	next   *Entry
	nextAt time.Time
}

// Prices has a price for each tier, or nil.
type Prices struct {
	Price         *config.Price `json:"price,omitempty"`
	PriorityPrice *config.Price `json:"priority_price,omitempty"`
	FlexPrice     *config.Price `json:"flex_price,omitempty"`
	OffPeak       *OffPeak      `json:"off_peak,omitempty"`
}

// times returns p with the price of every token multiplied by factor.
func (p Prices) times(factor decimal.Decimal) Prices {
	p.Price = scaled(p.Price, factor)
	p.PriorityPrice = scaled(p.PriorityPrice, factor)
	p.FlexPrice = scaled(p.FlexPrice, factor)
	if usual := p.OffPeak; usual != nil {
		p.OffPeak = &OffPeak{Price: scaled(usual.Price, factor), When: usual.When, Hours: usual.Hours}
	}
	return p
}

type regionalUplift struct {
	region string
	factor decimal.Decimal
}

// inRegion returns the entry as it is at the host of a region, or of none with "".
func (e *Entry) inRegion(region string) *Entry {
	for _, u := range e.uplifts {
		if u.region == region {
			raised := *e
			raised.Prices = e.times(u.factor)
			return &raised
		}
	}
	return e
}

// At returns the entry as it is at a time.
func (e *Entry) At(now time.Time) *Entry {
	for e.next != nil && !now.Before(e.nextAt) {
		e = e.next
	}
	return e
}

// readEntry reads an entry, and after it each later version that its schedule announces.
func readEntry(name string, f fields) *Entry {
	first := readVersion(name, f)
	if first.Fault != "" {
		return first
	}
	changes, err := readSchedule(f["scheduled_pricing"])
	if err != nil {
		return &Entry{Name: name, Fault: err.Error(), vendor: first.vendor}
	}
	last := first
	for _, change := range changes {
		maps.Copy(f, change.fields)
		last.next, last.nextAt = readVersion(name, f), change.at
		last = last.next
		// This is said at once, so that a price does not vanish on the day.
		if last.Fault != "" {
			return &Entry{Name: name, Fault: "in scheduled_pricing, " + last.Fault, vendor: first.vendor}
		}
	}
	return first
}

type scheduledChange struct {
	at     time.Time
	fields fields
}

func readSchedule(schedule gjson.Result) (changes []scheduledChange, err error) {
	for _, item := range schedule.Array() {
		f, repeated := members(item)
		at, ok := readDate(f["effective_at"])
		if !ok || len(repeated) > 0 {
			return nil, errors.New("each item of scheduled_pricing needs a time in effective_at, and no field twice")
		}
		changes = append(changes, scheduledChange{at, f})
	}
	slices.SortStableFunc(changes, func(a, b scheduledChange) int { return a.at.Compare(b.at) })
	return changes, nil
}

func readVersion(name string, f fields) *Entry {
	e := &Entry{
		Name: name, vendor: vendorCalled(strings.Clone(f["litellm_provider"].Str)),
		Successor: strings.Clone(f["successor_model"].Str),
	}
	if !config.Printable(e.Successor) {
		e.Successor = ""
	}
	e.MaxInputTokens = e.readWindow(f, "max_input_tokens")
	e.MaxOutputTokens = e.readWindow(f, "max_output_tokens")
	if f.has("deprecation_date") {
		var ok bool
		e.Shutdown, ok = readDate(f["deprecation_date"])
		if !ok {
			e.Caveats = append(e.Caveats, "deprecation_date is not a date with one reading, such as 2027-01-31")
		}
	}
	if err := e.readPrices(f); err != nil {
		e.Prices, e.Fault = Prices{}, err.Error()
	}
	return e
}

func (e *Entry) readWindow(f fields, name string) int64 {
	if !f.has(name) {
		return 0
	}
	tokens, ok := readCount(f[name])
	if !ok {
		e.Caveats = append(e.Caveats, name+" is not a whole number")
	}
	return tokens
}

func readCount(value gjson.Result) (int64, bool) {
	n, err := readNumber(value)
	if err != nil || !n.IsInteger() || n.InexactFloat64() > math.MaxInt32 {
		return 0, false
	}
	return n.IntPart(), true
}

func readDate(value gjson.Result) (time.Time, bool) {
	var date config.Date
	err := date.UnmarshalText([]byte(strings.TrimSpace(value.Str)))
	return date.Time, err == nil
}
