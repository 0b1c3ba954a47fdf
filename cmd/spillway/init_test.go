package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/provider"
)

func TestInitPricesOnlyTheDefaultModelAtOpenAI(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "a-provider-key")
	for flags, priced := range map[string]bool{
		"": true, "--model other": false, "--url http://127.0.0.1:1/v1": false,
		"--url http://127.0.0.1:1/v1 --url http://127.0.0.1:2/v1": false,
	} {
		path := filepath.Join(t.TempDir(), "spillway.yaml")
		cmd := initCommand()
		cmd.SetOut(io.Discard)
		cmd.SetArgs(append(strings.Fields(flags), path))
		if err := cmd.Execute(); err != nil {
			t.Fatal(err)
		}
		text, err := os.ReadFile(path)
		if err != nil || !strings.Contains(string(text), "spillway prices update") {
			t.Errorf("init %s wrote %s, %v", flags, text, err)
		}
		status, output := runCheck(t, path)
		isPriced := strings.Contains(output, "price from the list's entry `"+provider.OpenAI.DefaultModel+"`")
		if status != 0 || !strings.HasPrefix(output, path+" is valid") || isPriced != priced {
			t.Errorf("init %s: status %d:\n%s", flags, status, output)
		}
	}
}

func TestInitShowsACallThatEachProviderSpeaks(t *testing.T) {
	for _, p := range provider.All() {
		var output strings.Builder
		cmd := initCommand()
		cmd.SetOut(&output)
		cmd.SetArgs([]string{
			"--provider", p.Name, "--url", "https://model.example", "--model", "m", "--key-variable", "KEY",
			filepath.Join(t.TempDir(), "f.yaml"),
		})
		if err := cmd.Execute(); err != nil {
			t.Fatal(err)
		}
		example := p.UsualAPI().Example("chat")
		for _, want := range []string{":8400" + example.Path + " ", example.Header, example.Body} {
			if !strings.Contains(output.String(), want) {
				t.Errorf("%s: %q is not in:\n%s", p.Name, want, &output)
			}
		}
	}
}

func TestInitSaysWhatIsMissing(t *testing.T) {
	t.Chdir(t.TempDir())
	prints(t, "init --provider azure", 1, "pass --url", "https://RESOURCE.openai.azure.com")
	prints(t, "init --provider vllm --url http://127.0.0.1:1", 1, "pass --model")
	prints(t, "init --provider antropic", 1, "anthropic")
	prints(t, "init --auth", 1, "takes no cloud's identity")
}

func TestInitSendsNoProvidersKeyToACompatibleServer(t *testing.T) {
	t.Chdir(t.TempDir())
	prints(t, "init --provider anthropic --url http://127.0.0.1:1", 0)
	if text, err := os.ReadFile("spillway.yaml"); err != nil || strings.Contains(string(text), "upstream_key") {
		t.Errorf("it wrote %s, %v", text, err)
	}
}
