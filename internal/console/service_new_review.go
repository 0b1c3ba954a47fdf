package console

import (
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/console/ui"
)

type serviceReviewPage struct {
	form     *ui.Form
	proposal proposal
	// purchase is nil for a service on an existing endpoint.
	purchase *purchaseReview
}

// loadServiceReview returns nil if it has failed the form, since the order can no longer be bought.
func loadServiceReview(r *request) *serviceReviewPage {
	proposed := readProposal(r, r.form.Trial())
	p := &serviceReviewPage{form: r.form, proposal: proposed}
	if proposed.order.Units == 0 {
		return p
	}
	quoted, err := proposed.change().quote(r)
	if err != nil {
		r.failForm(err, proposalField)
		return nil
	}
	p.purchase = loadPurchaseReview(r, quoted.Terms(), proposed.model)
	p.purchase.estimate = loadEstimate(r, serviceSizing(r.form))
	return p
}

func (p *serviceReviewPage) render() ui.Page {
	var purchase g.Node
	button := ui.MainButton(ui.Confirm, "Create the service")
	if p.purchase != nil {
		purchase = ui.Card("Review the reservation", p.purchase.facts())
		button = p.purchase.button()
	}
	return newServiceStep(p.form.Post(at("new-service"),
		ui.EnterButton("review", h.Disabled()),
		p.form.Carry(),
		ui.Columns(p.serviceCard(), purchase),
		p.form.ReviewWarnings(),
		ui.Actions(ui.Button(ui.Redraw, "Back"), button),
	))
}

func (p *serviceReviewPage) serviceCard() g.Node {
	var serverURL, serverKey g.Node
	if e := p.proposal.endpoint; e != nil {
		serverURL = addressFacts("New endpoint's URL", e)
		serverKey = g.If(e.UpstreamKey != "", ui.Fact("Its key", "As you typed it"))
	}
	s := p.proposal.service
	facts := ui.Facts(
		ui.Fact("Name", s.Name),
		ui.Fact("Who can query it", badges(s.CanQuery, "Nobody yet")),
		ui.Fact("Destination", targetLabel(s.Destinations)),
		ui.Fact("Fallback", targetLabel(s.Fallbacks)),
		serverURL,
		serverKey,
	)
	return ui.Card("Review the service", facts)
}

func targetLabel(targets []config.Target) g.Node {
	if len(targets) == 0 {
		return ui.Muted("None: calls that find no room get 429")
	}
	return g.Group{g.Text(targets[0].Endpoint + " "), tierBadge(targets[0].Tier)}
}
