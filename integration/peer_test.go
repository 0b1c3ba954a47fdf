package integration

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

// peerVariable gives the path of Envoy AI Gateway's ext_proc: its cmd/extproc, release 1.1.0, built
// with a plain `go build`.
const peerVariable = "SPILLWAY_PEER_EXTPROC"

// peer is Envoy AI Gateway's data plane: Envoy, its ext_proc, envoyproxy/ratelimit and Redis.
type peer struct {
	subject
	counters *testenv.Server
}

// compareWithPeers compares Spillway with plain Envoy, and with each peer that there is to run.
func (l load) compareWithPeers(b *testing.B, model benchModel, plain, spillway subject) {
	var peers []subject
	if extproc := os.Getenv(peerVariable); extproc != "" {
		p := startPeer(b, extproc, "testdata/peer-extproc.yaml", model)
		p.expectMetering(b, l)
		peers = append(peers, p.subject)
	}
	if program := os.Getenv(goModelVariable); program != "" {
		goModel, key := startGoModel(b, program, model)
		l.keys = map[string]string{goModel.name: key}
		peers = append(peers, goModel)
	}
	cost := l.compare(b, slices.Concat([]subject{plain, spillway}, peers, l.floors(b, model))...)
	for _, p := range peers {
		b.ReportMetric(cost[spillway.name]/cost[p.name], spillway.name+"/"+p.name)
	}
}

func startPeer(tb testing.TB, extproc, config string, model benchModel) peer {
	store := testenv.Redis(tb)
	storePID := childNamed(tb, "redis")
	root := tb.TempDir()
	check(tb, os.CopyFS(filepath.Join(root, "runtime", "config"), os.DirFS("testdata/peer-limits")))
	limits := startPeerService(tb, buildPeerService(tb), root, "redis", store.Addr)

	socket := filepath.Join(testenv.SocketDir(tb), "extproc.sock")
	// No flag keeps its admin port off the machine's addresses, so it gets a network of its own, with
	// none. Envoy reaches it by a Unix socket, and unshare becomes the program, so the id is its own.
	cmd := testenv.Command(testenv.Program(tb, "unshare"), "--map-root-user", "--net",
		extproc, "-configPath", config, "-extProcAddr", "unix://"+socket, "-adminPort", "0")
	cmd.Env = []string{"DISABLE_PPROF=true"}
	running := startProcess(tb, cmd, syscall.SIGKILL)
	testenv.Eventually(tb, "the peer's ext_proc", func() bool { return strings.Contains(running.log(), "is ready") })

	s := startEnvoy(tb, "peer", "testdata/peer-envoy.yaml", map[string]any{"ModelPort": model.port, "Socket": socket, "LimitsPort": limits.port})
	s.pids = append(s.pids, cmd.Process.Pid, limits.cmd.Process.Pid, storePID)
	return peer{s, store}
}

// expectMetering makes the load's call once, and checks that the peer counts it and its tokens.
func (p peer) expectMetering(tb testing.TB, l load) {
	r := send(http.MethodPost, p.url+chatPath, ana, l.body).expect(tb, http.StatusOK)
	// A stream's last event before its end has the usage.
	usage := r.Body[max(0, strings.LastIndex(r.Body, "data: {")):]
	tokens := gjson.Get(strings.TrimPrefix(usage, "data: "), "usage.total_tokens").Int()
	if tokens < int64(max(1, l.events)) {
		tb.Fatalf("the peer's answer reports %d tokens: %.600s", tokens, usage)
	}
	for limit, want := range map[string]int64{"qpm": 1, "tpm": tokens} {
		testenv.Eventually(tb, "the peer to charge "+limit, func() bool { return p.spent(tb, limit) == want })
	}
	tb.Logf("the peer counted 1 call and %d tokens", tokens)
}

// spent adds up a limit's counters, of which there is one for each minute.
func (p peer) spent(tb testing.TB, limit string) (total int64) {
	for key := range strings.Lines(p.counters.AskRedis("", "keys", "*"+limit+"*")) {
		n, err := strconv.ParseInt(p.counters.AskRedis("", "get", strings.TrimSpace(key)), 10, 64)
		check(tb, err)
		total += n
	}
	return total
}
