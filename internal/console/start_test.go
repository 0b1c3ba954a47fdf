package console

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// A pattern's example is the name of a model, which may have a quote.
func TestAShellReadsNothingIntoAName(t *testing.T) {
	const name = "o'neil|#1~é"
	for command, want := range map[string]string{
		curlCommand(callee{"http://[::1]:8400", name, llmapi.Chat}):   `{"model": "` + name + `"`,
		curlCommand(callee{"http://[::1]:8400", name, llmapi.Gemini}): "http://[::1]:8400/v1beta/models/o%27neil%7C%231~%C3%A9:generateContent\n",
		agentCommand("curl", callee{name: name}):                      "--model=" + name + "\n",
	} {
		printsWords := `curl() { printf '%s\n' "$@"; }; `
		words, err := exec.Command(testenv.Program(t, "sh"), "-c", printsWords+command).CombinedOutput()
		if err != nil || !strings.Contains(string(words), want) {
			t.Errorf("%s\ngave %v and\n%s", command, err, words)
		}
	}
}

func TestAgentsSettingsAreThoseOfTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/start/coding-agents.md")
	if err != nil {
		t.Fatal(err)
	}
	c := callee{url: "http://127.0.0.1:8400", name: "coder"}
	asInManual := strings.NewReplacer(`"$SPILLWAY_KEY"`, "$MY_KEY", `{"security"`, `"security"`, "}}}", "}}")
	for _, instructions := range [][]instruction{codexInstructions(c), claudeCodeInstructions(c), geminiInstructions(c)} {
		for _, step := range instructions {
			for line := range strings.Lines(asInManual.Replace(step.snippet)) {
				line = strings.TrimSpace(line)
				if !strings.HasSuffix(line, "--model=coder") && !strings.Contains(string(manual), line) {
					t.Errorf("the manual lacks %s", line)
				}
			}
		}
	}
}
