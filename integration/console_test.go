package integration

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/identity/oidctest"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// startConsole runs a gateway whose file owns the service chat, and whose database owns the service notes.
func startConsole(tb testing.TB, more string, flags ...string) (*gateway, *provider) {
	return startConsoleBy(tb, startGateway, more, flags...)
}

// starter is startGateway or startOnWarmEnvoy.
type starter func(tb testing.TB, yaml string, flags ...string) *gateway

func startConsoleBy(tb testing.TB, start starter, more string, flags ...string) (*gateway, *provider) {
	p := startProvider(tb, simulator.Options{})
	g := start(tb, `
models:
  - name: glm
    price: {input: 0.60, output: 2.20}
    unit: {tokens_per_minute: 3900, weights: {cached_input: 0.1, output: 4}, monthly_price: {1_month: 180, 3_months: 150}}
endpoints:
  - {name: shared, model: glm, url: `+p.URL+`, upstream_key: provider-secret-key}
services:
  - {name: chat, can_query: [everyone], destinations: [shared], rate_limits: {users: {bob: {qpm: 100, tpm: 90000}}}}
`+more, flags...)
	g.api(admin, "PUT", "/services/notes", `{"can_query": ["everyone"], "can_manage": ["user:bob"], "destinations": ["shared"]}`).expect(tb, 200)
	return g, p
}

func TestConsoleReservesServesAndLimits(t *testing.T) {
	t.Parallel()
	g, p := startConsoleBy(t, startOnWarmEnvoy, "")
	b := startBrowser(t).signIn(g, admin).press("Services").press("New model service")

	// 100 x (1000 + 1000 x 0.1 + 4 x 500) / 3900 is 79.5 units.
	b.fill("Name", "team/assistant", "Who can query it", "group:research", "Fallback", "shared").pick("Estimate model units").
		fill("Requests per minute", "100", "Input tokens per request", "2,000", "Output tokens per request", "500", "Cache hit rate, in %", "50").
		enter().sees("needs 100 units (79.5 before").inspect("new-service-estimate")
	if units := b.value("Model units"); units != "100" {
		t.Fatalf("the estimator filled in %s units", units)
	}
	b.pick("3 months").press("Review").sees("URL: is needed").inspect("new-service-refused")
	b.fill("URL", p.URL).enter().sees("team/assistant", "Total price 45,000.00 USD").inspect("new-service-review")
	g.api(admin, "GET", "/services/team%2Fassistant", "").expect(t, 404)
	b.press("Buy for 45,000.00 USD").sees("Created.", "100 units active")
	// This is the first ladder, and a busy machine may keep Envoy from compiling the guard while the page waits.
	testenv.Eventually(t, "Envoy to have the service", func() bool {
		warming := strings.Contains(g.envoyAdmin("/config_dump?resource=dynamic_warming_clusters"), `"cluster"`)
		return !warming && g.routeNames("team/assistant", "team/assistant-reserved")
	})

	for range 3 {
		g.chat(ana, "team/assistant").expect(t, 200, "x-spillway-tier", "reserved")
	}
	b.press("Overview").press("Services").press("team/assistant").sees("100.0% · 3 of 3 calls")
	b.press("team/assistant-reserved").press("Metrics").sees("Requests 3 ", "Use against coverage", "p95", "Reserved 100.00% 3 of 3")

	b.press("Endpoints").press("team/assistant-reserved").press("Add capacity").pick("Estimate model units").
		fill("Requests per minute", "500", "Input tokens per request", "1000", "Output tokens per request", "0", "Name", "extra").
		press("Estimate").sees("100 are active, so 50 more are filled in").
		press("Review").inspect("capacity-review").press("Buy for 9,000.00 USD").sees("Coverage 150 units", "extra Active 50 1 month")
	b.press("Renew").press("Review").press("Buy for 45,000.00 USD").sees("Scheduled 100 3 months")
	b.pick("Cancel…").inspect("endpoint-cancel").press("Cancel the reservation").sees("The reservation is cancelled.").lacks("Scheduled")

	b.press("team/assistant").press("Rate limits").fill("User default, queries", "1.5").enter().sees("User default, queries: must be a whole number").inspect("limits-refused")
	if typed := b.value("User default, queries"); typed != "1.5" || b.status != 422 {
		t.Fatalf("the form came back with %d and %q", b.status, typed)
	}
	b.fill("User default, period", "hour", "User default, queries", "1").enter().sees("Not saved yet", "1 query per hour", "Newly refused 2 ").inspect("limits-preview")
	g.chat(ana, "team/assistant").expect(t, 200)
	b.press("Save limits").sees("Saved.")
	g.chat(ana, "team/assistant").expect(t, 200)
	refused := g.chat(ana, "team/assistant").expect(t, 429)
	b.press("Rate limits").sees("1 of 1 query Nearest the limit: ana")
	b.press("Overview").sees("user_default.qpm team/assistant 1")
	b.press("Usage").fill("Request id", refused.ID()).enter().sees("ana called team/assistant", "refused it with status 429").inspect("call-refused")
	b.press("Audit log").sees("user:admin Update Services team/assistant", "user:admin Create Reservations")
}

func TestConsoleIsReadOnlyWithoutTheRight(t *testing.T) {
	t.Parallel()
	g, p := startConsole(t, "")
	bobs := g.chat(bob, "chat").expect(t, 200).ID()
	g.chat(ana, "chat").expect(t, 200)
	b, console := startBrowser(t).signIn(g, ana), g.Admin+"/console/"
	b.sees("Requests 1 Your own calls").lacks("Audit log").inspect("reader-overview")
	b.press("Services").lacks("New model service")
	for _, page := range []string{"services/notes/limits", "services/notes/permissions", "definitions/services?name=notes"} {
		b.visit(console + page).sees("Read-only: only admins and its managers may change this service.")
		if evaluate[bool](b, "!!document.querySelector('main form')") {
			t.Errorf("%s has a form", page)
		}
	}
	b.visit(console+"services/chat/limits").sees("belongs to the configuration file", "Other callers' own limits are shown only to admins").lacks("90,000").inspect("reader-limits")
	for _, page := range []string{"endpoints/shared", "definitions/endpoints?name=shared", "endpoints/shared/metrics", "usage?by=principal", "usage/calls", "people"} {
		b.visit(console+page).lacks("bob", p.URL, "provider-secret-key")
	}
	for page, status := range map[string]int64{"audit": 403, "people/user:bob": 403, "new-service": 403, "usage?principal=bob": 403, "usage/calls?principal=bob&format=csv": 403, "usage/call?id=" + bobs: 404} {
		if b.visit(console + page); b.status != status {
			t.Errorf("%s answered %d, want %d", page, b.status, status)
		}
	}
	b.press("Sign out").sees("You are signed out.").visit(console + "services/notes/permissions").sees("Sign in")

	// A manager comes back to the page that they asked for, and may change it.
	b.fill("API key", bob).enter().fill("Can query", "user:bob").press("Save permissions").sees("Saved.")
	g.chat(ana, "notes").expect(t, 403)
}

func TestConsoleKeepsMarkupAsTextAndRefusesOtherSites(t *testing.T) {
	t.Parallel()
	const markup = `"><img id=injected src=x><b>bold</b>`
	g, _ := startConsole(t, "")
	b := startBrowser(t).signIn(g, admin)
	staysText := func(page string) {
		t.Helper()
		if b.inspect(page); evaluate[bool](b, "!!document.getElementById('injected')") {
			t.Errorf("markup was read on %s", page)
		}
	}
	b.press("People and keys").press("Add a person or program").fill("Name", markup).enter()
	if staysText("person-refused"); b.status != 422 || b.value("Name") != markup {
		t.Errorf("a name of markup gave %d and %q", b.status, b.value("Name"))
	}
	b.fill("Name", "o'neil#1|a=b").enter().sees("Created.", "o'neil#1|a=b").fill("What a new key is for", markup).enter().sees(markup)
	staysText("person-new-key")
	key := regexp.MustCompile(`spw_\w+_\w+`).FindString(b.text())
	id := g.post(key, chatPath, chatBody("chat"), "x-spillway-tags", "note=<img id=injected>").expect(t, 200).ID()
	g.row(id) // The client can have its answer before the call is in the ledger.
	b.visit(g.Admin+"/console/usage/call?id="+id).sees("o'neil#1|a=b", "note=<img id=injected>")
	staysText("call")
	b.press("Usage").fill("Group by", "tag").press("Show").sees("<img id=injected>")
	staysText("usage-by-tag")
	b.press("Services").fill("Name", markup).enter().sees("Nothing matches")
	staysText("search")
	b.press("Audit log")
	staysText("audit-log")

	// Another port of the same host is the same site, so the browser does send the cookie.
	other := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method=post action="%s/console/new-person"><input name=name value=forged><button>Win</button></form>`, html.EscapeString(g.Admin))
	}))
	if b.visit(other.URL).press("Win"); b.status != 403 {
		t.Errorf("a forged post answered %d", b.status)
	}
	g.api(admin, "GET", "/users/forged", "").expect(t, 404)
}

func TestConsoleSignsInThroughAnIdentityProvider(t *testing.T) {
	t.Parallel()
	idp := oidctest.Start(t)
	g, _ := startConsole(t, idp.Settings())
	g.api(admin, "PUT", "/users/dee@example.com", `{}`).expect(t, 200)
	b := startBrowser(t).visit(g.Admin + "/console/services").inspect("sign-in")
	b.press("Sign in with your organisation").sees("refused the sign-in")
	idp.SignInAs(oidctest.User("dee@example.com", "research"))
	b.visit(g.Admin+"/console/services").press("Sign in with your organisation").sees("The names that clients call", "dee@example.com")
	b.press("dee@example.com").sees("Groups research")

	// A second gateway on the same host has a session of its own.
	second, _ := startConsole(t, "")
	b.signIn(second, admin).sees("Audit log").visit(g.Admin).sees("dee@example.com")

	g.api(admin, "DELETE", "/users/dee@example.com", "").expect(t, 204)
	b.visit(g.Admin).sees("Sign in with a key")
}

func TestConsoleShowsEveryPageWhenEmpty(t *testing.T) {
	t.Parallel()
	g := startGateway(t, "")
	b := startBrowser(t).signIn(g, admin).sees("No services yet", "Nothing needs attention", "No budgets", "Nothing is reserved")
	b.tour(g, "empty", pagesWithoutSubject(t)...)

	// The empty states lead all the way to a first call.
	b.press("Overview").press("New model service").press("New endpoint").fill("Name", "pool", "Model", "m", "URL", startProvider(t, simulator.Options{}).URL).enter()
	b.sees("Created.").press("New model service").fill("Name", "first").enter().press("Create the service").sees("Created.", `"model": "first"`)
	g.chat(admin, "first").expect(t, 200)
}

func TestDemoLinkOpensAFullConsole(t *testing.T) {
	t.Parallel()
	// With the race detector on a busy machine, three weeks of history take minutes to write.
	g := startDemo(t, "--history", "1")
	link := regexp.MustCompile(`http\S+/console/\S+`).FindString(g.log())
	b := startBrowser(t).visit(link).sees("Overview", "research-monthly")
	if address := evaluate[string](b, "location.href"); strings.Contains(link, "demo-") || address != g.Admin+"/console/" {
		t.Errorf("the link %s led to %s", link, address)
	}
	send("GET", link, "", "").expect(t, 401)

	b.press("Endpoints").press("glm-reserved").sees("Coverage 100 units", "pilot Expired", "launch Active", "base Active")
	b.press("Budgets").press("summarise-daily").fill("Amount, in USD", "1,250.50").enter().sees("of 1,250.50 USD today")
	b.tour(g, "demo", "", "services/coding-agent", "endpoints/qwen-reserved", "endpoints/qwen-reserved/metrics", "usage/calls")

	b.press("Planner").fill("Plan for", "model:glm-5", "Calls to replay", "24h").press("Plan")
	testenv.Eventually(t, "the plan", func() bool {
		// The page reloads by itself while it waits, and cannot be read at that moment.
		shown, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === 'complete' && !!document.querySelector('figure')`))
		return err == nil && shown
	})
	b.sees("Recommended", "Monthly cost by model units", "Every size").inspect("plan")
}
