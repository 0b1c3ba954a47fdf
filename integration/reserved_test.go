package integration

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/billing/reservation"
	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// slowPool is a model whose 50 units refill so slowly that a test sees only the bucket's capacity: 5,904 weighted
// tokens, with the pool's burst of a day. That admits six calls of 1,000, and a seventh only after 23 minutes.
const slowPool = `
models:
  - name: m
    price: {input: 1, output: 2}
    priority_price: {input: 3, output: 6}
    unit: {tokens_per_minute: 0.082, weights: {input: 1, cached_input: 0.1, output: 4}}
`

// weighs1000 answers with 1,000 weighted tokens: 500 fresh, 1,000 cached at 0.1 and 100 out at 4.
var weighs1000 = simulator.Options{Hook: always(simulator.Behaviour{InputTokens: 1500, CachedFraction: 0.66667, OutputTokens: 100})}

func poolAndShared(pool, shared *provider, poolSettings string) string {
	return slowPool + `
endpoints:
  - {name: pool, model: m, capacity: reserved, provider: vllm, burst: 24h, url: '` + pool.URL + `/v1', ` + poolSettings + `}
  - {name: shared, model: m, url: '` + shared.URL + `/v1'}
services:
  - {name: chat, can_query: [everyone], destinations: [pool], fallbacks: [shared]}
  - {name: strict, can_query: [everyone], destinations: [pool]}
`
}

func reserve(units ...int) string {
	var list []string
	for i, n := range units {
		list = append(list, fmt.Sprintf("{name: r%d, units: %d, term: 1_month, start: %s}", i, n, yesterday()))
	}
	return "reservations: [" + strings.Join(list, ", ") + "]"
}

// reservedUntilSpill fails unless exactly want calls in a row are reserved, and returns the next reply.
func (g *gateway) reservedUntilSpill(tb testing.TB, key string, want int) reply {
	tb.Helper()
	for range want {
		g.chat(key, "chat").expect(tb, http.StatusOK, "x-spillway-tier", "reserved", "x-spillway-reason", "")
	}
	return g.chat(key, "chat").expect(tb, http.StatusOK, "x-spillway-tier", "standard")
}

func TestReservationSpillsOnlyToFallbacks(t *testing.T) {
	t.Parallel()
	pool, shared := startProvider(t, weighs1000), startProvider(t, weighs1000)
	g := startOnWarmEnvoy(t, poolAndShared(pool, shared, reserve(50)))

	g.post(ana, chatPath, chatBody("chat"), "x-spillway-capacity", "never-reserved").
		expect(t, http.StatusOK, "x-spillway-tier", "standard", "x-spillway-reason", "caller_choice")
	if r := g.chat(ana, "chat", `"service_tier":"priority"`).expect(t, http.StatusOK, "x-spillway-tier", "reserved"); pool.call(r.ID()).Tier != "" {
		t.Error("the pool was asked for a tier")
	}
	g.reservedUntilSpill(t, ana, 5).expect(t, http.StatusOK, "x-spillway-reason", "reserved_exhausted")
	g.chat(ana, "strict").expect(t, http.StatusTooManyRequests, "x-spillway-reason", "reserved_exhausted")
	g.post(ana, chatPath, chatBody("chat"), "x-spillway-capacity", "reserved-only").expect(t, http.StatusTooManyRequests)

	g.edit(poolAndShared(pool, shared, reserve(50, 100)))
	g.reservedUntilSpill(t, ana, 12)
	testenv.Eventually(t, "each server to have had its calls", func() bool { return len(pool.Calls()) == 18 && len(shared.Calls()) == 3 })
}

func TestSharesKeepAGroupsFloor(t *testing.T) {
	t.Parallel()
	p := startProvider(t, weighs1000)
	g := startOnWarmEnvoy(t, poolAndShared(p, p, reserve(100)+", shares: {ops: 1}"))
	// Whoever has no share borrows the upper half of twelve calls, and the rest is kept.
	g.reservedUntilSpill(t, ana, 6).expect(t, http.StatusOK, "x-spillway-reason", "share_exhausted")
	g.reservedUntilSpill(t, bob, 6)
}

func TestSpentBudgetStopsTheSpill(t *testing.T) {
	t.Parallel()
	awayFromMidnight()
	p := startProvider(t, weighs1000)
	// A metered call costs 0.0017.
	yaml := poolAndShared(p, p, reserve(50)) + "budgets: [{name: team, for: 'group:research', amount: 0.003, per: month}]"
	g := startOnWarmEnvoy(t, yaml)
	metered := func(key string) reply {
		return g.post(key, chatPath, chatBody("chat"), "x-spillway-capacity", "never-reserved")
	}
	metered(ana).expect(t, http.StatusOK)
	metered(bob).expect(t, http.StatusOK)
	if r := metered(ana).expect(t, http.StatusTooManyRequests, "x-spillway-reason", "budget_spent"); !strings.Contains(r.Body, "budget:team") {
		t.Errorf("the refusal does not name the budget: %v", r)
	}
	metered(cat).expect(t, http.StatusOK)

	g.stop(syscall.SIGTERM)
	g.start()
	metered(bob).expect(t, http.StatusTooManyRequests)
	for range 6 {
		g.chat(ana, "chat").expect(t, http.StatusOK, "x-spillway-tier", "reserved")
	}
	g.chat(ana, "chat").expect(t, http.StatusTooManyRequests)
}

// routeNames reports whether Envoy's route for a service names a lane of an endpoint.
func (g *gateway) routeNames(service, endpoint string) bool {
	routes := gjson.Get(g.envoyAdmin("/config_dump?resource=dynamic_route_configs"),
		"configs.0.route_config.virtual_hosts.0.matcher.matcher_tree.exact_match_map.map")
	return strings.Contains(routes.Get(service).Raw, `"`+endpoint+`/`)
}

// endingAt returns a reservation that ends at end. None can end on the 31st of May, July or December,
// since the months one and three before them are shorter. The one that it returns then goes on.
func endingAt(end time.Time) (settings string, ends bool) {
	for term, name := range map[reservation.Term]string{reservation.OneMonth: "1_month", reservation.ThreeMonths: "3_months"} {
		start := end.AddDate(0, -int(term), 0)
		if term.End(start).Equal(end) {
			return "term: " + name + ", start: " + start.Format(time.RFC3339), true
		}
	}
	return "term: 1_month, start: " + yesterday(), false
}

// startBeforeAChange returns a gateway on which, a moment from now, one reservation starts and another ends.
func startBeforeAChange(t *testing.T) (g *gateway, change time.Time, ends bool) {
	p := startProvider(t, simulator.Options{})
	yaml := func(ending, starting string) string {
		return `
models: [{name: m, unit: {tokens_per_minute: 1000000}}]
endpoints:
  - {name: old, model: m, capacity: reserved, url: '` + p.URL + `/v1', reservations: [` + ending + `]}
  - {name: new, model: m, capacity: reserved, workspace: batch, url: '` + p.URL + `/v1', reservations: [` + starting + `]}
  - {name: shared, model: m, url: '` + p.URL + `/v1'}
services:
  - {name: ending, can_query: [everyone], destinations: [old], fallbacks: [shared]}
  - {name: starting, can_query: [everyone], destinations: [new], fallbacks: [shared]}
  - {name: strict, can_query: [everyone], destinations: [old]}
  - {name: awaited, can_query: [everyone], destinations: [new]}`
	}
	// A busy machine may apply the edit too late, and is then given more time.
	for lead := 4 * time.Second; ; lead *= 2 {
		g = startOnWarmEnvoy(t, yaml("", ""))
		change = time.Now().UTC().Add(lead).Truncate(time.Second)
		ending, ends := endingAt(change)
		starting := "term: 1_month, start: " + change.Format(time.RFC3339)
		g.edit(yaml("{name: a, units: 50, "+ending+"}", "{name: b, units: 50, "+starting+"}"))
		mirrored := g.routeNames("ending", "old") && !g.routeNames("starting", "new")
		if time.Until(change) < time.Second {
			continue
		}
		if !mirrored {
			t.Fatal("the routes do not mirror coverage before the change")
		}
		return g, change, ends
	}
}

func TestReservationsStartAndEndWhileTrafficFlows(t *testing.T) {
	t.Parallel()
	g, change, ends := startBeforeAChange(t)
	beforeAndAfter := map[string][2]string{
		"ending": {"200 reserved", "200 standard"}, "starting": {"200 standard", "200 reserved"},
		"strict": {"200 reserved", "429 "}, "awaited": {"429 ", "200 reserved"},
	}
	if !ends {
		unchanged := [2]string{"200 reserved", "200 reserved"}
		beforeAndAfter["ending"], beforeAndAfter["strict"] = unchanged, unchanged
	}

	console := openSession(g, admin)
	old, scheduled := console.get("endpoints/old"), console.get("endpoints/new")
	if time.Now().Before(change) {
		showsCoverage(t, old, "50 units", "Active")
		showsCoverage(t, scheduled, "0 units", "Scheduled")
	}

	var traffic sync.WaitGroup
	for service, outcomes := range beforeAndAfter {
		traffic.Go(func() {
			for sent := time.Now(); sent.Before(change.Add(time.Second)); sent = time.Now() {
				r := g.chat(ana, service)
				got := fmt.Sprint(r.Status, " ", r.Header.Get("x-spillway-tier"))
				if (got != outcomes[0] || sent.After(change)) && (got != outcomes[1] || time.Now().Before(change)) {
					t.Errorf("%s, %v after the change: %v", service, sent.Sub(change), r)
					return
				}
				// Flat out only around the change, to leave the machine to other tests.
				time.Sleep(min(time.Until(change).Abs()/20, 100*time.Millisecond))
			}
		})
	}
	traffic.Wait()
	testenv.Eventually(t, "the routes to follow", func() bool {
		return g.routeNames("ending", "old") != ends && g.routeNames("ending", "shared") && g.routeNames("starting", "new")
	})
	showsCoverage(t, console.get("endpoints/new"), "50 units", "Active")
	shows(t, console.get("services/starting"), "50 units active")
	if ends {
		showsCoverage(t, console.get("endpoints/old"), "0 units", "Expired")
	}
}

// showsCoverage checks an endpoint's page in the console, which has one reservation.
func showsCoverage(t *testing.T, page reply, units, status string) {
	t.Helper()
	shows(t, page, "Coverage</dt><dd><strong>"+units+"<", ">"+status+"<")
}

func TestVertexsOwnSpillCostsTokens(t *testing.T) {
	t.Parallel()
	vertex := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":1000,%s}}`, gjson.GetBytes(body, "report").Str)
	}))
	g := startGateway(t, slowPool+`
endpoints: [{name: pool, model: m, capacity: reserved, provider: gemini, burst: 24h, url: '`+vertex.URL+`', `+reserve(50)+`}]
services: [{name: chat, can_query: [everyone], destinations: [pool]}]`)
	for report, want := range map[string][2]string{
		`"trafficType":"PROVISIONED_THROUGHPUT"`: {"reserved", "0"},
		`"serviceTier":"standard"`:               {"reserved", "0"},
		`"trafficType":"ON_DEMAND"`:              {"standard", "0.001"},
		`"trafficType":3`:                        {"priority", "0.003"},
	} {
		r := g.post(ana, "/v1beta/models/chat:generateContent", fmt.Sprintf(`{"contents":[],"report":%q}`, report))
		if row := g.row(r.expect(t, http.StatusOK, "x-spillway-tier", want[0]).ID()); row.Cost.String() != want[1] {
			t.Errorf("%s costs %s, want %s", report, row.Cost, want[1])
		}
	}
}
