package pool

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	resolveEvery   = 5 * time.Second
	resolveTimeout = 2 * time.Second
	lookUpsAtOnce  = 64
)

// LookUp resolves a name, as net.Resolver's LookupNetIP does.
type LookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)

// Follow resolves the lanes' names again and again, until ctx ends.
func (s *Set) Follow(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(resolveEvery):
			s.refresh(ctx)
		}
	}
}

func (s *Set) refresh(ctx context.Context) {
	s.mu.Lock()
	names := slices.Collect(maps.Keys(s.addresses))
	s.mu.Unlock()
	if len(names) == 0 {
		return
	}
	// The lock is not held meanwhile, so that a slow resolver delays no edit.
	found := s.resolve(ctx, names)

	s.mu.Lock()
	defer s.mu.Unlock()
	for name, addresses := range found {
		if _, isStillUsed := s.addresses[name]; isStillUsed {
			s.addresses[name] = addresses
		}
	}
	if s.rebuildLocked() {
		s.announce()
	}
}

// resolve returns the addresses of names. A name that does not exist has none, since its old ones may
// by now be somebody else's. One whose look-up failed is left out, so that it keeps those that it had.
func (s *Set) resolve(ctx context.Context, names []string) map[string][]netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	var mu sync.Mutex
	found := map[string][]netip.Addr{}
	var group errgroup.Group
	group.SetLimit(lookUpsAtOnce)
	for _, name := range names {
		group.Go(func() error {
			addresses, err := s.lookUp(ctx, "ip", name)
			failure, _ := errors.AsType[*net.DNSError](err)
			if err == nil || (failure != nil && failure.IsNotFound) {
				mu.Lock()
				defer mu.Unlock()
				found[name] = OneFamily(addresses)
			}
			return nil
		})
	}
	_ = group.Wait() // No look-up returns an error.
	return found
}

// OneFamily returns the IPv4 addresses if there are any, so that a server with both kinds counts once.
// They are sorted, since resolvers shuffle them.
func OneFamily(addresses []netip.Addr) []netip.Addr {
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	if slices.ContainsFunc(addresses, netip.Addr.Is4) {
		addresses = slices.DeleteFunc(addresses, netip.Addr.Is6)
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.Compact(addresses)
}
