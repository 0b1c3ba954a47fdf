package integration

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// monitored has something for every metric. Its pool takes one call, and the rest spill.
func monitored(p *provider) string {
	return fmt.Sprintf(`
models: [{name: m, price: {input: 1000, output: 1000}, unit: {tokens_per_minute: 0.001}}]
endpoints:
  - {name: pool, model: m, capacity: reserved, url: %[1]s/v1, reservations: [{name: r, units: 50, term: 1_month, start: %[2]s}]}
  - {name: paid, model: m, url: %[1]s/v1, tpm: 100000, max_concurrent: 8}
services:
  - name: chat
    can_query: [everyone]
    destinations: [pool]
    fallbacks: [paid]
    rate_limits: {service: {qpm: 1000}, users: {nightly-report: {qpm: 1, tpm: 1}}, service_principals: {nightly: {qpm: 2, tpm: 9999, per: day}}}
    shadow_rate_limits: {user_default: {qpm: 1, per: day}}
budgets: [{name: cap, for: 'service:chat', amount: 100, per: month}]
`, p.URL, daysAgo(26))
}

func (g *gateway) metricsPage() string {
	g.tb.Helper()
	return send(http.MethodGet, g.Admin+"/metrics", admin, "").expect(g.tb, http.StatusOK).Body
}

// awaitMetrics returns the first page that has a line starting with each of lines.
func (g *gateway) awaitMetrics(lines ...string) (page string) {
	g.tb.Helper()
	for _, line := range lines {
		testenv.Eventually(g.tb, "the metric "+line, func() bool {
			page = g.metricsPage()
			return strings.Contains(page, "\n"+line)
		})
	}
	return page
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	p := startProvider(t, simulator.Options{OutputTokens: 20})
	g := startOnWarmEnvoy(t, monitored(p))
	g.chat(nightly, "chat").expect(t, http.StatusOK, "x-spillway-tier", "reserved")
	g.chat(nightly, "chat", `"stream":true`).expect(t, http.StatusOK, "x-spillway-tier", "standard")
	g.chat(nightly, "chat").expect(t, http.StatusTooManyRequests)
	g.chat(nightly, "typed-by-a-caller").expect(t, http.StatusNotFound)
	g.chat("typed-by-a-caller", "chat").expect(t, http.StatusUnauthorized)
	page := g.awaitMetrics(
		"spillway_calls_live 0\n", "spillway_xds_envoys 1\n", "spillway_ledger_backlog 0\n", "go_goroutines ",
		`spillway_calls_total{api="chat",ending="complete",endpoint="pool",service="chat",status="200",tier="reserved",tier_asked="reserved"} 1`,
		`spillway_tokens_total{endpoint="paid",service="chat",tier="standard",type="output"} 20`,
		`spillway_spilled_calls_total{service="chat",tier="standard"} 1`,
		`spillway_refusals_total{reason="rate_limited",rule="service_principal",service="chat",unit="qpm"} 1`,
		`spillway_refusals_total{reason="model_not_found",rule="",service="",unit=""} 1`,
		`spillway_conditions{kind="reservation_ending",subject="pool"} 1`,
	)
	if strings.Contains(page, "nightly") || strings.Contains(page, "typed-by") {
		t.Errorf("a caller shows in the metrics:\n%s", page)
	}

	t.Run("the examples name only what exists", func(t *testing.T) {
		labels := labelsByMetric(page)
		for _, q := range slices.Concat(dashboardQueries(t), ruleQueries(t)) {
			q.check(t, labels)
		}
	})

	g.write(monitored(p) + "mistake: 1\n")
	g.awaitMetrics("spillway_config_invalid 1\n")
	g.edit(monitored(p) + "currency: USD\n")
	g.awaitMetrics("spillway_config_invalid 0\n")
}

var (
	sampleLine = regexp.MustCompile(`(?m)^(\w+)(\{.*\})? `)
	labelMatch = regexp.MustCompile(`(\w+)(?:=~?|!=|!~)"[^"]*"`)
	grouping   = regexp.MustCompile(`\b(?:by|on|without|ignoring) ?\(([^)]*)\)`)
	// selector also matches functions and operators, which check tells by the bracket or the word.
	selector   = regexp.MustCompile(`\[.*?\]|\b([a-z_]\w*) ?(\(|\{.*?\})?`)
	shownLabel = regexp.MustCompile(`\{\{(\w+)\}\}|\$labels\.(\w+)`)
)

func labelsIn(text string) (names []string) {
	for _, m := range labelMatch.FindAllStringSubmatch(text, -1) {
		names = append(names, m[1])
	}
	return names
}

func labelsByMetric(page string) map[string][]string {
	labels := map[string][]string{}
	for _, m := range sampleLine.FindAllStringSubmatch(page, -1) {
		labels[m[1]] = labelsIn(m[2])
	}
	return labels
}

// promQuery is PromQL, with the legend or summary that shows its result.
type promQuery struct{ expr, shown string }

func (q promQuery) check(t *testing.T, labels map[string][]string) {
	t.Helper()
	need := func(names, among []string) {
		for _, name := range names {
			if !slices.Contains(among, name) {
				t.Errorf("there is no label %s for %s", name, q.expr)
			}
		}
	}
	var kept []string
	metrics := 0
	for _, m := range selector.FindAllStringSubmatch(grouping.ReplaceAllString(q.expr, ""), -1) {
		if m[2] == "(" || slices.Contains([]string{"", "and", "or", "bool", "sum", "min", "max"}, m[1]) {
			continue
		}
		has, ok := labels[m[1]]
		if !ok {
			t.Errorf("there is no metric %s for %s", m[1], q.expr)
		}
		need(labelsIn(m[2]), has)
		for _, group := range grouping.FindAllStringSubmatch(q.expr, -1) {
			kept = strings.Split(group[1], ", ")
			need(kept, has)
		}
		metrics++
	}
	for _, m := range shownLabel.FindAllStringSubmatch(q.shown, -1) {
		need([]string{m[1] + m[2]}, kept)
	}
	if metrics == 0 {
		t.Errorf("found no metric in %q", q.expr)
	}
}

func dashboardQueries(t *testing.T) (queries []promQuery) {
	file, err := os.ReadFile("../examples/monitoring/dashboard.json")
	check(t, err)
	for _, target := range gjson.GetBytes(file, "panels.#.targets|@flatten").Array() {
		queries = append(queries, promQuery{target.Get("expr").Str, target.Get("legendFormat").Str})
	}
	if !gjson.ValidBytes(file) || len(queries) != strings.Count(string(file), `"expr"`) {
		t.Fatalf("found only %d queries in the dashboard", len(queries))
	}
	variable := gjson.GetBytes(file, `templating.list.#(type=="query").query`).Str
	return append(queries, promQuery{expr: regexp.MustCompile(`label_values\((\w+), (\w+)\)`).ReplaceAllString(variable, "sum by ($2) ($1)")})
}

func ruleQueries(t *testing.T) (queries []promQuery) {
	file, err := os.ReadFile("../examples/monitoring/rules.yaml")
	check(t, err)
	var rules struct {
		Groups []struct {
			Rules []struct {
				Expr        string
				Annotations struct{ Summary string }
			}
		}
	}
	check(t, yaml.Unmarshal(file, &rules))
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			queries = append(queries, promQuery{rule.Expr, rule.Annotations.Summary})
		}
	}
	if len(queries) != strings.Count(string(file), "expr:") {
		t.Fatalf("found only %d rules", len(queries))
	}
	return queries
}

func TestLogFormatAndLevel(t *testing.T) {
	t.Parallel()
	yaml := oneEndpoint(closedURL(t)) + limitedService("chat", `{users: {nightly-report: {qpm: 1}}}`)
	g := startGateway(t, yaml, "--log-format", "json", "--log-level", "WARN")
	g.stop(syscall.SIGTERM)
	log := regexp.MustCompile(`Spillway is ready.\n(  .*\n)+`).ReplaceAllString(g.log(), "")
	for line := range strings.Lines(log) {
		if !gjson.Valid(line) || gjson.Get(line, "level").Str == "INFO" {
			t.Errorf("logged %s", line)
		}
	}
	if !strings.Contains(log, `"level":"WARN"`) || !strings.Contains(log, "nightly-report") {
		t.Errorf("no warning of the unlisted user in %s", log)
	}
	for _, flag := range []string{"--log-format", "--log-level"} {
		expectFailure(t, flag, "run", "--config", g.Config+".absent", flag, "loud")
	}
}
