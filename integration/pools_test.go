package integration

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

func TestPools(t *testing.T) {
	t.Parallel()
	paid := startProvider(t, simulator.Options{Hook: func(c *simulator.Call) (b simulator.Behaviour) {
		if strings.Contains(c.Body, "refuse paid") {
			b.Status = http.StatusTooManyRequests
		}
		return b
	}})
	proxied := startPool(t, 2, simulator.Options{})
	proxy := &connectProxy{addresses: map[string]string{
		"one.test:80": proxied[0].Listener.Addr().String(), "two.test:8000": proxied[1].Listener.Addr().String(),
	}}
	g := startPoolGateway(t, paid, proxy)

	for name, test := range map[string]func(*testing.T){
		"a dead replica is retried on a sibling and ejected": g.testDeadReplicas,
		"a busy replica spills nothing":                      g.testBusyReplica,
		"a call moves on when every replica has failed":      g.testWholePoolFails,
		"a caller's bad request ejects nobody":               g.testBadRequests,
		"scaling cuts no stream and keeps the cluster":       g.testScaling,
		"each replica is asked for by its own name":          g.testNames,
		"a conversation's calls at once are spread":          g.testSpreading,
		"conversations keep their cache":                     g.testCacheHits,
		"the console makes and shows a pool":                 g.testConsole,
		"replicas are reached through a proxy":               func(t *testing.T) { g.testProxy(t, proxied) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (g *poolGateway) testDeadReplicas(t *testing.T) {
	for _, death := range []struct {
		name, service string
		hook          func(*simulator.Call) simulator.Behaviour
		status        int
	}{
		{name: "refused"},
		{name: "reset", hook: func(*simulator.Call) simulator.Behaviour { panic(http.ErrAbortHandler) }},
		{name: "failing", hook: always(simulator.Behaviour{Status: 500}), status: 500},
		{name: "erring", hook: always(simulator.Behaviour{ErrorEvent: true}), status: 200, service: "-alone"},
		{name: "silent", hook: always(simulator.Behaviour{Silent: true}), service: "-hasty"},
	} {
		t.Run(death.name, func(t *testing.T) {
			t.Parallel()
			replicas := startPool(t, 3, simulator.Options{})
			g.add(death.name, urlsOf(replicas...))
			dead, service := replicas[0], death.name+death.service
			conversation := g.conversationOn(t, death.name, dead)
			if death.hook == nil {
				dead.Close()
			} else {
				dead.behave(death.hook)
			}

			call := func() reply {
				return g.converse(service, conversation, "hi", `"stream":true`).
					expect(t, http.StatusOK, "x-spillway-endpoint", death.name, "x-spillway-reason", "")
			}
			if got := g.statuses(call()); got[0] != death.status || len(got) < 2 || got[len(got)-1] != http.StatusOK {
				t.Errorf("the ledger has the attempts %v", got)
			}
			testenv.Eventually(t, "the replica to be ejected", func() bool {
				call()
				series := `spillway_pool_replicas_ejected{endpoint="` + death.name + `",tier="standard"}`
				return g.ejected(dead) && g.metric(series) == 1
			})
			testenv.Eventually(t, "a call to go straight to a sibling", func() bool { return len(g.statuses(call())) == 1 })
		})
	}
}

// The healthy replica has all the load, which must not turn a retry away from it.
func (g *poolGateway) testBusyReplica(t *testing.T) {
	const calls = 24
	replicas := startPool(t, 3, simulator.Options{})
	busy := simulator.Behaviour{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"60"}}}
	replicas[0].behave(always(busy))
	replicas[1].behave(always(busy))
	all := make(chan struct{})
	replicas[2].behave(always(simulator.Behaviour{Gate: all}))
	g.add("busy", urlsOf(replicas...))

	var running sync.WaitGroup
	for i := range calls {
		running.Go(func() {
			if r := g.converse("busy", i, "hi"); r.Header.Get("x-spillway-endpoint") != "busy" {
				t.Errorf("a call left the pool: %v", r)
			}
		})
	}
	testenv.Eventually(t, "every call to reach the free replica", func() bool { return replicas[2].arrived.Load() == calls })
	close(all)
	running.Wait()
	g.chat(ana, "busy").expect(t, http.StatusOK, "x-spillway-endpoint", "busy")
	if g.ejected(replicas[0]) || g.ejected(replicas[1]) {
		t.Error("a replica was ejected for being busy")
	}
}

func (g *poolGateway) testWholePoolFails(t *testing.T) {
	replicas := startPool(t, 3, simulator.Options{})
	g.add("whole", urlsOf(replicas...))
	failWith := func(status int) {
		for _, r := range replicas {
			r.behave(always(simulator.Behaviour{Status: status}))
		}
	}
	expectAttempts := func(r reply, want ...int) {
		t.Helper()
		if got := g.statuses(r); !slices.Equal(got, want) {
			t.Errorf("the ledger has the attempts %v, want %v", got, want)
		}
	}

	failWith(http.StatusTooManyRequests)
	spilled := g.chat(ana, "whole").
		expect(t, http.StatusOK, "x-spillway-endpoint", "paid", "x-spillway-reason", "upstream_429")
	expectAttempts(spilled, 429, 429, 429, 200)
	if slices.ContainsFunc(replicas, func(r *poolServer) bool { return !r.saw(spilled) }) {
		t.Error("the call spilled before it had tried each replica")
	}

	// The last replica's own error reaches the client, and not the status that makes Envoy retry.
	failWith(http.StatusRequestEntityTooLarge)
	expectAttempts(g.chat(bob, "whole-alone").expect(t, http.StatusRequestEntityTooLarge), 413, 413, 413)
	failWith(http.StatusBadRequest)
	expectAttempts(g.chat(bob, "whole").expect(t, http.StatusBadRequest), 400)

	for _, r := range replicas {
		r.Close()
	}
	expectAttempts(g.chat(cat, "whole-alone").expect(t, http.StatusServiceUnavailable), 0, 0, 0)
	expectAttempts(g.chat(cat, "whole").expect(t, http.StatusOK, "x-spillway-reason", "upstream_unreachable"), 0, 0, 0, 200)
}

func (g *poolGateway) testBadRequests(t *testing.T) {
	replicas := startPool(t, 3, simulator.Options{})
	for _, r := range replicas {
		r.behave(func(c *simulator.Call) (b simulator.Behaviour) {
			switch {
			case strings.Contains(c.Body, "reset"):
				panic(http.ErrAbortHandler)
			case strings.Contains(c.Body, "fail"):
				b.Status = http.StatusInternalServerError
			}
			b.Silent = strings.Contains(c.Body, "hang")
			return b
		})
	}
	g.add("provoked", urlsOf(replicas...))

	// With no other lane, a resting one is still used, so all of these reach the replicas.
	for _, prompt := range []string{"fail", "reset"} {
		atOnce(12, func(int) reply { return g.post(bob, chatPath, promptBody("provoked-alone", prompt)) })
	}
	atOnce(12, func(int) reply { return g.post(cat, chatPath, promptBody("provoked-hasty", "hang")) })
	for _, r := range replicas {
		if g.ejected(r) || strings.Contains(g.log(), "replica="+r.Listener.Addr().String()) {
			t.Errorf("%s was ejected", r.URL)
		}
	}
	g.chat(ana, "provoked").expect(t, http.StatusOK, "x-spillway-endpoint", "provoked")
}

func (g *poolGateway) testScaling(t *testing.T) {
	replicas := startPool(t, 3, simulator.Options{Key: "pool-key"})
	gate := make(chan struct{})
	replicas[0].behave(always(simulator.Behaviour{Gate: gate, GateAfter: 3}))
	g.add("scaled", urlsOf(replicas[0]), "upstream_key: pool-key")
	cluster := func() string {
		const query = `configs.#(cluster.name%"scaled/*")#`
		return gjson.Get(g.envoyAdmin("/config_dump?resource=dynamic_active_clusters"), query).Raw
	}
	before := cluster()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	stream, err := open(ctx, http.MethodPost, g.URL+chatPath, ana, chatBody("scaled", `"stream":true`))
	check(t, err)
	defer stream.Body.Close()

	g.add("scaled", urlsOf(replicas[1:]...), "upstream_key: pool-key")
	g.conversationOn(t, "scaled", replicas[1])
	g.conversationOn(t, "scaled", replicas[2])
	if got := replicas[0].arrived.Load(); got != 1 {
		t.Errorf("the replica that was removed has had %d calls", got)
	}
	if after := cluster(); after != before || !strings.Contains(before, "last_updated") {
		t.Errorf("the cluster was %s\nand is %s", before, after)
	}

	// A new key does replace the cluster.
	g.add("scaled", urlsOf(replicas[1:]...), "upstream_key: wrong-key")
	g.chat(bob, "scaled-alone").expect(t, http.StatusUnauthorized)

	close(gate)
	rest, err := io.ReadAll(stream.Body)
	if err != nil || !strings.HasSuffix(string(rest), "data: [DONE]\n\n") {
		t.Errorf("the stream ended with %v: %s", err, rest)
	}
}

// Two names of one address stand for replicas behind one ingress.
func (g *poolGateway) testNames(t *testing.T) {
	ca := newAuthority(g.tb) // The configuration names its file until the gateway stops.
	pair, err := tls.LoadX509KeyPair(ca.Cert, ca.Key)
	check(t, err)
	var seen sync.Map
	ingress := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r.Host, r.TLS.ServerName)
		simulator.New(simulator.Options{}).ServeHTTP(w, r)
	}))
	ingress.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	ingress.StartTLS()
	t.Cleanup(ingress.Close)
	byAddress := ingress.Listener.Addr().String()
	byName := strings.Replace(byAddress, "127.0.0.1", "localhost", 1)
	untrusted := newAuthority(t).startProvider(t, simulator.Options{})

	g.add("named", []string{"https://" + byName, "https://" + byAddress, untrusted.URL}, "ca_file: "+ca.CA)
	testenv.Eventually(t, "both names to be asked for, and the third replica to be ejected", func() bool {
		g.post(ana, "/v1/embeddings", `{"model":"named-alone","input":"hi"}`).expect(t, http.StatusOK)
		nameSent, _ := seen.Load(byName)
		addressSent, _ := seen.Load(byAddress)
		isEjected := strings.Contains(g.log(), "replica="+strings.TrimPrefix(untrusted.URL, "https://"))
		return nameSent == "localhost" && addressSent == "" && isEjected
	})
	if len(untrusted.Calls()) > 0 {
		t.Error("a replica that is not trusted got a call")
	}

	plain := startPool(t, 1, simulator.Options{})[0]
	for _, url := range []string{plain.URL, strings.Replace(plain.URL, "127.0.0.1", "localhost", 1)} {
		g.add("renamed", []string{url})
		if host, _ := plain.hosts.Load(g.chat(ana, "renamed").ID()); host != strings.TrimPrefix(url, "http://") {
			t.Errorf("%s got the host %v", url, host)
		}
	}
}

func (g *poolGateway) testProxy(t *testing.T, proxied []*poolServer) {
	direct := startPool(t, 1, simulator.Options{})[0]
	g.add("proxied", []string{"http://one.test", "http://two.test:8000", "http://denied.test", direct.URL})
	for r, want := range map[*poolServer]string{
		proxied[0]: "one.test", proxied[1]: "two.test", direct: direct.Listener.Addr().String(),
	} {
		g.conversationOn(t, "proxied-alone", r)
		for _, host := range r.hosts.Range {
			if host != want {
				t.Errorf("%s got the host %s", want, host)
			}
		}
	}
}

// testOwnListener needs a gateway whose listener is the example's.
func (g *poolGateway) testOwnListener(t *testing.T) {
	replicas := startPool(t, 2, simulator.Options{})
	g.add("own", urlsOf(replicas...))
	conversation := g.conversationOn(t, "own", replicas[0])
	for range 12 {
		if !replicas[0].saw(g.converse("own", conversation, "hi")) {
			t.Fatal("the conversation left its replica")
		}
	}
	replicas[0].Close()
	testenv.Eventually(t, "the replica to be ejected", func() bool {
		g.converse("own", conversation, "hi").expect(t, http.StatusOK)
		return strings.Contains(g.log(), "replica="+replicas[0].Listener.Addr().String())
	})
}

func (g *poolGateway) testConsole(t *testing.T) {
	s := openSession(g.gateway, admin)
	create := func(urls string) reply {
		return s.post("new-endpoint", submission(s.get("new-endpoint"), "name", "typed", "model", "m", "url", urls))
	}
	shows(t, create("http://127.0.0.1:1 http://127.0.0.1:1").expect(t, http.StatusUnprocessableEntity),
		"a second time", `href="#url"`)
	create("http://127.0.0.1:1/v1?sig=secret, http://127.0.0.1:2/v1?sig=secret").expect(t, http.StatusSeeOther)
	shows(t, s.get("endpoints/typed"), "http://127.0.0.1:1/v1?sig=********", "http://127.0.0.1:2/v1?sig=********")
}
