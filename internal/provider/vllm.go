package provider

import (
	"slices"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// VLLM is a server of one's own, which has no tiers.
var VLLM = register(&Provider{
	Name:       "vllm",
	Label:      "vLLM",
	Credential: Bearer,
	ExampleURL: "http://127.0.0.1:8000/v1",
	// llama.cpp and Ollama do.
	LeavesThinkingUnsigned: true,
	TakesTemplateSettings:  true,
	// llama.cpp does.
	HangsUpAfterStreams: true,

	rank:     6,
	apis:     slices.Concat(compatibleAPIs, []llmapi.API{llmapi.Messages}),
	basePath: v1IfBare,
	probe:    listModels,
})
