package pool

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

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/outbound"
	"github.com/spillway-gateway/spillway/internal/syncmap"
)

// Set is one process's pools. It is safe for concurrent use.
type Set struct {
	lookUp  LookUp
	proxies *outbound.Proxies
	log     *slog.Logger
	changed chan struct{}
	// pools is keyed by lane id. The map is replaced and never edited, so that a call needs no lock.
	pools atomic.Pointer[map[string]*Pool]
	// running counts, by their seed, the calls that keep their conversation's replica.
	running syncmap.Map[uint64, int]

	mu sync.Mutex
	// lanes are those of endpoints, which are pools or could become one.
	lanes []*catalog.Lane
	// addresses has an entry for each name in lanes that no proxy resolves.
	addresses map[string][]netip.Addr
}

// NewSet returns a Set with no lanes. proxies may be nil.
func NewSet(lookUp LookUp, proxies *outbound.Proxies, log *slog.Logger) *Set {
	s := &Set{
		lookUp: lookUp, proxies: proxies, log: log,
		changed: make(chan struct{}, 1), running: syncmap.New[uint64, int](),
	}
	s.pools.Store(&map[string]*Pool{})
	return s
}

// Of returns the pool of the lane with the given id, or nil if it is none.
func (s *Set) Of(lane string) *Pool { return (*s.pools.Load())[lane] }

// Serves reports whether a destination or a fallback of service is a pool.
func (s *Set) Serves(service *catalog.Service) bool {
	pools := *s.pools.Load()
	if len(pools) == 0 {
		return false
	}
	isPool := func(t catalog.Target) bool { return pools[cmp.Or(t.Endpoint.Reserved, t.Endpoint.Standard).ID] != nil }
	return slices.ContainsFunc(service.Destinations, isPool) || slices.ContainsFunc(service.Fallbacks, isPool)
}

// Changed receives a value when a pool's Replicas may have changed other than by Track. It is for one reader.
func (s *Set) Changed() <-chan struct{} { return s.changed }

func (s *Set) announce() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// Track makes lanes, which are keyed by id, the ones that the Set follows. It waits for the first look-up of
// each name that is new, for two seconds at most.
func (s *Set) Track(lanes map[string]*catalog.Lane) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lanes = nil
	addresses := map[string][]netip.Addr{}
	var newNames []string
	for _, lane := range lanes {
		// An MCP server keeps sessions, and a tool's call is not safe to repeat.
		if lane.Endpoint == nil {
			continue
		}
		s.lanes = append(s.lanes, lane)
		for _, name := range s.namesOf(lane) {
			known, isKnown := s.addresses[name]
			_, isListed := addresses[name]
			if !isKnown && !isListed {
				newNames = append(newNames, name)
			}
			addresses[name] = known
		}
	}
	maps.Copy(addresses, s.resolve(context.Background(), newNames))
	s.addresses = addresses
	s.rebuildLocked()
}

// namesOf returns the host names that must be resolved to reach lane.
func (s *Set) namesOf(lane *catalog.Lane) (names []string) {
	for _, u := range lane.Upstream.URLs() {
		_, notIP := netip.ParseAddr(u.Hostname())
		if notIP != nil && !s.proxies.Carries(u) {
			names = append(names, u.Hostname())
		}
	}
	return names
}

// rebuildLocked brings the pools into line with the lanes and the addresses, and reports whether any changed.
func (s *Set) rebuildLocked() (changed bool) {
	pools := map[string]*Pool{}
	for _, lane := range s.lanes {
		p := s.Of(lane.ID)
		if p == nil && !s.hasReplicasLocked(lane.Upstream) {
			continue
		}
		if p == nil {
			p = &Pool{set: s, lane: lane.ID, failing: map[string]failures{}}
		}
		var replicas []Replica
		for _, u := range lane.Upstream.URLs() {
			replicas = append(replicas, s.replicasAtLocked(u)...)
		}
		changed = p.replace(replicas) || changed
		pools[lane.ID] = p
	}
	s.pools.Store(&pools)
	return changed
}

// hasReplicasLocked is false for a hosted provider's name, whose addresses all lead to one service. To try
// another of those after a 429 would only ask the same account again.
func (s *Set) hasReplicasLocked(upstream *catalog.Upstream) bool {
	if upstream.Replicas != nil {
		return true
	}
	addresses := s.addresses[upstream.URL.Hostname()]
	hasPublicCertificate := upstream.URL.Scheme == "https" && upstream.CA == nil
	isHosted := hasPublicCertificate && !slices.ContainsFunc(addresses, isPrivate)
	return len(addresses) > 1 && !isHosted && !s.proxies.Carries(upstream.URL)
}

// sharedRange is RFC 6598's, in which clouds and overlay networks also put their own machines.
var sharedRange = netip.MustParsePrefix("100.64.0.0/10")

func isPrivate(address netip.Addr) bool {
	return address.IsPrivate() || !address.IsGlobalUnicast() || sharedRange.Contains(address)
}

// replicasAtLocked returns a replica for each address of u's host, or one with no address if none is known.
func (s *Set) replicasAtLocked(u *url.URL) (replicas []Replica) {
	addresses := s.addresses[u.Hostname()]
	if len(addresses) == 0 || s.proxies.Carries(u) {
		literal, _ := netip.ParseAddr(u.Hostname()) // A name gives the address that is not valid.
		return []Replica{{ID: u.Host, URL: u, Address: literal}}
	}
	for _, address := range addresses {
		replicas = append(replicas, Replica{ID: u.Host + "@" + address.String(), URL: u, Address: address})
	}
	return replicas
}
