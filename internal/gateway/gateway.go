// Package gateway puts Spillway's parts together and runs them. It holds no rules of its own.
//
// Each step of the start takes what it needs as arguments, and registers its own undoing with a
// lifecycle. Stop undoes the steps in reverse order, so a part outlasts all that was built on it.
package gateway

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/extproc"
	"github.com/spillway-gateway/spillway/internal/alert"
	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/cloud/chain"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/identity"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/outage"
	"github.com/spillway-gateway/spillway/internal/outbound"
	"github.com/spillway-gateway/spillway/internal/pool"
	"github.com/spillway-gateway/spillway/internal/state"
	"github.com/spillway-gateway/spillway/internal/telemetry"
	"github.com/spillway-gateway/spillway/xds"
)

// Gateway is a running Spillway.
type Gateway struct {
	// Listen and Admin are the addresses in use.
	Listen, Admin netip.AddrPort

	opts  Options
	life  *lifecycle
	parts *parts
	envoy dataPlane
}

// Start returns once the gateway serves calls. ctx bounds the start alone; Stop ends the gateway.
func Start(ctx context.Context, opts Options) (*Gateway, error) {
	setGCBallast()
	if err := opts.fitMemory(); err != nil {
		return nil, errors.Join(err, errors.New("the size of the memory is not known; pass --envoy-heap"))
	}
	life := &lifecycle{}
	g, err := start(ctx, life, opts)
	if err != nil {
		return nil, errors.Join(err, life.stop())
	}
	return g, nil
}

func start(ctx context.Context, life *lifecycle, opts Options) (*Gateway, error) {
	// This checks only the file's shape, since it may refer to what the database holds.
	source, err := config.Load(opts.Config)
	if err != nil {
		return nil, err
	}
	store, err := openStorage(ctx, life, opts)
	if err != nil {
		return nil, err
	}
	opts.Edge.Listen, err = clientAddress(opts)
	if err != nil {
		return nil, err
	}
	p, err := newParts(life, opts, store)
	if err != nil {
		return nil, err
	}
	envoy := newDataPlane(opts, p)
	var adminListener net.Listener
	err = p.applier.applyFirst(ctx, source, func(ctx context.Context) (err error) {
		if err := envoy.open(ctx, life); err != nil {
			return err
		}
		adminListener, err = listenAdmin(opts)
		if err == nil {
			life.closeIfUnserved(adminListener)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	life.background(p.xds.Run)

	ready := &readiness{xds: p.xds}
	adminAddress := serveAdmin(life, opts, p, adminListener, ready)
	// The drain is registered after the admin address, which therefore answers all through it.
	if err := envoy.admitCalls(life); err != nil {
		return nil, err
	}
	p.applier.follow(life, source, p.metrics.Edited)
	life.background(p.alerts.Run)
	staySignedIn := func(context.Context) { p.keeper.Keep(p.state.Catalog().Identities()) }
	staySignedIn(ctx)
	life.every(cloud.KeepEvery, staySignedIn)
	life.every(time.Minute, func(context.Context) { p.metrics.Sweep() })
	paceGC(life, p.state)
	ready.markServing(life)
	return &Gateway{Listen: opts.Edge.Listen, Admin: adminAddress, opts: opts, life: life, parts: p, envoy: envoy}, nil
}

// Run serves until ctx ends or another process takes over, and then stops.
func (g *Gateway) Run(ctx context.Context) error {
	g.envoy.awaitEnd(ctx)
	return g.Stop()
}

// Stop lets running calls finish, within Options.Drain, and records them all.
func (g *Gateway) Stop() error { return g.life.stop() }

// Catalog returns the catalog in force.
func (g *Gateway) Catalog() *catalog.Catalog { return g.parts.state.Catalog() }

// Database is for whatever else this process writes there. Its writers take turns, whereas one that opened a
// SQLite file anew could keep the gateway's out until they time out.
func (g *Gateway) Database() *db.DB { return g.parts.db }

// URL is where clients call.
func (g *Gateway) URL() string { return g.opts.clientURL() }

// parts are what Envoy's gRPC services and the admin address answer from.
type parts struct {
	*storage
	state   *state.State
	applier *applier
	auth    *identity.Authenticator
	calls   *call.Registry
	keeper  *cloud.Keeper
	// extproc is one for all listeners, since a call's streams may arrive on different ones.
	extproc *extproc.Server
	xds     *xds.Server
	metrics *telemetry.Metrics
	alerts  *alert.Watcher
}

// newParts connects the parts. None of them takes a call yet.
func newParts(life *lifecycle, opts Options, store *storage) (*parts, error) {
	// The parts form two cycles. Calls read the catalog from the state, which publishes through xDS,
	// which watches the calls. Calls are counted in the metrics, which report on the calls. The
	// closures read p only once it is set, since nothing runs yet.
	var p *parts
	inForce := func() *catalog.Catalog { return p.state.Catalog() }
	health := func() telemetry.Health { return p.health() }

	proxies := outbound.ProxiesFromEnvironment(opts.Log)
	life.background(proxies.Follow)
	pools := pool.NewSet(net.DefaultResolver.LookupNetIP, proxies, opts.Log)
	life.background(pools.Follow)

	metrics := telemetry.New(telemetry.Sources{
		Catalog: inForce, Engine: store.engine, Pools: pools, Health: health, Now: time.Now,
	})
	outages := outage.NewTracker(opts.Log)
	calls := call.NewRegistry(store.engine, store.states, outages, pools, inForce, func(row *ledger.Call) {
		store.ledger.Record(row)
		metrics.Record(row)
	})
	life.every(call.NoteEvery, func(context.Context) { calls.NoteRunning(store.ledger.NoteRunning) })
	life.onStop(noError(calls.Wait))
	keeper := cloud.NewKeeper(chain.SignIn, opts.Log)
	calls.SignInWith(keeper)

	edge := opts.Edge
	edge.Handover = opts.OwnEnvoy.socketPath() != ""
	edge.Log = opts.Log
	edge.Proxies, edge.Pools = proxies, pools
	edge.GuardFile = guardFile(opts)
	xdsServer, err := xds.NewServer(calls, edge)
	if err != nil {
		return nil, err
	}
	applier := newApplier(opts, store, xdsServer)
	alerts := &alert.Watcher{
		Catalog: inForce, Usage: alert.Recorded{Ledger: store.ledger}, Outages: outages,
		DB: store.db, Now: time.Now, Log: opts.Log,
	}
	p = &parts{
		storage: store, state: applier.state, applier: applier,
		auth:  &identity.Authenticator{Log: opts.Log, Activity: applier.state.Activity()},
		calls: calls, keeper: keeper, xds: xdsServer, metrics: metrics, alerts: alerts,
	}
	p.extproc = extproc.NewServer(calls, p.auth, opts.RequestMemory, xds.ModuleVersion())
	return p, nil
}

// A lifecycle is the list of what must be undone when the process stops.
type lifecycle struct {
	stops []func() error
}

func (l *lifecycle) onStop(stop func() error) { l.stops = append(l.stops, stop) }

// closeIfUnserved closes listener at the stop. A server that has taken it over will have done so already.
func (l *lifecycle) closeIfUnserved(listener net.Listener) {
	l.onStop(noError(func() { _ = listener.Close() }))
}

// stop undoes everything, last first.
func (l *lifecycle) stop() error {
	var errs []error
	for _, stop := range slices.Backward(l.stops) {
		errs = append(errs, stop())
	}
	l.stops = nil
	return errors.Join(errs...)
}

// background runs work until stop reaches it, and waits for it there.
func (l *lifecycle) background(work func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(ctx)
	}()
	l.onStop(func() error {
		cancel()
		<-done
		return nil
	})
}

// every runs work at each interval, in the background.
func (l *lifecycle) every(interval time.Duration, work func(context.Context)) {
	l.background(func(ctx context.Context) {
		ticks := time.Tick(interval)
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				work(ctx)
			}
		}
	})
}

// noError adapts a stop that cannot fail.
func noError(stop func()) func() error {
	return func() error {
		stop()
		return nil
	}
}
