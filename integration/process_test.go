package integration

import (
	"bytes"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

// spillway prepares a run of the binary under test.
func spillway(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	cmd := testenv.Command(binary(tb), args...)
	// The machine's own proxy is left out.
	cmd.Env = append(cmd.Environ(), "NO_PROXY=*", "no_proxy=*")
	return cmd
}

// outputOf runs a command to its end, and returns all that it printed.
func outputOf(tb testing.TB, cmd *exec.Cmd) (string, error) {
	tb.Helper()
	output, err := cmd.CombinedOutput()
	expectNoRace(tb, string(output))
	return string(output), err
}

// expectFailure runs the binary, which must fail and say why.
func expectFailure(tb testing.TB, why string, args ...string) string {
	tb.Helper()
	output, err := outputOf(tb, spillway(tb, args...))
	if err == nil || !strings.Contains(output, why) {
		tb.Errorf("spillway %s: want a failure that says %q, got %v: %s", args, why, err, output)
	}
	return output
}

// expectNoRace fails the test if a program's output has a report of the race detector.
func expectNoRace(tb testing.TB, output string) {
	tb.Helper()
	if at := strings.Index(output, "WARNING: DATA RACE"); at >= 0 {
		tb.Errorf("%.20000s", output[at:])
	}
}

// process is a program that runs beside a test.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	output lockedBuffer
}

// spawn runs cmd until it is stopped.
func spawn(tb testing.TB, cmd *exec.Cmd) *process {
	tb.Helper()
	p := &process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	check(tb, cmd.Start())
	go func() {
		_ = cmd.Wait() // ProcessState says the same.
		close(p.exited)
	}()
	return p
}

// startProcess runs cmd, and sends it the signal quit when the test ends.
func startProcess(tb testing.TB, cmd *exec.Cmd, quit syscall.Signal) *process {
	tb.Helper()
	p := spawn(tb, cmd)
	tb.Cleanup(func() {
		// The test may have left it paused, or have stopped it already.
		_ = cmd.Process.Signal(syscall.SIGCONT)
		p.stop(quit)
		if tb.Failed() {
			tb.Logf("%v said:\n%.20000s", cmd.Args, p.log())
		}
		expectNoRace(tb, p.log())
	})
	return p
}

// stop sends a signal, and returns the exit status once the process has gone.
func (p *process) stop(signal syscall.Signal) int {
	_ = p.cmd.Process.Signal(signal)
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// log is all that the process has printed.
func (p *process) log() string { return p.output.String() }

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
