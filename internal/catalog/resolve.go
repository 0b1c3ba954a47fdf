package catalog

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/syncmap"
)

// This file leads from the name that a client sends to its service.
//
// Catalog.Services has each service as it was written, which is what Envoy's routes, the limits, the metrics
// and the ledger's totals know. A service with an endpoint that passes names on is only a template: a call gets
// a copy that is bound to its name (see bind.go), and from there on is like any other call. The copies for exact
// names are made with the catalog, and those for a pattern's names when they are first asked for.

// maxBoundNames bounds the copies that are kept for patterns, whose names the callers choose.
const maxBoundNames = 1024

// directory has every name under which a catalog's services can be called.
type directory struct {
	// exact has the names and aliases that are no patterns, each with its service as a call gets it.
	exact    map[string]*Service
	patterns patternIndex[*Service]
	guards   spellingGuards
	// models are those of the configuration, without anything that the price list adds.
	models map[string]Model

	bound  syncmap.Map[string, *Service]
	listed func() []listedName
}

// Resolve returns the service that a client's name stands for, or nil. An exact name or alias wins, and then
// the longest pattern.
func (c *Catalog) Resolve(name string) *Service {
	s := c.names.exact[name]
	if s != nil || len(c.names.patterns.shapes) == 0 {
		return s
	}
	s, isKept := c.names.bound.Load(name)
	if isKept {
		return s
	}
	// The name may be a part of a request, which must not stay in memory.
	name = strings.Clone(name)
	s = c.matchPattern(name)
	if s != nil {
		if c.names.bound.Size() >= maxBoundNames {
			c.names.bound.Clear()
		}
		c.names.bound.Store(name, s)
	}
	return s
}

// HasName reports whether name is written in the configuration, as a service's or an alias, and is no pattern.
func (c *Catalog) HasName(name string) bool { return c.names.exact[name] != nil }

func (c *Catalog) matchPattern(name string) *Service {
	matched, s := c.names.patterns.best(name)
	if s == nil || !s.canCarry(name) {
		return nil
	}
	if !s.PassesName() {
		return s
	}
	bound := c.Bind(s, name)
	bound.CanQuery.also = c.names.guards.of(name, matched, bound)
	return bound
}

// Names returns the service's own name and then its aliases.
func (s *Service) Names() []string { return append([]string{s.Name}, s.Aliases...) }

// nameServices fills in the directory. It reports the names that clash.
func (b *builder) nameServices(written []config.Service) {
	d := &b.names
	d.exact, d.bound = map[string]*Service{}, syncmap.New[string, *Service]()
	d.listed = sync.OnceValue(b.listNames)
	owners := maps.Clone(b.Services)
	for i := range written {
		s, at := b.Services[written[i].Name], config.Path{Kind: "services", Index: i}
		if !IsServiceName(s.Name) {
			continue // This has been reported.
		}
		at.Name = s.Name
		// A scope has the own name, whichever one a call asks for.
		s.CanQuery.service, s.CanUsePriority.service = s.Name, s.Name
		b.addName(at.In("name"), s, s.Name)
		for j, alias := range written[i].Aliases {
			here := at.In("aliases").At(j)
			if !b.name(here, alias, serviceName) {
				continue
			}
			if owner := owners[alias]; owner != nil {
				b.fail(here, "`%s` is already a name of the service `%s`; a name leads to one service", alias, owner.Name)
				continue
			}
			owners[alias] = s
			b.addName(here, s, alias)
		}
	}
}

func (b *builder) addName(at config.Path, s *Service, name string) {
	b.names.guards.addName(name, s)
	switch {
	case IsPattern(name) && s.MCP != nil:
		b.fail(at, "an MCP service has no patterns; write each name out")
	case IsPattern(name):
		b.warnOfTie(at, parsePattern(name), s)
		b.names.patterns.set(parsePattern(name), s)
	case len(b.problems) > 0 || !s.PassesName():
		// Only a service that is whole can be bound.
		b.names.exact[name] = s
	case !s.canCarry(name):
		b.fail(at, "an endpoint of this service would put `%s` in a URL's path, so it can have no / or :", name)
	default:
		b.names.exact[name] = b.Bind(s, name)
		b.noteBoundPrices(at, b.names.exact[name])
	}
}

// warnOfTie warns if p shares names with another service's pattern, and neither is longer.
func (b *builder) warnOfTie(at config.Path, p pattern, s *Service) {
	couldTie := func(other patternShape) bool { return other != p.shape() && other.length() == p.shape().length() }
	if !slices.ContainsFunc(b.names.patterns.shapes, couldTie) {
		return
	}
	var rivals []string
	for other, owner := range b.names.patterns.values {
		if owner != s && couldTie(other.shape()) && other.overlaps(p) {
			rivals = append(rivals, other.String())
		}
	}
	if len(rivals) > 0 {
		b.warn(at, "`%s` is as long as `%s`, and some names match both; the one with more before its * gets those",
			p, slices.Min(rivals))
	}
}

// Shadowing is a name or a pattern that gets calls which another service's pattern matches too.
type Shadowing struct {
	Name    string `json:"name"`
	Service string `json:"service"`
	// Pattern is the one that would have the calls otherwise, and PatternService its service.
	Pattern        string `json:"pattern"`
	PatternService string `json:"pattern_service"`
}

// Shadowings returns them all, by service.
func (c *Catalog) Shadowings() (all []Shadowing) {
	for _, service := range sortedKeys(c.Services) {
		for _, name := range c.Services[service].Names() {
			for p, owner := range c.names.patterns.matches(name) {
				if owner.Name != service {
					all = append(all, Shadowing{name, service, p.String(), owner.Name})
					break
				}
			}
		}
	}
	return all
}

// listedName is an entry in the list of models.
type listedName struct {
	name, service string
	canQuery      Access
}

// NamesFor returns the sorted names of models that caller may ask for. A pattern is no such name, so it gives
// those of the known models that it matches.
func (c *Catalog) NamesFor(caller *Principal) (names []string) {
	for _, listed := range c.names.listed() {
		if listed.canQuery.Allows(caller) {
			names = append(names, listed.name)
		}
	}
	return names
}

// ExampleName returns a name by which s can be called.
func (c *Catalog) ExampleName(s *Service) string {
	if !IsPattern(s.Name) {
		return s.Name
	}
	for _, listed := range c.names.listed() {
		if listed.service == s.Name {
			return listed.name
		}
	}
	return strings.Replace(s.Name, Wildcard, "MODEL", 1)
}

func (c *Catalog) listNames() (listed []listedName) {
	services := maps.Clone(c.names.exact)
	offers := map[*Endpoint][]string{}
	for _, s := range c.names.patterns.values {
		for _, t := range s.TargetsInUse() {
			if offers[t.Endpoint] == nil {
				offers[t.Endpoint] = c.modelsAt(t.Endpoint)
			}
		}
	}
	for e, names := range offers {
		for _, name := range names {
			_, owner := c.names.patterns.best(name)
			if services[name] == nil && owner != nil && owner.Uses(e) {
				services[name] = c.matchPattern(name)
			}
		}
	}
	for _, name := range sortedKeys(services) {
		if s := services[name]; s != nil && s.MCP == nil {
			listed = append(listed, listedName{name, s.Name, s.CanQuery})
		}
	}
	return listed
}

// modelsAt returns the names of the models that e is known to serve.
func (c *Catalog) modelsAt(e *Endpoint) []string {
	if !e.PassesName {
		return []string{e.Model.Name}
	}
	names := sortedKeys(c.names.models)
	if c.PriceList != nil {
		names = append(names, c.PriceList.OnSale(e.query(""), c.pricedAt)...)
	}
	return names
}
