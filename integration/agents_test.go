package integration

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// codingAgent is one that docs/start/coding-agents.md has a recipe for.
type codingAgent struct {
	// name is also the recipe's heading.
	name, api string
	program   func(testing.TB) string
	// settings is the file's path below the home folder. Its extension is the language of its block in the recipe.
	settings string
	// args have it do one task, which follows them, with nobody to ask.
	args []string
}

var (
	codex = codingAgent{
		name: "Codex", api: "responses", program: testenv.Codex, settings: ".codex/config.toml",
		// Its sandbox needs kernel features that many containers lack, and its one command is the test's own.
		args: []string{"exec", "--skip-git-repo-check", "--sandbox", "danger-full-access"},
	}
	geminiCLI = codingAgent{
		name: "Gemini CLI", api: "gemini", program: testenv.GeminiCLI, settings: ".gemini/settings.json",
		args: []string{"--skip-trust", "--prompt"},
	}
)

func TestCodingAgentsFinishATaskWithATool(t *testing.T) {
	t.Parallel()
	const script = `text(await tools.exec_command({cmd: "cat note.txt", login: false}))`
	var (
		runScript           = modelTurn{tool: "exec", arguments: script, isCustom: true}
		runScriptAsFunction = modelTurn{tool: "exec", arguments: fmt.Sprintf(`{"input":%q}`, script)}
		runCommand          = modelTurn{tool: "exec_command", arguments: `{"cmd":"cat note.txt","login":false}`}
		readFile            = modelTurn{tool: "read_file", arguments: `{"file_path":"note.txt"}`}
		byName              = []string{"--model", "coder"}
	)
	for _, c := range []struct {
		agent codingAgent
		flags []string
		lane  string
		call  modelTurn
		calls int
	}{
		{codex, nil, "responses", runScript, 2},
		{codex, nil, "messages", runScriptAsFunction, 2},
		{codex, nil, "gemini", runScriptAsFunction, 2},
		{codex, byName, "chat", runCommand, 2},
		{geminiCLI, nil, "gemini", readFile, 3},
		{geminiCLI, nil, "chat", readFile, 3},
		{geminiCLI, byName, "messages", readFile, 2},
	} {
		inParallel(t, c.agent.name+" on "+c.lane, func(t *testing.T) {
			program, model := c.agent.program(t), &toolUsingModel{call: c.call}
			g := startCoder(t, c.lane, model)

			// Only by way of the tool's result can the model know the note.
			note := rand.Text()
			said := c.agent.run(t, g, note, append([]string{program}, c.flags...))
			_, repeated, _ := strings.Cut(said, "The tool said: ")
			if !strings.Contains(repeated, note) {
				t.Fatalf("the answer lacks the note %s", note)
			}

			same(t, "the lane's calls", model.requests(), slices.Repeat([]string{c.lane}, c.calls))
			rows := g.rowsOnceThereAre(c.calls)
			same(t, "rows", len(rows), c.calls)
			for _, row := range rows {
				same(t, "API and service", []string{row.API, row.Service}, []string{c.agent.api, "coder"})
				same(t, "charge", chargeOf(row), charge{Ending: ledger.Complete, Input: turnInputTokens, Output: turnOutputTokens})
			}
		})
	}
}

func TestCodexDelegatesOnATranslatedLane(t *testing.T) {
	t.Parallel()
	program, task := testenv.Codex(t), rand.Text()
	g := startCoder(t, "chat", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		last := gjson.GetBytes(body, "messages.@reverse.0")
		_, payload, isFromAgent := strings.Cut(last.Get("content").Str, "Payload:\n")
		turn := modelTurn{tool: "collaboration__spawn_agent", arguments: `{"task_name":"a","message":"` + task + `"}`}
		if isFromAgent {
			turn = modelTurn{text: "Heard " + payload}
		} else if last.Get("role").Str == "tool" {
			turn = modelTurn{tool: "collaboration__wait_agent", arguments: "{}"}
		}
		turn.send(w, r, true)
	}))
	if said := codex.run(t, g, "", []string{program}); !strings.Contains(said, "Heard Heard "+task) {
		t.Errorf("the task %s did not go to the sub-agent and back", task)
	}
}

// startCoder runs the recipes' service, whose one endpoint speaks only that API.
func startCoder(t *testing.T, api string, model http.Handler) *gateway {
	t.Helper()
	providers := map[string]string{"chat": "vllm", "responses": "openai", "messages": "anthropic", "gemini": "gemini"}
	return startGateway(t, recipe(t, "Coding agents", "yaml")+fmt.Sprintf(
		"endpoints: [{name: pool, model: m, provider: %s, apis: [%s], url: %q, upstream_key: %s}]\n",
		providers[api], api, serve(t, model).URL, stageKey))
}

// run has the agent read a note in a scratch folder, set up only by its recipe. It returns all that the agent printed.
func (a codingAgent) run(t *testing.T, g *gateway, note string, command []string) string {
	t.Helper()
	atGateway := strings.NewReplacer("http://127.0.0.1:8400", g.URL).Replace
	home, folder := t.TempDir(), t.TempDir()
	settings := filepath.Join(home, a.settings)
	language := strings.TrimPrefix(filepath.Ext(settings), ".")
	check(t, os.Mkdir(filepath.Dir(settings), 0o700))
	check(t, os.WriteFile(settings, []byte(atGateway(recipe(t, a.name, language))), 0o600))
	check(t, os.WriteFile(filepath.Join(folder, "note.txt"), []byte(note), 0o600))

	proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("%s tried to call %s", a.name, r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	shell := []string{"-c", atGateway(recipe(t, a.name, "sh")) + `exec "$@"`, "sh"}
	cmd := testenv.Command("sh", slices.Concat(shell, command, a.args, []string{"What does note.txt say?"})...)
	cmd.Dir = folder
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + t.TempDir(), "MY_KEY=" + ana,
		"HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL, "NO_PROXY=127.0.0.1",
		"GEMINI_CLI_NO_RELAUNCH=true", // or it would start a second process, only for a larger heap
	}
	agent := startProcess(t, cmd, syscall.SIGTERM)
	testenv.Eventually(t, a.name+" to finish", func() bool { return closed(agent.exited) })
	same(t, "exit status", cmd.ProcessState.ExitCode(), 0)
	return agent.log()
}

// recipe returns the first block in a language after a heading of docs/start/coding-agents.md.
func recipe(t *testing.T, heading, language string) string {
	t.Helper()
	page, err := os.ReadFile("../docs/start/coding-agents.md")
	check(t, err)
	_, section, _ := strings.Cut(string(page), "# "+heading+"\n")
	_, block, _ := strings.Cut(section, "```"+language+"\n")
	block, _, found := strings.Cut(block, "```")
	if !found {
		t.Fatalf("there is no block of %s under %q", language, heading)
	}
	return block
}
