package integration

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// wire is one client API, and a service on the stage that speaks it.
type wire struct {
	name, service    string
	path, streamPath string // with SERVICE for the service's name
	prompt           string // the body's fields, with PROMPT for the text
	priority         string // the field that asks for priority, where the API has tiers
}

const (
	messagesField = `"messages":[{"role":"user","content":"PROMPT"}]`
	contentsField = `"contents":[{"parts":[{"text":"PROMPT"}]}]`
	priorityField = `"service_tier":"priority"`
	geminiPath    = "/v1beta/models/SERVICE"
)

var (
	chatWire        = wire{"chat", "openai", chatPath, chatPath, messagesField, priorityField}
	completionsWire = wire{"completions", "openai", "/v1/completions", "/v1/completions", `"prompt":"PROMPT"`, ""}
	embeddingsWire  = wire{"embeddings", "openai", "/v1/embeddings", "", `"input":"PROMPT"`, ""}
	responsesWire   = wire{"responses", "openai", "/v1/responses", "/v1/responses", `"input":"PROMPT"`, priorityField}
	messagesWire    = wire{"messages", "anthropic", "/v1/messages", "/v1/messages", messagesField, priorityField}
	geminiWire      = wire{"gemini", "gemini", geminiPath + ":generateContent", geminiPath + ":streamGenerateContent?alt=sse", contentsField, `"serviceTier":"priority"`}
	geminiArrayWire = wire{"gemini array", "gemini", geminiWire.path, geminiPath + ":streamGenerateContent", contentsField, geminiWire.priority}

	tieredWires    = []wire{chatWire, responsesWire, messagesWire, geminiWire}
	streamingWires = []wire{chatWire, completionsWire, responsesWire, messagesWire, geminiWire, geminiArrayWire}
	allWires       = append([]wire{embeddingsWire}, streamingWires...)
)

// form is a request to make: an API, whole or streamed.
type form struct {
	wire
	stream bool
}

func streamed(wires ...wire) (forms []form) {
	for _, w := range wires {
		if w.streamPath != "" {
			forms = append(forms, form{w, true})
		}
	}
	return forms
}

func unstreamed(wires ...wire) (forms []form) {
	for _, w := range wires {
		if w != geminiArrayWire {
			forms = append(forms, form{w, false})
		}
	}
	return forms
}

func bothWays(wires ...wire) []form { return append(unstreamed(wires...), streamed(wires...)...) }

func (f form) String() string {
	if f.stream {
		return f.name + " stream"
	}
	return f.name
}

func (f form) to(service string) form {
	f.service = service
	return f
}

func (f form) saying(prompt string) form {
	f.prompt = strings.Replace(f.prompt, "PROMPT", prompt, 1)
	return f
}

func (f form) with(field string) form {
	f.prompt += "," + field
	return f
}

func (f form) target() string {
	if f.stream {
		f.path = f.streamPath
	}
	return strings.Replace(f.path, "SERVICE", f.service, 1)
}

func (f form) body() string {
	if strings.Contains(f.path, "SERVICE") {
		return "{" + f.prompt + "}"
	}
	if f.stream {
		f = f.with(`"stream":true`)
	}
	return fmt.Sprintf(`{"model":%q,%s}`, f.service, f.prompt)
}

// stage is a gateway with a priced service for each API, in front of a provider whose answer each call can script.
type stage struct {
	*gateway
	provider *provider
	scripts  *sync.Map
}

const (
	stageKey  = "the-providers-own-key"
	stageYAML = `
models:
  - name: m
    price: {input: 3, cached_input: 0.30, cache_write: 3.75, output: 15.000001}
    priority_price: {input: 6, cached_input: 0.60, output: 30}
    unit: {tokens_per_minute: 100}
endpoints:
  - {name: openai, model: m, url: PROVIDER, upstream_key: KEY, priority: {}}
  - {name: anthropic, model: m, url: PROVIDER, upstream_key: KEY, priority: {}, provider: anthropic}
  - {name: gemini, model: m, url: PROVIDER, upstream_key: KEY, priority: {}, provider: gemini}
ENDPOINTS
services:
  - {name: openai, can_query: [everyone], can_use_priority: [user:ana], destinations: [openai]}
  - {name: anthropic, can_query: [everyone], can_use_priority: [user:ana], destinations: [anthropic]}
  - {name: gemini, can_query: [everyone], can_use_priority: [user:ana], destinations: [gemini]}
SERVICES
`
)

// startStage adds endpoints and services to the stage's own. In them, PROVIDER stands for the
// provider's URL. Below /429 and /500 it always fails with that status.
func startStage(t *testing.T, endpoints, services string) *stage {
	t.Helper()
	s := newStage(t, stageYAML, endpoints, services, nil)
	s.borrowEnvoy()
	s.start()
	return s
}

// startSupervisedStage is startStage with an Envoy that Spillway starts, at the cost that startOnWarmEnvoy describes.
func startSupervisedStage(t *testing.T, endpoints, services string, flags ...string) *stage {
	t.Helper()
	s := newStage(t, stageYAML, endpoints, services, flags)
	s.start()
	return s
}

// startPlainStage is startStage without priority, and so with no ladder of its own. Unless a ladder is added,
// Spillway starts its own Envoy.
func startPlainStage(t *testing.T, endpoints, services string, flags ...string) *stage {
	t.Helper()
	s := newStage(t, withoutPriority(stageYAML), endpoints, services, flags)
	if hasLadder.MatchString(endpoints + services) {
		s.borrowEnvoy()
	}
	s.start()
	return s
}

// withoutPriority takes the tier from a configuration's endpoints.
func withoutPriority(yaml string) string { return strings.ReplaceAll(yaml, ", priority: {}", "") }

func newStage(t *testing.T, yaml, endpoints, services string, flags []string) *stage {
	t.Helper()
	s := &stage{provider: &provider{tb: t}, scripts: &sync.Map{}}
	mux, usual := http.NewServeMux(), s.simulate(simulator.Behaviour{})
	for _, status := range []int{http.StatusTooManyRequests, http.StatusInternalServerError} {
		mux.Handle(fmt.Sprintf("/%d/", status), simulator.New(simulator.Options{Hook: always(simulator.Behaviour{Status: status})}))
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if script, ok := s.scripts.Load(r.Header.Get("baggage")); ok {
			script.(http.Handler).ServeHTTP(w, r)
		} else {
			usual.ServeHTTP(w, r)
		}
	})
	s.provider.URL = serve(t, mux).URL
	yaml = strings.NewReplacer("ENDPOINTS", endpoints, "SERVICES", services).Replace(yaml)
	s.gateway = newGateway(t, strings.NewReplacer("PROVIDER", s.provider.URL, "KEY", stageKey).Replace(yaml), flags...)
	return s
}

func (s *stage) simulate(b simulator.Behaviour) http.Handler {
	return simulator.New(simulator.Options{Priority: true, Hook: always(b), Observe: s.provider.Observe})
}

// scripted returns the request header that has a call answered by handler.
func (s *stage) scripted(handler http.Handler) []string {
	baggage := "script=" + rand.Text()
	s.scripts.Store(baggage, handler)
	return []string{"baggage", baggage}
}

func (s *stage) behaving(b simulator.Behaviour) []string { return s.scripted(s.simulate(b)) }

// ask makes a call as ana.
func (s *stage) ask(f form, headers ...string) reply {
	return s.post(ana, f.target(), f.body(), headers...)
}

// forEach runs a subtest for every case, all at once, so that their waits for the ledger overlap.
func forEach[C fmt.Stringer](t *testing.T, cases []C, test func(*testing.T, C)) {
	var running sync.WaitGroup
	for _, c := range cases {
		running.Go(func() { t.Run(c.String(), func(t *testing.T) { test(t, c) }) })
	}
	running.Wait()
}

// in returns the gateway for use in a subtest.
func (g *gateway) in(t *testing.T) *gateway {
	inSubtest := *g
	inSubtest.tb = t
	return &inSubtest
}

// rowOf is row for a subtest.
func (g *gateway) rowOf(t *testing.T, id string) ledger.Call {
	t.Helper()
	return g.in(t).row(id)
}

// seen is the provider's record of a call, for a subtest.
func (s *stage) seen(t *testing.T, id string) (found simulator.Call) {
	t.Helper()
	testenv.Eventually(t, "the provider to finish call "+id, func() bool {
		calls := s.provider.Calls()
		at := slices.IndexFunc(calls, func(c simulator.Call) bool { return c.RequestID == id })
		if at >= 0 {
			found = calls[at]
		}
		return at >= 0
	})
	return found
}

// charge is what a row says that a call used.
type charge struct {
	Ending                ledger.Ending
	Input, Cached, Output int64
	Estimated             bool
}

func chargeOf(row ledger.Call) charge {
	return charge{row.Ending, row.InputTokens, row.CachedInputTokens, row.OutputTokens, row.Estimated}
}

func chargeFor(c simulator.Call) charge {
	return charge{Ending: ledger.Complete, Input: int64(c.Usage.Input), Cached: int64(c.Usage.CachedInput), Output: int64(c.Usage.Output)}
}

func costOf(row ledger.Call) string {
	if row.Cost == nil {
		return "null"
	}
	return row.Cost.String()
}

// billed checks that a call succeeded and that its row has the provider's own count.
func (s *stage) billed(t *testing.T, r reply) ledger.Call {
	t.Helper()
	row := s.rowOf(t, r.expect(t, 200).ID())
	same(t, "charge", chargeOf(row), chargeFor(s.seen(t, r.ID())))
	return row
}

// run runs named tests side by side.
func (s *stage) run(t *testing.T, tests map[string]func(*testing.T, *stage)) {
	forEachNamed(t, tests, func(t *testing.T, _ string, test func(*testing.T, *stage)) { test(t, s) })
}

// forEachNamed is forEach for a map of cases. With t.Parallel they would queue behind every other test, and
// keep their gateway all that time.
func forEachNamed[C any](t *testing.T, cases map[string]C, test func(t *testing.T, name string, c C)) {
	var running sync.WaitGroup
	for name, c := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, name, c) }) })
	}
	running.Wait()
}

func inParallel(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

// playing answers with a body that it writes in pieces of the given size.
func playing(status int, stream bool, body string, piece int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("content-type", "application/json")
		if stream {
			w.Header().Set("content-type", "text/event-stream")
		}
		w.WriteHeader(status)
		for at := 0; at < len(body); at += piece {
			_, _ = io.WriteString(w, body[at:min(at+piece, len(body))])
			_ = http.NewResponseController(w).Flush()
		}
	}
}

// endingInOrder ends the body properly where a simulator would drop its connection, as a proxy before a crashed server does.
func endingInOrder(h http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		defer func() { _ = recover() }()
		h.ServeHTTP(w, r)
	}
}

func same[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("%s: got %.600s, want %.600s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// rowsOnceThereAre waits for the ledger to count n calls, and returns all its rows by request id.
func (g *gateway) rowsOnceThereAre(n int) map[string]ledger.Call {
	g.tb.Helper()
	var calls []ledger.Call
	testenv.Eventually(g.tb, fmt.Sprintf("%d rows", n), func() bool {
		calls = nil
		for cursor := ""; ; {
			var page ledger.Page
			r := g.api(admin, http.MethodGet, "/usage/calls?limit=1000&cursor="+cursor, "")
			if r.Status != http.StatusOK || json.Unmarshal([]byte(r.Body), &page) != nil {
				return false
			}
			calls, cursor = append(calls, page.Calls...), page.Next
			if cursor == "" {
				return countOf(calls) >= int64(n)
			}
		}
	})
	rows := make(map[string]ledger.Call, len(calls))
	for _, row := range calls {
		rows[row.RequestID] = row
	}
	same(g.tb, "distinct rows", len(rows), len(calls))
	return rows
}

// countOf returns how many calls the rows stand for.
func countOf(rows []ledger.Call) (calls int64) {
	for _, row := range rows {
		calls += row.Count()
	}
	return calls
}
