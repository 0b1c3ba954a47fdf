package console

import (
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/console/ui"
	"github.com/spillway-gateway/spillway/internal/state"
)

// reserveProposal is what reservePage asks for.
type reserveProposal struct {
	order state.Order
	// endpoint is set if the model needs one.
	endpoint *config.Endpoint
	// routed are ticked. leftOut were counted by the plan, and will still not reach the units.
	routed, leftOut []routable
}

func readReserveProposal(r *request, f *ui.Form, site reserveSite) *reserveProposal {
	p := &reserveProposal{}
	if site.endpoint != nil {
		p.order = readOrder(f, site.endpoint.Name)
	} else {
		p.endpoint = readServer(f, f.Required("endpoint"), site.model.Name)
		p.endpoint.Capacity = "reserved"
		p.order = readOrder(f, p.endpoint.Name)
	}
	p.order.Start = readStart(f)
	for _, s := range routableServices(r, site) {
		if s.isRouted {
			continue
		}
		if s.Editable && f.Has(routeField(s.Name)) {
			p.routed = append(p.routed, s)
		} else if slices.Contains(f.List("route"), s.Name) {
			p.leftOut = append(p.leftOut, s)
		}
	}
	return p
}

func (p *reserveProposal) change() change {
	c := change{order: &p.order, field: reserveField, settled: lacksReservations(p.order.Endpoint)}
	if p.endpoint != nil {
		c.edits = append(c.edits, creation(state.Endpoints, p.endpoint))
	}
	for _, s := range p.routed {
		spec := encode(s.routedTo(p.order.Endpoint))
		c.edits = append(c.edits, state.Edit{Kind: state.Services, Name: s.Name, Spec: spec, IfMatch: s.ETag})
	}
	return c
}

// lacksReservations picks the warning that an endpoint has no units, for a change that buys some.
func lacksReservations(endpoint string) func(config.Problem) bool {
	return func(w config.Problem) bool {
		return w.Path.Name == endpoint && strings.HasPrefix(w.Message, "has no reservations")
	}
}

func reserveField(p config.Path) string {
	if p.Kind == string(state.Services) {
		return routeField(p.Name)
	}
	if p.Field == "name" {
		return "endpoint"
	}
	return serverField(p)
}

type reserveReviewPage struct {
	form     *ui.Form
	site     reserveSite
	proposal *reserveProposal
	purchase *purchaseReview
	before   circumstances
	misfits  []misfit
}

// loadReserveReview returns nil if it has failed the form, since the order can no longer be bought.
func loadReserveReview(r *request, site reserveSite) *reserveReviewPage {
	proposed := readReserveProposal(r, r.form.Trial(), site)
	quoted, err := proposed.change().quote(r)
	if err != nil {
		r.failForm(err, sameField)
		return nil
	}
	size := site.sizing(r)
	p := &reserveReviewPage{
		form: r.form, site: site, proposal: proposed, purchase: loadPurchaseReview(r, quoted.Terms(), site.model),
		before: circumstancesOf(r, quoted.Endpoint, size), misfits: proposed.misfits(r),
	}
	p.purchase.estimate = loadEstimate(r, size)
	return p
}

func (p *reserveReviewPage) render() ui.Page {
	return p.site.step(p.form.Post(at("reserve"),
		ui.EnterButton("review", h.Disabled()),
		p.form.Carry(),
		ui.Columns(
			h.Div(h.Class("stack"), p.endpointCard(), g.Map(p.proposal.routed, p.routingCard)),
			ui.Card("Review the reservation", p.purchase.facts()),
		),
		p.routingNotices(),
		p.form.ReviewWarnings(),
		ui.Actions(ui.Button(ui.Redraw, "Back"), p.purchase.button()),
	))
}

func (p *reserveReviewPage) endpointCard() g.Node {
	order := p.proposal.order
	title, server := "Endpoint", g.Group{}
	if e := p.proposal.endpoint; e != nil {
		title, server = "New reserved endpoint", addressFacts("URL", e)
	}
	return ui.Card(title, ui.Facts(
		ui.Fact("Name", order.Endpoint),
		ui.Fact("Workspace", p.site.workspace),
		server,
		p.before.facts(order.Units),
	))
}

func (p *reserveReviewPage) routingCard(s routable) g.Node {
	return ui.Card("Routing of "+s.Name, ui.Facts(
		ui.Fact("Now", routingText(s.spec)),
		ui.Fact("After buying", routingText(s.routedTo(p.proposal.order.Endpoint))),
	))
}

func routingText(s config.Service) string {
	var destinations []string
	for _, t := range s.Destinations {
		destinations = append(destinations, targetText(t))
	}
	text := strings.Join(destinations, " and ")
	for _, t := range s.Fallbacks {
		text += ", then " + targetText(t)
	}
	return text
}

func targetText(t config.Target) string {
	text := t.Endpoint
	if t.Tier != "" {
		text += " (" + t.Tier + ")"
	}
	if t.Percent != nil {
		text += " " + numberText(*t.Percent) + "%"
	}
	return text
}

func (p *reserveReviewPage) routingNotices() (notices g.Group) {
	endpoint, routed := p.proposal.order.Endpoint, p.proposal.routed
	if len(routed) > 0 && p.purchase.startsLater {
		notices = append(notices, ui.Notice(ui.Plain,
			"The routing changes at once. Until the units start, the calls that find none go on to the fallbacks."))
	}
	if len(routed)+len(p.before.Senders) == 0 {
		notices = append(notices, ui.Notice(ui.Warning, unusedWarning(endpoint)))
	}
	for _, m := range p.misfits {
		notices = append(notices, ui.Notice(ui.Warning, m.warning(endpoint)))
	}
	for _, s := range p.proposal.leftOut {
		text := "The plan counts the calls of `" + s.Name + "`, which will not reach these units and will cost what they do now."
		if !s.Editable {
			text += " " + s.whyNotEditable() + " It needs: " + routingText(s.routedTo(endpoint)) + "."
		}
		notices = append(notices, ui.Notice(ui.Warning, text))
	}
	return notices
}
