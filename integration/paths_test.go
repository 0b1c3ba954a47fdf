package integration

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/conversations"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/identity/oidctest"
	"github.com/spillway-gateway/spillway/internal/ledger"
)

// everyPath is a provider that answers as OpenAI does, and notes its last call.
type everyPath struct {
	mu   sync.Mutex
	last string
}

const storedUsage = `"usage":{"input_tokens":1000,"output_tokens":100}`

var everyPathAnswers = map[string]string{
	"POST /v1/responses":                   `{"id":"resp_1","output":[],` + storedUsage + `}`,
	"POST /v1/responses/compact":           `{"id":"resp_2","object":"response.compaction","output":[],` + storedUsage + `}`,
	"GET /v1/responses/resp_1":             `{"id":"resp_1","error":{"code":"server_error"},` + storedUsage + `}`,
	"GET /v1/responses/resp_1/input_items": `{"data":[{"type":"message","id":"msg_1"}]}`,
	"DELETE /v1/responses/resp_1":          `{"id":"resp_1","deleted":true}`,
	"POST /v1/conversations":               `{"id":"conv_1"}`,
	"POST /v1/conversations/conv_1/items":  `{"data":[{"type":"message","id":"msg_2"}]}`,
	"DELETE /v1/conversations/conv_1":      `{"id":"conv_1","deleted":true}`,
	"POST /v1/moderations":                 `{"results":[{"flagged":true}]}`,
	"POST /v1/rerank":                      `{"results":[],"meta":{"billed_units":{"search_units":2}}}`,
	"POST /v1/images/generations":          `{"data":[{"url":"a"},{"url":"b"}]}`,
	"POST /v1/images/edits":                `{"data":[{"b64_json":"AAAA"}]}`,
	"POST /v1/audio/transcriptions":        `{"text":"Hello","usage":{"type":"duration","seconds":90}}`,
	"POST /v1/audio/speech":                "\xff\xfb sound",
}

func (p *everyPath) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	model, fileBytes := r.FormValue("model"), int64(0)
	if r.MultipartForm != nil {
		for _, files := range r.MultipartForm.File {
			fileBytes += files[0].Size
		}
	} else {
		body, _ := io.ReadAll(r.Body)
		model = gjson.GetBytes(body, "model").Str
	}
	p.mu.Lock()
	p.last = fmt.Sprintf("%s %s model=%s files=%d", r.Method, r.URL.RequestURI(), model, fileBytes)
	p.mu.Unlock()

	answer, isKnown := everyPathAnswers[r.Method+" "+r.URL.Path]
	switch {
	case !isKnown:
		http.NotFound(w, r)
		return
	case strings.HasSuffix(r.URL.Path, "/speech"):
		w.Header().Set("content-type", "audio/mpeg")
	default:
		w.Header().Set("content-type", "application/json")
	}
	fmt.Fprint(w, answer)
}

func (p *everyPath) lastCall() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last
}

// pathsStage is one gateway in front of an everyPath.
type pathsStage struct {
	*gateway
	provider *everyPath
	// response is that of the last call by an SDK.
	response *http.Response
}

func (s *pathsStage) sdk(key string) *openai.Client {
	return new(openai.NewClient(option.WithBaseURL(s.URL+"/v1"), option.WithAPIKey(key),
		option.WithMaxRetries(0), option.WithResponseInto(&s.response)))
}

// served checks what the provider got for the SDK's last call, and what that cost.
func (s *pathsStage) served(t *testing.T, err error, sent, cost string) ledger.Call {
	t.Helper()
	check(t, err)
	same(t, "the provider's call", s.provider.lastCall(), sent)
	row := s.row(s.response.Header.Get("x-request-id"))
	if row.Cost == nil || row.Cost.String() != cost || row.Ending != ledger.Complete || len(row.Unpriced) > 0 {
		t.Errorf("%s: want the cost %s, got %+v", sent, cost, row)
	}
	return row
}

func TestMorePaths(t *testing.T) {
	t.Parallel()
	idp, p := oidctest.Start(t), &everyPath{}
	g := startOnWarmEnvoy(t, fmt.Sprintf(`
models:
  - {name: text, price: {input: 1, output: 10}}
  - {name: media, price: {input: 0, output: 0, per_use: {image: 0.04, second: 0.0001, character: 0.001}}}
  - {name: ranker, price: {input: 0, output: 0, per_use: {request: 0.002}}}
endpoints:
  - {name: text, model: text, url: %[1]s}
  - {name: same-account, model: text, url: %[1]s}
  - {name: media, model: media, url: %[1]s}
  - {name: any, model: "*", url: %[1]s}
  - {name: ranker, model: ranker, url: %[1]s}
  - {name: chat-only, model: text, provider: vllm, url: %[1]s/chat-only}
  - {name: claude, model: text, provider: anthropic, url: %[1]s/claude}
services:
  - {name: chat, can_query: [everyone], destinations: [text], fallbacks: [same-account]}
  - {name: media, can_query: [everyone], destinations: [chat-only], fallbacks: [claude, media, ranker]}
  - {name: omni-moderation-latest, can_query: [everyone], destinations: [text]}
  - {name: "a-*", can_query: ["user:cat"], destinations: [any]}
  - {name: ranker, can_query: [everyone], destinations: [ranker]}
  - {name: claude, can_query: [everyone], destinations: [claude]}
budgets: [{name: small, for: "user:cat", amount: 0.05, per: month}]
`, serve(t, p).URL)+idp.Settings())
	s := &pathsStage{gateway: g, provider: p}

	t.Run("stored responses", s.storedResponses)
	t.Run("conversations", s.conversations)
	t.Run("media", s.media)
	t.Run("rerank and Azure", func(t *testing.T) {
		ranked := g.post(ana, "/v2/rerank", `{"model":"ranker","query":"a","documents":["b"]}`).expect(t, http.StatusOK)
		same(t, "cost", g.row(ranked.ID()).Cost.String(), "0.004")
		const deployment = "/openai/deployments/media/images/generations?api-version=2025-04-01-preview"
		g.post("", deployment, `{"prompt":"A dam","model":"other"}`, "api-key", cat).expect(t, http.StatusOK)
		same(t, "the provider's call", p.lastCall(), "POST /v1/images/generations model=media files=0")
		g.post("", deployment, `{"prompt":"A dam"}`, "api-key", cat).
			expect(t, http.StatusTooManyRequests, "x-spillway-reason", "budget_spent")
	})
	t.Run("WebSocket", func(t *testing.T) {
		r := send(http.MethodGet, g.URL+"/v1/responses", ana, "", "connection", "upgrade", "upgrade", "websocket")
		if !strings.Contains(r.expect(t, http.StatusUpgradeRequired).JSON("error.message").Str, "POST") {
			t.Errorf("got %v", r)
		}
	})
	t.Run("MCP sign-in", func(t *testing.T) {
		where := g.URL + "/.well-known/oauth-protected-resource/mcp/tools"
		g.post("", "/mcp/tools", `{}`).
			expect(t, http.StatusUnauthorized, "www-authenticate", `Bearer resource_metadata="`+where+`"`)
		metadata := send(http.MethodGet, where, "", "").expect(t, http.StatusOK)
		same(t, "resource", metadata.JSON("resource").Str, g.URL+"/mcp/tools")
		same(t, "issuer", metadata.JSON("authorization_servers.0").Str, idp.URL)
	})
}

func wantNotFound(t *testing.T, err error) {
	t.Helper()
	refusal, _ := errors.AsType[*openai.Error](err)
	if refusal == nil || refusal.StatusCode != http.StatusNotFound || refusal.Code != "state_not_found" {
		t.Errorf("want state_not_found, got %v", err)
	}
}

func (s *pathsStage) storedResponses(t *testing.T) {
	ctx, own, other := t.Context(), s.sdk(ana).Responses, s.sdk(bob).Responses
	_, err := own.Get(ctx, "resp_1", responses.ResponseGetParams{})
	wantNotFound(t, err)
	_, err = own.New(ctx, responses.ResponseNewParams{Model: "chat"})
	s.served(t, err, "POST /v1/responses model=text files=0", "0.002")
	_, err = own.Compact(ctx, responses.ResponseCompactParams{Model: "chat", PreviousResponseID: openai.String("resp_1")})
	s.served(t, err, "POST /v1/responses/compact model=text files=0", "0.002")
	s.post(ana, "/v1/responses/compact", `{"model":"claude","input":"a"}`).
		expect(t, http.StatusBadRequest, "x-spillway-reason", "not_translatable")

	_, err = own.Get(ctx, "resp_1", responses.ResponseGetParams{})
	row := s.served(t, err, "GET /v1/responses/resp_1 model= files=0", "0")
	if row.Service != "chat" || row.InputTokens != 0 || len(row.Attempts) != 1 {
		t.Errorf("a retrieval has the row %+v", row)
	}
	_, err = own.InputItems.List(ctx, "resp_1", responses.InputItemListParams{Limit: openai.Int(2)})
	s.served(t, err, "GET /v1/responses/resp_1/input_items?limit=2 model= files=0", "0")
	wantNotFound(t, other.Delete(ctx, "resp_1"))
	s.served(t, own.Delete(ctx, "resp_1"), "DELETE /v1/responses/resp_1 model= files=0", "0")
}

func (s *pathsStage) conversations(t *testing.T) {
	ctx, own, other := t.Context(), s.sdk(ana).Conversations, s.sdk(bob).Conversations
	_, err := own.New(ctx, conversations.ConversationNewParams{})
	same(t, "service", s.served(t, err, "POST /v1/conversations model= files=0", "0").Service, "chat")
	items := conversations.ItemNewParams{
		Items: []responses.ResponseInputItemUnionParam{responses.ResponseInputItemParamOfMessage("Hi", "user")},
	}
	_, err = own.Items.New(ctx, "conv_1", items)
	s.served(t, err, "POST /v1/conversations/conv_1/items model= files=0", "0")

	_, err = other.Items.New(ctx, "conv_1", items)
	wantNotFound(t, err)
	s.post(bob, "/v1/conversations", `{"items":[{"type":"item_reference","id":"msg_2"}]}`).expect(t, http.StatusNotFound)
	s.post(bob, "/v1/responses", `{"model":"chat","conversation":"conv_1"}`).expect(t, http.StatusNotFound)
	s.post(ana, "/v1/responses", `{"model":"chat","conversation":"conv_1"}`).expect(t, http.StatusOK)
	_, err = own.Delete(ctx, "conv_1")
	s.served(t, err, "DELETE /v1/conversations/conv_1 model= files=0", "0")

	_, err = own.New(ctx, conversations.ConversationNewParams{}, option.WithQuery("model", "ranker"))
	same(t, "service", s.served(t, err, "POST /v1/conversations model= files=0", "0").Service, "ranker")
	// A budget covers cat, and no price covers the pattern, but a conversation costs nothing.
	_, err = s.sdk(cat).Conversations.New(ctx, conversations.ConversationNewParams{})
	same(t, "service", s.served(t, err, "POST /v1/conversations model= files=0", "0").Service, "a-*")
}

// media calls a service whose first lane has none of these paths, so each call is written for two lanes.
func (s *pathsStage) media(t *testing.T) {
	ctx, sdk := t.Context(), s.sdk(ana)
	upload := func() io.Reader {
		return openai.File(strings.NewReader(strings.Repeat("x", 1<<20)), "a.bin", "image/png")
	}

	_, err := sdk.Moderations.New(ctx, openai.ModerationNewParams{
		Input: openai.ModerationNewParamsInputUnion{OfString: openai.String("Hi")},
	})
	s.served(t, err, "POST /v1/moderations model=text files=0", "0.000001")
	_, err = sdk.Images.Generate(ctx, openai.ImageGenerateParams{Model: "media", Prompt: "A dam", N: openai.Int(2)})
	s.served(t, err, "POST /v1/images/generations model=media files=0", "0.08")
	_, err = sdk.Images.Edit(ctx, openai.ImageEditParams{
		Model: "media", Prompt: "Wider", Image: openai.ImageEditParamsImageUnion{OfFileArray: []io.Reader{upload()}},
	})
	s.served(t, err, "POST /v1/images/edits model=media files=1048576", "0.04")
	_, err = sdk.Audio.Transcriptions.New(ctx, openai.AudioTranscriptionNewParams{Model: "media", File: upload()})
	s.served(t, err, "POST /v1/audio/transcriptions model=media files=1048576", "0.009")

	sound := finish(sdk.Audio.Speech.New(ctx, openai.AudioSpeechNewParams{Model: "media", Input: "Hello"}))
	same(t, "sound", sound.Body, everyPathAnswers["POST /v1/audio/speech"])
	s.response = &http.Response{Header: sound.Header}
	row := s.served(t, sound.Err, "POST /v1/audio/speech model=media files=0", "0.005")
	// The first lane is tried every time, since a path that it lacks is no reason to rest it.
	same(t, "attempts", len(row.Attempts), 2)
}
