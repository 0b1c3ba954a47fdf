package call

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

const twoEndpoints = `
endpoints:
  - {name: first, model: m, url: "http://127.0.0.1:1"}
  - {name: last, model: m, url: "http://127.0.0.1:2"}
services:
  - {name: chat, can_query: [everyone], destinations: [first], fallbacks: [last]}
  - {name: alone, can_query: [everyone], destinations: [last]}
  - {name: timed, can_query: [everyone], destinations: [last], first_token_timeout: 30s}
users: [{name: ana}]`

const (
	noQuota      = `{"error":{"code":"insufficient_quota","message":"Check your billing details."}}`
	tooLong      = `{"error":{"code":"context_length_exceeded","message":"The provider's own words."}}`
	openingEvent = `data: {"choices":[{"delta":{"role":"assistant"}}]}` + "\n\n"
)

// dispatch admits a call to service, and returns it with its ladder.
func (w *world) dispatch(t *testing.T, service, body string) (*Call, []*catalog.Lane) {
	c, request := w.begin(t, strings.Replace(body, "chat", service, 1))
	c.Prepare(request, admission.AnyCapacity, standsAlone)
	routing, refusal := c.Admit(t.Context())
	if refusal != nil {
		t.Fatalf("it was refused: %s", refusal.Body)
	}
	return c, routing.Ladder
}

// lastAnswers begins the answer of the ladder's last lane.
func lastAnswers(c *Call, ladder []*catalog.Lane, status int, stream bool) *Answer {
	head := Head{Lane: ladder[len(ladder)-1].ID, Head: guard.Head{Status: status}}
	if stream {
		head.ContentType = "text/event-stream"
	}
	answer, _ := c.Answered(head)
	return answer
}

func TestTheCallerGetsTheMostUsefulError(t *testing.T) {
	busy := guard.Failure{Status: 429, Fault: guard.RateLimited, RetryAfter: "7"}
	down := guard.Failure{Status: 500, Fault: guard.ServerError}
	small := guard.Failure{Status: 400, Fault: guard.WindowTooSmall}
	dead := guard.Failure{Status: 401, Fault: guard.KeyRejected}
	for name, test := range map[string]struct {
		first  guard.Failure
		status int
		body   string
		// want is 0 where the last lane's own error is passed on.
		want int
	}{
		"busy, then too small":   {busy, 400, tooLong, 429},
		"busy, then dead":        {busy, 429, noQuota, 429},
		"busy, then a dead 200":  {busy, 200, noQuota, 429},
		"busy, then bad request": {busy, 400, `{}`, 0},
		"down, then dead":        {down, 403, "Forbidden", 503},
		"too small, then dead":   {small, 429, noQuota, 400},
		"too small twice":        {small, 400, tooLong, 0},
		"dead, then too small":   {dead, 400, tooLong, 0},
		"dead twice":             {dead, 429, noQuota, 402},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(catalogtest.Build(t, twoEndpoints))
			c, ladder := w.dispatch(t, "chat", wholeRequest)
			test.first.Lane = ladder[0].ID
			c.AttemptFailed(test.first)
			_, _, replacement := lastAnswers(c, ladder, test.status, false).Write([]byte(test.body), true)
			c.End()

			got, sent := Response{}, test.status
			if replacement != nil {
				got, sent = *replacement, replacement.Status
			}
			waits := slices.Contains(got.Headers, Header{"retry-after", "7"})
			if got.Status != test.want || waits != (test.want == 429) || strings.Contains(string(got.Body), "billing") {
				t.Errorf("%s: got %d %v %s, want %d", name, got.Status, got.Headers, got.Body, test.want)
			}
			row := w.rows[0]
			if code := gjson.GetBytes(got.Body, "error.code").Str; !strings.HasSuffix(row.Reason, code) {
				t.Errorf("%s: the reason %q does not end with the code %q", name, row.Reason, code)
			}
			statusesAreReal := row.Attempts[0].Status == test.first.Status && row.Attempts[1].Status == test.status
			if !statusesAreReal || row.Status != sent || row.Ending != ledger.Failed || row.InputTokens != 0 {
				t.Errorf("%s: the row is %+v", name, row)
			}
		})
	}
}

func TestWhichFaultsRestALaneAndCountAsAnOutage(t *testing.T) {
	for fault, want := range map[guard.Fault]struct {
		// calls is how many reach the lane before it rests, of 5.
		calls  int
		outage bool
	}{
		guard.KeyRejected: {1, true}, guard.Forbidden: {3, true}, guard.ServerError: {3, false}, guard.WindowTooSmall: {5, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			w, reached := newWorld(catalogtest.Build(t, twoEndpoints)), 0
			for range 5 {
				c, ladder := w.dispatch(t, "chat", wholeRequest)
				if len(ladder) == 2 {
					reached++
					c.AttemptFailed(guard.Failure{Lane: ladder[0].ID, Status: 400, Fault: fault})
				}
				lastAnswers(c, ladder, 200, false).Write([]byte("{}"), true)
				c.End()
			}
			if outages := w.calls.Outages().Accounts(time.Now()); reached != want.calls || (len(outages) == 1) != want.outage {
				t.Errorf("%s: %d calls reached the lane, and the outages are %v", fault, reached, outages)
			}
		})
	}
}

func TestAStreamThatHasBegunNeverShowsTheAccountsError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(catalogtest.Build(t, twoEndpoints))
		c, ladder := w.dispatch(t, "alone", streamedRequest)
		a := lastAnswers(c, ladder, 200, true)
		a.Headers(nil)
		failure := "data: " + noQuota + "\n\n"
		got := passed(a, openingEvent, false) + passed(a, failure[:70], false) + passed(a, failure[70:], false) + passed(a, failure, true)
		c.End()
		if !strings.HasPrefix(got, openingEvent) || !strings.Contains(got, "upstream_account") || strings.Contains(got, "Check") {
			t.Errorf("the client got %q", got)
		}
		if row := w.rows[0]; row.Ending != ledger.Failed || row.InputTokens != 0 {
			t.Errorf("the row is %+v", row)
		}
	})
}

func TestKeepAlivesWaitOnlySoLongAndAreNoFirstToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(catalogtest.Build(t, twoEndpoints))
		c, ladder := w.dispatch(t, "timed", streamedRequest)
		a := lastAnswers(c, ladder, 200, true)
		passed(a, ": working\n\n"+openingEvent, false)
		if wait := time.Until(a.Deadline()); wait != guard.LongestHold || a.Expire() != nil || !a.Holding() {
			t.Fatalf("the hold ends in %s, and holds: %t", wait, a.Holding())
		}
		pass(guard.LongestHold)
		if a.Expire() != nil || a.Holding() {
			t.Fatal("the hold did not end")
		}
		a.Headers(nil)
		pass(time.Until(a.Deadline()))
		if timeout := a.Expire(); timeout == nil || time.Since(c.began) != 30*time.Second {
			t.Fatalf("after %s the answer was replaced by %v", time.Since(c.began), timeout)
		}
		c.End()
		if row := w.rows[0]; row.Ending != ledger.Failed || row.InputTokens != 0 {
			t.Errorf("the row is %+v", row)
		}
	})
}

func TestALastLaneThatCannotBeReachedGivesWayToOneThatWasBusy(t *testing.T) {
	for name, test := range map[string]struct {
		first guard.Failure
		want  int
	}{
		"busy": {guard.Failure{Status: 429, Fault: guard.RateLimited, RetryAfter: "7"}, 429},
		"down": {guard.Failure{Status: 500, Fault: guard.ServerError}, 503},
		"dead": {guard.Failure{Status: 401, Fault: guard.KeyRejected}, 503},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(catalogtest.Build(t, twoEndpoints))
			// The later calls find the first lane resting.
			for range 3 {
				c, ladder := w.dispatch(t, "chat", wholeRequest)
				test.first.Lane = c.ticket.Steps[0].Lane.ID
				c.AttemptFailed(test.first)
				got := c.EnvoyReplied(llmapi.Chat, 503)
				c.End()
				if waits := slices.Contains(got.Headers, Header{"retry-after", "7"}); got.Status != test.want || waits != (test.want == 429) {
					t.Errorf("%s, with %d lanes: got %d %v, want %d", name, len(ladder), got.Status, got.Headers, test.want)
				}
			}
			if row := w.rows[0]; row.Attempts[0].Status != test.first.Status || row.Status != test.want {
				t.Errorf("%s: the row is %+v", name, row)
			}
		})
	}
}

func TestSpillwaysOwnErrorIsTheReasonOfACallThatFails(t *testing.T) {
	replies := func(status int) func(*Call, []*catalog.Lane) *Response {
		return func(c *Call, _ []*catalog.Lane) *Response { return c.EnvoyReplied(llmapi.Chat, status) }
	}
	rejectsKey := func(c *Call, ladder []*catalog.Lane) *Response {
		_, _, replacement := lastAnswers(c, ladder, 401, false).Write([]byte(`{"error":{"code":"invalid_api_key"}}`), true)
		return replacement
	}
	for _, test := range []struct {
		service    string
		fail       func(*Call, []*catalog.Lane) *Response
		want       string
		isDiverted bool
	}{
		{"alone", replies(503), "upstream_unreachable", false},
		{"alone", replies(504), "upstream_timeout", false},
		{"alone", rejectsKey, "upstream_key_rejected", false},
		{"chat", replies(503), "upstream_unreachable", true},
		{"chat", rejectsKey, "upstream_unreachable,upstream_error", true},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(catalogtest.Build(t, twoEndpoints))
			c, ladder := w.dispatch(t, test.service, wholeRequest)
			got := test.fail(c, ladder)
			c.End()
			row := w.rows[0]
			if !slices.Contains(got.Headers, Header{"x-spillway-reason", test.want}) || row.Reason != test.want {
				t.Errorf("%s: got %v and a row with %q, want %q", test.service, got.Headers, row.Reason, test.want)
			}
			if admission.IsDiverted(row.Reason, len(row.Lanes)) != test.isDiverted {
				t.Errorf("%s with %s: want diverted to be %t", test.service, test.want, test.isDiverted)
			}
		})
	}
}

func TestALaneThatRestsAfterFailuresIsNotCalledBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(catalogtest.Build(t, twoEndpoints))
		for range 3 {
			w.engine.LaneFailed(time.Now(), w.catalog.Endpoints["first"].Standard, w.catalog.Principals["user:ana"], 0)
		}
		c, ladder := w.dispatch(t, "chat", wholeRequest)
		_, _, got := lastAnswers(c, ladder, 429, false).Write([]byte(noQuota), true)
		c.End()
		if len(ladder) != 1 || got.Status != 503 {
			t.Errorf("with %d lanes, got %d %s", len(ladder), got.Status, got.Body)
		}
	})
}

func TestACallWhoseLastLaneHasFilledWaitsOnlyForTheSoonest(t *testing.T) {
	for wait, want := range map[string]string{"2": "lanes_busy", "50": "endpoint_exhausted"} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(catalogtest.Build(t, strings.Replace(twoEndpoints, "name: last,", "name: last, tpm: 600,", 1)))
			c, ladder := w.dispatch(t, "chat", wholeRequest)
			// This leaves the last lane without room for about 10 s.
			other, alone := w.dispatch(t, "alone", wholeRequest)
			lastAnswers(other, alone, 200, false).Write([]byte(`{"usage":{"prompt_tokens":690,"completion_tokens":10}}`), true)

			c.AttemptFailed(guard.Failure{Lane: ladder[0].ID, Status: 429, Fault: guard.RateLimited, RetryAfter: wait})
			_, got := c.Attempt(t.Context(), ladder[1].ID)
			c.End()
			if row := w.rows[0]; got == nil || row.Status != 429 || row.Reason != want || row.Ending != ledger.Refused {
				t.Errorf("after a wait of %s s: got %v, and the row %+v", wait, got, row)
			}
		})
	}
}
