package admission_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/bucket"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// This file plays conversations through admission on a fake clock. Each endpoint is a simulator with a prefix
// cache, and its usage is what settles.

// The prices are the weights times 2 a million, so a bill is in proportion to the weighted tokens that spill.
const conversationsYAML = `
models:
  - name: m
    price: {input: 2, cached_input: 0.2, output: 8}
    unit: {tokens_per_minute: %f, weights: {input: 1, cached_input: 0.1, output: 4}}
endpoints:
  - {name: pool, model: m, url: "http://127.0.0.1:1", capacity: reserved,
     reservations: [{name: r, units: 50, term: 1_month, start: "2027-01-01"}]}
  - {name: paid, model: m, url: "http://127.0.0.1:2"}
services: [{name: chat, can_query: [everyone], destinations: [pool], fallbacks: [paid]}]`

var conversationWeights = billing.Weights{billing.Input: 1, billing.CachedInput: 0.1, billing.Output: 4}

// turn is one call of a conversation.
type turn struct {
	at     time.Duration
	caller *catalog.Principal
	// messages is the conversation's whole list, of which this turn sends the first length bytes.
	messages string
	length   int
	session  uint64
}

const (
	playLength = 60 * time.Minute
	// answerTokens are small, as is every other part, only to keep the test quick.
	answerTokens = 10
)

// conversations begin at random, perMinute on average. Each has 4 to 20 turns that are 10 to 50 seconds apart.
// It opens with a system prompt of 100 tokens that all share and 200 of its own, and each turn adds 100.
func conversations(seed uint64, perMinute float64, callers int) (turns []turn) {
	random := rand.New(rand.NewPCG(seed, 0))
	message := func(role string, tokens int, id uint64) string {
		text := fmt.Sprintf(`{"role":%q,"content":"%x `, role, id)
		return text + strings.Repeat("x", 4*tokens-len(text)-len(`"},`)) + `"},`
	}
	for began := time.Duration(0); began < playLength; {
		began += time.Duration(random.ExpFloat64() * float64(time.Minute) / perMinute)
		session, count := random.Uint64(), 4+random.IntN(17)
		caller := &catalog.Principal{ID: fmt.Sprint("user:", random.IntN(callers))}
		opening, exchange := message("system", 100, 0)+message("user", 200, session), message("user", 100, 0)
		messages := opening + strings.Repeat(exchange, count)
		for i, at := 0, began; i < count && at < playLength; i++ {
			turns = append(turns, turn{at, caller, messages, len(opening) + i*len(exchange) - len(","), session})
			at += 10*time.Second + time.Duration(random.Int64N(int64(40*time.Second)))
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(a.at, b.at) })
	return turns
}

// cachingServer returns what a simulator of its own reports for each turn that it is given.
func cachingServer() func(turn) billing.Usage {
	var used simulator.Usage
	server := simulator.New(simulator.Options{
		PrefixCache: 1 << 30, OutputTokens: answerTokens, Observe: func(c simulator.Call) { used = c.Usage },
	})
	return func(t turn) billing.Usage {
		body := strings.NewReader(`{"model":"m","messages":[` + t.messages[:t.length] + `]}`)
		request, _ := http.NewRequest(http.MethodPost, "/v1/chat/completions", body)
		server.ServeHTTP(httptest.NewRecorder(), request)
		return billing.Usage{Input: int64(used.Input), CachedInput: int64(used.CachedInput), Output: int64(used.Output)}
	}
}

// demandOf returns the weighted tokens a minute that the turns would take of one server that had them all.
func demandOf(turns []turn) (perMinute float64) {
	serve := cachingServer()
	for _, t := range turns {
		perMinute += conversationWeights.Of(serve(t)) / playLength.Minutes()
	}
	return perMinute
}

// play is a way to run conversations.
type play struct {
	// coverage is in weighted tokens a minute.
	coverage float64
	// replicas share their buckets, and get each turn at random.
	replicas int
	// blind hides the conversations from admission, so that none is ever warm.
	blind bool
	// recorded, if set, is each turn's usage wherever it goes, as in the planner's replay of a ledger.
	recorded []billing.Usage
}

// outcome is what a play cost per token, how much of the reservation it used, and each turn's usage.
type outcome struct {
	bill, utilisation float64
	used              []billing.Usage
}

func (o outcome) String() string {
	return fmt.Sprintf("$%.2f with %.0f%% of the reservation used", o.bill, 100*o.utilisation)
}

func (p play) run(tb testing.TB, turns []turn) (o outcome) {
	w := newWorld(tb, fmt.Sprintf(conversationsYAML, p.coverage/50))
	buckets, random := bucket.NewSet(), rand.New(rand.NewPCG(1, 1))
	var engines []*admission.Engine
	for range p.replicas {
		engines = append(engines, admission.New(buckets))
	}
	servers := map[billing.Tier]func(turn) billing.Usage{billing.Reserved: cachingServer(), billing.Standard: cachingServer()}
	var ticket admission.Ticket
	for i, t := range turns {
		now, engine := w.now.Add(t.at), engines[random.IntN(p.replicas)]
		request := w.request("ana", int64(t.length/4), unbounded)
		request.Caller = t.caller
		if !p.blind {
			request.Conversation = llmapi.Conversation{ID: t.session}
			request.Seed = engine.Seed(now, t.caller, request.Conversation)
		}
		engine.Admit(now, request, &ticket)
		tier := ticket.Lane().Tier
		var used billing.Usage
		if p.recorded != nil {
			used = p.recorded[i]
		} else {
			used = servers[tier](t)
		}
		o.used = append(o.used, used)
		ticket.Settle(now, used, tier, true)
		if tier == billing.Reserved {
			o.utilisation += conversationWeights.Of(used) / (p.coverage * playLength.Minutes())
		} else {
			o.bill += ticket.Tariff(tier).Micros(&used) / 1e6
		}
	}
	return o
}

// The figures in the docs are this test's log.
func TestWarmConversationsLowerTheBill(t *testing.T) {
	t.Parallel()
	testenv.Bulk(t)
	turns := conversations(1, 8, 300)
	demand := demandOf(turns)
	for _, c := range []struct {
		load     float64
		replicas int
		// most is the highest bill allowed, as a fraction of the bill without the rule.
		most float64
	}{{1.3, 1, 0.6}, {1.3, 3, 0.75}, {0.9, 1, 0.7}} {
		without := play{coverage: demand / c.load, replicas: c.replicas, blind: true}.run(t, turns)
		with := play{coverage: demand / c.load, replicas: c.replicas}.run(t, turns)
		t.Logf("%d calls at %.0f%% of coverage, replicas: %d. Without the rule %v, with it %v: %.0f%% of the bill",
			len(turns), 100*c.load, c.replicas, without, with, 100*with.bill/without.bill)
		if with.bill > c.most*without.bill {
			t.Errorf("the bill should be at most %.0f%%", 100*c.most)
		}
		if c.load > 1 && with.utilisation < without.utilisation-0.01 {
			t.Error("the rule leaves prepaid capacity idle")
		}

		replayed := play{coverage: demand / c.load, replicas: 1, blind: true, recorded: with.used}.run(t, turns)
		t.Logf("A replay that knows no conversations finds %v", replayed)
		if c.load > 1 && math.Abs(replayed.bill/with.bill-1) > 0.05 {
			t.Error("the planner's replay is more than 5% off")
		}
	}
}
