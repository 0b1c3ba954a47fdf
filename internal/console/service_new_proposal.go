package console

import (
	"cmp"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/console/ui"
	"github.com/spillway-gateway/spillway/internal/ref"
	"github.com/spillway-gateway/spillway/internal/state"
)

// proposal is what the form for a new service asks for.
type proposal struct {
	service config.Service
	// endpoint is set if the model needs one.
	endpoint *config.Endpoint
	// model and order are set for reserved throughput.
	model *catalog.Model
	order state.Order
}

func readProposal(r *request, f *ui.Form) proposal {
	p := proposal{service: config.Service{
		Name: f.Required("name"), CanQuery: ref.SplitList(f.Get("can_query")),
		Destinations: parseTarget(f.Get("destination")), Fallbacks: parseTarget(f.Get("fallback")),
	}}
	if r.catalog.Services[p.service.Name] != nil {
		f.Fail("name", "is taken by another service")
	}
	if f.Get("kind") != "reserved" {
		return p
	}
	p.model = r.catalog.Models[f.Get("model")]
	if p.model == nil || p.model.Unit == nil {
		f.Fail("model", "cannot be reserved")
		return p
	}
	endpoint := reservedEndpointOf(r.catalog, p.model.Name, cmp.Or(f.Text("workspace"), catalog.DefaultWorkspace))
	hasURL := f.Text("url") != ""
	if endpoint == "" {
		if !hasURL {
			f.Fail("url", "is needed, as `"+p.model.Name+"` has no reserved endpoint in this workspace yet")
		}
		endpoint = p.service.Name + "-reserved"
		p.endpoint = readServer(f, endpoint, p.model.Name)
		p.endpoint.Capacity = "reserved"
	} else if hasURL {
		f.Fail("url",
			"must be empty: a model has one reserved endpoint in a workspace, and the units go to `"+endpoint+"`")
	}
	p.service.Destinations = parseTarget(endpoint)
	p.order = readOrder(f, endpoint)
	return p
}

// reservedEndpointOf returns a name, which is empty if the model has no such endpoint.
func reservedEndpointOf(c *catalog.Catalog, model, workspace string) string {
	for name, e := range c.Endpoints {
		if e.TakesReservations() && e.Model.Name == model && e.Workspace == workspace {
			return name
		}
	}
	return ""
}

func (p *proposal) change() change {
	c := change{field: proposalField}
	if p.model != nil {
		c.order, c.settled = &p.order, lacksReservations(p.order.Endpoint)
	}
	if p.endpoint != nil {
		c.edits = append(c.edits, creation(state.Endpoints, p.endpoint))
	}
	c.edits = append(c.edits, creation(state.Services, p.service))
	return c
}

func proposalField(p config.Path) string {
	field := serverField(p)
	switch field {
	case "destinations":
		return "destination"
	case "fallbacks":
		return "fallback"
	}
	return field
}
