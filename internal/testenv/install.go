package testenv

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
)

// installed returns a folder in the user's cache that install has filled, once for each value of versions.
// install is given a path where nothing is yet. If it ends the test, the next test begins afresh.
func installed(tb testing.TB, name, versions string, install func(dir string)) string {
	tb.Helper()
	key := sha256.Sum256([]byte(versions))
	dir := filepath.Join(must(os.UserCacheDir())(tb), "spillway", fmt.Sprintf("%s-%x", name, key[:6]))
	finished := filepath.Join(dir, "finished")

	check(tb, os.MkdirAll(filepath.Dir(dir), 0o700))
	lock := flock.New(dir + ".lock")
	check(tb, lock.Lock())
	defer lock.Close()
	if _, err := os.Stat(finished); err == nil {
		return dir
	}

	check(tb, os.RemoveAll(dir))
	install(dir)
	check(tb, os.WriteFile(finished, nil, 0o600))
	return dir
}

// fromConda returns the path of a program in a conda-forge package, which is given as NAME=VERSION.
// Without micromamba it returns the machine's own.
func fromConda(tb testing.TB, program, pinned string) string {
	tb.Helper()
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return Program(tb, program)
	}
	name, _, _ := strings.Cut(pinned, "=")
	dir := installed(tb, name, pinned, func(dir string) {
		need(tb, exec.Command(micromamba, "create", "--quiet", "--yes", "--prefix", dir,
			"--override-channels", "--channel", "conda-forge", pinned))
	})
	return filepath.Join(dir, "bin", program)
}

// need runs a command that not every machine can, such as a download. If it fails, the test cannot run.
func need(tb testing.TB, cmd *exec.Cmd) {
	tb.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		CannotRun(tb, fmt.Sprintf("%s: %v\n%s", cmd, err, out))
	}
}
