package catalog_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

func oneEndpoint(fields string) string { return "version: 1\nendpoints: [{name: e, " + fields + "}]\n" }

func TestWhereACloudsCallsGo(t *testing.T) {
	const (
		aws, google = "provider: bedrock, auth: {aws: {}}, ", "provider: vertex, auth: {google: {}}, "
		runtime     = "https://bedrock-runtime.eu-west-1.amazonaws.com"
		mantle      = "https://bedrock-mantle.eu-west-1.api.aws"
		place       = "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5"
	)
	for _, c := range []struct{ fields, url, scope string }{
		{"model: nova, provider: bedrock, auth: {aws: {region: eu-west-1}}", runtime + "/model/nova/converse", "bedrock"},
		{aws + "model: nova, url: '" + runtime + ":443/model/other/converse'", runtime + "/model/nova/converse", "bedrock"},
		{aws + "model: oss, url: " + runtime + "/openai/v1", runtime + "/openai/v1/chat/completions", "bedrock"},
		{aws + "model: oss, url: " + mantle, mantle + "/openai/v1/chat/completions", "bedrock-mantle"},
		{aws + "model: anthropic.claude, url: " + mantle, mantle + "/anthropic/v1/messages", "bedrock-mantle"},
		{
			"model: gem, provider: vertex, auth: {google: {project: p}}",
			"https://aiplatform.googleapis.com/v1beta1/projects/p/locations/global/publishers/google/models/gem:generateContent",
			"cloud-platform",
		},
		{
			"model: claude, provider: vertex, auth: {google: {project: p, location: us-east5}}",
			place + "/publishers/anthropic/models/claude:rawPredict", "cloud-platform",
		},
		{
			google + "model: gem, url: '" + place + "/publishers/google/models/other:generateContent'",
			place + "/publishers/google/models/gem:generateContent", "cloud-platform",
		},
		{
			"model: gpt, provider: azure, auth: {entra: {}}, url: https://r.services.ai.azure.com/api/projects/p",
			"https://r.services.ai.azure.com/api/projects/p/openai/v1/chat/completions", "https://ai.azure.com/.default",
		},
	} {
		built := catalogtest.Build(t, oneEndpoint(c.fields))
		e := built.Endpoints["e"]
		api := e.Provider.UsualAPI()
		route, _ := llmapi.Match("POST", api.Example("s").Path)
		body := []byte(api.Example("s").Body)
		request, _ := llmapi.Parse(route, body)
		path, _ := request.Rewrite(body, e.Standard.TargetFor(api))
		got := "https://" + e.Upstream.URL.Host + path
		if got != c.url || !strings.HasSuffix(e.Upstream.Identity.Scope, c.scope) {
			t.Errorf("%s: calls go to %s as %v", c.fields, got, e.Upstream.Identity)
		}

		public := catalog.PublicURL(&built.Config.Endpoints[0], "https://nowhere.invalid")
		replayed := catalogtest.Build(t, oneEndpoint(fmt.Sprintf("model: %s, provider: %s, url: %q", e.Model.Name, e.Provider.Name, public)))
		if strings.Contains(public, "/p/") || replayed.Endpoints["e"].Provider.UsualAPI() != api {
			t.Errorf("%s: a replay has the URL %s", c.fields, public)
		}
	}
}

func TestVertexIsAskedForEachTierInHeaders(t *testing.T) {
	c := catalogtest.Build(t, `
models:
  - name: m
    price: {input: 2, output: 2}
    priority_price: {input: 4, output: 4}
    flex_price: {input: 1, output: 1}
    unit: {tokens_per_minute: 1000, monthly_price: {1_month: 2, 3_months: 1}}
endpoints:
  - {name: shared, model: m, provider: vertex, auth: {google: {project: p}}, priority: {}}
  - {name: own, model: m, provider: vertex, auth: {google: {project: p}}, capacity: reserved}
  - {name: other, model: m, provider: vertex, auth: {google: {project: q}}}
`)
	shared, own := c.Endpoints["shared"], c.Endpoints["own"]
	for lane, want := range map[*catalog.Lane]string{
		own.Reserved: "dedicated", shared.Standard: "shared", shared.Priority: "shared priority", shared.Flex: "shared flex",
	} {
		var words []string
		for _, h := range lane.Upstream.Headers {
			words = append(words, h.Value)
		}
		if target := lane.TargetFor(llmapi.Gemini); strings.Join(words, " ") != want || target.Provider.TierWord(target) != "" {
			t.Errorf("%s has the headers %v, or a tier in its body", lane.ID, lane.Upstream.Headers)
		}
	}
	if shared.Account != own.Account || shared.Account == c.Endpoints["other"].Account || len(c.Identities()) != 1 {
		t.Errorf("an account is not a project, or the identities are %v", c.Identities())
	}
}

func TestMistakesInAuth(t *testing.T) {
	const azure, bedrock = "provider: azure, url: 'https://r.openai.azure.com', ", "provider: bedrock, "
	for fields, want := range map[string]string{
		azure + "auth: {}":                   "exactly one of",
		azure + "auth: {entra: {}, aws: {}}": "exactly one of",
		"provider: vllm, url: 'https://gpus.example', auth: {entra: {}}":                              "write `provider: azure` or `provider: anthropic`",
		azure + "auth: {google: {}}":                                                                  "write `provider: vertex`",
		azure + "auth: {entra: {}}, upstream_key: k":                                                  "takes the place of a key",
		azure + "auth: {entra: {}}, headers: {Authorization: x}":                                      "which auth sets",
		azure + "auth: {entra: {scope: everything}}":                                                  "ends in /.default",
		"provider: azure, url: 'http://proxy.example', auth: {entra: {}}":                             "must be https",
		"provider: azure, urls: ['https://a.example'], auth: {entra: {}}":                             "cannot go with auth",
		bedrock + "auth: {aws: {}}":                                                                   "url: is required",
		bedrock + "auth: {aws: {}}, url: 'https://proxy.example'":                                     "must name the region",
		bedrock + "auth: {aws: {region: evil.example/}}":                                              "must name the region",
		"provider: vertex, auth: {google: {}}":                                                        "must be the id of the project",
		"provider: vertex, auth: {google: {project: p, location: a.b/c}}":                             "must be a location",
		"provider: vertex, auth: {google: {project: p}}, priority: {}, upstream_model: claude":        "no priority tier",
		bedrock + "auth: {aws: {region: us-east-1}}, url: 'https://bedrock-mantle.eu-west-1.api.aws'": "differs from the region",
	} {
		source, err := config.Parse("spillway.yaml", []byte(oneEndpoint("model: m, "+fields)), os.LookupEnv)
		if err == nil {
			_, err = catalog.FromSource(source)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}

func TestResponsesGoesToTheDeploymentInAnAzureURL(t *testing.T) {
	const address = "https://r.openai.azure.com/openai/deployments/prod/chat/completions?api-version=2025-04-01-preview"
	lane := catalogtest.Build(t, oneEndpoint("model: gpt, provider: azure, url: '"+address+"'")).Endpoints["e"].Standard
	if got := lane.TargetFor(llmapi.Responses).Model; got != "prod" {
		t.Errorf("the body names %s", got)
	}
}
