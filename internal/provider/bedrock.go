package provider

import (
	"net/url"
	"strings"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// Bedrock is Amazon Bedrock. Its runtime has Converse for every model, and its other host, Mantle, has
// the APIs of the models' own makers. A call that names no tier is a standard one.
var Bedrock = register(&Provider{
	Name:       "bedrock",
	Label:      "Amazon Bedrock",
	Vendor:     "bedrock",
	Credential: Bearer,
	Cloud:      cloud.AWS,
	ExampleURL: "https://bedrock-runtime.us-east-1.amazonaws.com",

	rank:         7,
	otelName:     "aws.bedrock",
	apis:         []llmapi.API{llmapi.Converse},
	adapt:        adaptBedrock,
	basePath:     bedrockBasePath,
	probe:        probeBedrock,
	reservedWord: "reserved",
	priorityWord: "priority",
	flexWord:     "flex",
	// What the reserved tier has no room for runs as standard.
	prepaidTier: func(*url.URL) billing.Tier { return billing.Reserved },
})

const (
	bedrockTierHeader = "x-amzn-bedrock-service-tier"
	bedrockAnthropic  = "/anthropic"
	bedrockOpenAI     = "/openai"
)

// adaptBedrock goes by the API that the URL's path names, and else by its host and the model.
func adaptBedrock(p *Provider, u *url.URL, model string) {
	service, _ := cloud.BedrockAt(u.Hostname())
	isMantle := service == cloud.BedrockMantle
	namesOpenAI := strings.Contains(u.Path, bedrockOpenAI) || strings.HasSuffix(u.Path, "/v1")
	switch {
	case strings.Contains(u.Path, bedrockAnthropic), isMantle && !namesOpenAI && isClaude(model):
		p.apis, p.PublicPath = []llmapi.API{llmapi.Messages}, bedrockAnthropic
		// Anthropic's field has none of Bedrock's words.
		p.tierHeaders = bedrockTierHeaders
	case isMantle, namesOpenAI:
		p.apis, p.PublicPath = []llmapi.API{llmapi.Chat, llmapi.Responses}, bedrockOpenAI
	case strings.Contains(model, "openai."):
		p.apis = []llmapi.API{llmapi.Converse, llmapi.Chat, llmapi.Responses}
	}
	if strings.Contains(model, ":provisioned-model/") {
		// Provisioned Throughput is a model of its own, which never spills.
		p.reservedWord, p.prepaidTier = "", nil
	}
}

func isClaude(model string) bool { return strings.Contains(strings.ToLower(model), "claude") }

func bedrockBasePath(t llmapi.Target, given string) string {
	if t.API == llmapi.Converse {
		root, _, _ := strings.Cut(given, "/model/")
		return root
	}
	prefix := bedrockOpenAI
	if t.API == llmapi.Messages {
		prefix = bedrockAnthropic
	}
	if strings.HasSuffix(given, "/v1") {
		return given
	}
	return strings.TrimSuffix(given, prefix) + prefix + "/v1"
}

func bedrockTierHeaders(word string) []cloud.Header {
	if word == "" {
		return nil
	}
	return []cloud.Header{{Name: bedrockTierHeader, Value: word}}
}

// probeBedrock lists Mantle's models, and counts tokens at the runtime. A count proves nothing of the model: it
// takes the ids that a call refuses for want of an inference profile, and may not know the model behind a profile.
func probeBedrock(call UsualCall) Probe {
	if service, _ := cloud.BedrockAt(call.URL.Hostname()); service == cloud.BedrockMantle {
		return Probe{Path: "/v1/models", Member: "data", Shows: ModelList, Excuses: []string{":listmodels"}}
	}
	if call.Model == "" || !strings.HasSuffix(call.Path, "/converse") {
		return Probe{}
	}
	p := Probe{CountsTokens: true, Member: "inputTokens", Excuses: []string{"bedrock:counttokens", "counting tokens"}}
	if strings.HasPrefix(call.Model, "arn:") || llmapi.WithoutGeography(call.Model) != call.Model {
		p.Excuses = append(p.Excuses, "model identifier is invalid")
	}
	return p
}
