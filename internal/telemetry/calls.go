package telemetry

import (
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/syncmap"
)

// calls counts ledger rows. It looks up a row's series once for each shape of row, so that counting
// the usual call takes no lock and allocates nothing.
type calls struct {
	*families
	catalog  func() *catalog.Catalog
	shapes   syncmap.Map[shape, *series]
	attempts syncmap.Map[attempt, prometheus.Counter]
	offers   syncmap.Map[offer, []prometheus.Counter]
	// mu keeps a series from being dropped between its lookup and its place in a cache.
	mu sync.Mutex
}

type attempt struct {
	service string
	ledger.Attempt
}

func newCalls(f *families, inForce func() *catalog.Catalog) *calls {
	return &calls{
		families: f, catalog: inForce, shapes: syncmap.New[shape, *series](),
		attempts: syncmap.New[attempt, prometheus.Counter](), offers: syncmap.New[offer, []prometheus.Counter](),
	}
}

// Record counts a call.
func (c *calls) Record(row *ledger.Call) {
	inForce := c.catalog()
	endpoint := inForce.Endpoints[row.Endpoint]
	key := shapeOf(row, endpoint)
	if endpoint != nil && endpoint.PassesName && inForce.Models[row.Model] == nil {
		// A caller could name each of the price list's thousands of models.
		key.model = catalog.Wildcard
	}
	s := cached(&c.mu, c.shapes, key, c.resolve)
	for _, counter := range s.counts {
		counter.Inc()
	}
	for _, tried := range row.Attempts {
		cached(&c.mu, c.attempts, attempt{row.Service, tried}, c.resolveAttempt).Inc()
	}
	c.countOffers(row)
	if s.duration == nil {
		return
	}
	s.observeTimes(row)
	used := row.Usage()
	if used.Total() > 0 {
		s.observeTokens(used)
	}
	c.countCharges(row, &used)
	add(s.cost, approximate(row.Cost))
	if s.reserved != nil && endpoint != nil && endpoint.Reserved != nil {
		add(s.reserved, endpoint.Weights().Of(used))
	}
}

func (s *series) observeTimes(row *ledger.Call) {
	s.duration.Observe(row.LatencyMS / 1000)
	if s.firstToken == nil || row.FirstTokenMS == 0 {
		return
	}
	s.firstToken.Observe(row.FirstTokenMS / 1000)
	if row.OutputTokens > 1 {
		s.perToken.Observe((row.LatencyMS - row.FirstTokenMS) / 1000 / float64(row.OutputTokens-1))
	}
}

func (s *series) observeTokens(u billing.Usage) {
	s.inputSize.Observe(float64(u.Input))
	s.outputSize.Observe(float64(u.Output))
	for i, n := range [len(tokenTypes)]int64{u.FreshInput(), u.CachedInput, u.CacheWrite, u.Output} {
		add(s.tokens[i], float64(n))
	}
}

// countCharges counts what few calls have, and so has no series ready.
func (c *calls) countCharges(row *ledger.Call, used *billing.Usage) {
	for _, kind := range finerKinds {
		if tokens := *used.Count(kind); tokens > 0 {
			c.finerTokens.WithLabelValues(row.Service, row.Endpoint, row.Tier, kind.String()).Add(float64(tokens))
		}
	}
	for use, count := range used.Uses {
		if count > 0 {
			c.uses.WithLabelValues(row.Service, row.Endpoint, billing.Use(use).String()).Add(float64(count))
		}
	}
	for _, name := range row.Unpriced {
		// A provider chooses the names of models and regions, so there is no bound to them.
		what, _, _ := strings.Cut(name, ":")
		c.unpricedUsage.WithLabelValues(row.Service, row.Endpoint, what).Inc()
	}
}

// add skips what is below zero, at which a counter would panic.
func add(counter prometheus.Counter, amount float64) {
	if amount > 0 && counter != nil {
		counter.Add(amount)
	}
}

// approximate is InexactFloat64 without its allocations, for an amount whose digits fit an int64.
func approximate(a *money.Amount) float64 {
	switch {
	case a == nil || a.Sign() == 0:
		return 0
	case a.NumDigits() > 18:
		return a.InexactFloat64()
	}
	return float64(a.CoefficientInt64()) / math.Pow10(-int(a.Exponent()))
}

func (c *calls) resolveAttempt(a attempt) prometheus.Counter {
	return c.tried.WithLabelValues(a.service, a.Endpoint, a.Tier, strconv.Itoa(a.Status))
}

func cached[K comparable, V any](mu *sync.Mutex, cache syncmap.Map[K, V], key K, resolve func(K) V) V {
	value, ok := cache.Load(key)
	if !ok {
		mu.Lock()
		defer mu.Unlock()
		value = resolve(key)
		cache.Store(key, value)
	}
	return value
}

// Sweep drops the series of services and endpoints that have left the catalog.
func (c *calls) Sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	inForce, labels := c.catalog(), map[[2]string]bool{}
	gone := func(service, endpoint string) (is bool) {
		if service != "" && inForce.Services[service] == nil {
			labels[[2]string{"service", service}], is = true, true
		}
		if endpoint != "" && inForce.Endpoints[endpoint] == nil {
			labels[[2]string{"endpoint", endpoint}], is = true, true
		}
		return is
	}
	for key := range c.shapes.All() {
		if gone(key.service, key.endpoint) {
			c.shapes.Delete(key)
		}
	}
	for key := range c.attempts.All() {
		if gone(key.service, key.Endpoint) {
			c.attempts.Delete(key)
		}
	}
	for key := range c.offers.All() {
		if gone(key.service, key.Endpoint) {
			c.offers.Delete(key)
		}
	}
	for label := range labels {
		for _, family := range c.all {
			family.DeletePartialMatch(prometheus.Labels{label[0]: label[1]})
		}
	}
}
