package integration

import (
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

// startDemo runs `spillway demo` from an empty folder, and returns once its tour is over.
func startDemo(tb testing.TB, flags ...string) *gateway {
	g := &gateway{tb: tb}
	args := []string{"demo", "--listen", freeAddress(tb), "--admin", "127.0.0.1:0", "--envoy-workers", "1"}
	cmd := spillway(tb, append(args, flags...)...)
	cmd.Dir = tb.TempDir()
	g.launch(cmd)
	testenv.Eventually(tb, "the tour to end", func() bool { return strings.Contains(g.log(), "Ctrl-C") })
	return g
}

func TestDemoShowsEachKindOfCallAndItsCurlLineWorks(t *testing.T) {
	t.Parallel()
	g := startDemo(t)
	for _, want := range []string{
		`within the reservation +200 from glm-reserved, tier reserved\n`,
		`spills +200 from glm-shared, tier standard, spilled: reserved_exhausted\n`,
		`priority +200 from glm-shared, tier priority\n`,
		`over 3 QPM +429 .*user_default.qpm`,
		`as flex +200 from mini-hosted, tier flex\n`,
		`another serves +200 from gpus, tier reserved\n`,
		`translated +200 from gpus, tier reserved\n`,
		`one service, in it +200 from qwen-shared`,
		`outside it +403 `,
		`no service has +404 `,
	} {
		if !regexp.MustCompile(want).MatchString(g.log()) {
			t.Errorf("the tour lacks %s", want)
		}
	}
	viewer := openSession(g, regexp.MustCompile(`sign in with (demo-\w+)`).FindStringSubmatch(g.log())[1])
	for page, texts := range map[string][]string{
		"budgets":                          {"Viewer", "personal", "batch-weekly", "this week"},
		"usage/names":                      {"gpt-5"},
		"endpoints/gpus":                   {"Owned", "replica 3"},
		"services/assistant":               {"helper, claude-*"},
		"people/service_principal:nightly": {"Summaries only", "summarise"},
	} {
		shows(t, viewer.get(page).expect(t, 200), texts...)
	}
	testenv.Program(t, "curl")
	output, err := exec.Command("sh", "-c", regexp.MustCompile(`curl .*`).FindString(g.log())).Output()
	if err != nil || !strings.HasPrefix(string(output), "HTTP/1.1 200") {
		t.Errorf("%v: %s", err, output)
	}
	if status := g.stop(syscall.SIGINT); status != 0 {
		t.Errorf("the demo exited with %d", status)
	}
}
