package integration

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/ledger/ledgertest"
)

// monthOfCalls returns a database with LEDGER_BENCH_CALLS calls, 10 million unless set. To keep them
// between runs, or to use PostgreSQL, name a database in LEDGER_BENCH_DATABASE.
func monthOfCalls(b *testing.B) (database, requestID string) {
	calls, err := strconv.Atoi(cmp.Or(os.Getenv("LEDGER_BENCH_CALLS"), "10000000"))
	check(b, err)
	database = cmp.Or(os.Getenv("LEDGER_BENCH_DATABASE"), filepath.Join(b.TempDir(), "spillway.db"))
	d, err := db.Open(b.Context(), database)
	check(b, err)
	defer d.Close()
	l := ledger.Open(d, ledger.Options{})
	defer func() { check(b, l.Close(b.Context())) }()
	for {
		page, err := l.Calls(b.Context(), ledger.Filter{}, "", 1)
		if check(b, err); len(page.Calls) > 0 {
			return database, page.Calls[0].RequestID
		}
		check(b, ledgertest.History{Calls: calls, From: time.Now().AddDate(0, 0, -30), To: time.Now()}.Fill(b.Context(), l))
	}
}

// largeOrganisation has 1,000 services and 100,000 principals, among them those of a ledgertest.History.
func largeOrganisation(b *testing.B, database string) *gateway {
	g := startGateway(b, "", "--database", database)
	lists := map[string][]string{}
	add := func(kind, format string, args ...any) {
		lists[kind] = append(lists[kind], fmt.Sprintf(format, args...))
	}
	for i := range 8 {
		add("models", `{"name": "model%d", "price": {"input": 0.6, "output": 2.2}, "unit": {"tokens_per_minute": 3900, "monthly_price": {"1_month": 60, "3_months": 50}}}`, i)
		add("endpoints", `{"name": "model%[1]d-shared", "model": "model%[1]d", "url": "%[2]s"}`, i, g.Admin)
		add("endpoints", `{"name": "model%[1]d-reserved", "model": "model%[1]d", "url": "%[2]s", "capacity": "reserved"}`, i, g.Admin)
	}
	for i := range 1000 {
		add("services", `{"name": "service%d", "can_query": ["everyone"], "destinations": ["model%[2]d-reserved"], "fallbacks": ["model%[2]d-shared"],
			"rate_limits": {"service": {"qpm": 5000}, "user_default": {"qpm": 60, "tpm": 100000}}}`, i, i%8)
	}
	for i := range 20 {
		add("budgets", `{"name": "team%[1]d", "for": "group:team%[1]d", "amount": 1000, "per": "month"}`, i)
	}
	for i := range 100_000 {
		add("users", `{"name": "user%d@example.com", "groups": ["team%d"]}`, i, i%20)
	}
	var body []string
	for kind, items := range lists {
		body = append(body, fmt.Sprintf("%q: [%s]", kind, strings.Join(items, ",")))
	}
	g.api(admin, "POST", "/apply", "{"+strings.Join(body, ",")+"}").expect(b, 200)
	g.api(admin, "POST", "/reservations", `{"endpoint": "model0-reserved", "units": 100, "term": "3_months"}`, "Idempotency-Key", "benchmark").expect(b, 201)
	return g
}

// afresh makes form a new submission. A repeat would only be shown the first one's outcome.
func afresh(form url.Values) url.Values {
	form.Set("attempt", rand.Text())
	return form
}

// BenchmarkConsole times whole pages over HTTP, for an admin and for a busy user. Each should take under 300 ms.
func BenchmarkConsole(b *testing.B) {
	database, id := monthOfCalls(b)
	g := largeOrganisation(b, database)
	userKey := g.api(admin, "POST", "/keys", `{"principal": "user:user1@example.com"}`).expect(b, 201).JSON("secret").Str
	var shared []string
	for _, w := range []string{"1h", "24h", "7d", "30d"} {
		shared = append(shared, "?period="+w, "services/service0?period="+w, "endpoints/model0-reserved/metrics?period="+w)
	}
	for _, by := range strings.Fields("service principal group workspace tag endpoint tier day hour") {
		shared = append(shared, "usage?by="+by)
	}
	shared = append(shared, "services", "services/service0/limits", "services/service0/permissions", "endpoints", "endpoints/model0-reserved", "models", "budgets",
		"planner", "usage/calls", "usage/calls?service=service3&ending=refused", "usage/statement", "people/user:user1@example.com",
		"start", "usage/names", "usage/statement?by=group", "usage/calls?endpoint=model0-shared&failed=true", "services/service0/routing",
		"usage?tag=project%3Devals", "usage?by=tag&then=group")
	forAdmins := []string{"people", "people?q=user9", "audit", "new-service", "endpoints/model0-reserved/capacity", "definitions/services?name=service0",
		"groups", "group?name=team1", "budget?name=team1", "new-person", "new-endpoint", "models/model0",
		"usage/call?id=" + id, "planner?subject=service:service0&period=24h"}
	run := func(name string, request func() reply) {
		b.Run(name, func(b *testing.B) {
			var slowest time.Duration
			cpuBefore := processStat(b, g.cmd.Process.Pid).CPUTime()
			for b.Loop() {
				began := time.Now()
				request().expect(b, 200)
				slowest = max(slowest, time.Since(began))
			}
			b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
			b.ReportMetric((processStat(b, g.cmd.Process.Pid).CPUTime()-cpuBefore)*1000/float64(b.N), "cpu-ms/op")
		})
	}
	visit := func(who string, s session, pages []string) {
		for _, page := range pages {
			name, _, _ := strings.Cut(page, "?id=")
			run(who+"/"+name, func() reply { return s.get(page) })
		}
	}
	s := openSession(g, admin)
	const limits = "services/service0/limits"
	edit := submission(s.get(limits), "step", "preview", "rule1-qpm", "5")
	shows(b, s.post(limits, edit), "Calls replayed")
	run("admin/preview", func() reply { return s.post(limits, afresh(edit)) })
	order := url.Values{"name": {"new"}, "kind": {"reserved"}, "model": {"model1"}, "units": {"50"}, "term": {"1_month"}}
	shows(b, s.post("new-service", order), "Buy for 3,000.00 USD")
	run("admin/review", func() reply { return s.post("new-service", afresh(order)) })
	visit("user", openSession(g, userKey), shared)
	// The planner is last, since its replay goes on after it has answered with its progress.
	visit("admin", s, append(shared, forAdmins...))
}
