package main

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/gateway"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// recipe finds a recipe's command, the endpoint that it shows, and the path and the body of its call.
var recipe = regexp.MustCompile("(?s)spillway (init --provider (\\w+)[^\n]*)\n```\n\n```yaml\n(.*?)```\n\n" +
	"```sh\ncurl http://127.0.0.1:8400(\\S+) .*?-d '(.*?)'")

var exportedVariable = regexp.MustCompile(`export (\w+)=`)

// Neither init nor loading a file connects to anything.
func TestEveryProviderHasARecipeThatWorks(t *testing.T) {
	page, err := os.ReadFile("../../docs/start/providers.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, export := range exportedVariable.FindAllStringSubmatch(string(page), -1) {
		t.Setenv(export[1], "a-provider-key")
	}
	hasRecipe := map[string]bool{}
	for _, parts := range recipe.FindAllStringSubmatch(string(page), -1) {
		command, name, endpoint, path, body := parts[1], parts[2], parts[3], parts[4], parts[5]
		hasRecipe[name] = true
		t.Chdir(t.TempDir())
		prints(t, command, 0)
		if written, _ := os.ReadFile("spillway.yaml"); !strings.Contains(string(written), endpoint+"\n") {
			t.Errorf("%s: the page shows\n%s\nand the file is\n%s", command, endpoint, written)
		}
		c, _, err := loadCatalog(t.Context(), gateway.Options{Config: "spillway.yaml"})
		if err != nil || len(c.Warnings) > 0 {
			t.Fatalf("%s: the file is not valid, or has warnings: %v", command, err)
		}
		route, _ := llmapi.Match(http.MethodPost, path)
		call, refusal := llmapi.Parse(route, []byte(body))
		if refusal != nil || call.Service != firstService || !c.Endpoints["main"].Speaks(call.API) {
			t.Errorf("%s: the endpoint does not take the call to %s: %v", command, path, refusal)
		}
	}
	for _, name := range provider.Names() {
		if !hasRecipe[name] {
			t.Errorf("docs/start/providers.md has no recipe for %s", name)
		}
	}
}
