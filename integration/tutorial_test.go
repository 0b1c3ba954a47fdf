package integration

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/yuin/goldmark/ast"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

func TestTutorialPrintsWhatItShows(t *testing.T) {
	t.Parallel()
	clients, operators := freeAddress(t), freeAddress(t)
	onFreePorts := strings.NewReplacer(
		"spillway run ", "spillway run --listen "+clients+" --admin "+operators+" ",
		"127.0.0.1:8400", clients, "127.0.0.1:8401", operators,
		"127.0.0.1:8410", freeAddress(t), "127.0.0.1:8411", freeAddress(t),
	)
	steps := tutorialSteps(t, onFreePorts)
	if len(steps) == 0 {
		t.Fatal("the tutorial has no commands")
	}
	shell := startBashSession(t, operators)
	awayFromMidnight()
	for _, step := range steps {
		step.follow(t, shell)
	}
}

// tutorialStep is a block of sh in the tutorial, with the block of text that follows it, if one does.
type tutorialStep struct {
	commands, shown string
}

func tutorialSteps(t *testing.T, ports *strings.Replacer) []tutorialStep {
	t.Helper()
	page := readMarkdown(t, "../docs/start/tutorial.md")
	var steps []tutorialStep
	for _, node := range page.nodes {
		block, isCode := node.(*ast.FencedCodeBlock)
		if !isCode {
			continue
		}
		content := ports.Replace(string(block.Lines().Value(page.source)))
		switch language := string(block.Language(page.source)); language {
		case "sh":
			steps = append(steps, tutorialStep{commands: content})
		case "text":
			steps[len(steps)-1].shown += content
		default:
			t.Fatalf("the tutorial has a block of %q, which nothing checks", language)
		}
	}
	return steps
}

func (s tutorialStep) follow(t *testing.T, shell *bashSession) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the commands\n%s\nprinted\n%s\nwhere the tutorial shows\n%s", s.commands, shell.printed(), s.shown)
		}
	}()
	isAsShown := func() bool { return withoutWhatVaries(shell.printed()) == withoutWhatVaries(s.shown) }

	shell.enter(s.commands)
	switch {
	case strings.Contains(s.commands, " &\n"):
		testenv.Eventually(t, "a program in the background to start", isAsShown)
	case strings.HasPrefix(s.commands, "spillway usage"):
		// A call can reach the ledger just after its client has the answer.
		testenv.Eventually(t, "the report to have every call", func() bool {
			if !isAsShown() {
				shell.enter(s.commands)
			}
			return isAsShown()
		})
	case !isAsShown():
		t.FailNow()
	}
}

// whatVaries is all that may differ between a reader's output and the page's.
var whatVaries = []struct {
	pattern *regexp.Regexp
	standIn string
}{
	{regexp.MustCompile(`\d{4}-\d\d(-\d\d)?(T[\d:]+Z)?`), "DATE"},
	{regexp.MustCompile(`("created":)\d+`), "${1}TIME"},
	{regexp.MustCompile(`(cmpl-|Key )\w+`), "${1}ID"},
	{regexp.MustCompile(`(retry-after: |"retry_after":|Try again in )\d[\d.ms]*`), "${1}WAIT"},
	// The part of a reservation's price that falls in this month, and the total that includes it.
	{regexp.MustCompile(`(?m)^(Reservation .*|Total) +[\d.]+$`), "${1} FEE"},
	// The widths of columns, and the carriage returns of HTTP.
	{regexp.MustCompile(` +`), " "},
	{regexp.MustCompile(`\r`), ""},
}

func withoutWhatVaries(output string) string {
	for _, v := range whatVaries {
		output = v.pattern.ReplaceAllString(output, v.standIn)
	}
	return output
}

// bashSession is a newcomer's Bash: in an empty folder, with spillway installed and nothing else set up.
type bashSession struct {
	t        *testing.T
	bash     *process
	keyboard io.Writer
	// from is where the output of the last commands begins in Bash's log.
	from int
}

// endOfCommands stands for the prompt.
const endOfCommands = "<end of commands>\n"

func startBashSession(t *testing.T, adminAddress string) *bashSession {
	t.Helper()
	testenv.Program(t, "curl")
	installed, folder := t.TempDir(), t.TempDir()
	check(t, os.Symlink(binary(t), filepath.Join(installed, "spillway")))
	check(t, os.Symlink(testenv.Envoy(t), filepath.Join(installed, "envoy")))
	t.Cleanup(func() {
		log, _ := os.ReadFile(filepath.Join(folder, "gateway.log"))
		expectNoRace(t, string(log))
		if t.Failed() {
			t.Logf("gateway.log:\n%s", log)
		}
	})

	// testenv.Command would have Bash killed with the tests, which would leave its jobs running.
	// This one finds its input closed then, and stops them as it exits.
	cmd := exec.Command(testenv.Program(t, "bash"), "-e")
	cmd.Dir = folder
	cmd.Env = []string{
		"PATH=" + installed + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(),
		"GORACE=" + os.Getenv("GORACE"), "SPILLWAY_ADMIN=" + adminAddress,
	}
	keyboard, err := cmd.StdinPipe()
	check(t, err)
	shell := &bashSession{t: t, keyboard: keyboard, bash: startProcess(t, cmd, syscall.SIGTERM)}
	shell.enter(`trap 'kill $(jobs -p) 2> /dev/null || true; wait' EXIT` + "\n")
	return shell
}

// enter types commands, and waits for the prompt. Bash exits if one of them fails.
func (s *bashSession) enter(commands string) {
	s.t.Helper()
	s.from = len(s.bash.log())
	_, err := fmt.Fprintf(s.keyboard, "%sprintf %q\n", commands, endOfCommands)
	check(s.t, err)
	testenv.Eventually(s.t, "the commands to end", func() bool {
		if closed(s.bash.exited) {
			s.t.Fatal("a command failed")
		}
		return strings.Contains(s.bash.log()[s.from:], endOfCommands)
	})
}

// printed is the output of the last commands so far.
func (s *bashSession) printed() string {
	return strings.Replace(s.bash.log()[s.from:], endOfCommands, "", 1)
}
