package console

import (
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/console/ui"
	"github.com/spillway-gateway/spillway/internal/state"
)

// misfit is a service that a purchase routes to a reserved endpoint which cannot take all of its calls.
// The others would pass the units by, and still be paid for by the token.
type misfit struct {
	Service string
	// APIs are those that the service's present destinations speak, and that the endpoint does not take.
	APIs []string
	// IsTotal is set if the endpoint takes no call that those destinations do.
	IsTotal bool
}

// misfits is for a proposal whose edits have been checked.
func (p *reserveProposal) misfits(r *request) (misfits []misfit) {
	if len(p.routed) == 0 {
		return nil
	}
	after := r.catalog
	if p.endpoint != nil {
		withEndpoint, err := r.State.Preview(r.caller, creation(state.Endpoints, p.endpoint))
		if err != nil {
			// The purchase will be refused for the same cause.
			return nil
		}
		after = withEndpoint
	}
	for _, s := range p.routed {
		if m := s.misfitOn(after.Endpoints[p.order.Endpoint]); len(m.APIs) > 0 {
			misfits = append(misfits, m)
		}
	}
	return misfits
}

func (s routable) misfitOn(reserved *catalog.Endpoint) misfit {
	m := misfit{Service: s.Name, IsTotal: true}
	for _, t := range s.inForce.Destinations {
		if t.Percent == 0 || !s.givesWay(t.Endpoint.Name) {
			continue
		}
		for _, api := range t.Endpoint.APIs {
			if reserved.Serves(api) {
				m.IsTotal = false
			} else if !slices.Contains(m.APIs, string(api)) {
				m.APIs = append(m.APIs, string(api))
			}
		}
	}
	return m
}

func refuseTotalMisfits(f *ui.Form, misfits []misfit, endpoint string) {
	for _, m := range misfits {
		if m.IsTotal {
			f.Fail(routeField(m.Service), "would send the units no call, since "+m.cause(endpoint)+
				"; leave the service out, or reserve at a provider that takes them")
		}
	}
}

func (m misfit) cause(endpoint string) string {
	apis := english.WordSeries(m.APIs, "and") + " " + english.PluralWord(len(m.APIs), "API", "")
	return "`" + endpoint + "` cannot take calls in the " + apis
}

func (m misfit) warning(endpoint string) string {
	return m.cause(endpoint) + ". Any such calls to `" + m.Service + "` will go where they go now, and cost the same."
}
