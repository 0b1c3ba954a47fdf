package catalog

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/pricelist"
)

// shutdownNotice is how long before its shutdown a model is warned of.
const shutdownNotice = 90 * config.Day

var atPriceList = config.Path{Field: "price_list"}

// Listing is what the price list has for an endpoint, or for a model that no endpoint serves.
type Listing struct {
	// Of is that endpoint or model.
	Of config.Path
	pricelist.Match
	// OwnPrice is set where the configuration has a price. The entry then gives only window sizes and a shutdown date.
	OwnPrice bool
	// Query finds the entry in another version of the list.
	Query pricelist.Query
}

// GivesPrice reports whether the price in force is the list's.
func (l *Listing) GivesPrice() bool { return l != nil && !l.OwnPrice && l.Priced() }

// WhyNoPrice says why the list has no price for the model, or nothing if it has one.
func (l *Listing) WhyNoPrice() string {
	if l.Entry != nil && l.Entry.Price == nil {
		return "the list's entry `" + l.Entry.Name + "` has no price that Spillway can apply"
	}
	return l.Missing
}

// ReadPriceList returns the list that file names, or nil if it names none. If that is still known, which
// may be nil, it is not parsed again. The error is a Problems.
func ReadPriceList(file *config.File, known *pricelist.List) (*pricelist.List, error) {
	if file.PriceList == "" {
		return nil, nil
	}
	list, err := pricelist.Load(file.PriceList, known)
	if err != nil {
		message := "cannot be used: " + err.Error() + "; `spillway prices update` downloads a list"
		return nil, Problems{{Path: atPriceList, Message: message}}
	}
	return list, nil
}

// priceList takes the list that was given, and otherwise reads it.
func (b *builder) priceList(file *config.File) {
	if file.PriceList == "" {
		return
	}
	if b.Currency != pricelist.Currency {
		b.fail(atPriceList, "is in %s, and the currency is %s; Spillway converts no prices", pricelist.Currency, b.Currency)
	}
	b.PriceList = b.recorded.PriceList
	if b.PriceList != nil {
		return
	}
	list, err := ReadPriceList(file, nil)
	problems, _ := errors.AsType[Problems](err)
	b.problems = append(b.problems, problems...)
	b.PriceList = list
}

// now is the time by which the list's dates are judged.
func (b *builder) now() time.Time { return b.pricedAt }

// listEndpoint finds e's entry, and gives e its prices if it has no standard price of its own. A
// negotiated price is never mixed with the list's for another tier.
func (b *builder) listEndpoint(at config.Path, c *config.Endpoint, e *Endpoint) {
	if e.PassesName {
		return
	}
	if b.PriceList == nil {
		if c.ListEntry != "" && b.Config.PriceList == "" {
			b.fail(at.In("price_list_entry"), "needs a price_list at the top of the configuration file")
		}
		return
	}
	e.Listing = b.listing(at, e.Price != nil, pricelist.Query{
		Entry: c.ListEntry, Model: c.Model, UpstreamModel: e.UpstreamModel,
		Host: e.Upstream.URL.Hostname(), Vendor: e.Provider.Vendor,
	})
	l := e.Listing
	needsPrice := !l.OwnPrice && c.PaidBy() == config.PayPerToken
	switch {
	case l.Entry == nil && c.ListEntry != "":
		b.fail(at.In("price_list_entry"), "%s", l.Missing)
	case needsPrice && !l.Priced():
		b.warn(at, "its calls are unpriced, since %s; run `spillway prices update`, "+
			"or give it a price_list_entry or a price", l.WhyNoPrice())
	}
	if l.Entry == nil {
		return
	}
	b.warnOfShutdown(at, l.Entry)
	for _, caveat := range l.Entry.Caveats {
		b.warn(at, "a field of the list's entry `%s` is left out: %s", l.Entry.Name, caveat)
	}
	e.takeListedPrices()
}

// takeListedPrices gives e the prices of its listing, if those are the ones in force.
func (e *Endpoint) takeListedPrices() {
	l := e.Listing
	if !l.GivesPrice() {
		return
	}
	e.Price = listedStandardPrice(l.Entry)
	e.PriorityPrice = cmp.Or(e.PriorityPrice, listedPrice(l.Entry.PriorityPrice))
	e.FlexPrice = cmp.Or(e.FlexPrice, listedPrice(l.Entry.FlexPrice))
}

func (b *builder) listing(of config.Path, ownPrice bool, q pricelist.Query) *Listing {
	l := &Listing{Of: of, Match: b.PriceList.Find(q, b.now()), OwnPrice: ownPrice, Query: q}
	b.Listings = append(b.Listings, l)
	b.staleAt(l.Until)
	return l
}

// listedPrice fills in a listed price's defaults. It drops the advice on writing a price, which the
// reader of this one cannot follow, and the list has checked the figures.
func listedPrice(listed *config.Price) *money.Price {
	quiet := builder{Catalog: &Catalog{}}
	p := quiet.price(atPriceList, listed, nil)
	if p == nil {
		return nil
	}
	// The list has a price for images or video in a prompt only where that differs from the price of text.
	for _, kind := range [...]billing.Kind{billing.ImageInput, billing.VideoInput} {
		p.IsStated[kind] = true
		for i := range p.Above {
			p.Above[i].IsStated[kind] = true
		}
	}
	return p
}

// listedStandardPrice returns the standard price of an entry that has one, with its off-peak price.
func listedStandardPrice(entry *pricelist.Entry) *money.Price {
	p := listedPrice(entry.Price)
	if offPeak := entry.OffPeak; offPeak != nil {
		p.OffPeak = &money.OffPeak{Hours: offPeak.Hours, Price: listedPrice(offPeak.Price)}
	}
	return p
}

// listedPriceOf returns the list's standard price for a model that c does not have, or nil.
func (c *Catalog) listedPriceOf(model string) *money.Price {
	if c.PriceList == nil {
		return nil
	}
	entry := c.PriceList.Entry(model)
	if entry == nil {
		return nil
	}
	return listedPrice(entry.At(time.Now()).Price)
}

func (b *builder) warnOfShutdown(at config.Path, entry *pricelist.Entry) {
	if entry.Shutdown.IsZero() {
		return
	}
	firstNotice := entry.Shutdown.Add(-shutdownNotice)
	b.staleAt(firstNotice)
	b.staleAt(entry.Shutdown)
	if b.now().Before(firstNotice) {
		return
	}
	verb, advice := "shuts down", ""
	if !b.now().Before(entry.Shutdown) {
		verb = "was shut down"
	}
	if entry.Successor != "" {
		advice = "; its successor is `" + entry.Successor + "`"
	}
	b.warn(at, "the price list says that `%s` %s on %s%s", entry.Name, verb, entry.Shutdown.Format(time.DateOnly), advice)
}

// staleAt notes a time at which a build would give another catalog.
func (b *builder) staleAt(t time.Time) {
	if t.After(b.now()) && (b.Stale.IsZero() || t.Before(b.Stale)) {
		b.Stale = t
	}
}

// listModels gives each model what the entries of its endpoints say of it. It follows the endpoints,
// since only they know the vendor.
func (b *builder) listModels() {
	if b.PriceList == nil {
		return
	}
	listings := map[*Model][]*Listing{}
	for _, name := range sortedKeys(b.Endpoints) {
		e := b.Endpoints[name]
		if !e.PassesName {
			listings[e.Model] = append(listings[e.Model], e.Listing)
		}
	}
	for i, written := range b.Config.Models {
		if m := b.Models[written.Name]; listings[m] == nil {
			at := config.Path{Kind: "models", Name: m.Name, Index: i}
			m.Listing = b.listing(at, m.Price != nil, pricelist.Query{Model: m.Name})
			listings[m] = []*Listing{m.Listing}
		}
	}
	for m := range listings {
		m.takeWindows(listings[m])
		if first := listings[m][0]; allGivePriceOf(first, listings[m]) {
			m.Listing = first
			m.Price = listedStandardPrice(first.Entry)
			m.PriorityPrice = cmp.Or(m.PriorityPrice, listedPrice(first.Entry.PriorityPrice))
			m.FlexPrice = cmp.Or(m.FlexPrice, listedPrice(first.Entry.FlexPrice))
		}
	}
}

// takeWindows takes the largest of each size that m lacks, since a budget holds the worst case.
func (m *Model) takeWindows(listings []*Listing) {
	var input, output int64
	for _, l := range listings {
		if l.Entry != nil {
			input = max(input, l.Entry.MaxInputTokens)
			output = max(output, l.Entry.MaxOutputTokens)
		}
	}
	m.MaxInputTokens = cmp.Or(m.MaxInputTokens, input)
	m.MaxOutputTokens = cmp.Or(m.MaxOutputTokens, output)
}

func allGivePriceOf(first *Listing, listings []*Listing) bool {
	differs := func(l *Listing) bool {
		return !l.GivesPrice() || !l.Entry.SameAs(first.Entry.Prices)
	}
	return first.GivesPrice() && !slices.ContainsFunc(listings, differs)
}

// CheckPricesKept refuses c's price list if it has no price for something that an earlier list, which
// may be nil, would give one. Budgets would stop counting those calls. The error is a Problems.
func (c *Catalog) CheckPricesKept(earlier *pricelist.List, now time.Time) error {
	if earlier == nil || earlier == c.PriceList {
		return nil
	}
	var lost Problems
	for _, l := range c.Listings {
		if !l.OwnPrice && !l.Priced() && earlier.Find(l.Query, now).Priced() {
			report(&lost, l.Of, "the new price list would leave it unpriced, since %s; give it a price, or remove it",
				l.WhyNoPrice())
		}
	}
	if len(lost) > 0 {
		return lost
	}
	return nil
}
