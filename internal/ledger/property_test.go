package ledger_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// Reports and pages are checked against plain sums over the calls, which span the time when
// roll-ups by the minute end, and lie partly in the journal. Half are stored as schema 4 did.
func TestRollUpsEqualTheSumOfCalls(t *testing.T) {
	t.Parallel()
	testenv.Bulk(t)
	each(t, func(t *testing.T, l *ledger.Ledger, d *db.DB) {
		calls := recent(1500, 80*time.Hour)
		for i, c := range calls {
			if i%7 == 0 {
				c.Cost = nil
			}
			if i%11 == 0 {
				c.Currency, c.Groups = "EUR", nil
			}
			if i%13 == 0 && c.Model != "" {
				c.Model, c.KeyID = "earlier", "k1"
			}
			if i%9 == 0 && c.Endpoint != "" {
				first := ledger.Attempt{Endpoint: []string{"down", "flaky"}[i%2], Tier: "standard", Status: 500}
				c.Attempts, c.Reason = append([]ledger.Attempt{first}, c.Attempts...), strings.Trim(c.Reason+",upstream_error", ",")
				c.Lanes = c.InferredOffers()
			}
			if i%4 < 2 {
				// Schema 4 had no such outcomes as the later calls have.
				c.Lanes = nil
			}
			if i%4 >= 2 && i%5 == 0 && c.Ending == ledger.Complete {
				c.AudioInputTokens, c.Uses, c.Unpriced = int64(i), map[string]int64{"web_search": 2}, []string{"audio_input"}
			}
		}
		for round := range 4 {
			for i := round; i < len(calls); i += 4 {
				l.Record(calls[i])
			}
			check(t, l.Flush(t.Context()))
			switch round {
			case 0, 2:
				check(t, l.Fold(t.Context()))
			case 1:
				check(t, ledger.StoreAsSchema4(t.Context(), d))
			}
		}
		rapid.Check(t, func(t *rapid.T) {
			f := drawFilter(t, calls)
			want := slices.DeleteFunc(slices.Clone(calls), func(c *ledger.Call) bool { return !matches(f, c) })
			by := rapid.SliceOfNDistinct(rapid.SampledFrom(strings.Fields(
				"service principal group workspace key tag tag:env endpoint model tier day hour")), 0, 3, rapid.ID).Draw(t, "by")
			report, err := l.Report(t.Context(), f, by...)
			check(t, err)
			same(t, "rows", report.Rows, addUp(want, f, report.By))
			for i, total := range addUp(want, f, nil) {
				same(t, "total", report.Totals[i], total.Figures)
			}
			if len(report.Rows) > 0 {
				row := rapid.SampledFrom(report.Rows).Draw(t, "row")
				ofRow, _ := f.Row(row.Key)
				ofRow.Currency = row.Currency
				same(t, "the calls of a row", len(scan(t.Context(), t, l, ofRow)), row.Calls)
			}
			same(t, "scan", ids(scan(t.Context(), t, l, f)), ids(want))
			slices.Reverse(want)
			same(t, "pages", pageThrough(t, l, f, 1+len(want)/3), ids(want))
		})
	})
}

func pageThrough(t *rapid.T, l *ledger.Ledger, f ledger.Filter, limit int) (ids []string) {
	for cursor := ""; ; {
		page, err := l.Calls(t.Context(), f, cursor, limit)
		check(t, err)
		for _, c := range page.Calls {
			ids = append(ids, c.RequestID)
		}
		if cursor = page.Next; cursor == "" {
			return ids
		}
	}
}

func ids(calls []*ledger.Call) (ids []string) {
	for _, c := range calls {
		ids = append(ids, c.RequestID)
	}
	return ids
}

func drawFilter(t *rapid.T, calls []*ledger.Call) (f ledger.Filter) {
	pick := func() *ledger.Call { return calls[rapid.IntRange(0, 1<<30).Draw(t, "call")*7919%len(calls)] }
	edge := func() time.Time {
		return pick().Time.Truncate(rapid.SampledFrom([]time.Duration{0, time.Minute, time.Hour, 24 * time.Hour}).Draw(t, "edge"))
	}
	if f.From, f.To = edge(), edge(); f.To.Before(f.From) {
		f.From, f.To = f.To, f.From
	}
	c := pick()
	for _, edit := range rapid.SliceOfN(rapid.SampledFrom([]func(){
		func() { f.From = time.Time{} },
		func() { f.To = time.Time{} },
		func() { f.Principal, f.PrincipalKind = c.Principal, c.PrincipalKind },
		func() { f.Group = "division1" },
		func() { f.KeyID = c.KeyID },
		func() { f.Workspace = c.Workspace },
		func() { f.Tags = c.Tags },
		func() { f.Service = c.Service },
		func() { f.Endpoint = c.Endpoint },
		func() { f.Tier = c.Tier },
		func() { f.Status = 429 },
		func() { f.Ending = c.Ending },
		func() { f.Model = c.Model },
		func() { f.Rule = c.Rule },
		func() { f.Reason = "upstream_error" },
		func() { f.Spilled = &c.Spilled },
		func() { f.Unpriced = new(c.Cost == nil) },
		func() { f.Without = []string{"group"} },
		func() { f.Without = []string{"tag:env"} },
		func() { f.Lane = ledger.LaneFilter{Endpoint: "flaky", Count: ledger.CountFailed} },
	}), 0, 3).Draw(t, "filters") {
		edit()
	}
	return f
}

func matches(f ledger.Filter, c *ledger.Call) bool {
	for key, value := range f.Tags {
		if c.Tags[key] != value {
			return false
		}
	}
	wasAtFlaky := len(c.Attempts) > 0 && c.Attempts[0].Endpoint == "flaky"
	for _, leftOut := range []bool{
		f.Lane.Endpoint != "" && !wasAtFlaky, !strings.Contains(c.Reason, f.Reason),
		f.Spilled != nil && *f.Spilled != c.Spilled, f.Unpriced != nil && *f.Unpriced != (c.Cost == nil),
		slices.Contains(f.Without, "group") && len(c.Groups) > 0, slices.Contains(f.Without, "tag:env") && c.Tags["env"] != "",
	} {
		if leftOut {
			return false
		}
	}
	want := []string{f.Model, f.Rule, f.Principal, f.PrincipalKind, f.Workspace, f.Service, f.Endpoint, f.Tier, string(f.Ending), f.KeyID}
	got := []string{c.Model, c.Rule, c.Principal, c.PrincipalKind, c.Workspace, c.Service, c.Endpoint, c.Tier, string(c.Ending), c.KeyID}
	return slices.EqualFunc(want, got, func(w, g string) bool { return w == "" || w == g }) &&
		!c.Time.Before(f.From) && (f.To.IsZero() || c.Time.Before(f.To)) &&
		cmp.Or(f.Status, c.Status) == c.Status && (f.Group == "" || slices.Contains(c.Groups, f.Group))
}

func valuesOf(c *ledger.Call, f ledger.Filter, column string) (values []string) {
	switch {
	case column == "group" && f.Group != "":
		return []string{f.Group}
	case column == "group" && len(c.Groups) > 0:
		return c.Groups
	case column == "tag" && len(c.Tags) > 0:
		for key, value := range c.Tags {
			values = append(values, key+"="+value)
		}
		return values
	}
	return []string{map[string]string{
		"service": c.Service, "principal": c.Principal, "principal_kind": c.PrincipalKind, "workspace": c.Workspace,
		"tag:env": c.Tags["env"], "endpoint": c.Endpoint, "tier": c.Tier, "model": c.Model, "key": c.KeyID,
		"day": c.Time.Format(time.DateOnly), "hour": c.Time.Truncate(time.Hour).Format(time.RFC3339),
	}[column]}
}

func addUp(calls []*ledger.Call, f ledger.Filter, by []string) []ledger.Row {
	rows := map[string]*ledger.Row{}
	var place func(c *ledger.Call, values []string)
	place = func(c *ledger.Call, values []string) {
		if len(values) < len(by) {
			for _, value := range valuesOf(c, f, by[len(values)]) {
				place(c, append(slices.Clip(values), value))
			}
			return
		}
		name := strings.Join(values, "\x00") + "\x00" + c.Currency
		if rows[name] == nil {
			rows[name] = &ledger.Row{Key: map[string]string{}, Figures: ledger.Figures{Currency: c.Currency, Cost: amount("0")}}
			for i, column := range by {
				rows[name].Key[column] = values[i]
			}
		}
		add(&rows[name].Figures, c)
		if slices.ContainsFunc(by, func(column string) bool { return len(valuesOf(c, f, column)) > 1 }) {
			rows[name].OverlapCalls++
			rows[name].OverlapCost = rows[name].OverlapCost.Plus(*cmp.Or(c.Cost, amount("0")))
		}
	}
	for _, c := range calls {
		place(c, nil)
	}
	sorted := []ledger.Row{}
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		if rows[name].UnpricedCalls > 0 && rows[name].Cost.IsZero() {
			rows[name].Cost = nil
		}
		sorted = append(sorted, *rows[name])
	}
	return sorted
}

func add(f *ledger.Figures, c *ledger.Call) {
	for n, counts := range map[*int64]bool{
		&f.Calls: true, &f.Refused: c.Ending == ledger.Refused, &f.Failed: c.Ending == ledger.Failed || c.Ending == ledger.UpstreamCut,
		&f.ClientLeft: c.Ending == ledger.ClientLeft, &f.Spilled: c.Spilled, &f.UnpricedCalls: c.Cost == nil, &f.EstimatedCalls: c.Estimated,
	} {
		if counts {
			*n++
		}
	}
	f.InputTokens += c.InputTokens
	f.CachedInputTokens += c.CachedInputTokens
	f.OutputTokens += c.OutputTokens
	f.AudioInputTokens += c.AudioInputTokens
	if c.Uses != nil {
		f.Uses = map[string]int64{"web_search": f.Uses["web_search"] + c.Uses["web_search"]}
		f.Unpriced = map[string]int64{"audio_input": f.Unpriced["audio_input"] + 1}
	}
	if c.Cost != nil {
		*f.Cost = f.Cost.Plus(*c.Cost)
		if c.Estimated {
			f.EstimatedCost = f.EstimatedCost.Plus(*c.Cost)
		}
	}
}
