package integration

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/semaphore"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// closedURL returns the address of a server that has gone.
func closedURL(tb testing.TB) string {
	server := serve(tb, http.NotFoundHandler())
	server.Close()
	// No test listens on this loopback address, so none can come to take the port.
	return strings.Replace(server.URL, "127.0.0.1", "127.0.0.2", 1)
}

// sawOnly fails unless a lane's attempt had that lane's own host, path, model, tier and key, and nothing of another's.
func sawOnly(tb testing.TB, c simulator.Call, url, path, model, tier, keyHeader, key string) {
	tb.Helper()
	if !strings.HasSuffix(url, "//"+c.Host) || c.Path != path || c.Model != model || c.Tier != tier || c.Header.Get(keyHeader) != key {
		tb.Errorf("want %s%s, %s, tier %q and its key; got %s%s, %s, tier %q and %v", url, path, model, tier, c.Host, c.Path, c.Model, c.Tier, c.Header)
	}
	for name, values := range c.Header {
		name = strings.ToLower(name)
		if name != keyHeader && strings.Contains(values[0], "key") || strings.HasPrefix(name, "x-spillway") || strings.HasPrefix(name, "x-envoy") {
			tb.Errorf("%s got the header %s: %s", model, name, values)
		}
	}
}

// Its crowds would hold up the providers of other tests, so it runs alone.
func TestThreeLaneLadder(t *testing.T) {
	ca := newAuthority(t)
	for name, c := range map[string]struct {
		start func(testing.TB, simulator.Options) *provider
		// middle is the settings of the lane that cannot be reached.
		middle, trust string
	}{
		"unreachable":  {start: startProvider, middle: "url: '" + closedURL(t) + "'"},
		"unresolvable": {start: startProvider, middle: "url: 'https://nowhere.invalid/v1'"},
		"over TLS":     {start: ca.startProvider, middle: "url: '" + closedURL(t) + "'", trust: ", ca_file: " + ca.CA},
	} {
		t.Run(name, func(t *testing.T) {
			// The first lane holds a thousand calls until all have come, so that all fall back at once.
			const crowd = 1000
			var arrived atomic.Int64
			gathered := make(chan struct{})
			// They come a few at a time, since a busy machine could not connect them all before Envoy gave up.
			underWay := semaphore.NewWeighted(50)
			first := c.start(t, simulator.Options{Key: "first-key", Hook: func(call *simulator.Call) simulator.Behaviour {
				if strings.Contains(call.Body, "crowd") {
					if arrived.Add(1) == crowd {
						close(gathered)
					}
					underWay.Release(1)
					select {
					case <-gathered:
					case <-t.Context().Done():
					}
				}
				return simulator.Behaviour{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After-Ms": {"0"}, "Retry-After": {"0"}}}
			}})
			last := c.start(t, simulator.Options{Key: "last-key", Priority: true})
			// Each case has endpoints of its own, so that one's failures do not rest another's lanes.
			var endpoints, services string
			for _, s := range []string{"small", "large", "crowd"} {
				endpoints += fmt.Sprintf(`
  - {name: %[1]s1, model: m, url: '%[2]s/one/v1', upstream_model: a, upstream_key: first-key%[5]s}
  - {name: %[1]s2, model: m, provider: vllm, upstream_key: middle-key, %[3]s}
  - {name: %[1]s3, model: m, provider: azure, url: '%[4]s/three/openai/v1', upstream_model: a-much-longer-name, upstream_key: last-key, priority: {}%[5]s}`,
					s, first.URL, c.middle, last.URL, c.trust)
				services += fmt.Sprintf("\n  - {name: %[1]s, can_query: [everyone], destinations: [%[1]s1], fallbacks: [%[1]s2, {endpoint: %[1]s3, tier: priority}]}", s)
			}
			g := startOnWarmEnvoy(t, "endpoints:"+endpoints+"\nservices:"+services)

			for service, prompt := range map[string]string{"small": "Hello", "large": strings.Repeat("long words ", 2_000_000)} {
				r := g.post(ana, chatPath, promptBody(service, prompt)).expect(t, http.StatusOK,
					"x-spillway-endpoint", service+"3", "x-spillway-tier", "priority", "x-spillway-reason", "upstream_429,upstream_unreachable")
				sawOnly(t, first.call(r.ID()), first.URL, "/one/v1/chat/completions", "a", "default", "authorization", "Bearer first-key")
				sawOnly(t, last.call(r.ID()), last.URL, "/three/openai/v1/chat/completions", "a-much-longer-name", "priority", "api-key", "last-key")
				if !strings.Contains(last.call(r.ID()).Body, `"content":"`+prompt+`"`) {
					t.Errorf("the %s prompt did not arrive whole", service)
				}
				want := []ledger.Attempt{
					{Endpoint: service + "1", Tier: "standard", Status: 429}, {Endpoint: service + "2", Tier: "standard"}, {Endpoint: service + "3", Tier: "priority", Status: 200},
				}
				if got := g.row(r.ID()).Attempts; !slices.Equal(got, want) {
					t.Errorf("the attempts are %v, want %v", got, want)
				}
			}

			ctx, cancel := context.WithTimeout(t.Context(), client.Timeout)
			defer cancel()
			got := atOnce(crowd, func(int) reply {
				if err := underWay.Acquire(ctx, 1); err != nil {
					return reply{Err: err}
				}
				return g.post(ana, chatPath, promptBody("crowd", "crowd"))
			})
			if got[http.StatusOK] != crowd {
				t.Fatalf("of %d calls at once: %v", crowd, got)
			}
			testenv.Eventually(t, "each lane to see each call once", func() bool { return len(first.Calls()) == crowd+2 && len(last.Calls()) == crowd+2 })
			for _, call := range last.Calls() {
				sawOnly(t, call, last.URL, "/three/openai/v1/chat/completions", "a-much-longer-name", "priority", "api-key", "last-key")
			}
		})
	}
}

// twoLanes has a service chat on first with second as its fallback, and a service alone with first only.
func twoLanes(first, second *provider, settings string) string {
	return `
endpoints:
  - {name: first, model: m, url: '` + first.URL + `/v1'}
  - {name: second, model: m, url: '` + second.URL + `/v1'}
services:
  - {name: chat, can_query: [everyone], destinations: [first], fallbacks: [second]` + settings + `}
  - {name: alone, can_query: [everyone], destinations: [first]` + settings + `}`
}

func TestLaneRestsForAsLongAsItAsks(t *testing.T) {
	t.Parallel()
	first := startProvider(t, simulator.Options{Hook: func(c *simulator.Call) simulator.Behaviour {
		if wait, ok := strings.CutPrefix(gjson.Get(c.Body, "user").Str, "wait "); ok {
			return simulator.Behaviour{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After-Ms": {wait}}}
		}
		return simulator.Behaviour{}
	}})
	g := startOnWarmEnvoy(t, twoLanes(first, startProvider(t, simulator.Options{}), ""))

	g.chat(ana, "chat", `"user":"wait 300"`).expect(t, http.StatusOK, "x-spillway-endpoint", "second")
	testenv.Eventually(t, "the lane to be probed", func() bool { return g.chat(ana, "chat").Header.Get("x-spillway-endpoint") == "first" })

	// Had the spill waited out this hint, the client would have given up.
	g.chat(ana, "chat", `"user":"wait 600000"`).expect(t, http.StatusOK, "x-spillway-reason", "upstream_429")
	g.chat(ana, "chat").expect(t, http.StatusOK, "x-spillway-reason", "lane_resting")
	g.chat(ana, "alone", `"user":"wait 7000"`).expect(t, http.StatusTooManyRequests, "retry-after-ms", "7000")
	g.chat(ana, "alone").expect(t, http.StatusOK, "x-spillway-endpoint", "first")
}

func TestAServersErrorFallsBackAndACallersDoesNot(t *testing.T) {
	t.Parallel()
	first := startProvider(t, simulator.Options{Hook: func(c *simulator.Call) simulator.Behaviour {
		return simulator.Behaviour{Status: int(gjson.Get(c.Body, "seed").Int())}
	}})
	g := startOnWarmEnvoy(t, twoLanes(first, startProvider(t, simulator.Options{}), ""))
	g.chat(ana, "chat", `"seed":500`).expect(t, http.StatusOK, "x-spillway-reason", "upstream_error")
	g.chat(ana, "chat", `"seed":400`).expect(t, http.StatusBadRequest, "x-spillway-endpoint", "first")
	g.chat(ana, "chat", `"seed":529`).expect(t, http.StatusOK, "x-spillway-endpoint", "second")
	g.chat(ana, "alone", `"seed":500`).expect(t, http.StatusInternalServerError)
}

func TestStreamFallsBackFromABad200(t *testing.T) {
	t.Parallel()
	cases := map[string]simulator.Behaviour{
		"opens-with-an-error":  {ErrorEvent: true},
		"sends-no-headers":     {Silent: true},
		"sends-only-headers":   {Gate: make(chan struct{})},
		"compresses-its-error": {ErrorEvent: true, Gzip: true},
	}
	second := startProvider(t, simulator.Options{})
	endpoints, services := "endpoints:\n  - {name: second, model: m, url: '"+second.URL+"/v1'}", "\nservices:"
	for name, bad := range cases {
		first := startProvider(t, simulator.Options{Hook: always(bad)})
		endpoints += fmt.Sprintf("\n  - {name: %s, model: m, url: '%s/v1'}", name, first.URL)
		services += fmt.Sprintf(`
  - {name: %[1]s, can_query: [everyone], destinations: [%[1]s], fallbacks: [second], first_token_timeout: 4s}`, name)
	}
	g := startOnWarmEnvoy(t, endpoints+services)
	forEachNamed(t, cases, func(t *testing.T, name string, _ simulator.Behaviour) {
		r := g.chat(ana, name, `"stream":true`).expect(t, http.StatusOK, "x-spillway-endpoint", "second")
		row, used := g.rowOf(t, r.ID()), second.call(r.ID()).Usage
		whole := !strings.Contains(r.Body, "error") && strings.HasSuffix(r.Body, "[DONE]\n\n")
		if !whole || len(row.Attempts) != 2 || row.OutputTokens != int64(used.Output) {
			t.Errorf("the client got %v, and the row is %+v", r, row)
		}
	})
}

// readEvent returns the next data line of a stream.
func readEvent(tb testing.TB, stream *bufio.Reader) string {
	tb.Helper()
	for {
		line, err := stream.ReadString('\n')
		check(tb, err)
		if strings.HasPrefix(line, "data:") {
			return line
		}
	}
}

// openStream starts a chat stream, and reads its first event.
func (g *gateway) openStream(tb testing.TB, service string) *http.Response {
	tb.Helper()
	resp, err := open(tb.Context(), http.MethodPost, g.URL+chatPath, ana, chatBody(service, `"stream":true`))
	check(tb, err)
	readEvent(tb, bufio.NewReader(resp.Body))
	return resp
}

func TestNothingIsRetriedOnceTheClientHasAByte(t *testing.T) {
	t.Parallel()
	gate := make(chan struct{})
	first := startProvider(t, simulator.Options{Hook: always(simulator.Behaviour{Gate: gate, GateAfter: 3, CutAfter: 5})})
	second := startProvider(t, simulator.Options{})
	g := startOnWarmEnvoy(t, twoLanes(first, second, ""))
	resp := g.openStream(t, "chat")
	close(gate)
	r := finish(resp, nil)
	if row := g.row(r.ID()); r.Err == nil || len(second.Calls()) != 0 || row.Ending != ledger.UpstreamCut || row.OutputTokens == 0 || !row.Estimated {
		t.Errorf("the client got %v, and the row is %+v", r, row)
	}
}

func TestStreamsTimeOutOnSilenceOnly(t *testing.T) {
	inBackground(t, streamsTimeOutOnSilenceOnly)
}

func streamsTimeOutOnSilenceOnly(t *testing.T) {
	// The trickle outlasts Envoy's default route timeout of 15 s, and both of the service's own timeouts.
	trickle := startProvider(t, simulator.Options{OutputTokens: 170, PerToken: 100 * time.Millisecond})
	silent := startProvider(t, simulator.Options{Hook: always(simulator.Behaviour{Silent: true})})
	g := startOnWarmEnvoy(t, twoLanes(trickle, trickle, ", idle_timeout: 10s, first_token_timeout: 9s"))
	resp := g.openStream(t, "chat")
	g.edit(twoLanes(silent, silent, ", idle_timeout: 1s"))

	r := g.chat(ana, "alone").expect(t, http.StatusGatewayTimeout)
	if row := g.row(r.ID()); r.JSON("error.code").Str != "upstream_timeout" || !row.Estimated || row.InputTokens == 0 {
		t.Errorf("the client got %v, and the row is %+v", r, row)
	}
	if r := finish(resp, nil).expect(t, http.StatusOK); g.row(r.ID()).OutputTokens != 170 {
		t.Errorf("the long stream's row is %+v", g.row(r.ID()))
	}
}

func TestDestinationsSplitByPercent(t *testing.T) {
	t.Parallel()
	a, b := startProvider(t, simulator.Options{}), startProvider(t, simulator.Options{})
	g := startOnWarmEnvoy(t, twoLanes(a, b, "")+`
  - {name: split, can_query: [everyone], destinations: [{endpoint: first, percent: 80}, {endpoint: second, percent: 20}]}`)
	toSecond := 0
	for range 1000 {
		if g.chat(ana, "split").expect(t, http.StatusOK, "x-spillway-reason", "").Header.Get("x-spillway-endpoint") == "second" {
			toSecond++
		}
	}
	// Six standard deviations.
	if toSecond < 124 || toSecond > 276 {
		t.Errorf("%d of 1000 calls took the 20%% destination", toSecond)
	}
}
