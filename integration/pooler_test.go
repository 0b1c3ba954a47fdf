package integration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

func TestGatewayWorksBehindPgBouncer(t *testing.T) {
	t.Parallel()
	pooler := testenv.PgBouncer(t, dbtest.PostgresURL(t), 1)
	p := startProvider(t, simulator.Options{})
	g := startGateway(t, oneEndpoint(p.URL)+limitedService("chat", `{}`), "--database", pooler.URL)
	o := operator{g, admin}
	o.ok("users set dora")
	o.ok("users set dora groups=[research]")
	key := generatedKey.FindString(o.ok("keys create dora"))
	if row := g.row(g.chat(key, "chat").expect(t, http.StatusOK).ID()); row.Principal != "dora" {
		t.Errorf("the row is %+v", row)
	}
	o.ok("usage", "chat")
	if strings.Contains(g.log(), "SQLSTATE") || strings.Contains(g.log(), "does not answer") {
		t.Errorf("the database gave an error:\n%s", g.log())
	}
}
