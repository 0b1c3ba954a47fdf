package insight

import (
	"io"
	"strings"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/render/table"
)

// WriteStatement writes a statement for a terminal.
func WriteStatement(w io.Writer, s *ledger.Statement) error {
	var page table.Page
	if len(s.Totals) == 0 {
		page.Say("No matching charges in %s.", s.Month)
		return page.Write(w)
	}
	page.Say("Statement for %s, in UTC.", s.Month)
	if len(s.By) > 0 {
		page.Table(chargeTable(s))
		sayAll(&page, ChargeNotes(s))
	} else {
		page.Table(feeAndTierTable(s))
	}
	for _, t := range s.Totals {
		page.Say("Of %s %s spent per token, %s (%s) rests on estimated tokens.",
			t.TokenSpend, t.Currency, t.EstimatedSpend, table.Percent(t.EstimatedShare))
		sayAll(&page, StatementWarnings(t))
	}
	if len(s.Fees) > 0 {
		page.Say("A reservation's fee is the part of its price that falls in the whole month, by time.")
	} else {
		page.Say("This has no reservation fees. " +
			"They are shown only to admins and viewers, and with no filter but a workspace or an endpoint.")
	}
	return page.Write(w)
}

func feeAndTierTable(s *ledger.Statement) *table.Table {
	lines := priced{rows: table.New("Charge", "For")}
	for _, f := range s.Fees {
		what := table.Count(f.Units) + " units, " + f.Start.Format(time.DateOnly) + " to " + f.End.Format(time.DateOnly)
		lines.addRow([]string{"Reservation " + f.Endpoint + "/" + f.Reservation, what}, f.Fee, f.Currency)
	}
	for _, t := range s.Tiers {
		if tier := t.Key[ledger.ByTier]; tier != "" {
			what := table.Plural(t.Calls, "call") + ", " + table.Plural(t.InputTokens+t.OutputTokens, "token")
			lines.addRow([]string{"Tokens, " + tier, what}, t.Cost, t.Currency)
		}
	}
	for _, total := range s.Totals {
		lines.addRow([]string{"Total", ""}, &total.Total, total.Currency)
	}
	return lines.table()
}

func chargeTable(s *ledger.Statement) *table.Table {
	by := ShownColumns(s.By)
	lines := priced{rows: table.New(headings(by, "Note", "Reservation fees", "Per token", "To the cent")...)}
	// The spend is not rounded, or its column would not add up.
	places := placesOf(nil)
	for i := range s.Charges {
		places = max(places, placesOf(&s.Charges[i].TokenSpend))
	}
	add := func(cells []string, fees, spend, rounded, amount money.Amount, currency string) {
		cells = append(cells, table.Money(&fees), withPlaces(&spend, places), table.Money(&rounded))
		lines.addRow(cells, &amount, currency)
	}
	for _, c := range s.Charges {
		names := keyNames(by, c.Key)
		if c.Kind == ledger.ChargeForIdle {
			names = across(by, "Idle, "+c.Reservation)
		}
		add(append(names, strings.Join(ChargeMarks(c), ", ")),
			c.ReservationFees, c.TokenSpend, c.Rounded, c.Amount, c.Currency)
	}
	for _, t := range s.Totals {
		add(append(across(by, "Total"), ""),
			t.ReservationFees, t.TokenSpend, money.Amount{Decimal: t.Total.Round(2)}, t.Total, t.Currency)
	}
	return lines.table()
}
