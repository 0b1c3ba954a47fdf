package console

import (
	"cmp"

	g "maragu.dev/gomponents"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/console/ui"
	"github.com/spillway-gateway/spillway/internal/state"
)

// reservePage is where a plan leads. It buys units of a model in a workspace and, in the same change, creates
// the reserved endpoint and routes services to it where that is needed. Its second step is reserveReviewPage.
type reservePage struct {
	form     *ui.Form
	site     reserveSite
	size     reservationSize
	services []routable
}

// reserveSite is where units are bought.
type reserveSite struct {
	model     *catalog.Model
	workspace string
	// endpoint is nil if the model has no reserved one in the workspace yet.
	endpoint *catalog.Endpoint
}

// reserveAddress takes more parameters: units, term and start; route, which lists the services that are ticked;
// and service, which names one whose calls were all planned for, whatever model serves them now.
func reserveAddress(model, workspace string) string {
	return with(at("reserve"), "model", model, "workspace", workspace)
}

func readReserveSite(r *request) (reserveSite, error) {
	model := r.form.Get("model")
	if !state.CanManageModel(r.catalog, r.caller, model) {
		return reserveSite{}, state.Refuse(state.ErrForbidden, "only admins and those who can manage a model may reserve it")
	}
	if !isReservable(r.catalog, model) {
		return reserveSite{}, state.Refuse(state.ErrNotFound, "there is no such model with a `unit` to reserve")
	}
	site := reserveSite{model: r.catalog.Models[model], workspace: cmp.Or(r.form.Text("workspace"), catalog.DefaultWorkspace)}
	site.endpoint = r.catalog.Endpoints[reservedEndpointOf(r.catalog, model, site.workspace)]
	return site, nil
}

func (s reserveSite) sizing(r *request) sizing {
	if s.endpoint == nil {
		return sizing{model: s.model.Name, workspace: s.workspace}
	}
	return capacitySizing(r, s.endpoint)
}

// newEndpointName is what the form offers.
func (s reserveSite) newEndpointName() string {
	if s.workspace == catalog.DefaultWorkspace {
		return s.model.Name + "-reserved"
	}
	return s.model.Name + "-reserved-" + s.workspace
}

func loadReserve(r *request) (page, error) {
	site, err := readReserveSite(r)
	if err != nil {
		return nil, err
	}
	f := r.form
	if f.Reviewing {
		if review := loadReserveReview(r, site); review != nil {
			return review, nil
		}
	}
	if f.Fresh() {
		for _, name := range f.List("route") {
			f.Set(routeField(name), "on")
		}
	}
	f.Default("endpoint", site.newEndpointName())
	p := &reservePage{form: f, site: site, size: loadReservationSize(r, site.model), services: routableServices(r, site)}
	p.size.estimate = loadEstimate(r, site.sizing(r))
	return p, nil
}

// step is the heading that the form and its review share.
func (s reserveSite) step(body g.Node) ui.Page {
	return ui.Page{
		Title: "Reserve " + s.model.Name, Parent: plannerSection,
		About: g.Text("Nothing is changed or bought until you have reviewed it."), Body: g.Group{body},
	}
}

func (p *reservePage) render() ui.Page {
	f := p.form
	return p.site.step(f.Post(at("reserve"),
		ui.EnterButton("enter"),
		f.Hidden("model", "service", "route"),
		ui.Card("Reservation", p.size.fields(), ui.Fields(startField(f, startHint))),
		p.endpointCard(),
		p.routingCard(),
		ui.Actions(ui.MainButton("review", "Review")),
	))
}

func (p *reservePage) endpointCard() g.Node {
	f := p.form
	if e := p.site.endpoint; e != nil {
		facts := ui.Facts(ui.Fact("The units go to", endpointLink(e.Name)), ui.Fact("Workspace", e.Workspace))
		return ui.Card("Endpoint", f.Hidden("workspace"), facts)
	}
	return ui.Card("New reserved endpoint",
		ui.Note("`"+p.site.model.Name+"` has none in this workspace yet. Say where its reserved throughput is served."),
		ui.Fields(f.Input(ui.Field{Name: "endpoint", Label: "Name"})),
		serverFields(f),
		serverKeyField(f),
	)
}

func (p *reservePage) routingCard() g.Node {
	if len(p.services) == 0 {
		return ui.Card("Services", ui.Note("No service uses this model yet. Units serve only the calls that a service sends them."))
	}
	return ui.Card("Services",
		ui.Note("Units serve only the calls that a service sends them. "+
			"A service that you route sends its calls there first, and what does not fit goes where they go now."),
		g.Map(p.services, func(s routable) g.Node {
			switch {
			case s.isRouted:
				return ui.Note("`" + s.Name + "` sends its calls there already.")
			case !s.Editable:
				return ui.Note(s.whyNotEditable())
			}
			return p.form.Checkbox(routeField(s.Name), "Route "+s.Name)
		}),
	)
}

func submitReserve(r *request) error {
	site, err := readReserveSite(r)
	if err != nil {
		return err
	}
	size := site.sizing(r)
	if !sizeOrder(r, size) {
		return nil
	}
	p := readReserveProposal(r, r.form, site)
	c := p.change()
	if !c.check(r) {
		return nil
	}
	if _, err := c.quote(r); err != nil {
		return err
	}
	misfits := p.misfits(r)
	refuseTotalMisfits(r.form, misfits, p.order.Endpoint)
	// The order has its name and price by now, so a second tab or a new price leads to a new review.
	if !r.confirmed(p.order, c.edits, circumstancesOf(r, p.order.Endpoint, size), misfits) || !c.apply(r) {
		return nil
	}
	return r.done(at("endpoints", p.order.Endpoint), "bought")
}
