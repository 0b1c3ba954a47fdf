package integration

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

func TestCORSIsOffUnlessAskedFor(t *testing.T) {
	t.Parallel()
	const app, allowed = "https://app.example.com", "access-control-allow-origin"
	yaml := oneEndpoint(startProvider(t, simulator.Options{}).URL) + limitedService("chat", `{service: {qpm: 1, per: day}}`)
	preflight := func(g *gateway, origin string) reply {
		return send(http.MethodOptions, g.URL+chatPath, "", "", "origin", origin,
			"access-control-request-method", "POST", "access-control-request-headers", "authorization")
	}
	preflight(startGateway(t, yaml), app).expect(t, http.StatusMethodNotAllowed, allowed, "")

	g := startGateway(t, yaml, "--cors-origin", app)
	preflight(g, app).expect(t, http.StatusOK, allowed, app)
	preflight(g, "https://other.example.com").expect(t, http.StatusMethodNotAllowed, allowed, "")
	for _, status := range []int{http.StatusOK, http.StatusTooManyRequests} {
		g.post(ana, chatPath, chatBody("chat"), "origin", app).expect(t, status, allowed, app, "access-control-expose-headers", "*")
	}
	g.post("", chatPath, chatBody("chat"), "origin", app).expect(t, http.StatusUnauthorized, allowed, app)
}

func TestTraceContextReachesTheProviderAndSpansTheCollector(t *testing.T) {
	t.Parallel()
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	const parent = "00-" + trace + "-00f067aa0ba902b7-01"
	p := startProvider(t, simulator.Options{})
	yaml := oneEndpoint(p.URL) + limitedService("chat", `{}`)
	seen := func(g *gateway) string {
		return p.call(g.post(ana, chatPath, chatBody("chat"), "traceparent", parent).expect(t, http.StatusOK).ID()).Header.Get("traceparent")
	}
	if got := seen(startGateway(t, yaml)); got != parent {
		t.Errorf("without tracing the provider got %q", got)
	}

	spans := &lockedBuffer{}
	collector := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/traces" {
			_, _ = io.Copy(spans, r.Body)
		}
	}))
	g := startGateway(t, yaml, "--otlp", collector.URL)
	refused := g.post("", "/v1beta/models/none:generateContent?key="+ana, "{}").expect(t, http.StatusNotFound)
	if got := seen(g); got == parent || !strings.Contains(got, trace) {
		t.Errorf("with tracing the provider got %q", got)
	}
	testenv.Eventually(t, "the spans", func() bool {
		return strings.Contains(spans.String(), refused.ID()) && strings.Contains(spans.String(), "\x4b\xf9\x2f\x35")
	})
	if strings.Contains(spans.String(), ana) {
		t.Error("a key is in a span")
	}
}

func TestLargeUploadsCountByTheBytesThatHaveArrived(t *testing.T) {
	t.Parallel()
	p := startProvider(t, simulator.Options{})
	g := startGateway(t, oneEndpoint(p.URL)+limitedService("chat", `{}`), "--request-memory", "32MiB")
	large, small := promptBody("chat", strings.Repeat("a", 3<<20)), chatBody("chat")

	// Each upload sends some of its body and stalls. Those that are let in never answer.
	var stalled []stepwise
	replies := make(chan reply, 300)
	stall := func(count, sent int) {
		for i := range count {
			c, err := g.begin(http1, ana, chatPath, []int{4 << 20, unknownLength}[i%2])
			check(t, err)
			stalled = append(stalled, c)
			go c.write(make([]byte, sent))
			go func() { replies <- finish(c.response()) }()
		}
	}
	stall(200, 1)
	g.post(ana, chatPath, large).expect(t, http.StatusOK)
	same(t, "refusals of uploads that only promise", len(replies), 0)

	// A caller's half has room for five of these at most.
	stall(40, 3<<20)
	for range 35 {
		(<-replies).expect(t, http.StatusTooManyRequests, "x-spillway-reason", "gateway_busy", "retry-after", "1")
	}
	// Uploads that collide may leave room. Small ones fill it, since they fit beside the request that looks for it.
	testenv.Eventually(t, "ana's half to be full", func() bool {
		stall(2, 512<<10)
		return g.post(ana, chatPath, large).Status == http.StatusTooManyRequests
	})
	g.post(ana, chatPath, gzipped(large), "content-encoding", "gzip").expect(t, http.StatusTooManyRequests)
	g.post(bob, chatPath, large).expect(t, http.StatusOK)
	got := atOnce(200, func(int) reply {
		return g.raw(postHead(ana, "transfer-encoding: chunked"), strings.NewReader(fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(small), small)))
	})
	same(t, "statuses of small requests of unknown size", got, map[int]int{http.StatusOK: 200})

	for _, c := range stalled {
		c.reset()
	}
	testenv.Eventually(t, "the room to come back", func() bool { return g.post(ana, chatPath, large).Status == http.StatusOK })
}
