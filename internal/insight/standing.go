package insight

import (
	"time"

	"github.com/shopspring/decimal"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/ref"
	"github.com/spillway-gateway/spillway/internal/render/table"
)

// Standing is how a budget stands in its present period.
type Standing struct {
	Budget  string `json:"budget"`
	For     string `json:"for" doc:"As the budget is written, such as group:research or each_user."`
	Spender string `json:"spender" doc:"Whose figures these are. Of a budget for each_user it is one user, unless none has spent anything."`

	Per      catalog.Period `json:"per" enum:"day,week,month"`
	Started  time.Time      `json:"started"`
	Resets   time.Time      `json:"resets"`
	Currency string         `json:"currency"`
	Amount   money.Amount   `json:"amount"`
	Spent    money.Amount   `json:"spent" doc:"The cost of the calls that have ended."`
	Held     money.Amount   `json:"held" doc:"What is set aside for the calls that are running."`
	Left     money.Amount   `json:"left" doc:"What is neither spent nor held. It is never below 0."`

	Refusing bool             `json:"refusing" doc:"Whether this budget now refuses calls that cost money."`
	Reason   admission.Reason `json:"reason,omitempty" enum:"budget_spent,budget_held"`
	Users    *Users           `json:"users,omitempty" doc:"Set where one row stands for all the users of a budget for each_user. Its figures are those of the nearest to the amount."`
}

// Users counts those of a budget for each_user.
type Users struct {
	Spending int `json:"spending" doc:"Those who have spent anything in this period."`
	Spent    int `json:"spent" doc:"Those who have spent it all."`
}

func newStanding(c *catalog.Catalog, b *catalog.Budget, level admission.BudgetLevel, now time.Time) Standing {
	s := Standing{
		Budget: b.Name, For: b.For, Spender: b.For, Per: b.Per, Currency: c.Currency, Amount: b.Amount,
		Spent: fromMicros(level.Spent), Held: fromMicros(level.Held),
		Refusing: level.Refusal != "", Reason: level.Refusal,
	}
	if b.IsDefault {
		s.For = ref.EachUser
	}
	s.Started, s.Resets = b.Per.Around(now)
	s.Left.Decimal = decimal.Max(decimal.Zero, s.Amount.Sub(s.Spent.Decimal).Sub(s.Held.Decimal))
	return s
}

// fromMicros drops the digits that only a bucket's floats have added.
func fromMicros(micros float64) money.Amount {
	return money.Amount{Decimal: decimal.NewFromFloat(micros).Round(3).Shift(-6)}
}

// Calls picks the calls that count against the budget in this period.
func (s *Standing) Calls() ledger.Filter {
	f := ledger.Filter{From: s.Started, To: s.Resets}
	switch kind, name := ref.Split(s.Spender); kind {
	case ref.Service:
		f.Service = name
	case ref.Group:
		f.Group = name
	case ref.Workspace:
		f.Workspace = name
	case ref.User, ref.ServicePrincipal:
		f.PrincipalKind, f.Principal = kind, name
	}
	return f
}

// Verdict says in a word or two what becomes of the spender's calls that cost money.
func (s *Standing) Verdict() string {
	switch {
	case s.Amount.IsZero():
		return "refused: amount is 0"
	case s.Reason == admission.BudgetSpent:
		return "refused: spent"
	case s.Reason == admission.BudgetHeld:
		return "refused: held"
	}
	return "allowed"
}

// Figure writes one of the standing's amounts as finely as its budget calls for.
func (s *Standing) Figure(a money.Amount) string { return table.MoneyBeside(a, s.Amount) }

// Whose names the spender, and says so if they stand for all the users of a default.
func (s *Standing) Whose() string {
	switch {
	case s.Spender == s.For:
		return s.For
	case s.Users != nil:
		return s.For + " (nearest of " + table.Count(s.Users.Spending) + ": " + s.Spender + ")"
	}
	return s.Spender
}

// StandingTable has a row for each of standings.
func StandingTable(standings []Standing) *table.Table {
	t := table.New("Budget", "For", "Amount", "Spent", "Held", "Left", "Calls", "Resets")
	for i := range standings {
		s := &standings[i]
		amount := s.Figure(s.Amount) + " " + s.Currency + " a " + string(s.Per)
		t.Add(s.Budget, s.Whose(), amount, s.Figure(s.Spent), s.Figure(s.Held), s.Figure(s.Left), s.Verdict(),
			s.Resets.Format("2006-01-02 15:04 UTC"))
	}
	return t
}
