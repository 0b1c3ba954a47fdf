package integration

import (
	"context"
	"flag"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

// The keys of the principals in people.
const (
	ana     = "test-key-ana-0123456789"
	bob     = "test-key-bob-0123456789"
	cat     = "test-key-cat-0123456789"
	nightly = "test-key-nightly-0123456789"
	admin   = "test-key-admin-0123456789"
)

// people is added to every configuration that lists no users of its own.
const people = `
users:
  - {name: ana, groups: [research], api_key: ` + ana + `}
  - {name: bob, groups: [research, ops], api_key: ` + bob + `}
  - {name: cat, api_key: ` + cat + `}
  - {name: admin, api_key: ` + admin + `}
service_principals:
  - {name: nightly, workspace: batch, api_key: ` + nightly + `}
admins: [user:admin]
`

// gateway is a running `spillway run`.
type gateway struct {
	tb testing.TB
	// URL is for clients and Admin for operators; Config is the file.
	URL, Admin, Config string

	flags []string
	// env is added to the environment.
	env []string
	// borrowed is set if Spillway starts no Envoy of its own.
	borrowed *warmEnvoy
	*process
}

// startGateway runs Spillway until the test ends. The version line and people are added to yaml.
// A service with a fallback or with priority costs each start seconds of CPU, which startOnWarmEnvoy saves.
func startGateway(tb testing.TB, yaml string, flags ...string) *gateway {
	tb.Helper()
	g := newGateway(tb, yaml, flags...)
	g.start()
	return g
}

// newGateway is startGateway without the start.
func newGateway(tb testing.TB, yaml string, flags ...string) *gateway {
	tb.Helper()
	g := &gateway{tb: tb, Config: filepath.Join(tb.TempDir(), "spillway.yaml"), flags: flags}
	g.write(yaml)
	return g
}

func (g *gateway) write(yaml string) {
	g.tb.Helper()
	if yaml = "version: 1\n" + yaml; !strings.Contains(yaml, "\nusers:") {
		yaml += people
	}
	check(g.tb, os.WriteFile(g.Config+".new", []byte(yaml), 0o600))
	check(g.tb, os.Rename(g.Config+".new", g.Config))
}

// edit replaces the configuration, and waits until it is in force.
func (g *gateway) edit(yaml string) {
	g.tb.Helper()
	const applied = "configuration applied"
	before := strings.Count(g.log(), applied)
	g.write(yaml)
	testenv.Eventually(g.tb, "the edit to apply", func() bool { return strings.Count(g.log(), applied) > before })
}

var readyLines = regexp.MustCompile(`Clients +(http\S+)\s+Admin +(http\S+)`)

// start runs the process, again if it has stopped: on new ports, with the same file and data.
func (g *gateway) start() {
	g.tb.Helper()
	if g.borrowed != nil {
		g.borrowed.serve(g.tb, func() { g.launch(g.command()) })
		return
	}
	g.launch(g.command())
}

func (g *gateway) command() *exec.Cmd {
	g.tb.Helper()
	args := slices.Concat([]string{"run", "--config", g.Config, "--admin", "127.0.0.1:0", "--drain", "2s"}, g.envoyFlags(), g.flags)
	cmd := spillway(g.tb, args...)
	cmd.Env = append(cmd.Env, g.env...)
	return cmd
}

func (g *gateway) envoyFlags() []string {
	if e := g.borrowed; e != nil {
		// The listener keeps the module loaded between tests by way of the bypass.
		return []string{"--no-envoy", "--grpc", e.grpc(), "--listen", e.address, "--no-bypass=" + strconv.FormatBool(*bypassIn == "none")}
	}
	// Spillway finds the same Envoy. Given its path, it would run it once more, to check its version.
	testenv.Envoy(g.tb)
	// With port 0, another test could take the clients' port before Envoy opens it.
	return append([]string{"--listen", freeAddress(g.tb), "--envoy-workers", "1"}, g.bypassFlags()...)
}

var bypassIn = flag.String("bypass", "ladders", "the gateways whose streams take the bypass: all, none, or those with ladders")

var hasLadder = regexp.MustCompile(`fallbacks:|priority: \{|urls:`)

// bypassFlags turns the bypass off where Envoy would compile the module for nothing else. So the tests are
// spread over both ways of metering at no cost. A test's own --no-bypass=false comes later, and wins.
func (g *gateway) bypassFlags() []string {
	yaml, _ := os.ReadFile(g.Config)
	_, isBenchmark := g.tb.(*testing.B)
	isFree := isBenchmark || hasLadder.Match(yaml)
	if *bypassIn == "all" || (*bypassIn == "ladders" && isFree) {
		return nil
	}
	return []string{"--no-bypass"}
}

// launch starts any command that prints the addresses as `spillway run` does.
func (g *gateway) launch(cmd *exec.Cmd) {
	g.tb.Helper()
	g.process = startProcess(g.tb, cmd, syscall.SIGTERM)
	testenv.Eventually(g.tb, "spillway to be ready", func() bool {
		if closed(g.exited) {
			g.tb.Fatal("spillway exited at start")
		}
		addresses := readyLines.FindStringSubmatch(g.log())
		if addresses != nil {
			g.URL, g.Admin = addresses[1], addresses[2]
		}
		return addresses != nil
	})
}

// stop signals a gateway that must still be running, and returns its exit status.
func (g *gateway) stop(signal syscall.Signal) int {
	g.tb.Helper()
	if closed(g.exited) {
		g.tb.Fatal("spillway has exited already")
	}
	return g.process.stop(signal)
}

// log is all that Spillway and its Envoy have printed.
func (g *gateway) log() string {
	if g.borrowed != nil {
		return g.process.log() + g.borrowed.logSinceLent()
	}
	return g.process.log()
}

// envoyAdmin gets a page of Envoy's admin interface, such as /config_dump.
func (g *gateway) envoyAdmin(path string) string {
	g.tb.Helper()
	page, err := askEnvoy(g.envoyAdminSocket(), path)
	check(g.tb, err)
	return page
}

func (g *gateway) envoyAdminSocket() string {
	if g.borrowed != nil {
		return g.borrowed.adminSocket()
	}
	return regexp.MustCompile(`admin_socket=(\S+)`).FindStringSubmatch(g.log())[1]
}

func askEnvoy(adminSocket, path string) (string, error) {
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, "unix", adminSocket)
		},
	}}
	resp, err := client.Get("http://envoy" + path)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

// envoyPID is the process id of the Envoy that the gateway started first.
func (g *gateway) envoyPID() int {
	pid, err := strconv.Atoi(regexp.MustCompile(`Envoy is serving.* pid=(\d+)`).FindStringSubmatch(g.log())[1])
	check(g.tb, err)
	return pid
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
