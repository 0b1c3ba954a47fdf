package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
)

func TestACompanyWithItsOwnGPUsAndAViewer(t *testing.T) {
	t.Parallel()
	p := startProvider(t, simulator.Options{})
	// One call overdraws the owned pool for far longer than the test lasts.
	g := startOnWarmEnvoy(t, fmt.Sprintf(`
viewers: [service_principal:nightly]
models:
  - {name: glm, price: {input: 1, output: 2}, unit: {tokens_per_minute: 1000, monthly_price: {1_month: 100}}}
  - {name: open, price: {input: 1, output: 2}}
endpoints:
  - {name: gpus, model: open, provider: vllm, url: %[1]s/v1, capacity: owned, tpm: 1, weights: {output: 100}}
  - {name: hosted, model: open, url: %[1]s/v1}
  - {name: pool, model: glm, capacity: reserved, url: %[1]s/v1, reservations: [{name: typo, units: 5000, term: 1_month, start: %[2]s-01}]}
services:
  - {name: chat, can_query: [everyone], destinations: [gpus], fallbacks: [hosted]}
  - {name: bought, can_query: [everyone], destinations: [pool]}
`, p.URL, time.Now().UTC().Format("2006-01")))
	t.Run("owned capacity is free and spills", func(t *testing.T) { ownedCapacityIsFreeAndSpills(t, g.in(t)) })
	t.Run("a void reservation serves nothing", func(t *testing.T) { aVoidReservationServesNothing(t, g.in(t)) })
	t.Run("mistaken calls can be found", func(t *testing.T) { mistakenCallsCanBeFound(t, g.in(t)) })
}

func ownedCapacityIsFreeAndSpills(t *testing.T, g *gateway) {
	viewer := operator{g, nightly}
	viewer.ok("explain --service chat --principal ana", "gpus")
	owned := g.row(g.chat(ana, "chat").expect(t, 200, "x-spillway-endpoint", "gpus", "x-spillway-tier", "reserved").ID())
	spilled := g.row(g.chat(ana, "chat").expect(t, 200, "x-spillway-endpoint", "hosted", "x-spillway-reason", "reserved_exhausted").ID())
	if !owned.Cost.IsZero() || owned.Spilled || !spilled.Cost.IsPositive() || !spilled.Spilled {
		t.Errorf("the rows are %+v and %+v", owned, spilled)
	}
	metrics := send(http.MethodGet, g.Admin+"/metrics", nightly, "").expect(t, 200).Body
	for _, want := range []string{
		fmt.Sprintf(`spillway_reserved_tokens_total{endpoint="gpus",service="chat"} %d`, owned.InputTokens+100*owned.OutputTokens),
		`spillway_coverage_tokens_per_second{endpoint="gpus"} 0.0166`, `spillway_cost_total{currency="USD",endpoint="hosted"`,
	} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
	viewer.ok("usage statement", "Reservation pool/typo", "Tokens, reserved", "Tokens, standard")
	viewer.run("", "forecast --endpoint gpus", 1, "gpus is owned capacity")
}

func aVoidReservationServesNothing(t *testing.T, g *gateway) {
	o, viewer := operator{g, admin}, operator{g, nightly}
	g.chat(ana, "bought").expect(t, 200)
	viewer.run("", "reservations void pool typo --reason Typo", 1, "only admins may void")
	o.run("", "reservations void pool typo", 1, "reason")
	o.ok("reservations void pool typo --reason Typo", "Remove its entry from the configuration file")
	g.chat(ana, "bought").expect(t, 429, "x-spillway-reason", "no_coverage")
	viewer.ok("reservations list --status void", "typo")
	viewer.ok("audit --json", `"action": "void"`, `"reason": "Typo"`)
	if statement := viewer.ok("usage statement --by group"); strings.Contains(statement, "typo") {
		t.Errorf("the statement is:\n%s", statement)
	}
}

func mistakenCallsCanBeFound(t *testing.T, g *gateway) {
	o, viewer := operator{g, admin}, operator{g, nightly}
	path := g.post(ana, "/v1/files?key="+ana, "{}").expect(t, 404).ID()
	header := g.post(ana, chatPath, chatBody("chat"), "x-spillway-tags", "team").expect(t, 400).ID()
	g.row(path)
	g.row(header)
	operator{g, ana}.ok("explain "+path, "ana called POST /v1/files.", "unknown path")
	viewer.ok("explain "+header, "its header x-spillway-tags")
	viewer.ok("usage calls --ending refused", "unknown_path (POST /v1/files)", "invalid_header (x-spillway-tags)")

	g.row(g.chat(bob, "gpt-9").expect(t, 404).ID())
	viewer.ok("usage unknown-names", "gpt-9", "user:bob")
	operator{g, ana}.ok("usage unknown-names", "No matching call")
	o.run("", "services add-alias chat gpt-9", 1, "add the name to its aliases there")
	o.ok("services set team destinations=[hosted] can_query=[everyone]")
	o.ok("services add-alias team gpt-9")
	g.chat(bob, "gpt-9").expect(t, 200)
	viewer.ok("usage unknown-names --csv", ",team\n")
}
