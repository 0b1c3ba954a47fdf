package integration

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/andybalholm/brotli"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// send makes the whole request, and leaves its response unread.
func (s *stage) send(t *testing.T, p protocol, f form, headers ...string) stepwise {
	t.Helper()
	c, err := s.begin(p, ana, f.target(), len(f.body()), headers...)
	check(t, err)
	t.Cleanup(c.hangUp)
	c.write([]byte(f.body()))
	c.end(false)
	return c
}

// endless streams events for as long as they are taken.
func endless(w http.ResponseWriter, r *http.Request) {
	events := strings.SplitAfter(simulated(form{chatWire, true}, simulator.Behaviour{OutputTokens: 1}), "\n\n")
	batch := strings.Repeat(events[1], 200)
	playing(http.StatusOK, true, batch, len(batch))(w, r)
	for {
		if _, err := io.WriteString(w, batch); err != nil {
			return
		}
	}
}

func TestAnUnreadStreamIsCutAndAQuietOneIsNot(t *testing.T) {
	inBackground(t, unreadStreamIsCutAndAQuietOneIsNot)
}

func unreadStreamIsCutAndAQuietOneIsNot(t *testing.T) {
	s := startPlainStage(t, "  - {name: narrow, model: m, url: PROVIDER, max_concurrent: 2, max_wait: 60s}",
		"  - {name: narrow, can_query: [everyone], destinations: [narrow]}")
	f := form{chatWire, true}

	// This one has passed enough to be watched, and is then silent for longer than the others last.
	resume := make(chan struct{})
	quiet, err := s.send(t, http2c, f, s.behaving(simulator.Behaviour{OutputTokens: 2000, Gate: resume, GateAfter: 1500})...).response()
	check(t, err)
	quietReply := make(chan reply, 1)
	go func() { quietReply <- finish(quiet, nil) }()

	began := time.Now()
	var ids []string
	for _, p := range bothProtocols {
		resp, err := s.send(t, p, f.to("narrow"), s.scripted(http.HandlerFunc(endless))...).response()
		check(t, err)
		ids = append(ids, resp.Header.Get("x-request-id"))
	}
	s.chat(bob, "narrow").expect(t, http.StatusOK)
	same(t, "a slot was freed too soon", time.Since(began) < 30*time.Second, false)
	for _, id := range ids {
		same(t, "ending", s.row(id).Ending, ledger.ClientLeft)
	}
	close(resume)
	s.billed(t, <-quietReply)
}

// Envoy crashes if a cluster's filter holds a finished response while the client's connection is backed up.
func TestShortAnswersBesideABackedUpStream(t *testing.T) {
	t.Parallel()
	s := startStage(t, "  - {name: failing, model: m, url: PROVIDER/429}",
		"  - {name: ladder, can_query: [everyone], destinations: [openai], fallbacks: [failing]}")
	f := form{chatWire, true}
	c := s.send(t, http2c, f, s.scripted(http.HandlerFunc(endless))...).(*http2Call)
	c.openWindows()
	// The client reads nothing, so the connection's buffer is soon full.
	time.Sleep(time.Second)

	var arrived, answered atomic.Int64
	const calls = 60
	// No call is answered until all have come. Otherwise the failures could rest the lane for the later ones.
	gathered := make(chan struct{})
	for i := range calls {
		status := []int{http.StatusOK, http.StatusBadRequest, http.StatusInternalServerError}[i%3]
		body := simulated(f, simulator.Behaviour{OutputTokens: 1})
		c.sendBeside(uint32(3+2*i), f.to("ladder").body(), s.scripted(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if arrived.Add(1) == calls {
				close(gathered)
			}
			select {
			case <-gathered:
			case <-t.Context().Done():
			}
			w.Header().Set("content-length", fmt.Sprint(len(body)))
			playing(status, true, body, len(body))(w, r)
			answered.Add(1)
		}))...)
	}
	testenv.Eventually(t, "the provider to answer", func() bool { return answered.Load() == calls })
	s.chat(bob, "openai").expect(t, http.StatusOK)
	c.hangUp()
	s.rowsOnceThereAre(calls + 2)
	same(t, "Envoy crashed", strings.Contains(s.log(), "Caught"), false)
}

// Spillway meters an answer more slowly than Envoy can read it, and Envoy must not store the difference.
func TestLargeAnswersAreHeldBackWhateverTheRequestsFraming(t *testing.T) {
	t.Parallel()
	s := startPlainStage(t, "", "")
	f := form{wire: embeddingsWire}
	for name, headers := range map[string][]string{"sized": nil, "unsized": nil, "compressed": {"content-encoding", "gzip"}, "events": nil} {
		body, length, contentType := f.body(), len(f.body()), "application/json"
		switch name {
		case "events":
			contentType = "text/event-stream"
		case "unsized":
			length = unknownLength
		case "compressed":
			body = gzipped(body)
			length = len(body)
		}
		asked, stopped, taken := make(chan struct{}), make(chan struct{}), make(chan int)
		c, err := s.begin(http1, ana, f.target(), length, append(headers, s.scripted(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			close(asked)
			<-stopped
			w.Header().Set("content-type", contentType)
			taken <- writeUntilBlocked(w)
		}))...)...)
		check(t, err)
		c.write([]byte(body))
		c.end(false)

		// With Spillway stopped, all that the provider gets rid of is in Envoy and the sockets.
		<-asked
		check(t, s.cmd.Process.Signal(syscall.SIGSTOP))
		close(stopped)
		between(t, name+": MiB taken", int64(<-taken>>20), 0, 16)
		check(t, s.cmd.Process.Signal(syscall.SIGCONT))
		c.hangUp()
	}
}

// writeUntilBlocked returns how many bytes were taken before a write had to wait for a second.
func writeUntilBlocked(w http.ResponseWriter) (written int) {
	piece := bytes.Repeat([]byte("0.12345,"), 8<<10)
	for written < 64<<20 {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Second))
		if _, err := w.Write(piece); err != nil {
			break
		}
		written += len(piece)
	}
	return written
}

func TestACrashOfEnvoyIsLoggedWithItsBacktrace(t *testing.T) {
	t.Parallel()
	s := startPlainStage(t, "", "")
	check(t, syscall.Kill(s.envoyPID(), syscall.SIGSEGV))
	testenv.Eventually(t, "Envoy to be restarted", func() bool { return strings.Contains(s.log(), "restarting Envoy") })
	for _, want := range []string{"Caught Segmentation fault", "#1: ["} {
		same(t, "the log has "+want, strings.Contains(s.log(), want), true)
	}
}

func TestEnvoyShedsLoadWhenItIsShortOfMemory(t *testing.T) {
	t.Parallel()
	s := startPlainStage(t, "", "", "--envoy-heap", "96MiB", "--request-memory", "1GiB")
	// The connection is open already, since an Envoy that is shorter still accepts none.
	shared := h2cClient(t)
	ask := func() reply { return finish(shared.Do(s.piecemeal(t.Context(), t, form{wire: chatWire}))) }
	ask().expect(t, http.StatusOK)

	var uploads []stepwise
	testenv.Eventually(t, "Envoy to turn a call away", func() bool {
		c, err := s.begin(http1, ana, chatPath, 8<<20)
		check(t, err)
		uploads = append(uploads, c)
		go c.write(make([]byte, 4<<20))
		time.Sleep(50 * time.Millisecond)
		return strings.Contains(ask().JSON("error.message").Str, "short of memory")
	})
	for _, c := range uploads {
		c.reset()
	}
	testenv.Eventually(t, "Envoy to recover", func() bool { return ask().Status == http.StatusOK })
}

func keyInAnErrorWithStatus200(t *testing.T, s *stage) {
	const failure = `{"error":{"message":"bad credential ` + stageKey + `"}}`
	event := strings.SplitAfter(simulated(form{chatWire, true}, simulator.Behaviour{OutputTokens: 1}), "\n\n")[1]
	for _, piece := range []int{1, 1000} {
		for _, r := range []reply{
			s.ask(form{wire: chatWire}, s.scripted(playing(200, false, failure, piece))...),
			s.ask(form{chatWire, true}, s.scripted(playing(200, true, "data: "+failure+"\n\n", piece))...),
			s.ask(form{chatWire, true}, s.scripted(playing(200, true, event+"data: "+failure+"\n\n", piece))...),
			s.post(ana, "/mcp/tools", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, s.scripted(playing(200, false, failure, piece))...),
		} {
			if !strings.Contains(r.expect(t, 200).Body, "bad credential [redacted]") {
				t.Errorf("the client got %v", r)
			}
		}
	}
}

func keyInAHeader(t *testing.T, s *stage) {
	r := s.ask(form{wire: chatWire}, s.behaving(simulator.Behaviour{Header: http.Header{
		"Request-Id": {stageKey}, "Mcp-Note": {"for " + stageKey}, "Mcp-Other": {"kept"},
	}})...).expect(t, 200, "mcp-other", "kept")
	same(t, "the key is in the headers", strings.Contains(fmt.Sprint(r.Header), stageKey), false)
}

func encodingsThatWereNotAskedFor(t *testing.T, s *stage) {
	encoded := func(encoding string, status int, f form, body string) reply {
		return s.ask(f, s.scripted(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("content-encoding", encoding)
			playing(status, f.stream, body, 50)(w, r)
		}))...)
	}
	forEach(t, bothWays(chatWire), func(t *testing.T, f form) {
		body := simulated(f, simulator.Behaviour{InputTokens: 70, OutputTokens: 3})
		var compressed bytes.Buffer
		w := brotli.NewWriter(&compressed)
		_, _ = io.WriteString(w, body)
		check(t, w.Close())
		r := encoded("br", 200, f.showingUsage(), compressed.String()).expect(t, 200, "content-encoding", "")
		same(t, "body", r.Body, body)
		same(t, "charge", chargeOf(s.rowOf(t, r.ID())), charge{Ending: ledger.Complete, Input: 70, Output: 3})

		r = encoded("unknown", 200, f, body).expect(t, http.StatusBadGateway)
		same(t, "code", r.JSON("error.code").Str, "upstream_unreadable")
		row := s.rowOf(t, r.ID())
		same(t, "row", []any{row.Status, row.Ending}, []any{http.StatusBadGateway, ledger.UpstreamCut})
		same(t, "code", encoded("unknown", 400, f, body).expect(t, 400).JSON("error.code").Str, "upstream_unreadable")
	})
	r := encoded("gzip", 200, form{wire: chatWire}, "this is not gzip").expect(t, http.StatusBadGateway)
	same(t, "code", r.JSON("error.code").Str, "upstream_unreadable")
}

func TestALaneIsGuardedOnceItJoinsALadder(t *testing.T) {
	t.Parallel()
	first := startProvider(t, simulator.Options{Hook: always(simulator.Behaviour{ErrorEvent: true})})
	second := startProvider(t, simulator.Options{})
	file := func(fallbacks string) string {
		return `
models: [{name: m}]
endpoints:
  - {name: first, model: m, url: '` + first.URL + `'}
  - {name: second, model: m, url: '` + second.URL + `'}
  - {name: third, model: m, url: '` + second.URL + `'}
services:
  - {name: other, destinations: [second], fallbacks: [third]}
  - {name: chat, can_query: [everyone], destinations: [first], fallbacks: [` + fallbacks + `]}`
	}
	g := startOnWarmEnvoy(t, file(""))
	g.chat(ana, "chat", `"stream":true`).expect(t, http.StatusOK, "x-spillway-endpoint", "first")
	g.edit(file("second"))
	g.chat(ana, "chat", `"stream":true`).expect(t, http.StatusOK, "x-spillway-endpoint", "second", "x-spillway-reason", "upstream_error")
}

// The guard comes to Envoy with the first ladder, and the edit is in force only once it is there.
// The test runs alone, so that Envoy has the CPU.
func TestTheFirstLadderIsGuardedFromItsFirstCall(t *testing.T) {
	first := startProvider(t, simulator.Options{Hook: always(simulator.Behaviour{ErrorEvent: true})})
	second := startProvider(t, simulator.Options{})
	var g *gateway
	// Spillway waits only so long for Envoy, which a busy machine may keep from compiling the guard in that time.
	testenv.Eventually(t, "an edit that Envoy confirms in time", func() bool {
		g = startGateway(t, oneEndpoint(second.URL)+limitedService("chat", `{}`))
		g.edit(twoLanes(first, second, ""))
		return !strings.Contains(g.log(), "has not yet confirmed")
	})
	g.chat(ana, "chat", `"stream":true`).expect(t, http.StatusOK, "x-spillway-endpoint", "second", "x-spillway-reason", "upstream_error")
}
