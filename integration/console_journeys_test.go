package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/identity/oidctest"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// journey is one gateway and one browser, which go from an empty file to a reservation.
type journey struct {
	*browser
	g        *gateway
	provider *provider
}

func TestConsoleLeadsFromNothingToAPurchase(t *testing.T) {
	t.Parallel()
	j := journey{startBrowser(t), startOnWarmEnvoy(t, "users: []\n"), startProvider(t, simulator.Options{OutputTokens: 4})}
	j.getsAnAdmin()
	j.makesAFirstCall()
	j.welcomesAMember()
	j.buysForAModelWithNoReservedEndpoint()
	j.plansFromOtherStartingPoints()
	j.followsTheProvidersGroups()
}

// snippet returns the text to copy that has some words.
func (j journey) snippet(words string) string {
	j.tb.Helper()
	j.sees(words)
	return evaluate[string](j.browser, "[...document.querySelectorAll('pre')].find(e => e.innerText.includes(%q)).innerText", words)
}

// awaits is sees for a page that reloads by itself, and cannot be read at that moment.
func (j journey) awaits(text string) *browser {
	j.tb.Helper()
	testenv.Eventually(j.tb, text, func() bool {
		test := fmt.Sprintf("document.readyState === 'complete' && document.body.innerText.includes(%q)", text)
		shown, err := chromedp.Run(j.ctx, chromedp.Evaluate[bool](test))
		return err == nil && shown
	})
	return j.browser
}

func (j journey) getsAnAdmin() {
	j.visit(j.g.Admin).sees("Nobody can sign in yet")
	j.inspectWidths("first-sign-in")
	j.g.edit(strings.Replace(j.snippet("admins:"), "YOUR-KEY", admin, 1) + "\n")
	j.signIn(j.g, admin).sees("This gateway is empty")
	j.inspectWidths("first-overview")
}

func (j journey) makesAFirstCall() {
	j.press("Make a first call").fill("Name", "hosted", "Model", "glm").press("Add the endpoint").sees("URL: is needed")
	j.inspectWidths("first-endpoint").fill("URL", j.provider.URL).press("Add the endpoint").sees("Now create a service")
	j.inspectWidths("first-service").fill("Name", "team/chat", "Who can query it", "user:me, group:research").press("Create the service")
	j.sees("no principal is in the group research").press("Save anyway").sees("No call of yours has arrived")
	j.inspectWidths("first-key").press("Create a key")
	export, curl := j.snippet("export SPILLWAY_KEY=spw_"), j.snippet("/v1/chat/completions")
	run := func(command string, args ...string) {
		j.tb.Helper()
		shell := testenv.Command("sh", append([]string{"-c", export + "\n" + command}, args...)...)
		if output, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(output), strings.TrimSpace(fourWords)) {
			j.tb.Fatalf("%s %q\ngave %v: %s", command, args, err, output)
		}
	}
	testenv.Program(j.tb, "curl")
	j.press("Watch for my call").sees("This page reloads")
	run(curl)
	j.awaits("Your call arrived, and was answered.").sees("Endpoint hosted", "4 out", export)
	for _, sdk := range []string{"OpenAI SDK", "Anthropic SDK"} {
		j.press(sdk)
		run(`"$0" -c "$1"`, testenv.Python(j.tb), j.snippet("import os"))
	}
	j.inspectWidths("first-call").press("Codex").sees(`base_url = "`+j.g.URL+`/v1"`, "codex --model=team/chat")
	j.press("Claude Code").sees("ANTHROPIC_BASE_URL=" + j.g.URL).press("Gemini CLI").sees("GOOGLE_GEMINI_BASE_URL=" + j.g.URL)

	key := strings.TrimPrefix(export, "export SPILLWAY_KEY=")
	j.g.api(key, "PUT", "/users/intruder", "{}").expect(j.tb, 403)
	j.g.chat(key, "misspelt").expect(j.tb, 404)
	j.press("Look again").sees("got no whole answer", "misspelt")
}

func (j journey) welcomesAMember() {
	j.g.api(admin, "POST", "/apply", `{"users": [{"name": "ana", "groups": ["research"], "api_key": "`+ana+`"}, {"name": "cat", "api_key": "`+cat+`"}],
		"services": [{"name": "private", "can_query": ["user:me"], "destinations": ["hosted"]}]}`).expect(j.tb, 200)
	j.press("Sign out").signIn(j.g, cat).press("Make a first call").sees("You may not call any service yet", "user:cat")
	j.press("Sign out").signIn(j.g, ana).press("Make a first call").sees("team/chat", "ask an admin to make one", "signed in with works too")
	j.inspectWidths("member-start").lacks("private", "Create a key", "Your call arrived")
	j.press("Sign out").signIn(j.g, admin)
}

func (j journey) plan(fields ...string) *browser {
	j.tb.Helper()
	j.press("Planner").fill(fields...).press("Plan")
	return j.awaits("Every size").lacks("--at", "Nothing is priced")
}

func (j journey) buysForAModelWithNoReservedEndpoint() {
	// At these prices, the few calls of this test are worth reserving for.
	j.g.api(admin, "PUT", "/models/glm", `{"price": {"input": 1000, "output": 1000},
		"unit": {"tokens_per_minute": 1000000, "monthly_price": {"1_month": 0.02}}}`).expect(j.tb, 200)
	for range 3 {
		j.g.chat(ana, "team/chat").expect(j.tb, 200)
	}
	j.plan("Plan for", "model:glm", "Overflow goes to", "priority").sees("That needs a priority_price for glm")
	j.inspectWidths("plan-unpriced").press("Plan with a standard fallback")
	j.awaits("Best once routed").sees("has no reserved endpoint")
	j.inspectWidths("plan-unrouted").press("Route and add 50 units").fill("URL", j.provider.URL)
	j.inspectWidths("reserve").press("Review").sees("Now hosted After buying glm-reserved, then hosted").lacks("Routing of private")
	j.g.api(admin, "GET", "/endpoints/glm-reserved", "").expect(j.tb, 404)
	j.inspectWidths("reserve-review").press("Buy for 1.00 USD").sees("The reservation is bought.", "Coverage 50 units")
	j.usesTheUnits(ana, "team/chat")
}

func (j journey) usesTheUnits(key, service string) {
	j.tb.Helper()
	testenv.Eventually(j.tb, "a call to "+service+" to use the units", func() bool {
		return j.g.chat(key, service).Header.Get("x-spillway-tier") == "reserved"
	})
}

func (j journey) plansFromOtherStartingPoints() {
	for range 3 {
		j.g.chat(admin, "private").expect(j.tb, 200)
	}
	j.press("Plan its size")
	j.awaits("Every size").sees("Active now 50 units", "Not counted, since they do not go to glm-reserved first", "Plan from when the coverage changes")

	afterItEnds := time.Now().UTC().AddDate(0, 2, 0)
	day := afterItEnds.Format("2 Jan 2006")
	j.plan("Plan for", "service:private", "Start", afterItEnds.Format(time.DateOnly)).sees("Active on " + day + " 0 units")
	j.press("Route and add 50 units").press("Review").sees("Starts "+day, "Routing of private", "The routing changes at once")
	j.press("Buy for 1.00 USD").sees("Scheduled")
	j.usesTheUnits(admin, "private")
	j.plan("Plan for", "model:glm").sees("has not started").lacks("Not counted, since")
}

func (j journey) followsTheProvidersGroups() {
	idp := oidctest.Start(j.tb)
	file, err := os.ReadFile(j.g.Config)
	check(j.tb, err)
	j.g.edit(strings.TrimPrefix(string(file), "version: 1\n") + "viewers: [group:finance]\nkeys: {self_service: [group:research]}\n" + idp.Settings())
	signInWith := func(groups ...string) *browser {
		idp.SignInAs(oidctest.User("dee@example.com", groups...))
		return j.press("Sign out").press("Sign in with your organisation")
	}
	signInWith("research").lacks("Audit log").press("Get started").sees("team/chat", "spillway login "+j.g.Admin).press("Create a key")
	key := generatedKey.FindString(j.text())
	j.g.chat(key, "team/chat").expect(j.tb, 200)

	signInWith("finance").sees("Viewer", "Audit log").press("Get started").sees("You may not call any service yet")
	j.g.chat(key, "team/chat").expect(j.tb, 403)
	j.press("Groups").press("finance").sees("user:dee@example.com Identity provider")
	j.press("Groups").press("research").sees("user:ana").lacks("user:dee@example.com")
}
