package provider

import (
	"strings"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// Gemini is Google's Gemini API.
var Gemini = register(&Provider{
	Name:         "gemini",
	Label:        "Gemini",
	Vendor:       "gemini",
	ChargesApart: []string{"cached_input"},
	Credential:   Credential{Header: "x-goog-api-key"},
	DefaultURL:   "https://generativelanguage.googleapis.com",
	DefaultModel: "gemini-3.8-flash",
	KeyVariable:  "GEMINI_API_KEY",
	// Gemini CLI's.
	AgentHeaders: []string{"x-gemini-api-privileged-user-id", "x-goog-api-client"},

	rank:         5,
	otelName:     "gcp.gemini",
	apis:         []llmapi.API{llmapi.Gemini},
	basePath:     geminiBasePath,
	probe:        probeGemini,
	standardWord: "standard",
	priorityWord: "priority",
	flexWord:     "flex",
})

func geminiBasePath(_ llmapi.Target, given string) string {
	// The URL may be that of a whole call, with a model and an action.
	if at := strings.LastIndex(given, "/models/"); at >= 0 && strings.Contains(given[at:], ":") {
		given = given[:at]
	}
	return withVersion(strings.TrimSuffix(given, "/models"), "/v1beta")
}

// probeGemini reads the model's description.
func probeGemini(call UsualCall) Probe {
	if call.Model == "" {
		root, _, _ := strings.Cut(call.Path, "/models/")
		return Probe{Path: root + "/models", Member: "models"}
	}
	return Probe{Path: strings.TrimSuffix(call.Path, ":generateContent"), Member: "name", Shows: ModelExists}
}
