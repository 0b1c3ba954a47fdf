package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/pricelist"
)

// This file is about endpoints with `model: "*"`, which pass on the name that the client asked for.

// anyModel checks such an endpoint, and returns its stand-in for a model.
func (b *builder) anyModel(at config.Path, c *config.Endpoint) *Model {
	const onlyOne = "is for an endpoint with one model, and this one sends on the client's name; remove it"
	if c.UpstreamModel != "" {
		b.fail(at.In("upstream_model"), onlyOne)
	}
	if c.ListEntry != "" {
		b.fail(at.In("price_list_entry"), onlyOne)
	}
	if b.PriceList != nil {
		// Any of the list's entries may come to price a call.
		b.staleAt(b.PriceList.NextChange(b.now()))
	} else if c.Price == nil && len(b.Config.Models) == 0 {
		b.warn(at, "its calls are unpriced, so it refuses those that a budget covers; "+
			"add a price_list or models, or give it a price")
	}
	return &Model{Name: Wildcard}
}

// keepWrittenModels comes before the price list adds to the models, since what it adds depends on the vendor.
func (b *builder) keepWrittenModels() {
	b.names.models = make(map[string]Model, len(b.Models))
	for name, m := range b.Models {
		b.names.models[name] = *m
	}
}

// PassesName reports whether any of the service's endpoints does.
func (s *Service) PassesName() bool {
	passes := func(t Target) bool { return t.Endpoint != nil && t.Endpoint.PassesName }
	return slices.ContainsFunc(s.Destinations, passes) || slices.ContainsFunc(s.Fallbacks, passes)
}

// canCarry reports whether a client's name stays mere text at each endpoint that would be sent it.
func (s *Service) canCarry(name string) bool {
	if len(name) > config.MaxNameLength || !routeName.allows(name) {
		return false
	}
	putsNameInPath := func(t Target) bool { return t.Endpoint.PassesName && t.Endpoint.Provider.MayPutModelInPath() }
	// In a path, a slash would lead to another resource and a colon to another action.
	return !strings.ContainsAny(name, "/:") || !slices.ContainsFunc(s.Targets(), putsNameInPath)
}

// Bind returns s as it serves a call that asks for name. Each endpoint that passes names on is replaced by a copy
// that serves only the model of that name. The copy keeps the endpoint's name and its lanes' ids, and so its
// buckets, its slots and its clusters. Without such an endpoint, the result is s.
func (c *Catalog) Bind(s *Service, name string) *Service {
	if !s.PassesName() || IsPattern(name) {
		return s
	}
	bound := *s
	bound.Destinations, bound.Fallbacks = slices.Clone(s.Destinations), slices.Clone(s.Fallbacks)
	// An endpoint that is listed twice must stay one endpoint.
	copies := map[*Endpoint]*Endpoint{}
	for _, targets := range [...][]Target{bound.Destinations, bound.Fallbacks} {
		for i, t := range targets {
			if !t.Endpoint.PassesName {
				continue
			}
			if copies[t.Endpoint] == nil {
				copies[t.Endpoint] = c.bindEndpoint(t.Endpoint, name)
			}
			targets[i].Endpoint = copies[t.Endpoint]
		}
	}
	return &bound
}

func (c *Catalog) bindEndpoint(template *Endpoint, name string) *Endpoint {
	e := new(*template)
	e.UpstreamModel, e.Provider = name, e.Provider.For(e.Upstream.URL, name)
	if !e.listsAPIs {
		e.APIs = e.Provider.APIs()
	}
	var listed pricelist.Match
	query := e.query(name)
	if c.PriceList != nil {
		listed = c.PriceList.Find(query, c.pricedAt)
	}
	e.Model = c.modelCalled(name, listed)
	e.Price = cmp.Or(e.Price, e.Model.Price)
	e.PriorityPrice = cmp.Or(e.PriorityPrice, e.Model.PriorityPrice)
	e.FlexPrice = cmp.Or(e.FlexPrice, e.Model.FlexPrice)
	if c.PriceList != nil {
		e.Listing = &Listing{Match: listed, OwnPrice: e.Price != nil, Query: query}
		e.Model.takeWindows([]*Listing{e.Listing})
		e.takeListedPrices()
	}

	// A tier that has no price for this model would be billed as standard, which it is not.
	lacksPriorityPrice := e.Price != nil && e.PriorityPrice == nil
	if lacksPriorityPrice || !e.Provider.HasPriority() || !e.asksAlike(template, billing.Priority) {
		e.Priority = nil
	}
	if e.FlexPrice == nil || !e.Provider.HasFlex() || !e.asksAlike(template, billing.Flex) {
		e.Flex = nil
	}
	e.Standard, e.Priority, e.Flex = e.Standard.boundTo(e), e.Priority.boundTo(e), e.Flex.boundTo(e)
	return e
}

// asksAlike reports whether e asks for a tier with the headers that the template's cluster sends.
func (e *Endpoint) asksAlike(template *Endpoint, tier billing.Tier) bool {
	return slices.Equal(e.Provider.TierHeaders(tier), template.Provider.TierHeaders(tier))
}

func (e *Endpoint) query(model string) pricelist.Query {
	return pricelist.Query{Model: model, Host: e.Upstream.URL.Hostname(), Vendor: e.Provider.Vendor}
}

// modelCalled returns a copy of the model that a client's name means. Its own name is always one from the
// configuration or the list, or the wildcard, so that a client cannot add to the names in reports.
func (c *Catalog) modelCalled(name string, listed pricelist.Match) *Model {
	m, isWritten := c.names.models[name]
	// Snapshots differ in price, so the list's word on this very one comes before the price of its family.
	listsVeryName := listed.Priced() && strings.HasSuffix("/"+listed.Entry.Name, "/"+name)
	if !isWritten && !listsVeryName {
		m, isWritten = c.names.models[undated(name)]
	}
	switch {
	case isWritten:
		return &m
	case listsVeryName:
		return &Model{Name: name}
	case listed.Entry != nil:
		return &Model{Name: listed.Entry.Name}
	}
	return &Model{Name: Wildcard}
}

// boundTo returns a copy of l, which may be nil, for a bound endpoint.
func (l *Lane) boundTo(e *Endpoint) *Lane {
	if l == nil {
		return nil
	}
	bound := *l
	bound.Endpoint, bound.modelKey = e, l.ID+"/"+e.Model.Name
	return &bound
}

// Key names the record of l's failures and speed. It starts with the id. A lane that serves many models has one
// for each, since a provider limits them apart and they differ in speed.
func (l *Lane) Key() string { return cmp.Or(l.modelKey, l.ID) }

// IsUnpricedForName reports whether e is bound to a name for which there is no price.
func (e *Endpoint) IsUnpricedForName() bool {
	return e.PassesName && e.UpstreamModel != Wildcard && e.Price == nil
}

// noteBoundPrices treats the endpoints that are bound to an exact name like those that were written for it.
func (b *builder) noteBoundPrices(at config.Path, bound *Service) {
	seen := map[*Endpoint]bool{}
	for _, t := range bound.Targets() {
		e := t.Endpoint
		if !e.PassesName || seen[e] {
			continue
		}
		seen[e] = true
		if e.IsUnpricedForName() {
			b.warnLast(at, "`%s` has no price at `%s`, which refuses such a call if a budget covers it; "+
				"give the model a price", e.UpstreamModel, e.Name)
		}
		if e.Listing == nil {
			continue
		}
		e.Listing.Of = at
		b.Listings = append(b.Listings, e.Listing)
		if e.Listing.Entry != nil {
			b.warnOfShutdown(at, e.Listing.Entry)
		}
	}
}
