package integration

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"testing"

	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// testsPerCore is the default of -parallel. Go's own is 1, but these tests wait more than they compute.
const testsPerCore = 3

// buildFolder holds the binary under test, and the warm Envoys' sockets.
var buildFolder string

func TestMain(m *testing.M) {
	if err := setUp(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(buildFolder)
	defer stopIdleEnvoys()
	dbtest.Main(m)
}

func setUp() (err error) {
	// The command line is parsed later, so it still wins.
	if err := flag.Set("test.parallel", strconv.Itoa(testsPerCore*runtime.GOMAXPROCS(0))); err != nil {
		return err
	}
	// With the race detector, each run of the binary would otherwise sleep for a second as it exits.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0"); err != nil {
		return err
	}
	// The SDKs are installed without bytecode, and would be compiled anew for each script.
	if err := os.Unsetenv("PYTHONDONTWRITEBYTECODE"); err != nil {
		return err
	}
	buildFolder, err = os.MkdirTemp("", "spillway-test-")
	return err
}

// goCommand is `go build` or `go run` with the flags that these tests were built with, such as -race.
func goCommand(verb string, args ...string) []string {
	// Linking is much quicker without debugging symbols.
	command := []string{"go", verb, "-ldflags=-w"}
	info, _ := debug.ReadBuildInfo()
	for _, setting := range info.Settings {
		if setting.Key == "-race" || setting.Key == "-gcflags" {
			command = append(command, setting.Key+"="+setting.Value)
		}
	}
	return append(command, args...)
}

var buildBinary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(buildFolder, "spillway")
	command := goCommand("build", "-o", path, "../cmd/spillway")
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building spillway: %w\n%s", err, output)
	}
	return path, nil
})

// dependOnRepository has `go test` run the tests again after any edit of what they build or read.
var dependOnRepository = sync.OnceValue(func() error { return testenv.DependOn("..") })

// binary returns the path of the spillway under test.
func binary(tb testing.TB) string {
	tb.Helper()
	check(tb, dependOnRepository())
	path, err := buildBinary()
	check(tb, err)
	return path
}

// inBackground runs a test that mostly waits. It begins at once and takes none of the places that
// -parallel allows, so that its wait passes while the other tests work.
func inBackground(t *testing.T, test func(*testing.T)) {
	var running sync.WaitGroup
	running.Go(func() { t.Run("background", test) })
	t.Parallel()
	running.Wait()
}
