package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

// BenchmarkFloor shows how much of BenchmarkOverhead's figures is not Spillway's own code. Beside plain Envoy and
// Spillway, it measures an Envoy that makes a call's trips to a server that does nothing, and then the same with
// one Wasm filter that does nothing.
func BenchmarkFloor(b *testing.B) {
	server := buildIdleServer(b)
	for _, l := range overheadLoads() {
		b.Run(l.name, func(b *testing.B) {
			model := l.startModel(b)
			trips := startFloor(b, "trips", server, l, model, "")
			withModule := startFloor(b, "trips+wasm", server, l, model, "../xds/guard.wasm")
			l.compare(b, model.plainEnvoy(b), trips, withModule, model.startSpillway(b))
		})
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
