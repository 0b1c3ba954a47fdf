package console

import (
	"maps"
	"slices"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/state"
)

// routable is a service whose calls a reserved endpoint could take.
type routable struct {
	resource[config.Service]
	inForce *catalog.Service
	// isRouted is set if the endpoint is one of its destinations already.
	isRouted bool
	// givesWay picks the endpoints whose place the reserved one would take.
	givesWay func(endpoint string) bool
}

func routeField(service string) string { return "route-" + service }

// routableServices follows the planner, which counts a service's calls to the model's pay-per-token
// endpoints, and all the calls of a service that the plan was for.
func routableServices(r *request, site reserveSite) (services []routable) {
	for _, name := range slices.Sorted(maps.Keys(r.catalog.Services)) {
		inForce := r.catalog.Services[name]
		wasPlannedFor := name == r.form.Get("service")
		s := routable{inForce: inForce, givesWay: func(endpoint string) bool {
			e := r.catalog.Endpoints[endpoint]
			return wasPlannedFor || (e != nil && e.Model.Name == site.model.Name && e.Reserved == nil)
		}}
		s.isRouted = site.endpoint != nil && sendsTo(inForce, site.endpoint.Name)
		hasCallsToGive := slices.ContainsFunc(inForce.Destinations, func(t catalog.Target) bool {
			return t.Percent > 0 && s.givesWay(t.Endpoint.Name)
		})
		if !s.isRouted && !hasCallsToGive {
			continue
		}
		if stored, err := r.State.Get(r.caller, state.Services, name); err == nil {
			s.resource = resource[config.Service]{stored, state.Services, *stored.Spec.(*config.Service)}
			services = append(services, s)
		}
	}
	return services
}

// sendsTo reports whether an endpoint is the first choice for some of a service's calls.
func sendsTo(s *catalog.Service, endpoint string) bool {
	return slices.ContainsFunc(s.Destinations, func(t catalog.Target) bool {
		return t.Percent > 0 && t.Endpoint.Name == endpoint
	})
}

func servicesSendingTo(c *catalog.Catalog, endpoint string) (names []string) {
	for name, s := range c.Services {
		if sendsTo(s, endpoint) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func unusedWarning(endpoint string) string {
	return "No service has `" + endpoint + "` as a destination. Until one has, its units are billed and save nothing."
}

func (s routable) whyNotEditable() string {
	if s.Owner == state.OwnedByFile {
		return "`" + s.Name + "` belongs to the configuration file, and is routed there."
	}
	return "`" + s.Name + "` can be routed only by admins and its managers."
}

// routedTo returns the service with a reserved endpoint in place of the destinations that give way. Those become
// its first fallbacks, so that what does not fit goes where it went before.
func (s routable) routedTo(reserved string) config.Service {
	var kept, displaced []config.Target
	var percent float64
	for _, t := range s.spec.Destinations {
		isDrained := t.Percent != nil && *t.Percent == 0
		if t.Endpoint == reserved {
			continue
		}
		if isDrained || !s.givesWay(t.Endpoint) {
			kept = append(kept, t)
			continue
		}
		displaced = append(displaced, config.Target{Endpoint: t.Endpoint, Tier: t.Tier})
		if t.Percent != nil {
			percent += *t.Percent
		}
	}
	first := config.Target{Endpoint: reserved}
	if len(kept) > 0 {
		first.Percent = &percent
	}
	routed := s.spec
	routed.Destinations = append([]config.Target{first}, kept...)
	routed.Fallbacks = displaced
	for _, t := range s.spec.Fallbacks {
		if t.Endpoint != reserved && !slices.Contains(displaced, t) {
			routed.Fallbacks = append(routed.Fallbacks, t)
		}
	}
	return routed
}
