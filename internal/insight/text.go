package insight

import (
	"cmp"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/render/table"
)

// WriteReport writes a report for a terminal.
func WriteReport(w io.Writer, r *ledger.Report) error {
	var page table.Page
	if len(r.Rows) == 0 {
		page.Say("No matching calls%s.", during(r.From, r.To))
		return page.Write(w)
	}
	page.Say("Calls%s.", during(r.From, r.To))
	by, overlap := ShownColumns(r.By), OverlapNote(r)
	sums := newSums(by, r.Rows, overlap != "")
	for _, row := range r.Rows {
		sums.add(keyNames(by, row.Key), row.Figures, &row.Overlap)
	}
	if len(by) > 0 {
		for _, total := range r.Totals {
			sums.add(across(by, "Total"), total, nil)
		}
	}
	page.Table(sums.table())
	if overlap != "" {
		page.Say("%s", overlap)
		page.Say("`spillway usage statement --by` splits such calls, and adds up.")
	}
	for _, total := range r.Totals {
		if other := total.Counts(); len(other) > 0 {
			page.Say("The usage includes %s.", ListCounts(other))
		}
		if total.EstimatedCalls > 0 {
			page.Say("The tokens of %s are estimated, and with them %s %s of the cost.",
				table.Plural(total.EstimatedCalls, "call"), total.EstimatedCost, total.Currency)
		}
		sayAll(&page, UnpricedWarnings(total.UnpricedCalls, total.Unpriced))
	}
	page.Say("Costs are per token and per use. `spillway usage statement` adds reservation fees.")
	return page.Write(w)
}

func keyNames(by []string, key ledger.RowKey) []string {
	names := make([]string, len(by))
	for i, column := range by {
		names[i] = cmp.Or(key.Name(column), "(none)")
	}
	return names
}

// across returns the cells of a label that stands in place of a row's key.
func across(by []string, label string) []string {
	return append([]string{label}, make([]string, len(by)-1)...)
}

func headings(by []string, more ...string) (header []string) {
	for _, column := range by {
		header = append(header, strings.ToUpper(column[:1])+column[1:])
	}
	return append(header, more...)
}

func during(from, to time.Time) string {
	when := func(t time.Time) string { return strings.TrimSuffix(t.UTC().Format(time.DateTime), " 00:00:00") }
	switch {
	case from.IsZero() && to.IsZero():
		return " at any time"
	case to.IsZero():
		return " since " + when(from) + " UTC"
	case from.IsZero():
		return " before " + when(to) + " UTC"
	}
	return " from " + when(from) + " until just before " + when(to) + " UTC"
}

func sayAll(page *table.Page, sentences []string) {
	for _, sentence := range sentences {
		page.Say("%s", sentence)
	}
}

// sums is a table of ledger.Figures.
type sums struct {
	priced
	hasOverlap    bool
	overlapPlaces int
}

func newSums(by []string, rows []ledger.Row, hasOverlap bool) *sums {
	header := headings(by, "Calls", "Refused", "Failed", "Spilled", "Input tokens", "Cached", "Output tokens")
	if hasOverlap {
		header = append(header, "Overlap, calls", "Overlap, cost")
	}
	s := &sums{priced: priced{rows: table.New(header...)}, hasOverlap: hasOverlap}
	for i := range rows {
		s.overlapPlaces = max(s.overlapPlaces, placesOf(&rows[i].OverlapCost))
	}
	return s
}

// add takes no overlap for a total.
func (s *sums) add(cells []string, f ledger.Figures, overlap *ledger.Overlap) {
	for _, n := range []int64{f.Calls, f.Refused, f.Failed, f.Spilled, f.InputTokens, f.CachedInputTokens, f.OutputTokens} {
		cells = append(cells, table.Count(n))
	}
	if s.hasOverlap && overlap == nil {
		cells = append(cells, "", "")
	} else if s.hasOverlap {
		cells = append(cells, table.Count(overlap.OverlapCalls), withPlaces(&overlap.OverlapCost, s.overlapPlaces))
	}
	s.addRow(cells, f.Cost, f.Currency)
}

// WriteCalls writes a page of calls for a terminal.
func WriteCalls(w io.Writer, calls ledger.Page) error {
	var page table.Page
	if len(calls.Calls) == 0 {
		page.Say("No matching calls.")
		return page.Write(w)
	}
	lines := priced{rows: table.New("Time, UTC", "Request id", "Principal", "Service", "Status", "Outcome", "Input", "Output")}
	for _, c := range calls.Calls {
		lines.addRow([]string{
			c.Time.UTC().Format(time.DateTime), c.RequestID, cmp.Or(c.Principal, table.None), ServiceAsked(&c, table.None),
			strconv.Itoa(c.Status), outcome(&c) + Repeats(&c), table.Count(c.InputTokens), table.Count(c.OutputTokens),
		}, c.Cost, c.Currency)
	}
	page.Table(lines.table())
	if calls.Next != "" {
		page.Say("There are older calls. Raise --limit, or export them all with --csv.")
	}
	page.Say("`spillway explain REQUEST_ID` says what happened to a call.")
	return page.Write(w)
}

// ServiceAsked is a call's service, or else the unknown name that it asked for, or else none.
func ServiceAsked(c *ledger.Call, none string) string {
	if c.Service == "" && c.ModelAsked == ledger.NotKept {
		return "(unknown, not kept)"
	}
	if c.Service == "" && c.ModelAsked != "" {
		return c.ModelAsked + " (unknown)"
	}
	return cmp.Or(c.Service, none)
}

// RefusedFor follows the reason of a call that was refused for a header or a path, and is empty for any other.
func RefusedFor(c *ledger.Call) string {
	if c.RefusedFor == "" {
		return ""
	}
	return " (" + c.RefusedFor + ")"
}

// Repeats follows the outcome of a row that stands for several calls, and is empty for any other.
func Repeats(c *ledger.Call) string {
	if c.Repeats == 0 {
		return ""
	}
	return ", and " + table.Count(c.Repeats) + " more like it"
}

func outcome(c *ledger.Call) string {
	if c.Ending == ledger.Refused {
		return "refused: " + c.Reason + RefusedFor(c)
	}
	var words []string
	if c.Tier != "" {
		words = append(words, c.Tier)
	}
	if c.Spilled {
		words = append(words, "spilled")
	}
	hasFailed := c.Ending == ledger.Failed || c.Ending == ledger.UpstreamCut
	if hasFailed && c.Reason != "" {
		words = append(words, string(c.Ending)+" ("+c.Reason+")")
	} else if c.Ending != ledger.Complete || words == nil {
		words = append(words, string(c.Ending))
	}
	if c.Estimated {
		words = append(words, "estimated")
	}
	if len(c.Unpriced) > 0 {
		words = append(words, "no price for "+strings.Join(c.Unpriced, " or "))
	}
	return strings.Join(words, ", ")
}
