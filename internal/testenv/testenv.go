// Package testenv gives tests the real programs that Spillway works with: Envoy, the official
// Python clients, coding agents, and throwaway database, cache and model servers on loopback. Only tests
// import it, and it knows nothing of what they test.
package testenv

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/envoy"
)

// patience is generous because the machine may be busy; a passing test never waits it out.
const patience = 60 * time.Second

var findEnvoy = sync.OnceValues(func() (string, error) {
	return envoy.Find(context.Background(), "", slog.Default())
})

// Envoy returns the path of the Envoy that `spillway run` would use.
func Envoy(tb testing.TB) string {
	tb.Helper()
	return must(findEnvoy())(tb)
}

// Program returns the path of a program on PATH, or where Debian keeps it. Without it the test cannot run.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	// Debian keeps PostgreSQL's server programs off PATH, and PgBouncer off that of ordinary users.
	// Its Chromium on PATH is a script, which leaves the browser running when it is killed.
	postgres, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
	for _, candidate := range append([]string{"/usr/lib/chromium/" + name, name, "/usr/sbin/" + name}, postgres...) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	CannotRun(tb, name+" is not installed")
	return ""
}

// CannotRun skips a test that needs something that this machine lacks. With CI=true it fails the test.
func CannotRun(tb testing.TB, why string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatalf("%s, and CI must run every test", why)
	}
	tb.Skip(why)
}

// Shared returns the path of rel in the optional folder of test data named shared, beside the
// repository. Without it the test is skipped, in CI too. CONTRIBUTING.md lists and credits what is there.
func Shared(tb testing.TB, rel string) string {
	tb.Helper()
	_, file, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(file), "..", "..", "..", "shared", rel)
	err := DependOn(path)
	if errors.Is(err, fs.ErrNotExist) {
		tb.Skipf("the optional test data %s is absent", path)
	}
	check(tb, err)
	return path
}

// Command is exec.Command for a program that must not outlive the test binary, even one that is killed.
func Command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	dieWithParent(cmd.SysProcAttr)
	return cmd
}

// FreePort returns a loopback TCP port that nothing is listening on. It leaves a closed connection
// there in TIME_WAIT. For about a minute the system then gives the port to nobody who asks for any
// port, while a server that names it can still have it.
func FreePort(tb testing.TB) int {
	tb.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(tb)
	defer listener.Close()
	client := must(net.Dial("tcp", listener.Addr().String()))(tb)
	defer client.Close()
	// The side that closes first is the one that waits.
	check(tb, must(listener.Accept())(tb).Close())
	return listener.Addr().(*net.TCPAddr).Port
}

// SocketDir returns a private directory that is removed after the test. Unlike that of
// tb.TempDir, its path is short enough to hold Unix sockets.
func SocketDir(tb testing.TB) string {
	tb.Helper()
	dir := must(os.MkdirTemp("", "spillway"))(tb)
	tb.Cleanup(func() { check(tb, os.RemoveAll(dir)) })
	return dir
}

// Eventually polls until done reports true, and fails the test if that takes a minute.
func Eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for began := time.Now(); !done(); {
		waited := time.Since(began)
		if waited > patience {
			tb.Fatalf("gave up waiting: %s", what)
		}
		// Asking takes CPU from what is awaited, so a long wait asks less often.
		time.Sleep(min(10*time.Millisecond+waited/8, 100*time.Millisecond))
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		check(tb, err)
		return value
	}
}

// run returns all that a program printed.
func run(tb testing.TB, cmd *exec.Cmd) string {
	tb.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		tb.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}
