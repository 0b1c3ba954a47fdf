package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
)

// planned has a model that ana manages and a service that bob does, beside others that only admins do.
func planned(url string) string {
	return fmt.Sprintf(`
models:
  - {name: glm, can_manage: [user:ana], price: {input: 1, output: 2}, unit: {tokens_per_minute: 1000, monthly_price: {1_month: 180, 3_months: 150}}}
  - {name: big, price: {input: 1, output: 2}, unit: {tokens_per_minute: 1000, monthly_price: {1_month: 180, 3_months: 150}}}
endpoints:
  - {name: pool, model: glm, capacity: reserved, url: %[1]s/v1}
  - {name: shared, model: glm, url: %[1]s/v1}
  - {name: big-pool, model: big, capacity: reserved, url: %[1]s/v1}
services:
  - {name: chat, can_query: [everyone], can_manage: [user:bob], destinations: [pool], fallbacks: [shared]}
  - {name: private, can_query: [everyone], destinations: [big-pool]}
`, url)
}

// startPlanned buys 50 units of each model, and makes four calls each as bob, cat and nightly to chat, and one to private.
func startPlanned(t *testing.T) (g *gateway, yaml string, tokens int64) {
	p := startProvider(t, simulator.Options{})
	yaml = planned(p.URL)
	g = startOnWarmEnvoy(t, yaml)
	for _, endpoint := range []string{"pool", "big-pool"} {
		g.api(admin, "POST", "/reservations", `{"name":"bought","units":50,"term":"1_month","endpoint":"`+endpoint+`"}`).expect(t, 201)
	}
	for i := range 12 {
		id := g.chat([]string{bob, cat, nightly}[i%3], "chat").expect(t, 200, "x-spillway-tier", "reserved").ID()
		tokens += int64(p.call(id).Usage.Input)
	}
	g.chat(cat, "private").expect(t, 200)
	g.rowsOnceThereAre(13)
	return g, yaml, tokens
}

func (o operator) save(name, text string) {
	o.tb.Helper()
	check(o.tb, os.WriteFile(filepath.Join(filepath.Dir(o.Config), name), []byte(text), 0o600))
}

func TestReplays(t *testing.T) {
	t.Parallel()
	g, _, tokens := startPlanned(t)
	t.Run("the ledger and its exports agree", func(t *testing.T) { plansFromTheLedgerAndItsExportsAgree(t, g.in(t), tokens) })
	t.Run("they are for the traffic's managers", func(t *testing.T) { replaysAreForThoseWhoManageTheTraffic(t, g.in(t)) })
	t.Run("the gateway tells their progress", func(t *testing.T) { gatewayTellsAReplaysProgress(t, g.in(t)) })
	// This one adds a call, so it comes last.
	t.Run("only managed traffic counts", func(t *testing.T) { replaysCountOnlyTheTrafficThatIsManaged(t, g.in(t)) })
}

func plansFromTheLedgerAndItsExportsAgree(t *testing.T, g *gateway, tokens int64) {
	o := operator{g, admin}
	o.save("calls.csv", o.ok("usage calls --csv"))
	o.save("calls.jsonl", o.ok("usage calls --jsonl"))
	o.save("renamed.csv", strings.Replace(o.ok("usage calls --csv"), ",time,", ",when,", 1))
	const figures = "[traffic.calls,traffic.input_tokens,existing.units,options.#.[units,units_to_buy,spilled_calls]]"
	want := fmt.Sprintf("[12,%d,50,[[50,0,0]]]", tokens)
	for _, source := range []string{
		"--last 1h", "--trace calls.csv", "--trace calls.jsonl", "--trace renamed.csv --column time=when",
		"--config spillway.yaml", "--config spillway.yaml --trace calls.csv",
	} {
		if got := gjson.Get(o.ok("plan --service chat --json "+source), figures+"|@ugly").Raw; got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
	o.ok("plan --model glm --spill-target 0 --html plan.html", "Based on 12 calls", "at most 0%")
	if page, err := os.ReadFile(filepath.Join(filepath.Dir(g.Config), "plan.html")); err != nil || !strings.Contains(string(page), "<svg") {
		t.Errorf("the report has no chart: %v", err)
	}
	o.run("time,input_tokens,output_tokens\n2027-01-01 10:00:00,many,1\n", "plan --model glm --trace -", 1, "line 2")
	const log = "time,model,input_tokens,cache_read_input_tokens,output_tokens\n" +
		"2027-01-01 10:00:01,x,700,300,0\n2027-01-01 10:00:09,y,700,300,0\n"
	o.run(log, "plan --model glm --trace - --cached-input separate", 1, "none of the calls is to glm")
	o.run(log, "plan --model glm --trace - --cached-input separate --trace-model x --trace-model y", 0, "2,000 tokens")
	o.run("", "plan --service chat --last 94d", 1, "at most 93d")
	o.run("", "plan --service chat --to 2020-01-01", 1, "no calls to replay")
	o.run("", "forecast --trace calls.csv", 1, "--config")

	// 120 x (900 + 100) tokens a minute are 120 units. For 730 hours they cost 5,256,000 x (900 + 2 x 100) / 1,000,000.
	operator{g, cat}.ok("estimate --model glm --rpm 120 --input-tokens 900 --output-tokens 100", "120.00 units", "Buy 150", "27,000.00", "5,781.60")
}

func replaysAreForThoseWhoManageTheTraffic(t *testing.T, g *gateway) {
	for path, allowed := range map[string][]string{
		"/plan?service=chat":              {ana, bob, admin},
		"/plan?model=glm":                 modelManagers,
		"/plan?model=big":                 onlyAdmins,
		"/plan?service=private&model=glm": onlyAdmins,
		"/forecast?endpoint=pool":         modelManagers,
		"/forecast?endpoint=big-pool":     onlyAdmins,
	} {
		for _, role := range everyRole {
			g.api(role, "GET", path, "").expect(t, permission{allowed: allowed}.status("GET", role))
		}
	}
	for role, want := range map[string]string{admin: `[13,2,"bought"]`, ana: `[12,1,"bought"]`} {
		if got := g.api(role, "GET", "/forecast", "").expect(t, 200).JSON(`[traffic.calls,expiries.#,expiries.#(endpoint=="pool").name]`).Raw; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if shown := (operator{g, ana}).ok("forecast", "bought", "Cheapest renewal"); strings.Contains(shown, "big-pool") {
		t.Error(shown)
	}
	// The refusal comes while the file is still being sent.
	operator{g, cat}.run(strings.Repeat("1,1,1\n", 1<<20), "plan --model glm --trace -", 1, "only admins, viewers and those who can manage")
}

func TestPreviewAgreesWithTheChange(t *testing.T) {
	t.Parallel()
	g, yaml, _ := startPlanned(t)
	const limits = `{"user_default": {"qpm": 1, "per": "day"}, "users": {"bob": {"qpm": 3, "per": "day"}, "cat": {"qpm": 2, "per": "day"}}}`
	const changes = "changes.#.[principal,calls]|@ugly"
	changed := strings.Replace(yaml, "fallbacks: [shared]", "fallbacks: [shared], rate_limits: "+limits, 1)

	var sent []byte
	between := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent, _ = io.ReadAll(r.Body)
		answer := send(r.Method, g.Admin+r.RequestURI, admin, string(sent))
		w.WriteHeader(answer.Status)
		_, _ = io.WriteString(w, answer.Body)
	}))
	o := operator{g, admin}
	draft := "version: 1 # test-key-old\n" + strings.Replace(changed, "name: shared,", `name: shared, upstream_key: "${NOT_SET}", ca_file: missing.pem,`, 1) + people
	o.save("draft.yaml", draft)
	asText, err := json.Marshal(map[string]string{"config": draft})
	check(t, err)
	for _, preview := range []string{
		o.ok("preview --config draft.yaml --json --admin " + between.URL),
		o.ok("preview --config draft.yaml --json --present spillway.yaml"),
		g.api(admin, "POST", "/preview", string(asText)).expect(t, 200).Body,
	} {
		if got := gjson.Get(preview, changes).Raw; got != `[["service_principal:nightly",3],["user:cat",2],["user:bob",1]]` || gjson.Get(preview, "after.monthly_cost").Str != "18000" {
			t.Error(preview)
		}
	}
	if between.Close(); strings.Contains(string(sent), "test-key") || strings.Contains(string(sent), "127.0.0.1") {
		t.Errorf("the command sent %s", sent)
	}
	operator{g, bob}.run("", "preview --config draft.yaml", 1, "only admins")
	o.save("gone.yaml", "version: 1\n"+people)
	o.run("", "preview --config gone.yaml", 1, "endpoints[pool]")

	edit := `{"resources":{"services":[{"name":"chat","can_query":["everyone"],"destinations":["pool"],"fallbacks":["shared"],"rate_limits":` + limits + `}]}}`
	hidden := g.api(bob, "POST", "/preview", edit).expect(t, 200)
	if hidden.JSON(changes).Raw != `[["others",5],["user:bob",1]]` || strings.Contains(hidden.Body, "cat") || hidden.JSON("[before.cost,after.monthly_cost,cost_change]").Raw != "[null,null,null]" {
		t.Error(hidden)
	}
	for _, body := range []string{`{}`, `{"resources":{}}`, `{"config":"version: ["}`, `[`} {
		g.api(admin, "POST", "/preview", body).expect(t, 422)
	}

	g.edit(changed)
	for key, refused := range map[string]int{nightly: 3, cat: 2, bob: 1} {
		if got := atOnce(4, func(int) reply { return g.chat(key, "chat") }); got[429] != refused {
			t.Errorf("the preview refused %d, and the change: %v", refused, got)
		}
	}
}
