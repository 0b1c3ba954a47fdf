package provider

import (
	"net/url"
	"strings"

	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// Vertex is Google Cloud's Vertex AI, with Gemini or with Claude. It refuses a tier in the body. A call that
// named none in its headers would draw on a reservation, and then spill.
var Vertex = register(&Provider{
	Name:       "vertex",
	Label:      "Google Vertex AI",
	Vendor:     "vertex_ai",
	Credential: Credential{Header: "x-goog-api-key"},
	Cloud:      cloud.Google,
	ExampleURL: "https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global",

	CountsBareRequest: true,

	rank:         8,
	otelName:     "gcp.vertex_ai",
	apis:         []llmapi.API{llmapi.Gemini},
	adapt:        adaptVertex,
	basePath:     vertexBasePath,
	probe:        probeVertex,
	reservedWord: vertexDedicated,
	standardWord: vertexShared,
	priorityWord: "priority",
	flexWord:     "flex",
	tierHeaders:  vertexTierHeaders,
})

const (
	vertexDedicated = "dedicated"
	vertexShared    = "shared"
)

func adaptVertex(p *Provider, u *url.URL, model string) {
	if isClaude(model) || strings.Contains(u.Path, "/publishers/anthropic") {
		p.apis, p.PublicPath, p.RawPredict = []llmapi.API{llmapi.Messages}, "/publishers/anthropic", true
		p.priorityWord, p.flexWord = "", ""
	}
}

// vertexBasePath takes a path such as /v1/projects/P/locations/L, with or without its version.
func vertexBasePath(t llmapi.Target, given string) string {
	// These are the versions that each maker's own SDK calls.
	version, publisher := "/v1beta1", "google"
	if t.API == llmapi.Messages {
		version, publisher = "/v1", "anthropic"
	}
	location, _, _ := strings.Cut(given, "/publishers/")
	root, project, hasProject := strings.Cut(location, "/projects/")
	path := withVersion(root, version)
	if hasProject {
		path += "/projects/" + project
	}
	return path + "/publishers/" + publisher
}

func vertexTierHeaders(word string) []cloud.Header {
	const requestType, sharedType = "x-vertex-ai-llm-request-type", "x-vertex-ai-llm-shared-request-type"
	if word == vertexDedicated || word == vertexShared {
		return []cloud.Header{{Name: requestType, Value: word}}
	}
	return []cloud.Header{{Name: requestType, Value: vertexShared}, {Name: sharedType, Value: word}}
}

// probeVertex counts tokens, which needs the same permission as a call. Claude's tokens are counted at one path for
// all its models, and only in some locations, so that does not show whether the project may call this one.
func probeVertex(call UsualCall) Probe {
	switch {
	case call.Model == "":
		return Probe{}
	case strings.HasSuffix(call.Path, ":rawPredict"):
		return Probe{CountsTokens: true, Member: "input_tokens", Excuses: []string{"count-tokens", "token counting"}}
	}
	return Probe{CountsTokens: true, Member: "totalTokens", Shows: ModelExists}
}
