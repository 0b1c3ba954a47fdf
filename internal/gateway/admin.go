package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/spillway-gateway/spillway/internal/admin"
	"github.com/spillway-gateway/spillway/internal/alert"
	"github.com/spillway-gateway/spillway/internal/console"
	"github.com/spillway-gateway/spillway/internal/console/session"
	"github.com/spillway-gateway/spillway/internal/insight"
	"github.com/spillway-gateway/spillway/internal/telemetry"
	"github.com/spillway-gateway/spillway/xds"
)

// serveAdmin serves the admin API, the console, the metrics and the probes, and returns their address.
func serveAdmin(life *lifecycle, opts Options, p *parts, listener net.Listener, ready *readiness) netip.AddrPort {
	server := &http.Server{
		Handler:           adminHandler(opts, p, ready),
		MaxHeaderBytes:    64 << 10,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(opts.Log.Handler(), slog.LevelWarn),
	}
	go func() {
		err := server.Serve(admin.CutUnread(listener))
		if !errors.Is(err, http.ErrServerClosed) {
			opts.Log.Error("the admin address no longer answers", "error", err)
		}
	}()
	life.onStop(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	})
	return addressOf(listener.Addr())
}

func adminHandler(opts Options, p *parts, ready *readiness) http.Handler {
	mux := http.NewServeMux()
	insights := insight.New(p.state, p.ledger, p.engine)
	api := admin.Options{State: p.state, Insight: insights, Auth: p.auth, Ready: ready.check, Log: opts.Log}
	admin.Mount(mux, api)
	admin.MountMetrics(mux, api, p.metrics.AdminHandler(), p.metrics.PublicHandler())
	console.Mount(mux, console.Options{
		State: p.state, Insight: insights, Engine: p.engine, Auth: p.auth, Sessions: session.Store{DB: p.db},
		Conditions: func() []alert.Condition { return p.alerts.Status().Conditions },
		Faults:     func() []string { return p.faults(ready) },
		ClientURL:  opts.clientURL(), Log: opts.Log,
	})
	mux.HandleFunc("/v1/", pointToClientAddress)
	mux.HandleFunc("/v1beta/", pointToClientAddress)
	return mux
}

// pointToClientAddress answers a model call that was sent to the admin address, whose port is next to the right one.
func pointToClientAddress(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "This is Spillway's admin address. Send calls to the address for clients, whose port is 8400 by default.",
		http.StatusNotFound)
}

// SignInLink returns a link that signs the holder of key in to the console, once.
func (g *Gateway) SignInLink(ctx context.Context, key string) (string, error) {
	token, err := session.Store{DB: g.parts.db}.Link(ctx, session.ByKey(key), g.parts.state.Now())
	return "http://" + g.Admin.String() + console.LinkPath(token), err
}

// readiness answers /readyz.
type readiness struct {
	xds     *xds.Server
	serving atomic.Bool
}

// markServing is the last step of the start, and so the first to be undone.
func (r *readiness) markServing(life *lifecycle) {
	r.serving.Store(true)
	life.onStop(noError(func() { r.serving.Store(false) }))
}

func (r *readiness) check() error {
	switch {
	case !r.serving.Load():
		return errors.New("starting or draining")
	case r.xds.Status().Envoys == 0:
		return errors.New("no Envoy is connected")
	}
	return nil
}

// faults are fit for anybody who is signed in to read.
func (p *parts) faults(ready *readiness) []string {
	var faults []string
	if err := ready.check(); err != nil {
		faults = append(faults, "This replica is not serving calls: "+err.Error()+".")
	}
	if !p.ledger.Stats().Healthy {
		faults = append(faults, "The ledger cannot write to the database, so the latest calls are missing here. "+
			"They are kept until it can.")
	}
	if p.buckets.fleet != nil && p.buckets.fleet.Health().Degraded {
		faults = append(faults, "The store of counters does not answer, "+
			"so each replica enforces its own part of every limit.")
	}
	return faults
}

func (p *parts) health() telemetry.Health {
	envoys := p.xds.Status()
	h := telemetry.Health{
		CallsLive: p.calls.Live(), BypassedBytes: p.calls.Bypassed(),
		Envoys: envoys.Envoys, XDSRejections: envoys.Rejections,
		Ledger: p.ledger.Stats(), States: p.states.Stats(), Alerts: p.alerts.Status(),
	}
	if p.buckets.fleet != nil {
		h.Counters = p.buckets.fleet.Health()
	}
	return h
}
