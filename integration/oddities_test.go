package integration

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

func TestOddAnswers(t *testing.T) {
	t.Parallel()
	startStage(t, `
  - {name: first, model: m, url: PROVIDER}
  - {name: last, model: m, url: PROVIDER}
  - {name: llama, model: m, url: PROVIDER, provider: vllm, apis: [chat]}
  - {name: busy-llama, model: m, url: PROVIDER/429, provider: vllm}
  - {name: busy, model: m, url: PROVIDER/429}`, `
  - {name: llama, can_query: [everyone], destinations: [llama]}
  - {name: llama-last, can_query: [everyone], destinations: [busy], fallbacks: [llama]}
  - {name: llama-first, can_query: [everyone], destinations: [busy-llama], fallbacks: [last]}
  - {name: dropping, can_query: [everyone], destinations: [first], fallbacks: [last], idle_timeout: 2s}
  - {name: spilling, can_query: [everyone], destinations: [openai], fallbacks: [last]}
  - {name: impatient, can_query: [everyone], destinations: [openai], idle_timeout: 2s}
  - {name: tools, can_query: [everyone], mcp: {url: PROVIDER/mcp, upstream_key: KEY}}`).run(t, map[string]func(*testing.T, *stage){
		"an error during a large upload":          errorDuringALargeUpload,
		"no body":                                 answersWithNoBody,
		"an error quotes the key":                 errorQuotesTheKey,
		"an error with status 200 quotes the key": keyInAnErrorWithStatus200,
		"encodings that were not asked for":       encodingsThatWereNotAskedFor,
		"a header quotes the key":                 keyInAHeader,
		"silence after the headers":               silenceAfterTheHeaders,
		"a browser's origin":                      browsersOrigin,
		"a long wait for the first event":         longPreamble,
		"after a dropped connection":              afterADroppedConnection,
		"a server hangs up after each stream":     serverHangsUpAfterEachStream,
	})
}

// llama.cpp closes a stream's connection unannounced. This server does so at the worst time, when the next call has come.
func serverHangsUpAfterEachStream(t *testing.T, s *stage) {
	var spent sync.Map
	model := s.simulate(simulator.Behaviour{})
	llama := s.scripted(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, isSpent := spent.LoadOrStore(r.RemoteAddr, true); isSpent {
			panic(http.ErrAbortHandler)
		}
		model.ServeHTTP(w, r)
	}))
	for _, service := range []string{"llama", "llama-last"} {
		for _, f := range streamed(chatWire, chatWire, messagesWire, messagesWire) {
			s.ask(f.to(service), llama...).expect(t, http.StatusOK)
		}
	}

	keeping := s.scripted(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		same(t, "the connection is to be closed", r.Close, false)
		model.ServeHTTP(w, r)
	}))
	s.ask(form{chatWire, true}.to("llama-first"), keeping...).expect(t, http.StatusOK)
	s.ask(form{chatWire, false}.to("llama"), keeping...).expect(t, http.StatusOK)

	resp, err := open(t.Context(), http.MethodPost, s.URL+chatPath, ana, form{chatWire, true}.to("llama").body())
	finish(resp, err).expect(t, http.StatusOK)
	same(t, "the client's connection is closed", resp.Close, false)
}

func errorDuringALargeUpload(t *testing.T, s *stage) {
	f := form{wire: chatWire}.saying(strings.Repeat("x", 8<<20))
	for _, c := range []*http.Client{client, h2cClient(t)} {
		script := s.scripted(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex()
			w.Header().Set("content-length", "2")
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			_, _ = io.WriteString(w, "{}")
			_ = http.NewResponseController(w).Flush()
			_, _ = io.Copy(io.Discard, r.Body)
		}))
		req, err := http.NewRequest(http.MethodPost, s.URL+f.target(), strings.NewReader(f.body()))
		check(t, err)
		req.Header = http.Header{"Authorization": {"Bearer " + ana}, script[0]: script[1:]}
		r := finish(c.Do(req)).expect(t, http.StatusRequestEntityTooLarge)
		same(t, "charge", chargeOf(s.rowOf(t, r.ID())), charge{Ending: ledger.Failed})
	}
}

func answersWithNoBody(t *testing.T, s *stage) {
	for _, status := range []int{http.StatusNoContent, http.StatusNotModified, http.StatusTemporaryRedirect} {
		r := s.ask(form{wire: chatWire}, s.scripted(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("location", s.provider.URL)
			w.WriteHeader(status)
		}))...).expect(t, status, "location", "")
		row := s.rowOf(t, r.ID())
		same(t, "status", row.Status, status)
		same(t, "charged", row.InputTokens > 0, status == http.StatusNoContent)
	}
	send(http.MethodHead, s.URL+chatPath, ana, "").expect(t, http.StatusMethodNotAllowed)
}

// An error may name the key in full, as Google's for a suspended project does.
func errorQuotesTheKey(t *testing.T, s *stage) {
	const text = `{"error":{"message":"Consumer 'api_key:%[1]s' has been suspended.","consumer":"%[1]s"}} the-providers`
	body, masked := fmt.Sprintf(text, stageKey), fmt.Sprintf(text, "[redacted]")
	for _, piece := range []int{1, 50, len(body)} {
		r := s.ask(form{wire: geminiWire}, s.scripted(playing(400, false, body, piece))...).expect(t, 400)
		same(t, "a model's error", r.Body, masked)
		r = s.post(ana, "/mcp/tools", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, s.scripted(playing(401, false, body, piece))...).expect(t, 401)
		same(t, "an MCP server's error", r.Body, masked)
	}
}

func silenceAfterTheHeaders(t *testing.T, s *stage) {
	forEach(t, bothWays(chatWire), func(t *testing.T, f form) {
		r := s.ask(f.to("impatient").saying(longPrompt).with(f.priority), s.scripted(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			playing(200, f.stream, "\n", 1)(w, r)
			<-r.Context().Done()
		}))...).expect(t, http.StatusGatewayTimeout, "content-type", "application/json")
		row := s.rowOf(t, r.ID())
		same(t, "status", row.Status, http.StatusGatewayTimeout)
		estimatedCharge(t, row, ledger.UpstreamCut, 0, 0)
	})
}

// Anthropic and Ollama refuse a call that names a web page as its origin, while an MCP server must check it.
func browsersOrigin(t *testing.T, s *stage) {
	const page = "https://app.example"
	echo := append(s.scripted(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		playing(200, false, fmt.Sprintf(`{"origin":%q}`, r.Header.Get("origin")), 100)(w, r)
	})), "origin", page)
	same(t, "at a model", s.ask(form{wire: messagesWire}, echo...).expect(t, 200).JSON("origin").String(), "")
	same(t, "at an MCP server", s.post(ana, "/mcp/tools", `{"jsonrpc":"2.0","id":1,"method":"ping"}`, echo...).expect(t, 200).JSON("origin").String(), page)
}

// The comments outgrow what the guard, and then the wait for the tier, may hold.
func longPreamble(t *testing.T, s *stage) {
	f := form{chatWire, true}.to("spilling").with(priorityField).showingUsage()
	body := strings.Repeat(": waiting\n\n", 50_000) + simulated(f, simulator.Behaviour{InputTokens: 70, OutputTokens: 3})
	r := s.ask(f, s.scripted(playing(200, true, body, 1000))...).expect(t, 200)
	same(t, "body is whole", r.Body == body, true)
	same(t, "charge", chargeOf(s.rowOf(t, r.ID())), charge{Ending: ledger.Complete, Input: 70, Output: 3})
}

// Envoy's flags from a lane that dropped the connection outlast that attempt.
func afterADroppedConnection(t *testing.T, s *stage) {
	then := func(next http.HandlerFunc) []string {
		var attempts atomic.Int32
		return s.scripted(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if attempts.Add(1) == 1 {
				panic(http.ErrAbortHandler)
			}
			next(w, r)
		}))
	}
	f := form{wire: chatWire}.to("dropping").saying(longPrompt)
	r := s.ask(f, then(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })...).expect(t, http.StatusGatewayTimeout)
	same(t, "code", r.JSON("error.code").String(), "upstream_timeout")
	row := s.rowOf(t, r.ID())
	same(t, "attempts", len(row.Attempts), 2)
	estimatedCharge(t, row, ledger.UpstreamCut, 0, 0)

	// This comes last, since it rests the fallback.
	r = s.ask(f, then(playing(401, false, "{}", 2))...).expect(t, http.StatusServiceUnavailable)
	same(t, "code", r.JSON("error.code").String(), "upstream_error")
}

// Envoy keeps a request until its answer has ended, not only until that begins.
func TestLargeRequestsCountWhileTheirAnswersStream(t *testing.T) {
	t.Parallel()
	s := startPlainStage(t, "", "", "--request-memory", "4MiB")
	f := form{chatWire, true}.saying(strings.Repeat("x", 3<<20))
	script := s.behaving(simulator.Behaviour{Gate: make(chan struct{}), GateAfter: 5})
	resp, err := open(t.Context(), http.MethodPost, s.URL+f.target(), ana, f.body(), script...)
	check(t, err)
	same(t, "status", resp.StatusCode, http.StatusOK)
	s.ask(f).expect(t, http.StatusTooManyRequests, "x-spillway-reason", "gateway_busy")
	check(t, resp.Body.Close())
	testenv.Eventually(t, "the room to come back", func() bool { return s.ask(f).Status == http.StatusOK })
}
