package provider

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// Azure is Azure OpenAI, with its v1 paths or its dated ones.
var Azure = register(&Provider{
	Name:         "azure",
	Label:        "Azure OpenAI",
	Vendor:       "azure",
	ChargesApart: []string{"cached_input"},
	Credential:   Credential{Header: "api-key"},
	Cloud:        cloud.Entra,
	ExampleURL:   "https://RESOURCE.openai.azure.com",
	KeyVariable:  "AZURE_OPENAI_API_KEY",
	// A deployment may have any name.
	RefusesMaxTokens: true,

	rank:         2,
	otelName:     "azure.ai.openai",
	apis:         azureAPIs,
	adapt:        adaptAzure,
	basePath:     azureBasePath,
	probe:        probeAzure,
	standardWord: "default",
	priorityWord: "priority",
	flexWord:     "flex",
	refusesTiers: azurePredatesTiers,

	hasDeployments:     true,
	keepsConversations: func(*url.URL) bool { return true },
})

var azureAPIs = []llmapi.API{
	llmapi.Chat, llmapi.Completions, llmapi.Embeddings, llmapi.Responses,
	llmapi.Images, llmapi.Speech, llmapi.Transcription,
}

func adaptAzure(p *Provider, u *url.URL, _ string) {
	_, rest, _ := strings.Cut(u.Path, "/deployments/")
	p.deployment, _, _ = strings.Cut(rest, "/")
}

// ModelFor returns the name that a call in api gives its model. Azure's Responses has no deployment in its path,
// so one that the URL names goes in the body.
func (p *Provider) ModelFor(api llmapi.API, model string) string {
	if api == llmapi.Responses && p.deployment != "" {
		return p.deployment
	}
	return model
}

func azureBasePath(t llmapi.Target, given string) string {
	// Responses names the deployment only in the body.
	deploymentInPath := t.API != llmapi.Responses
	root, _, hasDeployment := strings.Cut(given, "/deployments/")
	if hasDeployment && !deploymentInPath {
		return root
	}
	path := cmp.Or(given, "/openai")
	isFoundryProject := strings.Contains(path, "/api/projects/") && !strings.Contains(path, "/openai")
	if isFoundryProject {
		path += "/openai"
	}
	switch {
	case !strings.HasSuffix(path, "/openai"):
		return path
	case azureDate(t.URL) == "":
		return path + "/v1"
	case deploymentInPath:
		return path + "/deployments/" + url.PathEscape(t.Model)
	default:
		return path
	}
}

// azurePredatesTiers is needed because Azure refuses fields that the URL's api-version does not know.
func azurePredatesTiers(u *url.URL) bool {
	const firstWithTiers = "2025-10-01"
	date := azureDate(u)
	return date != "" && date < firstWithTiers
}

// azureDate returns the URL's api-version if it is a dated one, as opposed to v1 or preview.
func azureDate(u *url.URL) string {
	for parameter := range strings.SplitSeq(u.RawQuery, "&") {
		version, ok := strings.CutPrefix(parameter, "api-version=")
		if ok && strings.HasPrefix(version, "20") {
			return version
		}
	}
	return ""
}

// probeAzure lists the models that the resource could deploy. Its deployments are listed only by Azure's management API.
func probeAzure(call UsualCall) Probe {
	root, _, _ := strings.Cut(strings.TrimSuffix(call.Path, chatAction), "/deployments/")
	return Probe{Path: root + "/models", Member: "data", Excuses: []string{"models/read"}}
}
