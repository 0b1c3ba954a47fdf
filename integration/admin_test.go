package integration

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// managed has a model that ana manages, with a reserved endpoint and a pay-per-token one.
func managed(url string) string {
	return fmt.Sprintf(`
models:
  - name: glm
    can_manage: [user:ana]
    price: {input: 1000, output: 1000}
    unit: {tokens_per_minute: 1000, monthly_price: {1_month: 180, 3_months: 150}}
endpoints:
  - {name: pool, model: glm, capacity: reserved, url: %[1]s/v1}
  - {name: shared, model: glm, url: %[1]s/v1}
services:
  - {name: chat, can_query: [everyone], destinations: [shared]}
`, url)
}

// managedWithLadder is managed, with a service that tries the reserved endpoint first.
func managedWithLadder(url string) string {
	return strings.Replace(managed(url), "destinations: [shared]", "destinations: [pool], fallbacks: [shared]", 1)
}

func TestEverythingCanBeSetUpThroughTheAdminAPI(t *testing.T) {
	t.Parallel()
	p := startProvider(t, simulator.Options{})
	g := startOnWarmEnvoy(t, managedWithLadder(p.URL))
	for _, path := range []string{"/healthz", "/readyz"} {
		send(http.MethodGet, g.Admin+path, "", "").expect(t, 200)
	}
	if astray := send(http.MethodPost, g.Admin+"/v1/chat/completions", "", "{}").expect(t, 404); !strings.Contains(astray.Body, "address for clients") {
		t.Errorf("a call to the admin address got %q", astray.Body)
	}
	g.api(admin, "POST", "/endpoints", `{"name":"own","model":"glm","url":"`+p.URL+`/v1","upstream_key":"provider-secret"}`).expect(t, 201)
	created := g.api(admin, "PUT", "/services/team%2Fchat", `{"can_query":["user:dan"],"destinations":["own"]}`).expect(t, 200)
	g.api(admin, "POST", "/users", `{"name":"dan"}`).expect(t, 201)
	key := g.api(admin, "POST", "/keys", `{"principal":"user:dan"}`).expect(t, 201, "cache-control", "no-store")
	dan := key.JSON("secret").Str
	g.chat(dan, "team/chat").expect(t, 200, "x-spillway-endpoint", "own")

	const closed = `{"destinations":["own"]}`
	g.api(admin, "PUT", "/services/team%2Fchat", closed, "if-match", created.Header.Get("etag")).expect(t, 200)
	g.api(admin, "PUT", "/services/team%2Fchat", closed, "if-match", created.Header.Get("etag")).expect(t, 412)
	g.chat(dan, "team/chat").expect(t, 403)

	g.chat(dan, "chat").expect(t, 200, "x-spillway-tier", "standard")
	g.api(ana, "POST", "/reservations", `{"endpoint":"pool","units":50,"term":"1_month"}`, "idempotency-key", "a").expect(t, 201)
	g.chat(dan, "chat").expect(t, 200, "x-spillway-tier", "reserved")

	g.api(dan, "DELETE", "/keys/"+key.JSON("id").Str, "").expect(t, 204)
	g.chat(dan, "chat").expect(t, 401)
	g.api(dan, "GET", "/me", "").expect(t, 401, "www-authenticate", "Bearer")

	bad := g.api(admin, "PUT", "/services/x", `{"destinations":["own"],"rate_limits":{"service":{"qpm":"misplaced-secret"}}}`).expect(t, 422)
	if bad.JSON("errors.0.location").Str != "services[x].rate_limits.service.qpm" {
		t.Error(bad)
	}
	g.api(admin, "PUT", "/services/x", `{"name":"`+strings.Repeat("x", 300<<10)+`"}`).expect(t, 413)
	g.api(admin, "PUT", "/services/x", `{"name":`).expect(t, 422)
	g.api(admin, "GET", "/audit?name=%00%ff", "").expect(t, 422)
	shown := bad.Body + g.log() + g.api(admin, "GET", "/audit", "").expect(t, 200).Body + g.api(admin, "GET", "/endpoints", "").expect(t, 200).Body
	if strings.Contains(shown, "-secret") || strings.Contains(shown, dan) {
		t.Errorf("a secret is shown in %s", shown)
	}
}

func TestReadinessEndsWithADrain(t *testing.T) {
	t.Parallel()
	arrived, release := make(chan struct{}), make(chan struct{})
	slow := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		close(arrived)
		<-release
	}))
	defer close(release)
	g := startGateway(t, managed(slow.URL), "--drain", "1m")
	go g.chat(ana, "chat")
	<-arrived
	check(t, g.cmd.Process.Signal(syscall.SIGTERM))
	testenv.Eventually(t, "/readyz to fail", func() bool { return send(http.MethodGet, g.Admin+"/readyz", "", "").Status == 503 })
	send(http.MethodGet, g.Admin+"/healthz", "", "").expect(t, 200)
}

func TestReplicasShareChangesAndOutlastTheDatabase(t *testing.T) {
	t.Parallel()
	postgres := testenv.Postgres(t)
	yaml := managed(startProvider(t, simulator.Options{}).URL)
	a, b := startGateway(t, yaml, "--database", postgres.URL), startGateway(t, yaml, "--database", postgres.URL)
	key := a.api(admin, "POST", "/keys", `{"principal":"user:cat"}`).expect(t, 201)
	answers := func(g *gateway, status int) {
		t.Helper()
		testenv.Eventually(t, fmt.Sprint("the other replica to answer ", status), func() bool { return g.chat(key.JSON("secret").Str, "chat").Status == status })
	}
	answers(b, 200)

	postgres.Stop()
	answers(b, 200)
	b.api(admin, "POST", "/users", `{"name":"dan"}`).expect(t, 503)
	b.edit(strings.Replace(yaml, "[everyone]", "[user:cat]", 1))
	b.chat(ana, "chat").expect(t, 403)

	postgres.Start()
	testenv.Eventually(t, "the revocation", func() bool { return b.api(admin, "DELETE", "/keys/"+key.JSON("id").Str, "").Status == 204 })
	answers(a, 401)
}

func TestCallersSeeOnlyTheirOwnCalls(t *testing.T) {
	t.Parallel()
	g := startGateway(t, managed(startProvider(t, simulator.Options{}).URL))
	first, bobs, last := g.chat(ana, "chat").ID(), g.chat(bob, "chat").ID(), g.chat(ana, "chat").ID()
	// A drain writes every row.
	g.stop(syscall.SIGTERM)
	g.start()
	lists := func(key, query string, ids ...string) reply {
		t.Helper()
		r := g.api(key, "GET", "/usage/calls?"+query, "").expect(t, 200)
		if got := r.JSON("calls.#.request_id"); !r.JSON("calls").IsArray() || fmt.Sprint(got.Array()) != fmt.Sprint(ids) {
			t.Errorf("%s: got %v, want %v", query, got, ids)
		}
		return r
	}
	lists(admin, "", last, bobs, first)
	lists(admin, "principal=bob&tier=standard&status=200&from=2020-01-01", bobs)
	lists(admin, "to=2020-01-01T10:00:00Z")
	lists(admin, "tag=team=a&tag=b=c")
	lists(ana, "group=research", last, first)
	lists(ana, "limit=1&cursor="+lists(ana, "limit=1", last).JSON("next_cursor").Str, first)
	lists(ana, "request_id="+bobs)
	lists(bob, "request_id="+bobs, bobs)
	for _, query := range []string{"from=yesterday", "cursor=x", "tag=a", "limit=0", "servcie=chat"} {
		g.api(admin, "GET", "/usage/calls?"+query, "").expect(t, 422)
	}
}
