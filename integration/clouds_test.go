package integration

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/aws/smithy-go/auth/bearer"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

const cloudsConfig = `
models:
  - name: m
    price: {input: 1, output: 1}
    priority_price: {input: 2, output: 2}
    unit: {tokens_per_minute: 100000, monthly_price: {1_month: 2, 3_months: 1}}
endpoints:
  - {name: aws, model: m, provider: bedrock, url: "LOCALHOST/aws", auth: {aws: {region: us-east-1}}, priority: {},
     upstream_model: "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.nova-v1:0"}
  - {name: aws-reserved, model: m, provider: bedrock, url: "URL/aws-reserved", auth: {aws: {region: us-east-1}},
     capacity: reserved, reservations: [{name: r, units: 50, term: 1_month, start: TODAY}]}
  - {name: aws-claude, model: m, provider: bedrock, url: "URL/aws-claude/anthropic", auth: {aws: {region: us-east-1}}}
  - {name: locked, model: m, provider: bedrock, url: "URL/locked", auth: {aws: {region: us-east-1, profile: missing}}}
  - {name: locked-too, model: m, provider: bedrock, url: "URL/locked", auth: {aws: {region: us-east-1, profile: missing}}}
  - {name: key, model: m, provider: bedrock, url: "URL/key", upstream_key: ` + bedrockAPIKey + `}
  - {name: google, model: m, provider: vertex, url: "URL/google", auth: {google: {project: p}}, priority: {}}
  - {name: google-claude, model: m, upstream_model: claude@1, provider: vertex, auth: {google: {}},
     url: "URL/google-claude/v1/projects/p/locations/us-east5"}
  - {name: entra, model: m, provider: azure, url: "URL/entra/openai", auth: {entra: {}}}
  - {name: entra-claude, model: m, provider: anthropic, url: "URL/entra-claude/anthropic", auth: {entra: {}}}
  - {name: open, model: m, provider: anthropic, url: "URL/open/anthropic"}
  - {name: simulated, model: m, provider: vllm, url: "SIMULATOR", apis: [chat]}
services:
  - {name: simulated, can_query: [everyone], destinations: [simulated]}
  - {name: mixed, can_query: [everyone], destinations: [aws-reserved], fallbacks: [google-claude]}
  - {name: nova, can_query: [everyone], destinations: [aws], fallbacks: [key]}
  - {name: reserved, can_query: [everyone], destinations: [aws-reserved]}
  - {name: gemini, can_query: [everyone], destinations: [google]}
  - {name: gpt, can_query: [everyone], destinations: [entra]}
  - {name: claude, can_query: [everyone], destinations: [aws-claude], fallbacks: [google-claude, entra-claude, open]}
  - {name: half-locked, can_query: [everyone], destinations: [locked], fallbacks: [aws]}
  - {name: locked, can_query: [everyone], destinations: [locked-too]}
`

// cloudsGateway is a gateway whose endpoints are all at fakeClouds.
type cloudsGateway struct {
	*gateway
	clouds *fakeClouds
}

func TestClouds(t *testing.T) {
	t.Parallel()
	clouds := startClouds(t)
	fill := strings.NewReplacer("LOCALHOST", strings.Replace(clouds.URL, "127.0.0.1", "localhost", 1), "URL", clouds.URL,
		"SIMULATOR", startProvider(t, simulator.Options{}).URL, "TODAY", time.Now().UTC().Format(time.DateOnly))
	g := cloudsGateway{newGateway(t, fill.Replace(cloudsConfig)), clouds}
	g.env = clouds.environment()
	g.borrowEnvoy()
	g.start()

	t.Run("each cloud takes its credential and its tiers", g.testTiers)
	t.Run("a lane gets nothing of the lane before", g.testLadder)
	t.Run("a translated call is signed", g.testTranslated)
	t.Run("a failure to sign in moves on", g.testFailedSignIn)
	t.Run("calls are translated to and from Converse", g.testTranslation)
	t.Run("AWS's SDK", g.testConverseSDK)
	t.Run("AWS's SDK streams", g.testConverseStreams)
	t.Run("the console makes an endpoint that signs in", g.testConsole)
	t.Run("tokens are renewed under load", g.testRenewal)

	shown := g.envoyAdmin("/config_dump") + g.log()
	for _, secret := range []string{awsWebIdentity, awsSecretKey, awsSessionToken, entraSecret, entraToken, googleTokens} {
		if strings.Contains(shown, secret) {
			t.Errorf("the log or Envoy's config dump has %s", secret)
		}
	}
}

func (g cloudsGateway) converse(service, prompt string, fields ...string) reply {
	body := fmt.Sprintf(`{"messages":[{"role":"user","content":[{"text":%q}]}]%s}`, prompt, strings.Join(fields, ""))
	return g.post(ana, "/model/"+service+"/converse", body)
}

func (g cloudsGateway) generate(fields string) reply {
	return g.post(ana, "/v1beta/models/gemini:generateContent", `{"contents":[{"parts":[{"text":"Hi"}]}]`+fields+`}`)
}

func expectText(tb testing.TB, got, want string) {
	tb.Helper()
	if !strings.Contains(got, want) {
		tb.Errorf("%q is not in %s", want, got)
	}
}

func (g cloudsGateway) testTiers(t *testing.T) {
	r := g.converse("nova", "Hi", `,"serviceTier":{"type":"priority"}`)
	r.expect(t, 200, "x-spillway-tier", "standard", "x-spillway-reason", "provider_downgraded")
	sent := g.clouds.saw(t, "aws", r.ID())
	expectText(t, sent.uri, "/aws/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A123456789012%3Ainference-profile%2Fus.nova-v1%3A0/converse")
	expectText(t, sent.body, `"serviceTier":{"type":"priority"}`)

	r = g.converse("reserved", "Hi").expect(t, 200, "x-spillway-tier", "standard", "x-spillway-reason", "provider_spilled")
	expectText(t, g.clouds.saw(t, "aws-reserved", r.ID()).body, `"serviceTier":{"type":"reserved"}`)
	if cost := g.row(r.ID()).Cost; cost == nil || cost.String() != "0.000107" {
		t.Errorf("Bedrock's own spill cost %v", cost)
	}

	r = g.generate(`,"serviceTier":"priority"`).expect(t, 200, "x-spillway-tier", "priority")
	sent = g.clouds.saw(t, "google", r.ID(),
		"x-vertex-ai-llm-request-type", "shared", "x-vertex-ai-llm-shared-request-type", "priority")
	expectText(t, sent.uri, "/google/v1beta1/projects/p/locations/global/publishers/google/models/m:generateContent")
	expectText(t, sent.body, `"Hi"}]}]}`)

	r = g.post(ana, "/v1/chat/completions", promptBody("gpt", "echo")).expect(t, 200)
	g.clouds.saw(t, "entra", r.ID(), "api-key", "")
	expectText(t, r.Body, `"Bearer [redacted]"`)
}

// The servers themselves check that each attempt has its own credential.
func (g cloudsGateway) testLadder(t *testing.T) {
	body := promptBody("claude", "refuse aws-claude. refuse google-claude. refuse entra-claude.", `"max_tokens":9`)
	r := g.post(ana, "/v1/messages?beta=true", body).expect(t, 200, "x-spillway-endpoint", "open")
	expectText(t, g.clouds.saw(t, "aws-claude", r.ID()).uri, "/aws-claude/anthropic/v1/messages?beta=true")

	vertex := g.clouds.saw(t, "google-claude", r.ID(), "x-amz-security-token", "", "x-vertex-ai-llm-request-type", "shared")
	expectText(t, vertex.uri, "/v1/projects/p/locations/us-east5/publishers/anthropic/models/claude@1:rawPredict")
	expectText(t, vertex.body, `"anthropic_version":"vertex-2023-10-16"`)
	for _, lane := range []string{"entra-claude", "open"} {
		sent := g.clouds.saw(t, lane, r.ID(), "x-amz-security-token", "", "x-amz-date", "", "x-vertex-ai-llm-request-type", "")
		expectText(t, sent.body, `"model":"m"`)
	}

	r = g.converse("nova", "refuse aws.").expect(t, 200, "x-spillway-endpoint", "key")
	g.clouds.saw(t, "key", r.ID(), "x-amz-security-token", "", "x-amz-date", "")
}

func (g cloudsGateway) testTranslated(t *testing.T) {
	r := g.post(ana, chatPath, promptBody("claude", "Hi")).expect(t, 200, "x-spillway-endpoint", "aws-claude")
	expectText(t, r.JSON("choices.0.message.content").Str, "Hello")

	r = g.post(ana, chatPath, promptBody("claude", "refuse aws-claude.")).expect(t, 200, "x-spillway-endpoint", "google-claude")
	expectText(t, g.clouds.saw(t, "google-claude", r.ID()).body, `{"anthropic_version":"vertex-2023-10-16","messages"`)
}

func (g cloudsGateway) testFailedSignIn(t *testing.T) {
	g.converse("half-locked", "Hi").expect(t, 200, "x-spillway-endpoint", "aws", "x-spillway-reason", "upstream_account")
	r := g.converse("locked", "Hi").expect(t, http.StatusServiceUnavailable)
	expectText(t, r.Body, "cannot sign in")
	if row := g.row(r.ID()); row.Usage().Total() != 0 || row.Status != http.StatusServiceUnavailable {
		t.Errorf("the row is %+v", row)
	}
	expectText(t, g.log(), "cannot sign in to a cloud")
	expectText(t, g.log(), "failed to get shared config profile, missing")
}

// withoutTLS lets the SDK, which sends a bearer token only over TLS, call a gateway that has none.
type withoutTLS struct{}

func (withoutTLS) Do(r *http.Request) (*http.Response, error) {
	r.URL.Scheme = "http"
	return http.DefaultClient.Do(r)
}

func (g *gateway) bedrockClient(key string) *bedrockruntime.Client {
	return bedrockruntime.New(bedrockruntime.Options{
		Region: "us-east-1", BaseEndpoint: new(strings.Replace(g.URL, "http:", "https:", 1)),
		BearerAuthTokenProvider: bearer.StaticTokenProvider{Token: bearer.Token{Value: key}},
		AuthSchemePreference:    []string{"httpBearerAuth"},
		HTTPClient:              withoutTLS{}, Retryer: aws.NopRetryer{},
	})
}

func userSays(text string) []types.Message {
	return []types.Message{{Role: "user", Content: []types.ContentBlock{&types.ContentBlockMemberText{Value: text}}}}
}

func expectException[E error](tb testing.TB, err error, message string) {
	tb.Helper()
	if _, ok := errors.AsType[E](err); !ok || !strings.Contains(err.Error(), message) {
		tb.Errorf("got %v, want a %T with %q", err, *new(E), message)
	}
}

func (g cloudsGateway) expectConverseUsage(tb testing.TB, requestID string) {
	tb.Helper()
	row := g.row(requestID)
	if row.Usage() != (billing.Usage{Input: 100, CachedInput: 30, Output: 7}) || row.Estimated {
		tb.Errorf("the row is %+v", row)
	}
}

func (g cloudsGateway) testConverseSDK(t *testing.T) {
	converse := func(key, service, prompt string) (*bedrockruntime.ConverseOutput, error) {
		return g.bedrockClient(key).Converse(t.Context(), &bedrockruntime.ConverseInput{ModelId: &service, Messages: userSays(prompt)})
	}
	answer, err := converse(ana, "nova", "Hi")
	check(t, err)
	expectText(t, answer.Output.(*types.ConverseOutputMemberMessage).Value.Content[0].(*types.ContentBlockMemberText).Value, "Hello")
	id, _ := awsmiddleware.GetRequestIDMetadata(answer.ResultMetadata)
	g.expectConverseUsage(t, id)

	count, err := g.bedrockClient(ana).CountTokens(t.Context(), &bedrockruntime.CountTokensInput{
		ModelId: new("nova"),
		Input:   &types.CountTokensInputMemberConverse{Value: types.ConverseTokensRequest{Messages: userSays("Hi")}},
	})
	check(t, err)
	if *count.InputTokens != 12 {
		t.Errorf("counted %d tokens", *count.InputTokens)
	}

	_, err = converse("wrong", "nova", "Hi")
	expectException[*types.AccessDeniedException](t, err, "Not authenticated")
	_, err = converse(ana, "unknown", "Hi")
	expectException[*types.ResourceNotFoundException](t, err, "no service named")
	_, err = converse(ana, "nova", "invalid")
	expectException[*types.ValidationException](t, err, "The prompt is invalid.")
}

// converseStream returns the text of a stream, its request id, and the error that ended it.
func (g *gateway) converseStream(t *testing.T, service, prompt string) (text, id string, err error) {
	input := &bedrockruntime.ConverseStreamInput{ModelId: &service, Messages: userSays(prompt)}
	answer, err := g.bedrockClient(ana).ConverseStream(t.Context(), input)
	check(t, err)
	stream := answer.GetStream()
	defer stream.Close()
	for event := range stream.Events() {
		if delta, ok := event.(*types.ConverseStreamOutputMemberContentBlockDelta); ok {
			text += delta.Value.Delta.(*types.ContentBlockDeltaMemberText).Value
		}
	}
	id, _ = awsmiddleware.GetRequestIDMetadata(answer.ResultMetadata)
	return text, id, stream.Err()
}

func (g cloudsGateway) testConverseStreams(t *testing.T) {
	text, id, err := g.converseStream(t, "nova", "echo")
	check(t, err)
	expectText(t, text, "[redacted]")
	g.expectConverseUsage(t, id)

	text, id, err = g.converseStream(t, "nova", "cut")
	expectException[*types.ServiceUnavailableException](t, err, "ended before its answer was complete")
	if text != "Hello" || !g.row(id).Estimated {
		t.Errorf("a stream that was cut gave %q, and the row %+v", text, g.row(id))
	}

	_, _, err = g.converseStream(t, "reserved", "throttle aws-reserved.")
	expectException[*types.ThrottlingException](t, err, "Too many tokens")

	// The guard sees the exception inside the 200.
	text, id, err = g.converseStream(t, "nova", "throttle aws.")
	check(t, err)
	if row := g.row(id); text != "Hello" || row.Endpoint != "key" || row.Reason != "upstream_429" {
		t.Errorf("a stream that was throttled gave %q, and the row %+v", text, row)
	}
}

func (g cloudsGateway) testTranslation(t *testing.T) {
	r := g.chat(ana, "nova", `"stream":true`, `"service_tier":"priority"`).expect(t, 200, "content-type", "text/event-stream")
	expectText(t, r.Body, `"content":"Hello"`)
	sent := g.clouds.saw(t, "aws", r.ID())
	if !strings.HasSuffix(sent.uri, "/converse-stream") || !strings.HasSuffix(sent.body, `"serviceTier":{"type":"priority"}}`) {
		t.Errorf("Bedrock got %s at %s", sent.body, sent.uri)
	}
	g.expectConverseUsage(t, r.ID())

	r = g.post(ana, "/v1/chat/completions", promptBody("mixed", "refuse aws-reserved."))
	r.expect(t, 200, "x-spillway-endpoint", "google-claude")
	expectText(t, g.clouds.saw(t, "google-claude", r.ID()).body, `{"anthropic_version":"vertex-2023-10-16","messages"`)

	// The SDK reads a lane's events, and a lane's whole answer, as its own stream.
	for service, want := range map[string]string{"simulated": " ", "gpt": "[redacted]"} {
		text, id, err := g.converseStream(t, service, "echo")
		check(t, err)
		expectText(t, text, want)
		if row := g.row(id); row.Estimated || row.Usage().Output == 0 {
			t.Errorf("the row is %+v", row)
		}
	}
}

func (g cloudsGateway) testConsole(t *testing.T) {
	s := openSession(g.gateway, admin)
	create := func(address string) reply {
		return s.post("new-endpoint", url.Values{
			"name": {"made"}, "model": {"m"}, "capacity": {"pay_per_token"}, "provider": {"azure"}, "auth": {"entra"}, "url": {address},
		})
	}
	shows(t, create("https://elsewhere.invalid"), "belongs in the configuration file")
	create(g.clouds.URL + "/entra-made/openai")
	shows(t, s.get("endpoints/made"), "Microsoft Entra")
}

func (g cloudsGateway) testRenewal(t *testing.T) {
	var tokens sync.Map
	count := func() (n int) {
		for range tokens.Range {
			n++
		}
		return n
	}
	testenv.Eventually(t, "a second token", func() bool {
		const callers = 4
		statuses := atOnce(callers, func(int) reply {
			r := g.generate("")
			if sent, ok := g.clouds.requests.Load("google" + r.ID()); ok {
				tokens.Store(sent.(cloudRequest).header.Get("authorization"), true)
			}
			return r
		})
		if statuses[http.StatusOK] != callers {
			t.Fatalf("got the statuses %v", statuses)
		}
		return count() > 1
	})
}
