package console

import (
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/console/ui"
)

// newServicePage is the form for a model service. Its second step is serviceReviewPage.
type newServicePage struct {
	form *ui.Form
	// models can be reserved.
	models                  []ui.Option
	destinations, fallbacks []ui.Option
	size                    reservationSize
}

func requireServiceCreator(r *request) error {
	return r.State.RequireAdmin(r.caller, "create services")
}

func loadNewService(r *request) (page, error) {
	if err := requireServiceCreator(r); err != nil {
		return nil, err
	}
	if r.form.Reviewing {
		if review := loadServiceReview(r); review != nil {
			return review, nil
		}
	}
	p := &newServicePage{
		form: r.form, models: reservableModels(r.catalog), size: loadReservationSize(r, nil),
		destinations: targetOptions(r.catalog, true), fallbacks: targetOptions(r.catalog, false),
	}
	if choices := p.destinationKinds(); len(choices) > 0 {
		r.form.Default("kind", choices[0].Value)
	}
	r.form.Default("can_query", r.caller.ID)
	p.size.estimate = loadEstimate(r, serviceSizing(r.form))
	return p, nil
}

// serviceSizing has no units covered, since they are for this service's load, whatever others have reserved.
func serviceSizing(f *ui.Form) sizing {
	return sizing{model: f.Get("model"), workspace: f.Text("workspace")}
}

func reservableModels(c *catalog.Catalog) (options []ui.Option) {
	for name, m := range c.Models {
		if m.Unit != nil {
			options = append(options, ui.Option{Value: name, Label: name + ": " + throughputText(m, 1) + " per unit"})
		}
	}
	return sortedOptions(options)
}

// targetOptions have the values that parseTarget reads.
func targetOptions(c *catalog.Catalog, withReserved bool) (options []ui.Option) {
	for name, e := range c.Endpoints {
		label := name + ": " + e.Model.Name
		if e.Reserved == nil || withReserved {
			options = append(options, ui.Option{Value: name, Label: label + ", " + paymentOf(e)})
		}
		if e.Priority != nil {
			options = append(options, ui.Option{Value: name + " priority", Label: label + ", priority"})
		}
		if e.Flex != nil {
			options = append(options, ui.Option{Value: name + " flex", Label: label + ", flex"})
		}
	}
	return sortedOptions(options)
}

func parseTarget(option string) []config.Target {
	if option == "" {
		return nil
	}
	endpoint, tier, _ := strings.Cut(option, " ")
	return []config.Target{{Endpoint: endpoint, Tier: tier}}
}

func (p *newServicePage) destinationKinds() (options []ui.Option) {
	if len(p.models) > 0 {
		options = append(options, ui.Option{
			Value: "reserved", Label: "Reserved throughput",
			Hint: "Buy model units for a term. Calls within them cost nothing per token.",
		})
	}
	if len(p.destinations) > 0 {
		options = append(options, ui.Option{
			Value: "existing", Label: "An existing endpoint",
			Hint: "Pay per token, or use units that are already reserved.",
		})
	}
	return options
}

// newServiceStep is the heading that the form and its review share.
func newServiceStep(body g.Node) ui.Page {
	return ui.Page{
		Title: "New model service", Parent: servicesSection,
		About: g.Text("Nothing is created or bought until you have reviewed it."), Body: g.Group{body},
	}
}

func (p *newServicePage) render() ui.Page {
	choices := p.destinationKinds()
	if len(choices) == 0 {
		return newServiceStep(ui.Panel(ui.Empty("A service needs somewhere to send its calls",
			"Add an endpoint first, or a model with a `unit` to reserve throughput for.",
			ui.Actions(newEndpointButton(), ui.LinkButton(at("new-model"), "New model")),
		)))
	}
	f := p.form
	fallback := ui.Field{
		Name: "fallback", Label: "Fallback", Hint: "Takes the calls that the destination has no room for.",
	}
	return newServiceStep(f.Post(at("new-service"),
		ui.EnterButton("enter"),
		ui.Card("Service", ui.Fields(
			f.Input(ui.Field{Name: "name", Label: "Name", Hint: "What clients send as their `model`, or a pattern such as `gpt-*`."}),
			f.Input(ui.Field{Name: "can_query", Label: "Who can query it", Hint: accessHint}),
		)),
		ui.Card("Destination",
			f.Radios(ui.Field{Name: "kind", Label: "Calls go to"}, choices...),
			h.Div(h.Class("for-existing"),
				f.Select(ui.Field{Name: "destination", Label: "Endpoint"}, p.destinations...)),
			g.If(len(p.models) > 0, p.reservedFields()),
			f.Select(fallback, withBlank("None: refuse them with 429", p.fallbacks)...),
		),
		ui.Actions(ui.MainButton("review", "Review")),
	))
}

func (p *newServicePage) reservedFields() g.Node {
	f := p.form
	serverInUse := f.Text("url") != "" || f.Text("workspace") != "" ||
		f.Wrong("url", "provider", "upstream_model", "auth", "upstream_key")
	return h.Div(h.Class("for-reserved stack"),
		f.Select(ui.Field{Name: "model", Label: "Model", Hint: "Only a model with a `unit` can be reserved."},
			p.models...),
		p.size.fields(),
		ui.Fold("Model server, for a model that has no reserved endpoint yet", serverInUse,
			serverFields(f), serverKeyField(f)),
	)
}

func submitNewService(r *request) error {
	if err := requireServiceCreator(r); err != nil {
		return err
	}
	f := r.form
	if f.Get("kind") == "reserved" && !sizeOrder(r, serviceSizing(f)) {
		return nil
	}
	p := readProposal(r, f)
	c := p.change()
	if !c.check(r) {
		return nil
	}
	if c.order != nil {
		if _, err := c.quote(r); err != nil {
			return err
		}
	}
	// The order has its name and price by now, so a second tab or a new price leads to a new review.
	if !r.confirmed(p.service, p.endpoint, p.order) || !c.apply(r) {
		return nil
	}
	return r.done(at("services", p.service.Name), "created")
}
