package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
)

// poolServer is a replica: a simulated server whose behaviour a test can change.
type poolServer struct {
	*httptest.Server
	hook    atomic.Pointer[func(*simulator.Call) simulator.Behaviour]
	arrived atomic.Int64
	// hosts has the Host header of each call, by its request id.
	hosts sync.Map
}

func startPool(tb testing.TB, count int, opts simulator.Options) (replicas []*poolServer) {
	for range count {
		r := &poolServer{}
		r.behave(always(simulator.Behaviour{}))
		opts.Hook = func(c *simulator.Call) simulator.Behaviour {
			r.hosts.Store(c.RequestID, c.Host)
			r.arrived.Add(1)
			return (*r.hook.Load())(c)
		}
		r.Server = serve(tb, simulator.New(opts))
		replicas = append(replicas, r)
	}
	return replicas
}

func (r *poolServer) behave(hook func(*simulator.Call) simulator.Behaviour) { r.hook.Store(&hook) }

func (r *poolServer) saw(answer reply) bool {
	_, found := r.hosts.Load(answer.ID())
	return found
}

func urlsOf(replicas ...*poolServer) (urls []string) {
	for _, r := range replicas {
		urls = append(urls, r.URL)
	}
	return urls
}

// poolGateway has a service for each pool, of the same name, which falls back to the endpoint paid.
type poolGateway struct {
	*gateway
	paid *provider

	mu sync.Mutex
	// endpoints has each pool's fields.
	endpoints map[string]string
}

func startPoolGateway(t *testing.T, paid *provider, proxy *connectProxy) *poolGateway {
	g := &poolGateway{paid: paid, endpoints: map[string]string{}}
	g.gateway = newGateway(t, g.yaml())
	g.env = proxyVariables(serve(t, proxy).URL, "")
	g.borrowEnvoy()
	g.start()
	return g
}

// add makes a pool, or scales it. fields are more of the endpoint's.
func (g *poolGateway) add(name string, urls []string, fields ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.endpoints[name] = strings.Join(append(fields, "urls: ['"+strings.Join(urls, "', '")+"']"), ", ")
	g.edit(g.yaml())
}

func (g *poolGateway) yaml() string {
	endpoints := "endpoints:\n  - {name: paid, model: m, url: '" + g.paid.URL + "'}\n"
	services := "services:\n"
	for name, fields := range g.endpoints {
		endpoints += fmt.Sprintf("  - {name: %s, model: m, %s}\n", name, fields)
		const service = "  - {name: %s, can_query: [everyone], destinations: [%s]%s}\n"
		services += fmt.Sprintf(service, name, name, ", fallbacks: [paid]")
		services += fmt.Sprintf(service, name+"-alone", name, "")
		services += fmt.Sprintf(service, name+"-hasty", name, ", fallbacks: [paid], idle_timeout: 1s")
		services += fmt.Sprintf("  - {name: %s-second, can_query: [everyone], destinations: [paid], fallbacks: [%[1]s]}\n", name)
	}
	return endpoints + services
}

// converse makes a call in a conversation of ana's.
func (g *poolGateway) converse(service string, conversation any, prompt string, fields ...string) reply {
	return g.post(ana, chatPath, promptBody(service, prompt, fields...), "x-session-id", fmt.Sprint(conversation))
}

// conversationOn finds a conversation that a healthy pool gives to r.
func (g *poolGateway) conversationOn(tb testing.TB, service string, r *poolServer) int {
	for conversation := range 100 {
		if r.saw(g.converse(service, conversation, "hi").expect(tb, http.StatusOK)) {
			return conversation
		}
	}
	tb.Fatalf("%s got none of 100 conversations", r.URL)
	return 0
}

func (g *poolGateway) statuses(r reply) (statuses []int) {
	for _, attempt := range g.row(r.ID()).Attempts {
		statuses = append(statuses, attempt.Status)
	}
	return statuses
}

// ejected reports whether Envoy has r as unhealthy.
func (g *poolGateway) ejected(r *poolServer) bool {
	return strings.Contains(g.envoyAdmin("/clusters"), r.Listener.Addr().String()+"::health_flags::/failed")
}
