package call

import (
	"context"
	"log/slog"
	"math"
	"net/http"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/bucket"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/outage"
	"github.com/spillway-gateway/spillway/internal/pool"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// Tests run on 2000-01-01, where synctest's clock starts.
const threeEndpoints = `
models: [{name: m, price: {input: 1, output: 2}, priority_price: {input: 3, output: 4}, unit: {tokens_per_minute: 1000}}]
endpoints:
  - {name: pool, model: m, capacity: reserved, url: "http://127.0.0.1:1", max_concurrent: 2, max_wait: 1s,
     reservations: [{name: r, units: 50, term: 1_month, start: "2000-01-01"}]}
  - {name: paid, model: m, url: "http://127.0.0.1:2", upstream_key: the-providers-key, priority: {}, tpm: 1000000, max_concurrent: 1, max_wait: 1s}
  - {name: last, model: m, url: "http://127.0.0.1:3", max_concurrent: 1, max_wait: 1s}
services:
  - name: chat
    can_query: [everyone]
    destinations: [pool]
    fallbacks: [{endpoint: paid, tier: priority}, last]
    rate_limits: {service: {qpm: 6, tpm: 1000000}}
users: [{name: ana}]
budgets: [{name: b, for: "user:ana", amount: 0.1, per: month}]`

func standsAlone() llmapi.Conversation { return llmapi.Conversation{} }

// world is a registry, with every charge to its buckets added up by kind.
type world struct {
	*bucket.Set
	// mu guards what timers write: charged, held and rows.
	mu            sync.Mutex
	charged, held map[string]float64

	catalog *catalog.Catalog
	engine  *admission.Engine
	calls   *Registry
	rows    []*ledger.Call
}

func newWorld(c *catalog.Catalog) *world {
	w := &world{Set: bucket.NewSet(), charged: map[string]float64{}, held: map[string]float64{}, catalog: c}
	w.engine = admission.New(w)
	log := slog.New(slog.DiscardHandler)
	w.calls = NewRegistry(w.engine, nil, outage.NewTracker(log), pool.NewSet(nil, nil, log), func() *catalog.Catalog { return c }, w.record)
	return w
}

func (w *world) record(row *ledger.Call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rows = append(w.rows, row)
}

func (w *world) Decide(now int64, entries []bucket.Entry, d bucket.Decider) {
	w.Set.Decide(now, entries, d)
	w.addUp(entries)
}

func (w *world) Charge(now int64, entries []bucket.Entry) {
	w.Set.Charge(now, entries)
	w.addUp(entries)
}

func (w *world) addUp(entries []bucket.Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, e := range entries {
		w.charged[e.Key.Kind] += e.Charge
		w.held[e.Key.Kind] += e.Hold
	}
}

// begin opens a chat call by ana, and returns it with its parsed request.
func (w *world) begin(t rapid.TB, body string) (*Call, *llmapi.Request) {
	route, err := llmapi.Match(http.MethodPost, "/v1/chat/completions")
	if err != nil {
		t.Fatal(err)
	}
	request, err := llmapi.Parse(route, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	c := w.calls.Begin()
	c.Metered(route.API)
	c.Identify(w.catalog.Principals["user:ana"], nil, nil)
	return c, request
}

const (
	wholeRequest    = `{"model":"chat","messages":[{"role":"user","content":"Hello"}]}`
	streamedRequest = `{"model":"chat","stream":true,"messages":[{"role":"user","content":"Hello"}]}`

	textEvent  = `data: {"choices":[{"delta":{"content":"Hello there"}}]}` + "\n\n"
	usageEvent = `data: {"choices":[],"usage":{"prompt_tokens":70,"completion_tokens":3}}` + "\n\n"
	errorEvent = `data: {"error":{"message":"no"}}` + "\n\n"
	doneEvent  = "data: [DONE]\n\n"
)

// liveCall is a call that the machine may still send events to, after End too.
type liveCall struct {
	*Call
	request *llmapi.Request
	answer  *Answer
	ended   bool
}

// machine sends the events of Envoy's streams to several calls, in any order.
type machine struct {
	*world
	begun []*liveCall
}

func (m *machine) pick(t *rapid.T) *liveCall {
	if len(m.begun) == 0 {
		t.Skip("there is no call yet")
	}
	// The newest calls are picked most, so that they get far.
	return m.begun[len(m.begun)-1-rapid.IntRange(0, min(3, len(m.begun)-1)).Draw(t, "call")]
}

// pickOpen is pick for the events of the listener's stream, which End closes.
func (m *machine) pickOpen(t *rapid.T) *liveCall {
	c := m.pick(t)
	if c.ended {
		t.Skip("its stream has ended")
	}
	return c
}

func (m *machine) lane(t *rapid.T) string {
	e := m.catalog.Endpoints
	ids := []string{e["pool"].Reserved.ID, e["paid"].Priority.ID, e["paid"].Standard.ID, e["last"].Standard.ID, "no such lane"}
	return rapid.SampledFrom(ids).Draw(t, "lane")
}

func drawContext(t *rapid.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	if rapid.Bool().Draw(t, "the client has left") {
		cancel()
	}
	return ctx
}

func (m *machine) actions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"begin": func(t *rapid.T) {
			c := &liveCall{}
			c.Call, c.request = m.begin(t, rapid.SampledFrom([]string{wholeRequest, streamedRequest}).Draw(t, "body"))
			m.begun = append(m.begun, c)
			steps := rapid.IntRange(0, 5).Draw(t, "steps at once")
			if steps > 0 {
				c.Prepare(c.request, admission.AnyCapacity, standsAlone)
			}
			if steps > 1 {
				c.Admit(t.Context())
			}
		},
		"prepare": func(t *rapid.T) {
			c := m.pickOpen(t)
			c.Prepare(c.request, admission.Choice(rapid.IntRange(0, 2).Draw(t, "choice")), standsAlone)
		},
		"admit":   func(t *rapid.T) { m.pick(t).Admit(drawContext(t)) },
		"attempt": func(t *rapid.T) { m.pick(t).Attempt(drawContext(t), m.lane(t)) },
		"attempt fails": func(t *rapid.T) {
			m.pick(t).AttemptFailed(guard.Failure{Lane: m.lane(t), Status: 429, Fault: guard.RateLimited, RetryAfterMS: "500"})
		},
		"refuse": func(t *rapid.T) { m.pick(t).Refuse(llmapi.Chat, TooLarge(1)) },
		"Envoy replies": func(t *rapid.T) {
			m.pickOpen(t).EnvoyReplied(llmapi.Chat, rapid.SampledFrom([]int{408, 413, 429, 503, 504}).Draw(t, "status"))
		},
		"answer": m.answer,
		"chunk":  m.chunk,
		"cut unread": func(t *rapid.T) {
			if c := m.pickOpen(t); c.answer != nil {
				c.answer.CutUnread()
			}
		},
		"expire": func(t *rapid.T) {
			if c := m.pickOpen(t); c.answer != nil {
				pass(guard.LongestHold)
				c.answer.Expire()
			}
		},
		"break": func(t *rapid.T) {
			m.pick(t).BrokeAfter(nil, rapid.SampledFrom([]ledger.Ending{ledger.ClientLeft, ledger.UpstreamCut}).Draw(t, "side"), 0)
		},
		"note": m.note,
		"end":  func(t *rapid.T) { m.pickOpen(t).end() },
		"wait": func(*rapid.T) { pass(400 * time.Millisecond) },
	}
}

// note must change no call, which the checks at the end would show.
func (m *machine) note(t *rapid.T) {
	for _, row := range m.provisionalRows() {
		if _, isLive := m.calls.Find(row.RequestID); !isLive || row.Ending == "" || row.Status == 0 {
			t.Errorf("a provisional row is of a recorded call, or has no ending or status: %+v", row)
		}
	}
}

func (m *machine) answer(t *rapid.T) {
	c := m.pickOpen(t)
	report := provider.Report{OnDemand: rapid.Bool().Draw(t, "on demand")}
	answer, _ := c.Answered(Head{Lane: m.lane(t), Report: report, Head: guard.Head{
		Status:          rapid.SampledFrom([]int{200, 200, 200, 200, 101, 400, 401, 403, 429, 500}).Draw(t, "status"),
		ContentType:     "text/event-stream",
		ContentEncoding: rapid.SampledFrom([]string{"", "", "", "", "gzip", "unknown"}).Draw(t, "encoding"),
		End:             rapid.IntRange(0, 9).Draw(t, "no body") == 9,
	}})
	if answer != nil {
		c.answer = answer
	}
}

func (m *machine) chunk(t *rapid.T) {
	c := m.pickOpen(t)
	if c.answer == nil {
		t.Skip("its answer has not begun")
	}
	chunk := rapid.SampledFrom([]string{textEvent, textEvent + usageEvent + doneEvent, errorEvent, "data: {"}).Draw(t, "chunk")
	c.answer.Write([]byte(chunk), rapid.Bool().Draw(t, "end"))
	if !c.answer.Holding() {
		c.answer.Headers(nil)
	}
}

func (c *liveCall) end() {
	if !c.ended {
		c.ended = true
		c.End()
	}
}

func TestInAnyOrderOfEventsACallHasOneRowAndReturnsWhatItHeld(test *testing.T) {
	rapid.Check(test, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			m := &machine{world: newWorld(catalogtest.Build(test, threeEndpoints))}
			t.Repeat(m.actions())
			for _, c := range m.begun {
				c.end()
			}
			m.calls.Wait()
			m.checkRows(t)
			m.checkAccounts(t)
		})
	})
}

func (m *machine) checkRows(t *rapid.T) {
	rows := map[string]int{}
	for _, row := range m.rows {
		rows[row.RequestID]++
		if row.Ending == "" || row.Status == 0 {
			t.Errorf("a row has no ending or status: %+v", row)
		}
	}
	for _, c := range m.begun {
		if rows[c.ID()] != 1 {
			t.Errorf("a call has %d rows", rows[c.ID()])
		}
	}
	if m.calls.Live() != 0 {
		t.Errorf("%d calls are still live", m.calls.Live())
	}
}

// checkAccounts compares what the buckets were charged with what the rows say.
func (m *machine) checkAccounts(t *rapid.T) {
	want := map[string]float64{}
	for _, row := range m.rows {
		tokens := float64(row.InputTokens + row.OutputTokens)
		want[admission.KindTPM] += tokens
		want[admission.KindBudget] += row.Cost.Shift(6).InexactFloat64()
		// A refused call has no tier, and consumes nothing.
		if row.Tier != "" {
			want[admission.KindQPM]++
		}
		if row.Tier == "reserved" {
			want[admission.KindReserved] += tokens
		}
		if row.Endpoint == "paid" {
			want[admission.KindShared] += tokens
		}
	}
	for _, kind := range []string{admission.KindQPM, admission.KindTPM, admission.KindBudget, admission.KindReserved, admission.KindShared} {
		if math.Abs(m.charged[kind]-want[kind]) > 1e-6 || m.held[kind] != 0 {
			t.Errorf("%s was charged %v and still holds %v, while the rows say %v", kind, m.charged[kind], m.held[kind], want[kind])
		}
	}
	for name, e := range m.catalog.Endpoints {
		if active, waiting := m.engine.Slots(e); active+waiting != 0 {
			t.Errorf("%s has %d slots in use and %d calls waiting", name, active, waiting)
		}
	}
}
