package integration

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

const (
	noCreditError = `{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low to ` +
		`access the Anthropic API. Please go to Plans & Billing to upgrade or purchase credits."}}`
	noQuotaError = `{"error":{"code":"insufficient_quota","message":"Check your Billing details."}}`
	windowError  = `{"error":{"code":"context_length_exceeded","message":"Too many tokens."}}`

	chatOpening      = `data: {"choices":[{"delta":{"role":"assistant","content":""}}]}` + "\n\n"
	responsesOpening = `data: {"type":"response.created","response":{"error":null}}` + "\n\n"
	messagesOpening  = `data: {"type":"message_start","message":{"usage":{"input_tokens":9,"output_tokens":1}}}` + "\n\n"
)

// laneFault is a first lane's answer, and the reason that the call moves on with. It stays if that is empty.
type laneFault struct {
	name   string
	form   form
	status int
	body   string
	reason string
}

func (f laneFault) String() string { return f.name }

var laneFaults = []laneFault{
	{"revoked", form{wire: chatWire}, 401, "{}", "upstream_account"},
	{"unpaid", form{wire: chatWire}, 402, "", "upstream_account"},
	{"forbidden", form{chatWire, true}, 403, "<html>No</html>", "upstream_account"},
	{"deleted", form{wire: embeddingsWire}, 404, "{}", "upstream_account"},
	{"slow", form{wire: chatWire}, 408, "{}", "upstream_error"},
	{"no-credit", form{wire: messagesWire}, 400, noCreditError, "upstream_account"},
	{"small", form{wire: chatWire}, 400, windowError, "window_too_small"},
	{"whole-error", form{wire: chatWire}, 200, `{"error":{"message":"no"}}`, "upstream_error"},
	{"whole-nothing", form{wire: chatWire}, 200, "\n\n", "upstream_error"},
	{"chat-opened", form{chatWire, true}, 200, chatOpening + `data: {"error":{"code":"429"}}` + "\n\n", "upstream_429"},
	{"responses-opened", form{responsesWire, true}, 200,
		responsesOpening + `data: {"type":"error","code":"insufficient_quota"}` + "\n\n", "upstream_account"},
	{"messages-opened", form{messagesWire, true}, 200,
		messagesOpening + `data: {"type":"error","error":{"type":"overloaded_error"}}` + "\n\n", "upstream_error"},
	{"bad-request", form{wire: chatWire}, 400, `{"error":{"message":"Invalid: 'Your credit balance is too low'"}}`, ""},
	{"missing-item", form{wire: responsesWire}, 404, `{"error":{"message":"Previous response with id 'a' not found."}}`, ""},
	{"filtered", form{chatWire, true}, 200, chatOpening + `data: {"error":{"code":"content_filter"}}` + "\n\n", ""},
}

// Each case has a first lane of its own, so that it rests no other's.
func TestLaneFaults(t *testing.T) { inBackground(t, testLaneFaults) }

func testLaneFaults(t *testing.T) {
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(untrusted.Close)
	var endpoints, services string
	add := func(name, lane, next, settings string) {
		endpoints += fmt.Sprintf("\n  - {name: %[1]s, model: m, %[2]s}\n  - {name: %[1]s-next, model: m, %[3]s}", name, lane, next)
		services += fmt.Sprintf("\n  - {name: %[1]s, can_query: [everyone], destinations: [%[1]s], fallbacks: [%[1]s-next]%s}", name, settings)
	}
	const scripted = "url: PROVIDER"
	for _, fault := range laneFaults {
		// The stage's own services are named for their providers.
		lane := scripted + ", provider: " + fault.form.service
		add(fault.name, lane, lane, "")
	}
	for name, settings := range map[string]string{
		"resting": "", "all-fail": "", "stalled": "", "alive": "", "hung": ", idle_timeout: 3s", "timed": ", first_token_timeout: 3s",
		"dead": ", idle_timeout: 12s",
	} {
		add(name, scripted, scripted, settings)
	}
	for name, url := range map[string]string{"dns": "https://nowhere.invalid", "tls": untrusted.URL, "no_connection": closedURL(t)} {
		add(name, "url: '"+url+"'", scripted, "")
	}
	add("next-closed", scripted, "url: '"+closedURL(t)+"'", "")
	add("next-hangs-up", scripted, scripted, "")
	s := startStage(t, endpoints, services)
	same(t, "the listener has TCP keepalive", strings.Contains(s.envoyAdmin("/config_dump?resource=dynamic_listeners"), "tcp_keepalive"), true)

	forEach(t, []faultCheck{
		{"moving on", movesOnOnlyFromALanesFault},
		{"a dead account", deadAccountRestsAndIsLogged},
		{"all fail", mostUsefulErrorOfAll},
		{"no answer at the last", lastLaneGivesNoAnswer},
		{"silence", silenceMovesOn},
		{"keep-alives", keepAlivesReachTheClient},
		{"quiet streams", quietStreamsGetKeepAlivesOfOurOwn},
		{"short streams", aStreamThatEndsJustAfterItsHeadersIsWhole},
		{"dead streams", keepAlivesDoNotKeepADeadStream},
		{"no answer", causesOfNoAnswerAreLogged},
	}, func(t *testing.T, c faultCheck) { c.run(t, s) })
}

type faultCheck struct {
	name string
	run  func(*testing.T, *stage)
}

func (c faultCheck) String() string { return c.name }

// inTurn has a call's attempts answered by the handlers in turn, and any further one properly.
func (s *stage) inTurn(handlers ...http.HandlerFunc) []string {
	var attempts atomic.Int32
	return s.scripted(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n := int(attempts.Add(1)); n <= len(handlers) {
			handlers[n-1](w, r)
		} else {
			s.simulate(simulator.Behaviour{}).ServeHTTP(w, r)
		}
	}))
}

// stalling sends the start of an answer, and nothing more.
func stalling(status int, stream bool, start string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		playing(status, stream, start, len(start))(w, r)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

func movesOnOnlyFromALanesFault(t *testing.T, s *stage) {
	forEach(t, laneFaults, func(t *testing.T, f laneFault) {
		r := s.ask(f.form.to(f.name), s.inTurn(playing(f.status, f.form.stream && f.status == 200, f.body, 40))...)
		if f.reason == "" {
			same(t, "body", r.expect(t, f.status, "x-spillway-endpoint", f.name).Body, f.body)
			return
		}
		row := s.billed(t, r.expect(t, 200, "x-spillway-endpoint", f.name+"-next", "x-spillway-reason", f.reason))
		same(t, "the first attempt's status", row.Attempts[0].Status, f.status)
	})
}

func deadAccountRestsAndIsLogged(t *testing.T, s *stage) {
	f := form{wire: chatWire}.to("resting")
	s.ask(f, s.inTurn(playing(429, false, noQuotaError, 1000))...).expect(t, 200, "x-spillway-reason", "upstream_account")
	s.ask(f).expect(t, 200, "x-spillway-reason", "lane_resting")
	s.post(bob, f.target(), f.body()).expect(t, 200, "x-spillway-endpoint", "resting")
	logged := regexp.MustCompile(`lane=resting/\S+ cause=out_of_credit status=429`)
	testenv.Eventually(t, "the log line", func() bool { return logged.MatchString(s.log()) })
	same(t, "the log quotes the provider", strings.Contains(s.log(), "Billing"), false)
}

func mostUsefulErrorOfAll(t *testing.T, s *stage) {
	f := form{chatWire, true}.to("all-fail")
	opensWithNoQuota := playing(200, true, chatOpening+"data: "+noQuotaError+"\n\n", 30)
	for _, last := range []http.HandlerFunc{playing(400, false, windowError, 30), opensWithNoQuota} {
		r := s.ask(f, s.inTurn(playing(429, false, "{}", 2), last)...).expect(t, 429, "retry-after", "1")
		same(t, "charge", chargeOf(s.rowOf(t, r.ID())), charge{Ending: ledger.Failed})
	}

	whole := s.ask(form{wire: messagesWire}, s.inTurn(playing(400, false, noCreditError, 30))...).expect(t, 402)
	stream := s.ask(form{chatWire, true}, s.inTurn(playing(200, true, chatOpening+"data: "+noQuotaError+"\n\n", 1000))...)
	for _, r := range []reply{whole, stream} {
		if strings.Contains(r.Body, "Billing") || !strings.Contains(r.Body, "the gateway's account") {
			t.Errorf("a lone lane's caller got %v", r)
		}
	}
}

func lastLaneGivesNoAnswer(t *testing.T, s *stage) {
	hangUp := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		panic(http.ErrAbortHandler)
	}
	busy := playing(429, false, "{}", 2)
	for _, service := range []string{"next-closed", "next-hangs-up"} {
		r := s.ask(form{wire: chatWire}.to(service), s.inTurn(busy, hangUp)...).
			expect(t, 429, "retry-after", "1", "x-spillway-reason", "upstream_429,lanes_busy", "x-spillway-failure", "")
		same(t, "attempts", s.rowOf(t, r.ID()).Attempts, []ledger.Attempt{
			{Endpoint: service, Tier: "standard", Status: 429}, {Endpoint: service + "-next", Tier: "standard"},
		})
	}
	r := s.ask(form{wire: chatWire}.to("next-hangs-up"), s.inTurn(hangUp, hangUp)...).expect(t, 502)
	same(t, "code", r.JSON("error.code").Str, "upstream_unreachable")
}

func silenceMovesOn(t *testing.T, s *stage) {
	noHeaders := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	for _, silent := range []http.HandlerFunc{noHeaders, stalling(200, false, "")} {
		s.billed(t, s.ask(form{wire: chatWire}.to("hung"), s.inTurn(silent)...).expect(t, 200, "x-spillway-endpoint", "hung-next"))
	}
	s.ask(form{wire: chatWire}.to("stalled"), s.inTurn(stalling(403, false, "{"))...).expect(t, 200, "x-spillway-reason", "upstream_account")

	opened := stalling(200, true, responsesOpening)
	r := s.ask(form{responsesWire, true}.to("timed"), s.inTurn(opened, opened)...).expect(t, 504, "x-spillway-endpoint", "timed-next")
	same(t, "charge", chargeOf(s.rowOf(t, r.ID())), charge{Ending: ledger.Failed})
}

// The provider answers only once the client has had its keep-alive.
func keepAlivesReachTheClient(t *testing.T, s *stage) {
	whole, stream := form{wire: chatWire}, form{chatWire, true}.showingUsage()
	forEach(t, []form{whole, whole.to("alive"), stream.to("alive"), stream.with(priorityField)}, func(t *testing.T, f form) {
		keepAlive, heard := "\n", make(chan struct{})
		if f.stream {
			keepAlive = ": working\n"
		}
		script := s.inTurn(func(w http.ResponseWriter, r *http.Request) {
			playing(200, f.stream, keepAlive, 100)(w, r)
			select {
			case <-heard:
				_, _ = io.WriteString(w, simulated(f, simulator.Behaviour{InputTokens: 70, OutputTokens: 3}))
			case <-r.Context().Done():
			}
		})
		resp, err := open(t.Context(), http.MethodPost, s.URL+f.target(), ana, f.body(), script...)
		check(t, err)
		line, err := bufio.NewReader(resp.Body).ReadString('\n')
		check(t, err)
		same(t, "the first line", line, keepAlive)
		close(heard)
		r := finish(resp, nil).expect(t, 200, "x-spillway-endpoint", f.service)
		same(t, "charge", chargeOf(s.rowOf(t, r.ID())), charge{Ending: ledger.Complete, Input: 70, Output: 3})
	})
}

// quietStream is a stream whose provider pauses after some events, and what the client must get in the pause.
type quietStream struct {
	form
	events               int
	userAgent, keepAlive string
}

func (q quietStream) String() string { return fmt.Sprint(q.form, q.service, q.events, q.userAgent) }

// The provider goes on only once the client has had the headers, and a keep-alive after any events.
func quietStreamsGetKeepAlivesOfOurOwn(t *testing.T, s *stage) {
	const comment = ": keep-alive\n\n"
	chat := form{chatWire, true}.showingUsage()
	forEach(t, []quietStream{
		{form: chat.to("alive")},
		{form: chat.with(priorityField)},
		{form: chat.to("alive"), events: 1, keepAlive: comment},
		{form: chat.with(priorityField), events: 2, keepAlive: comment},
		{form: chat, events: 2, userAgent: "OpenAI/Go 1.12.0", keepAlive: ": keep-alive\n"},
		{form: form{messagesWire, true}, events: 3, keepAlive: comment},
		{form: form{geminiWire, true}, events: 1, keepAlive: "\r\n\r\n"},
	}, func(t *testing.T, q quietStream) {
		answer, heard := simulated(q.form, simulator.Behaviour{InputTokens: 70, OutputTokens: 3}), make(chan struct{})
		start := strings.Join(regexp.MustCompile(`(?s).*?\n\r?\n`).FindAllString(answer, q.events), "")
		script := s.inTurn(func(w http.ResponseWriter, r *http.Request) {
			playing(200, true, start, len(start))(w, r)
			_ = http.NewResponseController(w).Flush()
			select {
			case <-heard:
				_, _ = io.WriteString(w, answer[len(start):])
			case <-r.Context().Done():
			}
		})
		resp, err := open(t.Context(), http.MethodPost, s.URL+q.target(), ana, q.body(), append(script, "user-agent", q.userAgent)...)
		check(t, err)
		got := make([]byte, len(start+q.keepAlive))
		_, err = io.ReadFull(resp.Body, got)
		check(t, err)
		same(t, "the start", string(got), start+q.keepAlive)
		close(heard)
		r := finish(resp, nil).expect(t, 200, "x-spillway-endpoint", q.service)
		same(t, "the rest", strings.ReplaceAll(r.Body, q.keepAlive, ""), strings.ReplaceAll(answer[len(start):], q.keepAlive, ""))
		same(t, "charge", chargeOf(s.rowOf(t, r.ID())), charge{Ending: ledger.Complete, Input: 70, Output: 3})
	})
}

// The body must arrive while Envoy waits for Spillway's word on the headers, so each call has another delay.
func aStreamThatEndsJustAfterItsHeadersIsWhole(t *testing.T, s *stage) {
	chat := form{chatWire, true}.showingUsage()
	body := simulated(chat, simulator.Behaviour{InputTokens: 70, OutputTokens: 3})
	for i := range 400 {
		script := s.inTurn(func(w http.ResponseWriter, r *http.Request) {
			playing(200, true, "", 1)(w, r)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(time.Duration(i%40) * 25 * time.Microsecond)
			_, _ = io.WriteString(w, body)
		})
		f := chat
		if i%4 == 0 {
			f = chat.to("alive")
		}
		same(t, "body", s.ask(f, script...).expect(t, 200).Body, body)
	}
}

func keepAlivesDoNotKeepADeadStream(t *testing.T, s *stage) {
	const event = `data: {"choices":[{"delta":{"content":"Hello"}}]}` + "\n\n"
	f := form{chatWire, true}.to("dead")
	resp, err := open(t.Context(), http.MethodPost, s.URL+f.target(), ana, f.body(), s.inTurn(stalling(200, true, event))...)
	check(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if !errors.Is(err, io.ErrUnexpectedEOF) || !strings.HasPrefix(string(body), event+": keep-alive") {
		t.Errorf("got %q and %v", body, err)
	}
	same(t, "ending", s.rowOf(t, resp.Header.Get("x-request-id")).Ending, ledger.UpstreamCut)
}

func causesOfNoAnswerAreLogged(t *testing.T, s *stage) {
	for _, cause := range []string{"dns", "tls", "no_connection"} {
		s.ask(form{wire: chatWire}.to(cause)).expect(t, 200, "x-spillway-reason", "upstream_unreachable")
		logged := regexp.MustCompile("lane=" + cause + `/\S+ cause=` + cause)
		testenv.Eventually(t, "the log to name "+cause, func() bool { return logged.MatchString(s.log()) })
	}
}
