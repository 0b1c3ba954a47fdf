package integration

import (
	"flag"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"text/template"
	"time"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

var (
	benchWorkers = flag.String("overhead.workers", "1", "worker threads of each Envoy that a benchmark compares")
	benchFleet   = flag.Bool("overhead.fleet", false, "keep the buckets of BenchmarkOverhead in Redis, and count its CPU")
)

// startEnvoy runs an Envoy from a template of its configuration, which is given
// Port, Dir and values. It returns once Port is open.
func startEnvoy(tb testing.TB, name, file string, values map[string]any) subject {
	tb.Helper()
	port, dir := testenv.FreePort(tb), testenv.SocketDir(tb)
	values["Port"], values["Dir"] = port, dir
	config, err := os.Create(filepath.Join(dir, "envoy.yaml"))
	check(tb, err)
	defer config.Close()
	check(tb, template.Must(template.ParseFiles(file)).Execute(config, values))
	return runEnvoy(tb, name, config.Name(), "127.0.0.1:"+strconv.Itoa(port))
}

// runEnvoy runs an Envoy until the test ends, and returns once address is open.
func runEnvoy(tb testing.TB, name, config, address string) subject {
	tb.Helper()
	cmd := envoyCommand(tb, config)
	startProcess(tb, cmd, syscall.SIGKILL)
	testenv.Eventually(tb, "Envoy to listen", func() bool { return accepting(address) })
	return subject{name, "http://" + address, []int{cmd.Process.Pid}}
}

func envoyCommand(tb testing.TB, config string) *exec.Cmd {
	return testenv.Command(testenv.Envoy(tb), "-c", config, "--concurrency", *benchWorkers, "--disable-hot-restart", "--log-level", "warn")
}

func accepting(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// benchModel is a model server that keeps no record of its calls.
type benchModel struct {
	url  string
	port int
}

func startBenchModel(tb testing.TB, opts simulator.Options) benchModel {
	return benchModelOf(serve(tb, simulator.New(opts)))
}

func benchModelOf(server *httptest.Server) benchModel {
	return benchModel{server.URL, server.Listener.Addr().(*net.TCPAddr).Port}
}

func (m benchModel) plainEnvoy(tb testing.TB) subject {
	return startEnvoy(tb, "plain", "testdata/plain-envoy.yaml", map[string]any{"ModelPort": m.port})
}

// everythingOn has prices, keys, QPM and TPM for the service and the caller, and a ladder, all too
// large to refuse or spill. Metrics and the ledger are always on.
func (m benchModel) everythingOn() string {
	return `
models:
  - {name: m, price: {input: 0.60, output: 2.20}, unit: {tokens_per_minute: 100000000000}}
endpoints:
  - {name: pool, model: m, capacity: reserved, provider: databricks, url: '` + m.url + `', upstream_model: the-real-name, upstream_key: provider-key, ` + reserve(50) + `}
  - {name: shared, model: m, provider: databricks, url: '` + m.url + `', upstream_key: provider-key, tpm: 1000000000000}
services:
  - name: chat
    can_query: [group:research]
    destinations: [pool]
    fallbacks: [shared]
    rate_limits:
      service: {qpm: 1000000000, tpm: 1000000000000}
      user_default: {qpm: 1000000000, tpm: 1000000000000}`
}

// startSpillway runs everythingOn as the flags ask.
func (m benchModel) startSpillway(tb testing.TB) subject {
	if !*benchFleet {
		return startGateway(tb, m.everythingOn(), "--envoy-workers", *benchWorkers).subject("spillway")
	}
	store := testenv.Redis(tb)
	s := startGateway(tb, m.everythingOn(), "--envoy-workers", *benchWorkers, "--counters", store.URL).subject("spillway")
	s.pids = append(s.pids, childNamed(tb, "redis"))
	return s
}

const (
	streamEvents = 200
	agentEvents  = 300
	// largeAnswerTokens make an answer of about 400 KB.
	largeAnswerTokens = 80_000
)

func overheadLoads() []load {
	const lasts = 3 * time.Second
	return []load{
		{name: "1KB-32-connections-CPU", body: conversation(1 << 10), connections: 32, lasts: lasts},
		{name: "1KB-1-connection-latency", body: conversation(1 << 10), connections: 1, lasts: lasts, byLatency: true},
		{name: "400KB-8-connections-CPU", body: conversation(400 << 10), connections: 8, lasts: lasts},
		{name: "400KB-answer-8-connections-CPU", body: conversation(1 << 10), connections: 8, lasts: lasts, tokens: largeAnswerTokens},
		{name: "300-streams-CPU-per-event", body: conversation(1<<10, `"stream":true`), connections: 300, lasts: time.Second, events: streamEvents},
		{name: "agent-CPU-per-call", body: conversation(100<<10, `"stream":true`), connections: 300, lasts: time.Second, events: agentEvents, byCall: true},
	}
}

// startModel runs a model server that answers as l asks.
func (l load) startModel(tb testing.TB) benchModel {
	if l.events > 0 {
		return startBenchModel(tb, simulator.Options{OutputTokens: l.events, PerToken: 20 * time.Millisecond})
	}
	return startBenchModel(tb, simulator.Options{OutputTokens: l.tokens})
}

// BenchmarkOverhead measures Spillway beside plain Envoy, and beside the peers that the environment names.
// Its figures do not depend on -benchtime.
func BenchmarkOverhead(b *testing.B) {
	for _, l := range overheadLoads() {
		b.Run(l.name, func(b *testing.B) {
			model := l.startModel(b)
			l.compareWithPeers(b, model, model.plainEnvoy(b), model.startSpillway(b))
		})
	}
}
