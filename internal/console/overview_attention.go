package console

import (
	g "maragu.dev/gomponents"

	"github.com/spillway-gateway/spillway/internal/alert"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/console/ui"
)

// attention is what needs the caller's attention, as far as they may know of it.
type attention struct {
	faults     []string
	conditions []alert.Condition
	warnings   config.Problems
}

func loadAttention(r *request) attention {
	a := attention{faults: r.Faults()}
	for _, c := range r.Conditions() {
		if seesCondition(r, c) {
			a.conditions = append(a.conditions, c)
		}
	}
	if r.seesAll() {
		a.warnings = r.State.Warnings(r.catalog)
	}
	return a
}

func seesCondition(r *request, c alert.Condition) bool {
	switch {
	case c.Kind == alert.ReservationEnding:
		return true
	case c.Budget != nil:
		return r.catalog.SeesSpendOf(r.caller, c.Budget.For)
	}
	return r.seesAll()
}

func (a attention) card() g.Node {
	// There may be a condition for each of very many users, so only those that are shown are drawn.
	var notices []func() g.Node
	for _, fault := range a.faults {
		notices = append(notices, func() g.Node { return ui.Notice(ui.Bad, fault) })
	}
	for i := range a.conditions {
		notices = append(notices, func() g.Node { return conditionNotice(a.conditions[i]) })
	}
	for _, w := range a.warnings {
		notices = append(notices, func() g.Node { return ui.Notice(ui.Plain, "`"+w.Path.String()+"` "+w.Message+".") })
	}
	if len(notices) == 0 {
		return ui.Card("Needs attention", ui.Empty("Nothing needs attention",
			"Budgets that run low, reservations that end soon and lasting spill appear here."))
	}
	shown, more := ui.FirstOf(notices)
	return ui.Card("Needs attention", g.Map(shown, func(draw func() g.Node) g.Node { return draw() }), more)
}

var budgetTones = map[alert.Kind]ui.Tone{alert.BudgetSpent: ui.Bad, alert.BudgetNear: ui.Warning}

func conditionNotice(c alert.Condition) g.Node {
	switch c.Kind {
	case alert.ReservationEnding:
		return ui.Notice(ui.Warning, c.Text, ui.Link(at("endpoints", c.Subject), "Endpoint"))
	case alert.AccountFailing:
		return ui.Notice(ui.Bad, c.Text, ui.Link(at("endpoints", c.Subject), "Endpoint"))
	case alert.SustainedSpill:
		return ui.Notice(ui.Warning, c.Text, ui.Link(with(plannerSection.URL, "subject", "service:"+c.Subject), "Plan"))
	}
	return ui.Notice(budgetTones[c.Kind], c.Text, ui.Link(budgetAddress(c.Subject), "Budget"))
}
