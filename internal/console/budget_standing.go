package console

import (
	"time"

	g "maragu.dev/gomponents"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/console/ui"
	"github.com/spillway-gateway/spillway/internal/insight"
	"github.com/spillway-gateway/spillway/internal/ref"
	"github.com/spillway-gateway/spillway/internal/render/table"
	"github.com/spillway-gateway/spillway/internal/state"
)

// standing is an insight.Standing as the console shows it.
type standing struct{ *insight.Standing }

func standingsOf(found []insight.Standing) []standing {
	all := make([]standing, len(found))
	for i := range found {
		all[i] = standing{&found[i]}
	}
	return all
}

func budgetAddress(name string) string { return with(at("budget"), "name", name) }

func (s standing) link() g.Node { return ui.Link(budgetAddress(s.Budget), s.Budget) }

func (s standing) when() string {
	if s.Per == catalog.Daily {
		return "today"
	}
	return "this " + string(s.Per)
}

func (s standing) gauge() g.Node {
	fraction := ui.Fraction(s.Spent.InexactFloat64(), s.Amount.InexactFloat64())
	if s.Reason == admission.BudgetSpent {
		fraction = max(fraction, 1)
	}
	caption := table.MoneyOf(s.Spent, s.Amount) + " " + s.Currency + " " + s.when()
	if s.Users != nil && s.Users.Spending > 0 {
		caption += ", by the nearest user"
	}
	return ui.Gauge(fraction, caption)
}

func (s standing) badge() g.Node {
	switch {
	case s.Users != nil && s.Users.Spent > 0:
		return ui.Badge(ui.Bad, "Refused for "+table.Count(s.Users.Spent))
	case s.Reason == admission.BudgetSpent:
		return ui.Badge(ui.Bad, "Refused")
	case s.Reason == admission.BudgetHeld:
		return ui.Badge(ui.Warning, "Refused for now")
	}
	return ui.Badge(ui.Good, "Allowed")
}

// callsAddress is that of the calls that count against the budget in this period.
func (s standing) callsAddress() string { return callsAddress(s.Calls()) }

// budgetStanding is the top of a budget's page.
type budgetStanding struct {
	standing
	now     time.Time
	seesAll bool
	// users is a page of them, where the standing is that of a whole default.
	users []standing
	pager pager
}

func loadBudgetStanding(r *request, name string) (*budgetStanding, error) {
	found, err := r.Insight.Standing(r.ctx, r.caller, name)
	if err != nil {
		return nil, err
	}
	s := &budgetStanding{standing: standing{found}, now: r.now, seesAll: r.catalog.SeesAll(r.caller)}
	if s.Users == nil {
		return s, nil
	}
	const usersOnAPage = 20
	page := state.Page{Cursor: r.form.Get("cursor"), Limit: usersOnAPage}
	users, next, err := r.Insight.StandingsOf(r.ctx, r.caller, name, insight.StandingQuery{Page: page})
	s.users, s.pager = standingsOf(users), newPager(r, next)
	return s, err
}

func (s *budgetStanding) about() g.Node {
	whose := "`" + s.For + "`"
	switch {
	case s.For == ref.Everyone:
		whose = "all callers together"
	case s.Users != nil:
		whose = "each user who has no budget of their own"
	case s.For == ref.EachUser:
		whose = "each user. These figures are yours"
	}
	return ui.Prose(s.Figure(s.Amount) + " " + s.Currency + " a " + string(s.Per) + " for " + whose + ".")
}

func (s *budgetStanding) callsButton() g.Node {
	switch {
	case s.Users != nil:
		return nil
	case s.seesAll:
		return ui.LinkButton(s.callsAddress(), "See the calls")
	}
	return ui.LinkButton(s.callsAddress(), "See your calls")
}

func (s *budgetStanding) cards() g.Node {
	resets := ui.Stat("Resets", ui.Date(s.Resets), "00:00 UTC, "+ui.Relative(s.Resets, s.now))
	if s.Users != nil {
		return g.Group{
			ui.Stats(
				ui.Stat("Users who have spent", table.Count(s.Users.Spending), ui.Capital(s.when())),
				ui.Stat("Users refused", table.Count(s.Users.Spent), "For having spent it all"),
				resets,
			),
			s.usersCard(),
		}
	}
	return g.Group{
		s.verdict(),
		ui.Stats(
			ui.Stat("Spent", s.Figure(s.Spent)+" "+s.Currency, "of "+s.Figure(s.Amount)+" "+s.Currency+" "+s.when()),
			ui.Stat("Held", s.Figure(s.Held)+" "+s.Currency, "For calls that are running"),
			ui.Stat("Left", s.Figure(s.Left)+" "+s.Currency, "Neither spent nor held"),
			resets,
		),
	}
}

func (s *budgetStanding) verdict() g.Node {
	switch {
	case s.Amount.IsZero():
		return ui.Notice(ui.Bad, "Calls that cost money are refused, since the amount is 0.")
	case s.Reason == admission.BudgetSpent:
		return ui.Notice(ui.Bad, "This budget is spent. Calls that cost money are refused until "+ui.Time(s.Resets)+
			", unless it is raised.")
	case s.Reason == admission.BudgetHeld:
		return ui.Notice(ui.Warning, "What is left is held for running calls. New calls that cost money are refused until some end.")
	}
	return ui.Notice(ui.Good, "This budget has room, and refuses no call.")
}

func (s *budgetStanding) usersCard() g.Node {
	empty := ui.Empty("Nobody has spent anything "+s.when(), "Users appear here with their first call that costs money.")
	users := ui.TableOr(empty, s.users,
		ui.NodeColumn("User", func(u standing) g.Node {
			_, name := ref.Split(u.Spender)
			return ui.Link(u.callsAddress(), name)
		}),
		ui.NodeColumn("Spent", standing.gauge),
		ui.FigureColumn("Held", func(u standing) string { return u.Figure(u.Held) }),
		ui.FigureColumn("Left", func(u standing) string { return u.Figure(u.Left) }),
		ui.NodeColumn("Calls", standing.badge),
	)
	return ui.Card("Users, the nearest to the amount first", users, s.pager.buttons())
}
