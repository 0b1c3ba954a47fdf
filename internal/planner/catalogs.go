package planner

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/spillway-gateway/spillway/internal/billing/reservation"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/planner/trace"
)

// A plan and a forecast replay calls under a catalog of their own, which is built once from a changed
// copy of the configuration. The sizes that they try are no part of it: each replay's engine is given
// those.

// nowhere replaces every address in a replay's configuration, since some servers take a secret in their URL.
const nowhere = "https://upstream.invalid"

var everyone = []string{"everyone"}

// ForReplay returns a copy of file with none of its keys, private addresses or names of files, but for the
// price list. A vendor's public host stays, since it decides which of the list's entries applies.
func ForReplay(file *config.File) *config.File {
	f := *file
	f.Identity, f.Alerts = config.Identity{}, config.Alerts{}
	f.Endpoints = slices.Clone(f.Endpoints)
	for i := range f.Endpoints {
		e := &f.Endpoints[i]
		e.URL = catalog.PublicURL(e, nowhere)
		e.URLs, e.CAFile, e.UpstreamKey, e.Auth = nil, "", "", nil
		e.UpstreamOptions = config.UpstreamOptions{}
	}
	f.Services = slices.Clone(f.Services)
	for i := range f.Services {
		if f.Services[i].MCP != nil {
			f.Services[i].MCP = &config.MCP{URL: nowhere}
		}
	}
	f.Budgets = slices.Clone(f.Budgets)
	for i := range f.Budgets {
		f.Budgets[i].Webhook = config.Webhook{}
	}
	f.Users, f.ServicePrincipals = withoutKeys(f.Users), withoutKeys(f.ServicePrincipals)
	return &f
}

func withoutKeys(principals []config.Principal) []config.Principal {
	principals = slices.Clone(principals)
	for i := range principals {
		principals[i].APIKey, principals[i].APIKeySHA256 = "", ""
	}
	return principals
}

// forecastCatalogs are variants of one catalog with no permissions or rate limits. The calls have passed those
// once, and may have no caller to pass them again as.
type forecastCatalogs struct {
	present *catalog.Catalog
	// usual has the shares of every endpoint. It is nil until it is needed.
	usual *catalog.Catalog
}

// on returns the one for the calls to the services on the reserved endpoint e.
func (f *forecastCatalogs) on(e *catalog.Endpoint, calls *trace.Trace) (_ *catalog.Catalog, err error) {
	if len(e.Shares) > 0 && !hasGroups(f.present, calls) {
		return forecastCatalog(f.present, e)
	}
	if f.usual == nil {
		f.usual, err = forecastCatalog(f.present, nil)
	}
	return f.usual, err
}

// forecastCatalog leaves out the shares of the endpoint unshared, which may be nil.
func forecastCatalog(c *catalog.Catalog, unshared *catalog.Endpoint) (*catalog.Catalog, error) {
	file := ForReplay(c.Config)
	for i := range file.Services {
		s := &file.Services[i]
		s.CanQuery, s.RateLimits, s.ShadowRateLimits = everyone, nil, nil
	}
	if unshared != nil {
		endpointEntry(file, unshared.Name).Shares = nil
	}
	// The callers are c's but for their keys, which a replay never looks at.
	recorded := catalog.Recorded{
		Reservations: map[string]reservation.Schedule{}, Since: c.Since, PriceList: c.PriceList, Roster: c.Roster(),
	}
	for name, endpoint := range c.Endpoints {
		recorded.Reservations[name] = endpoint.Reservations
	}
	return build(file, recorded)
}

// The endpoints of a plan's catalog.
const poolName, overflowName = "pool", "overflow"

// planCatalog sends every call to a pool like the subject's reserved endpoint, and what does not fit to a
// fallback that always has room. It returns the service for each of the trace's origins too.
func (s *subject) planCatalog(c *catalog.Catalog, calls *trace.Trace) (*catalog.Catalog, []string, error) {
	isSubject := func(m config.Model) bool { return m.Name == s.model.Name }
	model := c.Config.Models[slices.IndexFunc(c.Config.Models, isSubject)]
	pool := config.Endpoint{Name: poolName, Model: model.Name, URL: nowhere, Capacity: "reserved"}
	if s.reserved != nil {
		present := endpointEntry(c.Config, s.reserved.Name)
		pool.Burst, pool.MaxConcurrent, pool.MaxWait = present.Burst, present.MaxConcurrent, present.MaxWait
		if hasGroups(c, calls) {
			pool.Shares = present.Shares
		}
	}
	file := &config.File{
		Models:    []config.Model{model},
		Endpoints: []config.Endpoint{pool, {Name: overflowName, Model: model.Name, URL: nowhere}},
	}

	// Holds follow a caller's recent calls to each service, so the services stay apart. They are numbered,
	// since a trace may have any text for a name.
	numbered := map[string]string{}
	services := make([]string, len(calls.Origins))
	toPool, toOverflow := []config.Target{{Endpoint: poolName}}, []config.Target{{Endpoint: overflowName}}
	for i, o := range calls.Origins {
		if numbered[o.Service] == "" {
			name := strconv.Itoa(len(numbered))
			numbered[o.Service] = name
			service := config.Service{Name: name, CanQuery: everyone, Destinations: toPool, Fallbacks: toOverflow}
			file.Services = append(file.Services, service)
		}
		services[i] = numbered[o.Service]
	}
	built, err := build(file, catalog.Recorded{})
	return built, services, err
}

// hasGroups is false for a trace without groups. Its calls could only ever borrow, so they are replayed
// without shares.
func hasGroups(c *catalog.Catalog, calls *trace.Trace) bool {
	return calls.Only(func(o *trace.Origin) bool { return len(callerOf(o, c, c).Groups) > 0 }).Len() > 0
}

// endpointEntry returns the entry of an endpoint that file is known to have.
func endpointEntry(file *config.File, name string) *config.Endpoint {
	return &file.Endpoints[slices.IndexFunc(file.Endpoints, func(e config.Endpoint) bool { return e.Name == name })]
}

func build(file *config.File, recorded catalog.Recorded) (*catalog.Catalog, error) {
	c, err := catalog.BuildWith(file, recorded)
	if err != nil {
		// The problems are not wrapped, since they would pass for the user's own.
		return nil, fmt.Errorf("build the catalog for a replay: %s", err.Error())
	}
	return c, nil
}
