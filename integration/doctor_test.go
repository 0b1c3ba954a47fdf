package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

func TestDoctorBesideARunningGatewaySendsWhatEnvoySends(t *testing.T) {
	t.Parallel()
	model, calls := simulator.New(simulator.Options{}), make(chan string, 8)
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls <- fmt.Sprintln(r.Method, r.Host, r.RequestURI, r.Header["Api-Key"], r.Header["Authorization"], r.Header["X-Team"])
		model.ServeHTTP(w, r)
	}))
	g := startGateway(t, `
endpoints:
  - {name: e, model: m, provider: azure, url: "`+server.URL+`?api-version=2024-10-21", upstream_key: azure-key, headers: {X-Team: blue}}
services: [{name: chat, can_query: [everyone], destinations: [e]}]`)
	g.chat(ana, "chat").expect(t, 200)

	output, err := outputOf(t, spillway(t, "doctor", "--config", g.Config, "--envoy", testenv.Envoy(t), "--spend",
		"--listen", strings.TrimPrefix(g.URL, "http://"), "--admin", strings.TrimPrefix(g.Admin, "http://")))
	for _, want := range []string{"a Spillway is running", "which is this release's", "m answered a real call"} {
		if err != nil || !strings.Contains(output, want) {
			t.Fatalf("want %q, got %v:\n%s", want, err, output)
		}
	}
	fromEnvoy := <-calls
	same(t, "the doctor's call", <-calls, fromEnvoy)
	g.chat(ana, "chat").expect(t, 200)
}
