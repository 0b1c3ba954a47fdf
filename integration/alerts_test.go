package integration

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

func TestAlertsArePostedOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	awayFromMidnight()
	var posts lockedBuffer
	var unsigned atomic.Bool
	hook := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !strings.HasPrefix(r.Header.Get("x-spillway-signature"), "sha256=") {
			unsigned.Store(true)
		}
		_, _ = posts.Write(append(body, '\n'))
	}))
	heard := func(kind string) {
		t.Helper()
		testenv.Eventually(t, kind, func() bool { return strings.Contains(posts.String(), kind) })
	}
	p := startProvider(t, simulator.Options{Hook: always(simulator.Behaviour{InputTokens: 45_000, OutputTokens: 10})})
	g := startOnWarmEnvoy(t, monitored(p)+"alerts: {signing_key: signing-secret, webhook_url: '"+hook.URL+"/path-secret'}")
	heard("reservation_ending")

	// The pool serves the first call for nothing, and each of the others costs 45.01 of the 100.
	for range 3 {
		g.chat(ana, "chat").expect(t, http.StatusOK)
	}
	// A restart is also the quickest way to the next check.
	g.stop(syscall.SIGTERM)
	g.start()
	heard("budget_near")
	g.chat(ana, "chat", `"stream":true`).expect(t, http.StatusOK)
	g.stop(syscall.SIGTERM)
	g.start()
	heard("budget_spent")
	page := g.awaitMetrics(`spillway_conditions{kind="budget_spent",subject="cap"} 1`, "spillway_alerts_sent_total 1\n")
	g.stop(syscall.SIGTERM)

	const want = `[["reservation_ending"],["budget_near","90.02"],["budget_spent","135.03"]]`
	if got := gjson.Get(posts.String(), "..#.[kind,budget.spent]").Raw; got != want || unsigned.Load() {
		t.Errorf("want %s, all signed; the webhook got\n%s", want, &posts)
	}
	if strings.Contains(page+g.log()+posts.String(), "-secret") {
		t.Error("the webhook's URL or key shows in the metrics, the log or a post")
	}
}
