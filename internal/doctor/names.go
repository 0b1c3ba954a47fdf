package doctor

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/spillway-gateway/spillway/internal/syncmap"
)

// resolver looks each name up once, so that the pools and the findings rest on the same answer.
type resolver struct {
	fresh   func(host string) ([]netip.Addr, error)
	answers syncmap.Map[string, func() ([]netip.Addr, error)]
}

func newResolver(ctx context.Context, opts Options) resolver {
	fresh := func(host string) ([]netip.Addr, error) {
		ctx, cancel := context.WithTimeout(ctx, opts.Timeout)
		defer cancel()
		return opts.LookUp(ctx, "ip", host)
	}
	return resolver{fresh: fresh, answers: syncmap.New[string, func() ([]netip.Addr, error)]()}
}

// lookUp is a pool.LookUp. It keeps to the run's timeout, and not to the caller's.
func (r resolver) lookUp(_ context.Context, _, host string) ([]netip.Addr, error) {
	answer, _ := r.answers.LoadOrStore(host, sync.OnceValues(func() ([]netip.Addr, error) { return r.fresh(host) }))
	addresses, err := answer()
	return slices.Clone(addresses), err
}

func nameFailure(host string, err error) Finding {
	failure, isOfDNS := errors.AsType[*net.DNSError](err)
	if err == nil || (isOfDNS && failure.IsNotFound) {
		return checkName.Is(Failed, "%s has no address", host).
			WithFix("Correct the host in the URL. If only a proxy knows the name, set HTTPS_PROXY or HTTP_PROXY.")
	}
	return checkName.Is(Failed, "%s could not be looked up: %v", host, err).WithFix("Check this machine's DNS servers.")
}
