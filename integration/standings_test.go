package integration

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/identity/oidctest"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// Two replicas share PostgreSQL and a counter store. Every call costs 0.002.
func TestBudgetsForEachUserAndTeamsAcrossAFleet(t *testing.T) {
	t.Parallel()
	awayFromMidnight()
	var posts lockedBuffer
	hook := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = posts.Write(append(body, '\n'))
	}))
	idp := oidctest.Start(t)
	p := startProvider(t, simulator.Options{Hook: always(simulator.Behaviour{InputTokens: 1, OutputTokens: 1})})
	yaml := managed(p.URL) + idp.Settings() + `
viewers: [group:finance]
budgets:
  - {name: team, for: 'group:research', amount: 1, per: month}
  - {name: batch, for: 'workspace:batch', amount: 0.002, per: week}
  - {name: company, for: everyone, amount: 0.02, per: day}
  - {name: bobs, for: 'user:bob', amount: 0.006, per: week}
`
	flags := []string{"--database", dbtest.PostgresURL(t), "--counters", testenv.Redis(t).URL + patientStore}
	a, b := newGateway(t, yaml, flags...), newGateway(t, yaml, flags...)
	for _, g := range []*gateway{a, b} {
		g.env = append(g.env, "SPILLWAY_SECRET_KEY="+strings.Repeat("k", 32))
		g.start()
	}
	dana := idp.Token(oidctest.User("dana@example.com", "research"))
	finance := idp.Token(oidctest.User("fay@example.com", "finance"))
	served := func(g *gateway, key string) {
		t.Helper()
		g.row(g.chat(key, "chat").expect(t, http.StatusOK).ID())
	}
	refused := func(key, budget string) {
		t.Helper()
		for _, g := range []*gateway{a, b} {
			shows(t, g.chat(key, "chat").expect(t, http.StatusTooManyRequests, "x-spillway-reason", "budget_spent"), "budget:"+budget)
		}
	}
	stands := func(key, path, want string) {
		t.Helper()
		figures := func() string {
			page := b.api(key, "GET", path, "").expect(t, http.StatusOK)
			return strings.ReplaceAll(page.JSON("items.#.[budget,spender,spent,left,refusing]").Raw, `"`, "")
		}
		// A small charge to a large budget reaches the other replica a moment later.
		t.Log(path, "should come to", want, "from", figures())
		testenv.Eventually(t, path+" to be "+want, func() bool { return figures() == want })
	}

	// The default is made in the console, in mid-period, and starts from what each user has spent.
	served(a, dana)
	served(b, ana)
	browser := openSession(a, admin)
	form := submission(browser.get("budget"), "name", "personal", "for", "each_user", "amount", "0.004", "per", "week",
		"webhook_url", hook.URL+"/path-secret")
	browser.post("budget", form).expect(t, http.StatusSeeOther)
	awaitBudget := func(amount string) {
		testenv.Eventually(t, "the other replica to have the budget", func() bool {
			return b.api(admin, "GET", "/budgets/personal", "").JSON("spec.amount").String() == amount
		})
	}
	awaitBudget("0.004")
	served(b, dana)
	refused(dana, "personal")
	for _, g := range []*gateway{a, b, a} {
		served(g, bob)
	}
	refused(bob, "bobs")
	served(a, nightly)
	refused(nightly, "batch")

	stands(dana, "/standings", "[[personal,user:dana@example.com,0.004,0,true],[team,group:research,0.012,0.988,false]]")
	stands(nightly, "/standings", "[[batch,workspace:batch,0.002,0,true]]")
	stands(ana, "/budgets/personal/standings", "[[personal,user:ana,0.002,0.002,false]]")
	stands(finance, "/budgets/company/standings", "[[company,everyone,0.014,0.006,false]]")
	stands(finance, "/budgets/personal/standings?limit=1", "[[personal,user:dana@example.com,0.004,0,true]]")
	cursor := a.api(finance, "GET", "/budgets/personal/standings?limit=1", "").JSON("next_cursor").Str
	stands(finance, "/budgets/personal/standings?cursor="+url.QueryEscape(cursor), "[[personal,user:ana,0.002,0.002,false]]")
	a.api(finance, "GET", "/standings?cursor=x", "").expect(t, http.StatusUnprocessableEntity)
	a.api(cat, "GET", "/budgets/team/standings", "").expect(t, http.StatusNotFound)
	a.api(ana, "GET", "/budgets/personal/standings?principal=dana@example.com", "").expect(t, http.StatusForbidden)

	holdsNone(t, "a member's standings", operator{b, dana}.ok("budgets standing", "0.004 USD a week", "refused: spent", "team"), "ana ", "company")
	operator{b, admin}.ok("budgets standing", "each_user (nearest of 2: user:dana@example.com)")
	operator{b, admin}.ok("budgets standing --principal bob --limit 2", "bobs", "company", "first 2")
	operator{b, dana}.ok("explain --service chat", "personal user:dana@example.com")
	shows(t, browser.get("budget?name=personal"), "dana@example.com", "0.004 of 0.004 USD this week", "0.002 of 0.004", "One is stored")
	shows(t, browser.get("budget?name=batch"), "This budget is spent", "workspace=batch")
	member := openSession(b, ana).get("budget?name=personal")
	shows(t, member, "These figures are yours", "0.002 USD")
	holdsNone(t, "a member's page", member.Body+b.api(ana, "GET", "/budgets", "").Body, "dana", "ebhook")

	// Each start checks for alerts at once.
	for _, g := range []*gateway{a, b} {
		g.restart()
		g.awaitMetrics(`spillway_conditions{kind="budget_spent",subject="personal"} 1`)
	}
	testenv.Eventually(t, "the alert", func() bool { return posts.String() != "" })
	refused(dana, "personal")
	holdsNone(t, "the metrics", a.metricsPage(), "dana", "bobs", `budget="personal"`)
	same(t, "the alerts", gjson.Get(posts.String(), "..#.[kind,budget.for]").Raw, `[["budget_spent","user:dana@example.com"]]`)

	// A higher amount keeps the spend, and an empty field the webhook.
	browser = openSession(a, admin)
	browser.post("budget?name=personal", submission(browser.get("budget?name=personal"), "for", "each_user", "amount", "0.006", "per", "week"))
	awaitBudget("0.006")
	same(t, "the webhook", b.api(finance, "GET", "/budgets/personal", "").JSON("spec.webhook_url").Str, "********")
	served(b, dana)
	refused(dana, "personal")
	served(a, cat)
	served(b, cat)
	refused(ana, "company")

	a.stop(syscall.SIGTERM)
	holdsNone(t, "the logs and posts", a.log()+b.log()+posts.String(), "path-secret")
}
