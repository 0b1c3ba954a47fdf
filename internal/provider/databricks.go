package provider

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// Databricks is its Model Serving or its AI Gateway. Priority is only ever by request there, so a standard
// call needs no word.
var Databricks = register(&Provider{
	Name:        "databricks",
	Label:       "Databricks",
	Vendor:      "databricks",
	Credential:  Bearer,
	ExampleURL:  "https://WORKSPACE.cloud.databricks.com",
	KeyVariable: "DATABRICKS_TOKEN",

	rank: 3,
	apis: []llmapi.API{
		llmapi.Chat, llmapi.Completions, llmapi.Embeddings, llmapi.Responses, llmapi.Messages, llmapi.Gemini,
	},
	basePath:        databricksBasePath,
	wholeCallSuffix: databricksInvocations,
	probe:           probeDatabricks,
	priorityWord:    "priority",
})

const (
	databricksServing     = "/serving-endpoints"
	databricksGateway     = "/ai-gateway"
	databricksInvocations = "/invocations"
)

func databricksBasePath(t llmapi.Target, given string) string {
	path := cmp.Or(given, databricksServing)
	root := databricksRoot(path)
	isBareGateway := strings.HasSuffix(path, databricksGateway)
	switch {
	case t.API == llmapi.Messages:
		return root + "/anthropic/v1"
	case t.API == llmapi.Gemini:
		return root + "/gemini/v1beta"
	case t.API == llmapi.Responses && strings.HasSuffix(root, databricksServing):
		return root
	case t.API == llmapi.Responses && isBareGateway:
		return path + "/openai/v1"
	case isBareGateway:
		return path + "/mlflow/v1"
	default:
		return path
	}
}

// databricksRoot returns the part of path that all the APIs share.
func databricksRoot(path string) string {
	for _, product := range [...]string{databricksGateway, databricksServing} {
		if at := strings.Index(path, product); at >= 0 {
			return path[:at+len(product)]
		}
	}
	// A gateway on a host of its own has neither in its path.
	for _, suffix := range [...]string{"/v1", "/v1beta", "/mlflow", "/openai", "/anthropic", "/gemini"} {
		path = strings.TrimSuffix(path, suffix)
	}
	return path
}

// probeDatabricks reads a serving endpoint's description from the workspace's API. The AI Gateway's models are not there.
func probeDatabricks(call UsualCall) Probe {
	workspace, rest, isServing := strings.Cut(call.Path, databricksServing+"/")
	if !isServing || call.Model == "" {
		return Probe{}
	}
	name, namesEndpoint := strings.CutSuffix(rest, databricksInvocations)
	if !namesEndpoint {
		name = url.PathEscape(call.Model)
	}
	return Probe{
		Path: workspace + "/api/2.0/serving-endpoints/" + name, Member: "state", Shows: ModelExists,
		// A token may be limited to inference.
		Excuses: []string{"scope"},
	}
}
