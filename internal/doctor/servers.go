package doctor

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/outbound"
	"github.com/spillway-gateway/spillway/internal/pool"
)

// AtOnce is how many servers are tried at a time.
const AtOnce = 64

// Options say how servers are tried.
type Options struct {
	// Only has the names of the endpoints and MCP services to try. Empty means all.
	Only []string
	// Spend allows one real call to each endpoint.
	Spend bool
	// Timeout bounds each step: a look-up, a connection, a sign-in or a request.
	Timeout time.Duration
	LookUp  pool.LookUp
	// Proxies may be nil.
	Proxies *outbound.Proxies
	SignIn  cloud.SignIn
	// Now is the time by which certificates are judged.
	Now time.Time
}

// target is an endpoint or an MCP service.
type target struct {
	kind, name string
	// lane is the one that a call which asks for no tier takes.
	lane *catalog.Lane
	// signIn is nil unless the lane has a cloud's identity.
	signIn func() (*cloud.Credential, error)
	// hasSpent is set by the replica that makes the target's one real call.
	hasSpent atomic.Bool
}

// server is one place that a target's calls go to.
type server struct {
	*target
	*examination
	url *url.URL
	// address is valid for a replica that is one of several behind its URL's name.
	address netip.Addr
}

// examination is what the servers of one run share.
type examination struct {
	Options
	names resolver
	roots roots
}

// Servers tries the endpoints and MCP servers of c. It returns a section for each, or for each of its replicas.
func Servers(ctx context.Context, c *catalog.Catalog, opts Options) []Section {
	x := &examination{Options: opts, names: newResolver(ctx, opts), roots: newRoots()}
	targets := x.targetsIn(ctx, c)
	servers := slices.Concat(inParallel(targets, x.serversOf)...)
	return inParallel(servers, func(s *server) Section { return s.examine(ctx) })
}

// inParallel returns what work makes of each item, in their order.
func inParallel[Item, Result any](items []Item, work func(Item) Result) []Result {
	results := make([]Result, len(items))
	var group errgroup.Group
	group.SetLimit(AtOnce)
	for i, item := range items {
		group.Go(func() error {
			results[i] = work(item)
			return nil
		})
	}
	_ = group.Wait() // No work returns an error.
	return results
}

func (x *examination) targetsIn(ctx context.Context, c *catalog.Catalog) (targets []*target) {
	signIns := map[cloud.Identity]func() (*cloud.Credential, error){}
	for _, identity := range c.Identities() {
		signIns[identity] = sync.OnceValues(func() (*cloud.Credential, error) {
			ctx, cancel := context.WithTimeout(ctx, x.Timeout)
			defer cancel()
			return x.SignIn(ctx, identity)
		})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Endpoints)) {
		e := c.Endpoints[name]
		t := &target{kind: "endpoint", name: name, lane: cmp.Or(e.Standard, e.Reserved)}
		if identity := e.Upstream.Identity; identity != nil {
			t.signIn = signIns[*identity]
		}
		targets = append(targets, t)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Services)) {
		if lane := c.Services[name].MCP; lane != nil {
			targets = append(targets, &target{kind: "MCP service", name: name, lane: lane})
		}
	}
	isLeftOut := func(t *target) bool { return len(x.Only) > 0 && !slices.Contains(x.Only, t.name) }
	return slices.DeleteFunc(targets, isLeftOut)
}

// serversOf returns the replicas that the gateway would find for t, or else its one server.
func (x *examination) serversOf(t *target) (servers []*server) {
	pools := pool.NewSet(x.names.lookUp, x.Proxies, slog.New(slog.DiscardHandler))
	pools.Track(map[string]*catalog.Lane{t.lane.ID: t.lane})
	p := pools.Of(t.lane.ID)
	if p == nil {
		return []*server{{target: t, examination: x, url: t.lane.Upstream.URL}}
	}
	for _, replica := range p.Replicas(x.Now) {
		s := &server{target: t, examination: x, url: replica.URL}
		if replica.ID != replica.URL.Host {
			s.address = replica.Address
		}
		servers = append(servers, s)
	}
	return servers
}

func (s *server) examine(ctx context.Context) Section {
	section := Section{Kind: s.kind, Name: s.name, URL: oneLine(catalog.MaskURL(s.url.String(), "***"))}
	if s.address.IsValid() {
		section.Address = s.address.String()
	}
	r, findings := s.findRoute(ctx)
	switch {
	case s.lane.Endpoint == nil:
		findings = append(findings, checkCredential.Is(NotChecked, "an MCP server has no request that leaves no session"))
	case r == nil:
		findings = append(findings, neitherChecked("the server was not reached")...)
	default:
		findings = append(findings, s.ask(ctx, r)...)
	}
	section.Findings = findings
	return section
}
