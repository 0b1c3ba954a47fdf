package provider

import (
	"net/url"
	"strings"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// OpenAI is OpenAI itself, and any server that is compatible with it.
var OpenAI = register(&Provider{
	Name:         "openai",
	Label:        "OpenAI, or compatible",
	Vendor:       "openai",
	ChargesApart: []string{"cached_input"},
	Credential:   Bearer,
	DefaultURL:   "https://api.openai.com/v1",
	DefaultModel: "gpt-6-luna",
	KeyVariable:  "OPENAI_API_KEY",
	// Codex's. The other x-codex headers of a response tell of the account's limits.
	AgentHeaders: []string{
		"x-codex-*", "x-openai-internal-codex-*", "x-openai-subagent", "x-client-request-id", "originator",
		"session-id", "thread-id", "session_id", "conversation_id",
	},
	AgentResponseHeaders: []string{"x-codex-turn-state", "x-reasoning-included"},

	rank:         1,
	apis:         compatibleAPIs,
	basePath:     v1IfBare,
	probe:        probeOpenAI,
	standardWord: "default",
	priorityWord: "priority",
	flexWord:     "flex",
	prepaidTier:  openAIPrepaidTier,

	keepsConversations: isOpenAIItself,
})

// compatibleAPIs are those that a server which is compatible with OpenAI may have.
var compatibleAPIs = []llmapi.API{
	llmapi.Chat, llmapi.Completions, llmapi.Embeddings, llmapi.Responses,
	llmapi.Rerank, llmapi.Moderations, llmapi.Images, llmapi.Speech, llmapi.Transcription,
}

func isOpenAIItself(u *url.URL) bool {
	const host = "api.openai.com"
	return u.Hostname() == host || strings.HasSuffix(u.Hostname(), "."+host)
}

// openAIPrepaidTier holds for OpenAI's Scale Tier. A server that is merely compatible says "default" of any call.
func openAIPrepaidTier(u *url.URL) billing.Tier {
	if isOpenAIItself(u) {
		return billing.Reserved
	}
	return ""
}

func probeOpenAI(call UsualCall) Probe {
	p := listModels(call)
	p.MayBePublic = !isOpenAIItself(call.URL)
	// A restricted key may call models and yet not list them.
	p.Excuses = []string{"missing scopes"}
	return p
}
