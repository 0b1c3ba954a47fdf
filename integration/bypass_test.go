package integration

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// An event takes the bypass only once Spillway has replied to all before it. So these tests send each event
// after the client has had the last. They run with the bypass and without, and expect the same.
func TestAnswersAreMeteredAlikeWithAndWithoutTheBypass(t *testing.T) {
	inBackground(t, func(t *testing.T) {
		forEach(t, []metering{{"with", true}, {"without", false}}, streamsAreMetered)
	})
}

type metering struct {
	name      string
	hasBypass bool
}

func (m metering) String() string { return m.name }

func streamsAreMetered(t *testing.T, m metering) {
	s := startPlainStage(t, "", "", "--envoy-workers", "2", "--no-bypass="+strconv.FormatBool(!m.hasBypass))
	t.Run("trips", func(t *testing.T) { onlyAFewEventsReachSpillway(t, s, m.hasBypass) })
	t.Run("bulk", func(t *testing.T) { theBulkOfLargeAnswersStaysInsideEnvoy(t, s, m.hasBypass) })
	forEach(t, []faultCheck{
		{"secrets in bulk", secretsAreRedactedInLargeAnswers},
		{"errors after bulk", errorsAreScreenedInLargeAnswers},
		{"breaks in bulk", breaksInLargeAnswersAreCharged},
		{"many at once", largeAnswersAtOnceStayApart},
		{"recordings", recordingsEventByEvent},
		{"hidden usage", usageStaysHiddenAfterOrdinaryEvents},
		{"secrets", secretsAreRedactedAfterOrdinaryEvents},
		{"errors", errorsAreScreenedAfterOrdinaryEvents},
		{"breaks", breaksAreChargedForEveryEvent},
		{"bursts", burstsKeepTheirOrder},
		{"floods", floodsMayFollowOrdinaryEvents},
		{"keep-alives", keepAlivesFollowOrdinaryEvents},
	}, func(t *testing.T, c faultCheck) { c.run(t, s) })
	if m.hasBypass {
		t.Run("no module", func(t *testing.T) { spillwayMetersAloneIfEnvoyRejectsTheModule(t, s) })
	}
}

func spillwayMetersAloneIfEnvoyRejectsTheModule(t *testing.T, s *stage) {
	check(t, os.WriteFile(filepath.Join(filepath.Dir(s.Config), "spillway.data", "guard.wasm"), []byte("no module"), 0o600))
	check(t, syscall.Kill(s.envoyPID(), syscall.SIGKILL))
	testenv.Eventually(t, "the next Envoy to reject the module, and serve", func() bool {
		return strings.Contains(s.log(), "Envoy rejected an update") && s.chat(ana, "openai").Status == http.StatusOK
	})
	onlyAFewEventsReachSpillway(t, s, false)
	theBulkOfLargeAnswersStaysInsideEnvoy(t, s, false)
}

// lockstep is a stream of which the test plays both ends.
type lockstep struct {
	t      *testing.T
	call   stepwise
	pieces chan string
	resp   *http.Response
	// isWhole is set for an answer that is one JSON value.
	isWhole bool
}

// dropConnection is the piece at which the provider breaks off.
const dropConnection = "drop the connection"

func (s *stage) lockstep(t *testing.T, p protocol, f form) *lockstep {
	l := &lockstep{t: t, pieces: make(chan string, 1)}
	l.call = s.send(t, p, f, s.scripted(http.HandlerFunc(l.provide))...)
	return l
}

func (l *lockstep) provide(w http.ResponseWriter, r *http.Request) {
	playing(http.StatusOK, !l.isWhole, "", 1)(w, r)
	for {
		select {
		case <-r.Context().Done():
			return
		case piece, more := <-l.pieces:
			if !more {
				return
			}
			if piece == dropConnection {
				panic(http.ErrAbortHandler)
			}
			_, _ = io.WriteString(w, piece)
			_ = http.NewResponseController(w).Flush()
		}
	}
}

// pass has the provider send each event, and the client get it unchanged.
func (l *lockstep) pass(events ...string) {
	l.t.Helper()
	for _, event := range events {
		l.pieces <- event
		l.expect(event)
	}
}

// expect reads what the client must get next.
func (l *lockstep) expect(want string) {
	l.t.Helper()
	if l.resp == nil {
		var err error
		l.resp, err = l.call.response()
		check(l.t, err)
	}
	got := make([]byte, len(want))
	if _, err := io.ReadFull(l.resp.Body, got); err != nil || string(got) != want {
		l.t.Fatalf("want %.300q, got %.300q and %v", want, got, err)
	}
}

// end has the provider send the last pieces and end its body, and returns the rest of what the client gets.
func (l *lockstep) end(pieces ...string) reply {
	for _, piece := range pieces {
		l.pieces <- piece
	}
	close(l.pieces)
	return finish(l.resp, nil)
}

func (l *lockstep) id() string { return l.resp.Header.Get("x-request-id") }

var wholeEvent = regexp.MustCompile(`(?s).*?\n\r?\n`)

// eventsOf cuts a stream after each blank line. rest is what follows the last.
func eventsOf(stream string) (events []string, rest string) {
	events = wholeEvent.FindAllString(stream, -1)
	return events, stream[len(strings.Join(events, "")):]
}

// textEvent has text that is estimated at two tokens.
const textEvent = `data: {"choices":[{"delta":{"content":"12345678"}}]}` + "\n\n"

const (
	usageEvent = `data: {"choices":[],"usage":{"prompt_tokens":70,"completion_tokens":33}}` + "\n\n"
	doneEvent  = "data: [DONE]\n\n"
)

// underWay is a chat stream that has had ten events of text.
func (s *stage) underWay(t *testing.T, p protocol) *lockstep {
	l := s.lockstep(t, p, form{chatWire, true}.saying(longPrompt))
	l.pass(slices.Repeat([]string{textEvent}, 10)...)
	return l
}

var sentToSpillway = regexp.MustCompile(`ext_proc.stream_msgs_sent: (\d+)`)

func (g *gateway) messagesToSpillway() int {
	count, err := strconv.Atoi(sentToSpillway.FindStringSubmatch(g.envoyAdmin("/stats?filter=^http.spillway.ext_proc"))[1])
	check(g.tb, err)
	return count
}

func (g *gateway) bypassedBytes() float64 { return g.metric("spillway_bypassed_bytes_total") }

// expectBypassWasTaken keeps a test under load from passing with every event read by Spillway.
func (g *gateway) expectBypassWasTaken() {
	g.tb.Helper()
	bypassed := g.bypassedBytes()
	g.tb.Logf("%.0f bytes took the bypass", bypassed)
	same(g.tb, "some bytes took the bypass", bypassed > 0, *bypassIn != "none")
}

func onlyAFewEventsReachSpillway(t *testing.T, s *stage, hasBypass bool) {
	const tokens = 200
	for _, f := range streamed(chatWire, completionsWire, responsesWire, messagesWire, geminiWire) {
		events, _ := eventsOf(simulated(f, simulator.Behaviour{InputTokens: 70, OutputTokens: tokens}))
		before := s.in(t).messagesToSpillway()
		l := s.lockstep(t, http1, f.showingUsage())
		l.pass(events...)
		r := l.end().expect(t, 200, "x-spillway-bypass", "")
		messages := s.in(t).messagesToSpillway() - before
		if bypassed := messages < tokens/4; bypassed != hasBypass {
			t.Errorf("%v: %d events took %d messages", f, len(events), messages)
		}
		same(t, f.String(), chargeOf(s.rowOf(t, r.ID())), charge{Ending: ledger.Complete, Input: 70, Output: tokens})
	}
}

func recordingsEventByEvent(t *testing.T, s *stage) {
	isNoStream := func(r recording) bool { return !r.Stream || r.Status != http.StatusOK }
	forEach(t, slices.DeleteFunc(readRecordings(t), isNoStream), func(t *testing.T, want recording) {
		events, rest := eventsOf(want.body(t))
		l := s.lockstep(t, http2c, want.form())
		l.pass(events...)
		r := l.end(rest).expect(t, 200)
		same(t, "the rest", r.Body, rest)
		want.check(t, s.rowOf(t, r.ID()))
	})
}

func usageStaysHiddenAfterOrdinaryEvents(t *testing.T, s *stage) {
	r := s.underWay(t, http1).end(usageEvent, doneEvent).expect(t, 200)
	same(t, "the rest", r.Body, doneEvent)
	same(t, "charge", chargeOf(s.rowOf(t, r.ID())), charge{Ending: ledger.Complete, Input: 70, Output: 33})
}

func secretsAreRedactedAfterOrdinaryEvents(t *testing.T, s *stage) {
	quoting, redacted := strings.Replace(textEvent, "5", stageKey, 1), strings.Replace(textEvent, "5", "[redacted]", 1)
	l := s.underWay(t, http1)
	l.pieces <- quoting
	l.expect(redacted)
	l.pass(textEvent, textEvent)

	keyAt := strings.Index(quoting, stageKey)
	l.pieces <- quoting[:keyAt+4]
	l.expect(redacted[:keyAt])
	l.pieces <- quoting[keyAt+4:]
	l.expect(redacted[keyAt:])
	l.pass(textEvent, textEvent, doneEvent)
}

func errorsAreScreenedAfterOrdinaryEvents(t *testing.T, s *stage) {
	r := s.underWay(t, http1).end("data: "+noQuotaError+"\n\n").expect(t, 200)
	same(t, "the error is the gateway's in "+r.Body, strings.Contains(r.Body, "refused the gateway's account"), true)
	estimatedCharge(t, s.rowOf(t, r.ID()), ledger.Failed, 20, 20)
}

func breaksAreChargedForEveryEvent(t *testing.T, s *stage) {
	forEach(t, bothProtocols, func(t *testing.T, p protocol) {
		dropped := s.underWay(t, p).end(dropConnection)
		same(t, "the client sees the break", dropped.Err != nil, true)
		estimatedCharge(t, s.rowOf(t, dropped.ID()), ledger.UpstreamCut, 20, 20)

		stopped := s.underWay(t, p).end().expect(t, 200)
		same(t, "the client is told in "+stopped.Body, strings.Contains(stopped.Body, "upstream_cut"), true)
		estimatedCharge(t, s.rowOf(t, stopped.ID()), ledger.UpstreamCut, 20, 20)

		// A hang-up is charged for its time too, so only the provider's own count shows what was seen.
		for _, leave := range []func(stepwise){stepwise.reset, stepwise.stop, stepwise.hangUp} {
			l := s.lockstep(t, p, form{chatWire, true}.showingUsage())
			l.pass(textEvent, textEvent, textEvent, usageEvent)
			leave(l.call)
			same(t, "charge", chargeOf(s.rowOf(t, l.id())), charge{Ending: ledger.ClientLeft, Input: 70, Output: 33})
		}
	})
}

// Chunks that follow each other at once meet the bypass as it opens, and while Spillway still has some.
func burstsKeepTheirOrder(t *testing.T, s *stage) {
	l, sent := s.underWay(t, http2c), 10
	for round := range 60 {
		var burst string
		for i := range 1 + round%7 {
			sent++
			event := strings.Replace(textEvent, "12345678", strconv.Itoa(10_000_000+sent), 1)
			cut := 0
			if (round+i)%5 == 0 {
				cut = 20
			}
			l.pieces <- event[:cut]
			l.pieces <- event[cut:]
			burst += event
		}
		l.expect(burst)
	}
	r := l.end(doneEvent).expect(t, 200)
	estimatedCharge(t, s.rowOf(t, r.ID()), ledger.Complete, int64(2*sent), int64(2*sent))
}

// After an event that took the bypass, Envoy puts the next chunk in the call's buffer, and cuts the call if it
// does not fit. So that buffer must stay larger than any one read from a provider.
func floodsMayFollowOrdinaryEvents(t *testing.T, s *stage) {
	const events = 20_000
	forEach(t, bothProtocols, func(t *testing.T, p protocol) {
		l := s.underWay(t, p)
		l.pass(strings.Repeat(textEvent, events), textEvent, textEvent)
		const tokens = 2 * (10 + events + 2)
		estimatedCharge(t, s.rowOf(t, l.end(doneEvent).expect(t, 200).ID()), ledger.Complete, tokens, tokens)
	})
}

func keepAlivesFollowOrdinaryEvents(t *testing.T, s *stage) {
	l := s.underWay(t, http1)
	l.expect(": keep-alive\n\n")
	l.pass(textEvent, textEvent, textEvent)
	estimatedCharge(t, s.rowOf(t, l.end(doneEvent).ID()), ledger.Complete, 26, 26)
}
