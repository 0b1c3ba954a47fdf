package doctor

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spillway-gateway/spillway/internal/cloud"
)

// Nothing is sent in this test.
func TestEachProvidersProbe(t *testing.T) {
	const (
		host   = "url: https://h.test"
		vertex = "provider: vertex, " + host + "/projects/p/locations/l"
		hi     = `"messages":[{"role":"user","content":[{"text":"Hi"}]}]`
	)
	for endpoint, want := range map[string]string{
		"model: m, " + host: "GET /v1/models",
		"model: m, provider: vllm, " + host + "/x/v1/chat/completions": "GET /x/v1/models",
		"model: m, provider: azure, " + host:                           "GET /openai/v1/models",
		"model: m, provider: azure, url: 'https://h.test/openai/deployments/d?api-version=2024-10-21'": "" +
			"GET /openai/models?api-version=2024-10-21",
		"model: m, provider: databricks, " + host:                                      "GET /api/2.0/serving-endpoints/m",
		"model: m, provider: databricks, " + host + "/serving-endpoints/e/invocations": "GET /api/2.0/serving-endpoints/e",
		"model: m, provider: databricks, " + host + "/ai-gateway":                      "",
		"model: m, provider: anthropic, " + host: "POST /v1/messages/count_tokens " +
			`{"model": "m", "messages": [{"role": "user", "content": "Hi"}]}`,
		"model: '*', provider: anthropic, " + host: "GET /v1/models",
		"model: m, provider: gemini, " + host:      "GET /v1beta/models/m",
		"model: '*', provider: gemini, " + host:    "GET /v1beta/models",
		"model: m, " + vertex: "POST /v1beta1/projects/p/locations/l/publishers/google/models/m:countTokens " +
			`{"contents":[{"role":"user","parts":[{"text":"Hi"}]}],"generationConfig":{}}`,
		"model: claude, " + vertex: "POST /v1/projects/p/locations/l/publishers/anthropic/models/count-tokens:rawPredict " +
			`{"model": "claude", "messages": [{"role": "user", "content": "Hi"}],"anthropic_version":"vertex-2023-10-16"}`,
		"model: '*', " + vertex:                                                           "",
		"model: m, provider: bedrock, " + host:                                            `POST /model/m/count-tokens {"input":{"converse":{` + hi + `}}}`,
		"model: m, provider: bedrock, " + host + "/openai/v1":                             "",
		"model: claude, provider: bedrock, url: https://bedrock-mantle.us-east-1.api.aws": "GET /v1/models",
	} {
		probe, r := probeOf(catalogOf(t, endpoint).Endpoints["a"].Standard)
		got := ""
		if probe.Exists() {
			got = strings.TrimSpace(r.method() + " " + r.path + " " + string(r.body))
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", endpoint, got, want)
		}
	}
}

func TestAProbeHasTheLanesKeyHeadersAndQuery(t *testing.T) {
	server := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		got := fmt.Sprint(r.Header["X-Api-Key"], r.Header["X-Team"], r.Header["Anthropic-Version"], r.URL.RawQuery, r.Host)
		if want := "[" + key + "] [blue] [2023-06-01]sig=1model.test"; !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
		reply(http.StatusOK, `{"input_tokens": 8}`)(w, r)
	})
	endpoint := fmt.Sprintf("model: m, provider: anthropic, url: '%s?sig=1', upstream_key: %s, headers: {X-Team: blue}",
		named("model.test", server.URL), key)
	expect(t, catalogOf(t, endpoint), options(), "ok credential", "ok model the provider knows m")
}

func TestACloudSignsEachRequestAfterOneSignIn(t *testing.T) {
	server := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if got, want := r.Header.Get("authorization"), "POST "+r.Host+" "+r.RequestURI+" true"; got != want {
			t.Errorf("signed %q, want %q", got, want)
		}
		reply(http.StatusOK, `{"inputTokens": 8}`)(w, r)
	})
	endpoint := "model: m, upstream_model: 'a.b:0', provider: bedrock, auth: {aws: {region: us-east-1}}, url: " + server.URL
	c := catalogOf(t, endpoint, endpoint)
	expect(t, c, options(), "failed credential cannot sign in to aws: no identity was found")

	var signIns atomic.Int32
	opts := options()
	opts.SignIn = func(context.Context, cloud.Identity) (*cloud.Credential, error) {
		signIns.Add(1)
		return &cloud.Credential{Sign: func(r cloud.Request) []cloud.Header {
			return []cloud.Header{{Name: "authorization", Value: fmt.Sprintf("%s %s %s %t", r.Method, r.Host, r.Path, len(r.Body()) > 0)}}
		}}, nil
	}
	expect(t, c, opts, "ok credential", "not checked model")
	if signIns.Load() != 1 {
		t.Errorf("%d sign-ins", signIns.Load())
	}
}

func TestSpendingMakesOneSmallCallToAnEndpoint(t *testing.T) {
	const chat = `{"choices": [{"message": {"content": "Hi"}, "finish_reason": "length"}]}`
	opts := options()
	opts.Spend = true
	for endpoint, c := range map[string]struct{ answer, path, part string }{
		"model: m, provider: vllm":    {chat, "/v1/chat/completions", `"max_tokens":16`},
		"model: m, provider: azure":   {chat, "/openai/v1/chat/completions", `"max_completion_tokens":16`},
		"model: m, apis: [responses]": {`{"status": "incomplete", "output": []}`, "/v1/responses", `"max_output_tokens":16`},
		"model: text-embedding-4":     {`{"data": [{"embedding": [1]}], "usage": {"prompt_tokens": 1}}`, "/v1/embeddings", `"text-embedding-4"`},
		"model: m, provider: anthropic": {
			`{"content": [], "stop_reason": "max_tokens"}`, "/v1/messages", `"service_tier":"standard_only"`,
		},
		"model: m, provider: gemini": {
			`{"candidates": [{"finishReason": "MAX_TOKENS"}]}`, "/v1beta/models/m:generateContent", `"maxOutputTokens":16`,
		},
		"model: m, provider: bedrock": {`{"output": {}, "stopReason": "max_tokens"}`, "/model/m/converse", `"maxTokens":16`},
	} {
		server := newMock(t, reply(http.StatusOK, c.answer))
		expect(t, catalogOf(t, endpoint+", url: "+server.URL), opts, "ok credential", "answered a real call")
		seen := server.seen()
		if !strings.HasPrefix(seen, "POST "+c.path+" ") || !strings.Contains(seen, c.part) || strings.Contains(seen, "\n") {
			t.Errorf("%s was sent:\n%s", endpoint, seen)
		}
	}
}

func TestCallsAreMadeOnlyWhenAskedForAndSmall(t *testing.T) {
	for _, c := range []struct {
		endpoint string
		spend    bool
		calls    int
	}{
		{"model: m", false, 0}, {"model: m", true, 1}, {"model: m, apis: [completions]", true, 0}, {"model: '*'", true, 0},
	} {
		first, second := newMock(t, listsLlama), newMock(t, listsLlama)
		opts := options()
		opts.Spend = c.spend
		Servers(t.Context(), catalogOf(t, fmt.Sprintf("%s, urls: [%s, %s]", c.endpoint, first.URL, second.URL)), opts)
		seen := first.seen() + "\n" + second.seen()
		if strings.Count(seen, "POST") != c.calls || strings.Count(seen, "GET") != 2-c.calls {
			t.Errorf("%+v:\n%s", c, seen)
		}
	}
}
