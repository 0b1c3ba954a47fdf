// Package provider knows the kinds of server that an endpoint can be: which APIs each speaks, at which
// paths, with which words for tiers and which header for its key.
//
// Each provider is one value, in a file named for it. Every list of providers or of their headers is
// derived from those values, so a new one needs no edit anywhere else.
package provider

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// Provider is one kind of server. It does not change once it is registered.
type Provider struct {
	// Name is the value of an endpoint's provider key. It is part of each lane's id.
	Name string
	// Label names it for people.
	Label string
	// Vendor is its litellm_provider in a price list. It is empty for a server of one's own.
	Vendor string
	// ChargesApart are the keys of a price that nearly all of its models need beside input and output.
	ChargesApart []string
	// Credential is how it takes its key.
	Credential Credential
	// Cloud is the one whose sign-in it takes in place of a key, if any.
	Cloud cloud.Name
	// DefaultURL and DefaultModel are what `spillway init` writes unless it is told otherwise. Where each customer
	// has a URL of their own, it asks for one and shows ExampleURL.
	DefaultURL, DefaultModel, ExampleURL string
	// KeyVariable is the environment variable in which its own tools look for the key. It is empty if a key is not usual.
	KeyVariable string
	// AgentHeaders are those that its own coding agent sends it, and AgentResponseHeaders those that the
	// agent needs back. They are written like forward_headers, in lower case, and pass by default.
	AgentHeaders, AgentResponseHeaders []string
	// LeavesThinkingUnsigned is set if its thinking blocks may have no signature, for which Anthropic refuses them.
	LeavesThinkingUnsigned bool
	// HangsUpAfterStreams is set if it may close a connection after a stream, without having said that it would.
	HangsUpAfterStreams bool
	// RawPredict is set if it takes Messages as Vertex does.
	RawPredict bool
	// PublicPath is a path that names nobody, and for which For gives this same variant.
	PublicPath string
	// RefusesMaxTokens is set if a chat model there may take only max_completion_tokens, whatever it is called.
	RefusesMaxTokens bool
	// TakesTemplateSettings is set if a chat call there may have chat_template_kwargs.
	TakesTemplateSettings bool
	// CountsBareRequest is set if its countTokens takes a request as it is, and not in generateContentRequest.
	CountsBareRequest bool

	// rank places it in lists, lowest first. Those with none come last.
	rank int
	// otelName is OpenTelemetry's gen_ai.provider.name, where that differs from Name.
	otelName string
	// apis are all that it speaks, the usual one first.
	apis []llmapi.API
	// adapt changes a copy of it, for a provider that differs with the URL or the model. It may be nil.
	adapt func(p *Provider, u *url.URL, model string)

	// basePath returns the path that the calls of t.API stand under, from the one that the URL gives.
	basePath func(t llmapi.Target, given string) string
	// hasDeployments is set if a model's name may stand for a deployment, in the path.
	hasDeployments bool
	// deployment is the one that the URL names, at Azure.
	deployment string
	// wholeCallSuffix ends a base path that is a call by itself, with nothing to be added.
	wholeCallSuffix string
	// probe returns a request that the provider does not charge for. It may be nil.
	probe func(UsualCall) Probe

	// These words ask for the tiers. With no standardWord, the field is left out. Without one of the others,
	// it has no such tier.
	standardWord, priorityWord, flexWord string
	// reservedWord is empty where the deployment itself is the tier.
	reservedWord string
	// tierHeaders is set if it takes those words in headers, and none in the body.
	tierHeaders func(word string) []cloud.Header
	// prioritySpeed is the value of the speed field that asks for priority, where that is how it is sold, and
	// priorityBeta the feature that the call must then list in betaHeader.
	prioritySpeed, betaHeader, priorityBeta string
	// prepaidTier returns the tier that the server at a URL reports for exactly the calls that a reservation
	// covered, or "" if that is not known. It may be nil.
	prepaidTier func(*url.URL) billing.Tier
	// refusesTiers reports whether the server at a URL would refuse a call that has any of them. It may be nil.
	refusesTiers func(*url.URL) bool
	// keepsConversations reports whether the server at a URL is known to have the paths of those. It may be nil.
	keepsConversations func(*url.URL) bool
}

var providers []*Provider

// register is called by each provider's file.
func register(p *Provider) *Provider {
	providers = append(providers, p)
	slices.SortFunc(providers, func(a, b *Provider) int {
		const last = 1 << 30
		return cmp.Or(cmp.Compare(cmp.Or(a.rank, last), cmp.Or(b.rank, last)), strings.Compare(a.Name, b.Name))
	})
	return p
}

// All lists the providers, the default first.
func All() []*Provider { return slices.Clone(providers) }

// Default returns the provider of an endpoint that names none.
func Default() *Provider { return OpenAI }

// Names lists the providers' names, in the order of All.
func Names() []string {
	names := make([]string, len(providers))
	for i, p := range providers {
		names[i] = p.Name
	}
	return names
}

// Named returns the provider with exactly this name, or nil.
func Named(name string) *Provider {
	for _, p := range providers {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// For returns p as it is for one model at one URL.
func (p *Provider) For(u *url.URL, model string) *Provider {
	if p.adapt == nil {
		return p
	}
	variant := *p
	p.adapt(&variant, u, model)
	return &variant
}

// OTelName returns OpenTelemetry's name for p.
func (p *Provider) OTelName() string { return cmp.Or(p.otelName, p.Name) }

// Speaks reports whether p serves api.
func (p *Provider) Speaks(api llmapi.API) bool { return slices.Contains(p.apis, api) }

// APIs returns all that p speaks, the usual one first. The list must not be changed.
func (p *Provider) APIs() []llmapi.API { return p.apis }

// UsualAPI returns the API to assume for a call to p whose API is not known.
func (p *Provider) UsualAPI() llmapi.API { return p.apis[0] }

// KeepsConversations reports whether the server at u is known to store the conversations of the Responses API.
func (p *Provider) KeepsConversations(u *url.URL) bool {
	return p.keepsConversations != nil && p.keepsConversations(u)
}

// FixesModel reports whether calls to u run the model that its path names, whichever they name themselves.
// p must be the result of For.
func (p *Provider) FixesModel(u *url.URL) bool {
	return p.deployment != "" || p.isWholeCall(u.Path)
}

func (p *Provider) isWholeCall(path string) bool {
	return p.wholeCallSuffix != "" && strings.HasSuffix(path, p.wholeCallSuffix)
}

// MayPutModelInPath reports whether a model's name may be part of a call's path, with its slashes and colons as they are.
func (p *Provider) MayPutModelInPath() bool {
	return p.hasDeployments || p.RawPredict || p.Speaks(llmapi.Gemini)
}

// BasePath implements llmapi.Provider.
func (p *Provider) BasePath(t llmapi.Target, given string) (path string, isWhole bool) {
	path = p.basePath(t, given)
	return path, p.isWholeCall(path)
}
