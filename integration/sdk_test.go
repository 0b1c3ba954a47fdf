package integration

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// fourWords is the simulator's answer of four tokens.
const fourWords = "This is a made "

// cutServices break off in mid-answer: one drops its connection, and one ends its body in good order.
var cutServices = []string{"dropped", "unfinished"}

func TestOfficialClients(t *testing.T) {
	t.Parallel()
	p := startProvider(t, simulator.Options{Key: "provider-key", OutputTokens: 4, CachedFraction: 0.5, Priority: true})
	cutting := simulator.New(simulator.Options{Hook: always(simulator.Behaviour{CutAfter: 6})})
	g := startOnWarmEnvoy(t, fmt.Sprintf(`
endpoints:
  - {name: openai, model: m, url: %[1]s, upstream_key: provider-key, priority: {}}
  - {name: anthropic, model: m, url: %[1]s, upstream_key: provider-key, provider: anthropic}
  - {name: gemini, model: m, url: %[1]s, upstream_key: provider-key, provider: gemini, priority: {}}
  - {name: databricks, model: m, url: %[1]s, upstream_key: provider-key, provider: databricks}
  - {name: dropping, model: m, url: %[2]s, provider: databricks}
  - {name: stopping, model: m, url: %[3]s, provider: databricks}
services:
  - {name: chat, can_query: [everyone], destinations: [openai]}
  - {name: claude, can_query: [everyone], destinations: [anthropic]}
  - {name: gemini, can_query: [everyone], destinations: [gemini]}
  - {name: limited, can_query: [everyone], destinations: [databricks], rate_limits: {user_default: {qpm: 120, burst: 500ms}}}
  - {name: dropped, can_query: [everyone], destinations: [dropping]}
  - {name: unfinished, can_query: [everyone], destinations: [stopping]}
  - {name: private, destinations: [openai]}
`, p.URL, serve(t, cutting).URL, serve(t, endingInOrder(cutting)).URL))

	t.Run("clients", func(t *testing.T) {
		// Each has a key, and so a limit, of its own.
		for name, key := range map[string]string{"openai": ana, "anthropic": bob, "gemini": cat, "databricks": cat} {
			inParallel(t, "Python "+name, func(t *testing.T) { usePython(t, name, g.URL, key) })
		}
		inParallel(t, "Go openai", func(t *testing.T) { useOpenAI(t, g.URL, nightly) })
		inParallel(t, "Go anthropic", func(t *testing.T) { useAnthropic(t, g.URL, admin) })
		inParallel(t, "example curl", func(t *testing.T) {
			testenv.Program(t, "curl")
			runExample(t, g, "standard", "../examples/curl.sh")
		})
		inParallel(t, "example Python", func(t *testing.T) { runExample(t, g, "priority", testenv.Python(t), "../examples/client.py") })
		inParallel(t, "example Go", func(t *testing.T) {
			runExample(t, g, "priority", goCommand("run", "../examples/go-client")...)
		})
	})
	for _, c := range p.Calls() {
		same(t, c.Path, chargeOf(g.row(c.RequestID)), chargeFor(c))
	}
}

func usePython(t *testing.T, sdk, url, key string) {
	if out, err := testenv.Command(testenv.Python(t), "testdata/clients.py", sdk, url, key).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func runExample(t *testing.T, g *gateway, tier string, command ...string) {
	run := func(args ...string) (string, error) {
		cmd := testenv.Command(command[0], slices.Concat(command[1:], args)...)
		cmd.Env = append(os.Environ(), "OPENAI_BASE_URL="+g.URL+"/v1", "OPENAI_API_KEY="+ana)
		return outputOf(t, cmd)
	}
	if out, err := run(); err != nil || !strings.Contains(out, fourWords) || !strings.Contains(out, "x-spillway-tier: "+tier) {
		t.Errorf("want an answer at the %s tier, got %v\n%s", tier, err, out)
	}
	if out, err := run("private"); err == nil || !strings.Contains(out, "You may not query") {
		t.Errorf("want a failure with its cause, got %v\n%s", err, out)
	}
}

// statusLog is middleware for either SDK that notes the status of every try.
type statusLog []int

func (l *statusLog) note(r *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	resp, err := next(r)
	if err == nil {
		*l = append(*l, resp.StatusCode)
	}
	return resp, err
}

// waitsAsTold repeats a call, which is allowed one retry, until it has been refused once.
func (l *statusLog) waitsAsTold(t *testing.T, call func() error) {
	t.Helper()
	for range 20 {
		check(t, call())
		if slices.Contains(*l, http.StatusTooManyRequests) {
			return
		}
	}
	t.Fatal("the limit refused nothing")
}

// drained reads either SDK's stream to its end, and returns the text of its events.
func drained[E any](stream interface {
	Next() bool
	Current() E
	Err() error
}, text func(E) string) (string, error) {
	var all strings.Builder
	for stream.Next() {
		all.WriteString(text(stream.Current()))
	}
	return all.String(), stream.Err()
}

// raisesOnlyWhenCut checks a streamed call on a sound service and on those that break off.
func raisesOnlyWhenCut(t *testing.T, sound string, stream func(service string) (string, error)) {
	t.Helper()
	text, err := stream(sound)
	check(t, err)
	same(t, "streamed text", text, fourWords)
	for _, service := range cutServices {
		if text, err := stream(service); err == nil {
			t.Errorf("%s: %q passed for a whole answer", service, text)
		}
	}
}

func useOpenAI(t *testing.T, url, key string) {
	var statuses statusLog
	ctx := t.Context()
	c := openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey(key), option.WithMaxRetries(1), option.WithMiddleware(statuses.note))
	chat := func(service string) openai.ChatCompletionNewParams {
		return openai.ChatCompletionNewParams{Model: service, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Hello")}}
	}
	respond := func(service string) responses.ResponseNewParams {
		return responses.ResponseNewParams{Model: service, Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("Hello")}}
	}

	completion, err := c.Chat.Completions.New(ctx, chat("chat"))
	check(t, err)
	same(t, "chat", completion.Choices[0].Message.Content, fourWords)
	response, err := c.Responses.New(ctx, respond("chat"))
	check(t, err)
	same(t, "response", response.OutputText(), fourWords)
	vectors, err := c.Embeddings.New(ctx, openai.EmbeddingNewParams{Model: "chat", Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: []string{"a", "b"}}})
	check(t, err)
	same(t, "embeddings", len(vectors.Data), 2)
	models, err := c.Models.List(ctx)
	check(t, err)
	same(t, "first model", models.Data[0].ID, "chat")

	raisesOnlyWhenCut(t, "chat", func(service string) (string, error) {
		return drained(c.Chat.Completions.NewStreaming(ctx, chat(service)), func(e openai.ChatCompletionChunk) string { return e.Choices[0].Delta.Content })
	})
	raisesOnlyWhenCut(t, "chat", func(service string) (string, error) {
		return drained(c.Responses.NewStreaming(ctx, respond(service)), func(e responses.ResponseStreamEventUnion) string { return e.Delta })
	})
	statuses.waitsAsTold(t, func() error {
		_, err := c.Chat.Completions.New(ctx, chat("limited"))
		return err
	})
	_, err = c.Chat.Completions.New(ctx, chat("private"))
	if refusal, ok := errors.AsType[*openai.Error](err); !ok || refusal.Code != "not_permitted" {
		t.Errorf("want not_permitted, got %v", err)
	}
}

func useAnthropic(t *testing.T, url, key string) {
	var statuses statusLog
	ctx := t.Context()
	c := anthropic.NewClient(anthropicoption.WithBaseURL(url), anthropicoption.WithAPIKey(key),
		anthropicoption.WithMaxRetries(1), anthropicoption.WithMiddleware(statuses.note))
	hello := []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hello"))}
	ask := func(service string) anthropic.MessageNewParams {
		return anthropic.MessageNewParams{Model: anthropic.Model(service), MaxTokens: 99, Messages: hello}
	}

	message, err := c.Messages.New(ctx, ask("claude"))
	check(t, err)
	same(t, "message", message.Content[0].Text, fourWords)
	count, err := c.Messages.CountTokens(ctx, anthropic.MessageCountTokensParams{Model: "claude", Messages: hello})
	check(t, err)
	same(t, "counted tokens", count.InputTokens, message.Usage.InputTokens+message.Usage.CacheReadInputTokens)

	raisesOnlyWhenCut(t, "claude", func(service string) (string, error) {
		return drained(c.Messages.NewStreaming(ctx, ask(service)), func(e anthropic.MessageStreamEventUnion) string { return e.Delta.Text })
	})
	statuses.waitsAsTold(t, func() error {
		_, err := c.Messages.New(ctx, ask("limited"))
		return err
	})
}
