package provider

import (
	"net/url"
	"strings"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// Anthropic is Anthropic's own API. What it sells per token at a premium is its fast mode. Its Priority Tier
// is a prepaid commitment, and so a reservation, which only a call on a reserved lane may draw on.
var Anthropic = register(&Provider{
	Name:         "anthropic",
	Label:        "Anthropic",
	Vendor:       "anthropic",
	ChargesApart: []string{"cached_input", "cache_write", "cache_write_long", "web_search"},
	Credential:   Credential{Header: "x-api-key"},
	DefaultURL:   "https://api.anthropic.com",
	DefaultModel: "claude-haiku-5-5",
	KeyVariable:  "ANTHROPIC_API_KEY",
	// At Microsoft Foundry.
	Cloud: cloud.Entra,
	// Claude Code's.
	AgentHeaders: []string{"x-claude-code-*", "x-app"},

	rank:          4,
	apis:          []llmapi.API{llmapi.Messages},
	basePath:      func(_ llmapi.Target, given string) string { return withVersion(given, "/v1") },
	probe:         probeAnthropic,
	standardWord:  "standard_only",
	priorityWord:  "standard_only",
	prioritySpeed: "fast",
	betaHeader:    "anthropic-beta",
	priorityBeta:  "fast-mode-2026-02-01",
	prepaidTier:   func(*url.URL) billing.Tier { return billing.Priority },
})

// probeAnthropic counts tokens where it can, since that takes every name that a call would, and the list has no aliases.
func probeAnthropic(call UsualCall) Probe {
	if call.Model == "" {
		return Probe{Path: strings.TrimSuffix(call.Path, "/messages") + "/models", Member: "data", MayBePublic: true}
	}
	return Probe{CountsTokens: true, Member: "input_tokens", Shows: ModelExists}
}
