package integration

import (
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// billed has prices that no float holds, an expired reservation, and a limit that refuses cat's third call.
func billed(url string) string {
	return fmt.Sprintf(`
models:
  - name: glm
    price: {input: 0.61, cached_input: 0.13, output: 2.27}
    priority_price: {input: 1.07, cached_input: 0.19, output: 3.83}
    unit: {tokens_per_minute: 1000, monthly_price: {1_month: 180, 3_months: 150}}
endpoints:
  - {name: pool, model: glm, capacity: reserved, url: %[1]s/v1, reservations: [{name: old, units: 50, term: 1_month, start: 2025-04-16}]}
  - {name: shared, model: glm, url: %[1]s/v1, priority: {}}
services:
  - {name: chat, can_query: [everyone], destinations: [shared], rate_limits: {users: {cat: {qpm: 2, per: day}}}}
  - {name: code, can_query: [everyone], destinations: [shared]}
`, url)
}

// bill is figures worked out from the provider's own count.
type bill struct {
	calls, input, output int64
	cost                 decimal.Decimal
}

func (b bill) plus(c simulator.Call) bill {
	// Cents per million tokens: input, cached input and output.
	price := map[string][3]int{simulator.Standard: {61, 13, 227}, simulator.Priority: {107, 19, 383}}[c.ServedTier]
	cost := (c.Usage.Input-c.Usage.CachedInput)*price[0] + c.Usage.CachedInput*price[1] + c.Usage.Output*price[2]
	return bill{b.calls + 1, b.input + int64(c.Usage.Input), b.output + int64(c.Usage.Output), b.cost.Add(decimal.New(int64(cost), -8))}
}

func (b bill) String() string { return fmt.Sprint(b.calls, b.input, b.output, b.cost) }

func billOf(field func(string) string) string {
	return strings.Join([]string{field("calls"), field("input_tokens"), field("output_tokens"), field("cost")}, " ")
}

// records reads a CSV into a map for each row.
func records(tb testing.TB, text string) (rows []map[string]string) {
	tb.Helper()
	lines, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	check(tb, err)
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, cell := range line {
			row[lines[0][i]] = cell
		}
		rows = append(rows, row)
	}
	return rows
}

// billTraffic makes calls, and returns their bills by grouping and key, such as "service" and "chat".
func billTraffic(g *gateway, p *provider) map[string]map[string]bill {
	callers := []struct{ key, name, workspace, groups string }{
		{ana, "ana", "default", "research"}, {bob, "bob", "default", "research ops"}, {nightly, "nightly", "batch", ""},
	}
	bills := map[string]map[string]bill{}
	for i := range 24 {
		who, service, project := callers[i%3], []string{"chat", "code"}[i%2], []string{"=1+1", "search", "search", "ads"}[i%4]
		tier := `"service_tier":"` + []string{"priority", "default"}[min(1, i%5)] + `"`
		r := g.post(who.key, "/v1/chat/completions", promptBody(service, strings.Repeat("word ", 7+31*i), tier), "x-spillway-tags", "project="+project).expect(g.tb, 200)
		served := p.call(r.ID())
		for by, keys := range map[string]string{
			"service": service, "principal": who.name, "workspace": who.workspace, "group": who.groups, "endpoint": "shared", "tier": served.ServedTier,
			"tag:project": project, "tag": "project=" + project, "day": g.row(r.ID()).Time.UTC().Format(time.DateOnly),
		} {
			if bills[by] == nil {
				bills[by] = map[string]bill{}
			}
			for key := range strings.SplitSeq(keys, " ") {
				bills[by][key] = bills[by][key].plus(served)
			}
		}
	}
	return bills
}

func TestReportsEqualTheProvidersBill(t *testing.T) {
	t.Parallel()
	p := startProvider(t, simulator.Options{Priority: true, CachedFraction: 0.3})
	g := startOnWarmEnvoy(t, billed(p.URL))
	o, bills := operator{g, admin}, billTraffic(g, p)
	total := bills["endpoint"]["shared"]

	for by, rows := range bills {
		want, fromJSON, fromCSV := map[string]string{}, map[string]string{}, map[string]string{}
		for key, b := range rows {
			want[key] = b.String()
		}
		for _, row := range gjson.Get(o.ok("usage --last 1d --json --by "+by), "rows").Array() {
			fromJSON[row.Get("key").Map()[by].Str] = billOf(func(name string) string { return row.Get(name).String() })
		}
		for _, row := range records(t, o.ok("usage --last 1d --csv --by "+by)) {
			fromCSV[strings.TrimPrefix(row[by], "'")] = billOf(func(name string) string { return row[name] })
		}
		if !maps.Equal(fromJSON, want) || !maps.Equal(fromCSV, want) {
			t.Errorf("by %s:\nwant %v\nJSON %v\nCSV  %v", by, want, fromJSON, fromCSV)
		}
	}
	o.ok("usage --last 1d --by tag:project --csv", "\n'=1+1,")
	o.ok("usage --last 1d --by principal", "service_principal:nightly", total.cost.String())
	o.ok("usage --last 1d --json --principal user:bob --tag project=ads", `"calls": 2,`)
	o.ok("usage --last 1d --tag project=ads --tag other=x", "No matching calls")
	o.ok("usage --month 2025-04", "No matching calls from 2025-04-01 until just before 2025-05-01 UTC")
	o.ok("usage availability", "priority", "100.00%")
	o.run("", "usage --by colour", 1, "use service, principal")
	o.run("", "usage calls --csv --from 2027-02-01 --to 2027-01-01", 1, "before it starts")

	series := g.api(admin, "GET", "/usage/series?by=tier&step=1h", "").expect(t, 200)
	if got, want := series.JSON(`tiers.#(tier=="priority").successful`).Int(), bills["tier"]["priority"].calls; got != want || want != 5 {
		t.Errorf("%d successful priority calls, want %d", got, want)
	}

	var exported decimal.Decimal
	rows, lines := records(t, o.ok("usage calls --csv")), slices.Collect(strings.Lines(o.ok("usage calls --jsonl")))
	if len(rows) != 24 || len(lines) != 24 {
		t.Fatalf("%d rows and %d lines for 24 calls", len(rows), len(lines))
	}
	for i, row := range rows {
		if exported = exported.Add(decimal.RequireFromString(row["cost"])); row["request_id"] != gjson.Get(lines[i], "request_id").Str {
			t.Errorf("row %d differs from %s", i, lines[i])
		}
	}
	if !exported.Equal(total.cost) {
		t.Errorf("the export costs %s, want %s", exported, total.cost)
	}
	o.ok("usage calls --limit 1", rows[23]["request_id"], "There are older calls")

	// The calls may straddle the end of a month.
	var stated decimal.Decimal
	for _, month := range slices.Compact([]string{rows[0]["time"][:7], rows[23]["time"][:7]}) {
		stated = stated.Add(decimal.RequireFromString(gjson.Get(o.ok("usage statement --json --month "+month), "totals.0.total").Str))
	}
	if !stated.Equal(total.cost) {
		t.Errorf("the statement has %s, want %s", stated, total.cost)
	}
	// 50 units at 180, with 15 of their 30 days in each month.
	o.ok("usage statement --month 2025-04", "pool/old", "4,500.00")
	o.ok("usage statement --month 2025-05 --workspace default --csv", "2025-05,reservation,pool,old,50,", ",4500,")
	for _, none := range []string{"2025-06", "2025-04 --workspace batch", "2025-04 --service chat", "2025-04 --key " + ana} {
		o.ok("usage statement --month "+none, "No matching charges")
	}

	own := operator{g, bob}
	if got := gjson.Get(own.ok("usage --last 1d --json"), "totals.0"); billOf(func(name string) string { return got.Get(name).String() }) != bills["principal"]["bob"].String() {
		t.Errorf("bob sees %s, want %v", got, bills["principal"]["bob"])
	}
	for _, command := range []string{"usage --last 1d --by principal --group research", "usage calls", "usage calls --csv", "usage calls --jsonl"} {
		if shown := own.ok(command, "bob"); strings.Contains(shown, "ana") || strings.Contains(shown, "nightly") {
			t.Errorf("%s shows bob others' calls:\n%s", command, shown)
		}
	}
	if calls := g.api(bob, "GET", "/usage/series", "").expect(t, 200).JSON("lines.0.total.calls").Int(); calls != 8 {
		t.Errorf("bob's series has %d calls", calls)
	}
	own.run("", "usage --principal ana", 1, "only admins")
	own.run("", "usage --principal service_principal:bob", 1, "only admins")
}

func TestATagCannotSteerATerminal(t *testing.T) {
	t.Parallel()
	g := startGateway(t, withoutPriority(billed(startProvider(t, simulator.Options{}).URL)))
	g.row(g.post(ana, "/v1/chat/completions", chatBody("chat"), "x-spillway-tags", "note=a\u202eb").expect(t, 200).ID())
	if shown := (operator{g, admin}).ok("usage --last 1d --by tag", "note=a"); strings.Contains(shown, "\u202e") {
		t.Errorf("%q", shown)
	}
}

func TestExplainAgreesWithTheNextCall(t *testing.T) {
	t.Parallel()
	g := startOnWarmEnvoy(t, billed(startProvider(t, simulator.Options{Priority: true}).URL))
	own, boss := operator{g, cat}, operator{g, admin}
	var last reply
	for left := int64(2); left >= 0; left-- {
		own.ok("explain --service chat --priority", "user:cat")
		said := gjson.Parse(boss.ok("explain --service chat --priority --principal cat --json"))
		if got := said.Get(`buckets.#(owner=="user:cat").left`); !got.Exists() || got.Int() != left {
			t.Fatalf("want %d left in %s", left, said)
		}
		last = g.chat(cat, "chat", `"service_tier":"priority"`)
		if lane := said.Get("ladders.0.lanes.#(serves==true)"); left > 0 {
			last.expect(t, 200, "x-spillway-endpoint", lane.Get("endpoint").Str, "x-spillway-tier", lane.Get("tier").Str)
			own.ok("explain "+g.row(last.ID()).RequestID, "at the priority price")
		} else if last.expect(t, 429); said.Get("refusal.rule").Str != g.row(last.ID()).Rule {
			t.Errorf("%s, and then %v", said, last)
		}
	}
	own.ok("explain "+last.ID(), "refused it with status 429")
	boss.ok("explain "+last.ID(), "cat called chat")
	operator{g, ana}.run("", "explain "+last.ID(), 1, "no call that you may see")
	own.run("", "explain --service chat --principal ana", 1, "only admins")
	own.run("", "explain --service chta", 1, "did you mean `chat`")
	own.run("", "explain --service chat --api telex", 1, "does not speak")
	boss.run("", "explain --service chat --principal nobody", 1, "no such principal")
}

func TestExplainSeesAnotherReplicasCalls(t *testing.T) {
	t.Parallel()
	yaml := withoutPriority(billed(startProvider(t, simulator.Options{}).URL))
	counters := testenv.Memcached(t).URL + patientStore
	a, b := startGateway(t, yaml, "--counters", counters), startGateway(t, yaml, "--counters", counters)
	asking := operator{b, cat}
	asking.ok("explain --service chat", "would be admitted")
	a.chat(cat, "chat").expect(t, 200)
	a.chat(cat, "chat").expect(t, 200)
	testenv.Eventually(t, "the other replica's explanation", func() bool { return strings.Contains(asking.ok("explain --service chat"), "would be refused") })
	b.chat(cat, "chat").expect(t, 429)
}
