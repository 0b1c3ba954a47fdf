package integration

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

var benchFloor = flag.Bool("overhead.floor", false, "have BenchmarkOverhead measure what a call costs with Spillway's work left out")

// floors show how much of a load's cost is not Spillway's own code. One is an Envoy that makes a call's trips to a
// server that does nothing. The other also has one Wasm filter that does nothing.
func (l load) floors(tb testing.TB, model benchModel) []subject {
	if !*benchFloor {
		return nil
	}
	server := buildIdleServer(tb)
	return []subject{
		startFloor(tb, "trips", server, l, model, ""),
		startFloor(tb, "trips+wasm", server, l, model, "../xds/guard.wasm"),
	}
}

func buildIdleServer(tb testing.TB) (path string) {
	path = filepath.Join(tb.TempDir(), "idleserver")
	output, err := exec.CommandContext(tb.Context(), "go", "build", "-o", path, "./idleserver").CombinedOutput()
	if err != nil {
		tb.Fatalf("%v: %s", err, output)
	}
	return path
}

// startFloor runs the idle server and an Envoy that calls it. module may be empty.
func startFloor(tb testing.TB, name, server string, l load, model benchModel, module string) subject {
	socket := filepath.Join(testenv.SocketDir(tb), "idle.sock")
	cmd := testenv.Command(server, socket)
	startProcess(tb, cmd, syscall.SIGKILL)
	testenv.Eventually(tb, "the idle server", func() bool {
		_, err := os.Stat(socket)
		return err == nil
	})
	s := startEnvoy(tb, name, "testdata/floor-envoy.yaml", map[string]any{
		"ModelPort": model.port, "Socket": socket, "Module": module, "Streamed": l.events > 0,
	})
	s.pids = append(s.pids, cmd.Process.Pid)
	return s
}
