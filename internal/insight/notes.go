package insight

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/render/table"
)

// The sentences that the command line and the console both put beside their figures. Each is empty,
// or nil, when there is nothing to say.

// UnpricedWarnings say what the cost of some calls leaves out, or only guesses.
func UnpricedWarnings(calls int64, things map[string]int64) (warnings []string) {
	if calls > 0 {
		warnings = append(warnings, fmt.Sprintf("The cost leaves out %s that had no price.", table.Plural(calls, "call")))
	}
	if len(things) > 0 {
		warnings = append(warnings, "The cost may differ from the invoice, since there was no price for "+
			unpricedThings(things)+".")
	}
	return warnings
}

// StatementWarnings are the UnpricedWarnings of a statement.
func StatementWarnings(t ledger.StatementTotal) []string {
	warnings := UnpricedWarnings(t.UnpricedCalls, t.Unpriced)
	if n := int64(t.UnpricedReservations); n > 0 {
		warnings = append(warnings, fmt.Sprintf("The cost leaves out %s that had no price.", table.Plural(n, "reservation")))
	}
	return warnings
}

// ListCounts writes numbers with their names, as in "audio input tokens: 1,200; web search: 3".
func ListCounts(counts map[string]int64) string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		items = append(items, strings.ReplaceAll(name, "_", " ")+": "+table.Count(counts[name]))
	}
	return strings.Join(items, "; ")
}

// OverlapNote explains the rows of a report that add up to more than its total.
func OverlapNote(r *ledger.Report) string {
	if !slices.ContainsFunc(r.Rows, func(row ledger.Row) bool { return row.OverlapCalls > 0 }) {
		return ""
	}
	return "The rows add up to more than the total: a call is in the row of each of its groups or tags, " +
		"and in the total once. The overlap is the part of a row that is in other rows too."
}

// ChargeNotes explain a statement's charges.
func ChargeNotes(s *ledger.Statement) (notes []string) {
	if len(s.Fees) > 0 {
		notes = append(notes, "Each fee is shared by weighted use of the reservation's capacity. The rest is idle.")
	}
	if slices.ContainsFunc(s.Charges, func(c ledger.Charge) bool { return c.Split }) {
		notes = append(notes, "A call with several groups or tags is split equally among them, in the lines marked split.")
	}
	for _, c := range s.Charges {
		if c.ToCome.IsPositive() {
			notes = append(notes, fmt.Sprintf("Of the idle part of %s, %s %s is for time that is still to come.",
				c.Reservation, table.Money(&c.ToCome), c.Currency))
		}
	}
	return notes
}

// ChargeMarks are the words that mark a line of a statement.
func ChargeMarks(c ledger.Charge) (marks []string) {
	if c.Split {
		marks = append(marks, "split")
	}
	if c.Unpriced {
		marks = append(marks, "partly unpriced")
	}
	return marks
}

// ShownColumns are those of a report's By that a table has. A principal's kind is part of its name there.
func ShownColumns(by []string) []string {
	return slices.DeleteFunc(slices.Clone(by), func(column string) bool { return column == "principal_kind" })
}
