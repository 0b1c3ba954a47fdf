package integration

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

// startOnWarmEnvoy is startGateway for a test that needs a ladder. Envoy takes about three seconds of CPU to
// compile the Wasm module that ladders need, so the test borrows an Envoy that has done that already, and
// Spillway runs with --no-envoy. The Spillway process, its ledger, limits, log and metrics are the test's own.
//
// Use startGateway for a test of Envoy's start, stop, flags or statistics, and for one that changes the
// configuration while Spillway is stopped.
func startOnWarmEnvoy(tb testing.TB, yaml string, flags ...string) *gateway {
	tb.Helper()
	g := newGateway(tb, yaml, flags...)
	g.borrowEnvoy()
	g.start()
	return g
}

// warmEnvoy is an Envoy that serves one gateway after another.
type warmEnvoy struct {
	*process
	// folder has its bootstrap and both sockets.
	folder, address string
	// lentAt is the length of its log, and formerRoutes the version of its routes, when it was last lent.
	lentAt       int
	formerRoutes string
}

// idleEnvoys are those that no test has, and warmEnvoys counts all that were started.
var (
	idleEnvoys = make(chan *warmEnvoy, 1000)
	warmEnvoys atomic.Int64
)

// takeIdleEnvoy returns nil if the test should start another. Most tests need theirs only briefly, so once there is
// one for each core, waiting is cheaper than compiling. The wait has an end, since a test that has one may be waiting too.
func takeIdleEnvoy() *warmEnvoy {
	wait := 10 * time.Second
	if warmEnvoys.Load() < int64(runtime.GOMAXPROCS(0)) {
		wait = time.Millisecond
	}
	select {
	case e := <-idleEnvoys:
		return e
	case <-time.After(wait):
		return nil
	}
}

func stopIdleEnvoys() {
	close(idleEnvoys)
	for e := range idleEnvoys {
		e.discard()
	}
}

// borrowEnvoy has every start of the gateway use one warm Envoy, until the test ends.
func (g *gateway) borrowEnvoy() {
	g.tb.Helper()
	e := takeIdleEnvoy()
	if e == nil {
		e = startWarmEnvoy(g.tb)
	}
	g.tb.Cleanup(func() { e.giveBack(g.tb) })
	g.borrowed = e
	e.lentAt, e.formerRoutes = len(e.log()), e.routesVersion(g.tb)
}

func startWarmEnvoy(tb testing.TB) *warmEnvoy {
	tb.Helper()
	warmEnvoys.Add(1)
	folder, err := os.MkdirTemp(buildFolder, "")
	check(tb, err)
	e := &warmEnvoy{folder: folder, address: freeAddress(tb)}
	bootstrap, err := spillway(tb, "bootstrap", "--grpc", e.grpc(), "--envoy-admin", e.adminSocket()).Output()
	check(tb, err)
	file := filepath.Join(folder, "envoy.yaml")
	check(tb, os.WriteFile(file, bootstrap, 0o600))
	e.process = spawn(tb, testenv.Command(testenv.Envoy(tb),
		"--config-path", file, "--concurrency", "1", "--disable-hot-restart", "--log-level", "warning"))
	testenv.Eventually(tb, "Envoy's admin interface", func() bool {
		_, err := askEnvoy(e.adminSocket(), "/ready")
		return err == nil
	})
	return e
}

func (e *warmEnvoy) grpc() string { return "unix:" + filepath.Join(e.folder, "grpc") }

func (e *warmEnvoy) adminSocket() string { return filepath.Join(e.folder, "admin") }

func (e *warmEnvoy) discard() { e.stop(syscall.SIGKILL) }

// giveBack passes the Envoy on, unless the test may have left it in a bad state.
func (e *warmEnvoy) giveBack(tb testing.TB) {
	if closed(e.exited) {
		tb.Errorf("Envoy exited: %v", e.cmd.ProcessState)
	}
	if tb.Failed() {
		tb.Logf("Envoy said:\n%.20000s", e.logSinceLent())
		e.discard()
		return
	}
	idleEnvoys <- e
}

func (e *warmEnvoy) logSinceLent() string { return e.log()[e.lentAt:] }

func (e *warmEnvoy) stat(tb testing.TB, name string) string {
	tb.Helper()
	page, err := askEnvoy(e.adminSocket(), "/stats?format=json&filter=^"+name+"$")
	check(tb, err)
	return gjson.Get(page, "stats.0.value").String()
}

func (e *warmEnvoy) routesVersion(tb testing.TB) string {
	tb.Helper()
	return e.stat(tb, "http.spillway.rds.spillway.version_text")
}

// serve calls start, which must start a Spillway, and waits until Envoy has that one's configuration.
func (e *warmEnvoy) serve(tb testing.TB, start func()) {
	tb.Helper()
	const clusterUpdates = "cluster_manager.cds.update_success"
	before := e.stat(tb, clusterUpdates)
	start()
	testenv.Eventually(tb, "Envoy to take the configuration", func() bool {
		// Each new connection brings clusters. The routes differ from another test's, as its providers' ports do.
		if e.stat(tb, clusterUpdates) == before || e.routesVersion(tb) == e.formerRoutes {
			return false
		}
		ready, _ := askEnvoy(e.adminSocket(), "/ready")
		return strings.HasPrefix(ready, "LIVE") && e.stat(tb, "cluster_manager.warming_clusters") == "0"
	})
}
