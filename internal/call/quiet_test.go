package call

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/guard"
)

func TestAKeepAliveGoesOnlyBetweenEvents(t *testing.T) {
	for sent, want := range map[string]bool{
		"data: a\n\n": true, "data: a\r\n\r\n": true, "data: a\r\r": true,
		"": false, "data: a": false, "event: a\n": false, "data: a\r\n": false, "data: a\r\n\r": false,
	} {
		a := &Answer{stream: true, headersSent: true}
		for i := range len(sent) {
			a.sent.add([]byte{sent[i]})
		}
		if first, second := a.IsQuiet(), a.IsQuiet(); first || second != want {
			t.Errorf("after %q the checks gave %v and %v", sent, first, second)
		}
	}
}

func TestAWholeAnswerGetsNoKeepAliveAfterABlankLine(t *testing.T) {
	a := &Answer{headersSent: true}
	a.sent.add([]byte("{\n\n"))
	if first, second := a.IsQuiet(), a.IsQuiet(); first || second {
		t.Errorf("the checks gave %v and %v", first, second)
	}
}

func TestALanesKeepAlivesReachTheClientOfAnotherAPI(t *testing.T) {
	const anthropic = `{"model":"s","max_tokens":9,"messages":[{"role":"user","content":"Hi"}]`
	for _, c := range []struct {
		path, body string
		wanted     bool
	}{
		{"/v1/messages", anthropic + `,"stream":true}`, true},
		{"/v1/messages", anthropic + `}`, false},
		{"/model/s/converse-stream", `{"messages":[{"role":"user","content":[{"text":"Hi"}]}]}`, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(catalogtest.Build(t, `
endpoints: [{name: e, model: m, url: "http://127.0.0.1:1", apis: [chat]}]
services: [{name: s, can_query: [everyone], destinations: [e]}]
users: [{name: ana}]`))
			_, a := w.answered(t, c.path, c.body, "text/event-stream")
			check := func(when, chunk string, want bool) {
				out, _, _ := a.Write([]byte(chunk), false)
				if got := a.RelaysKeepAlive(out); got != want {
					t.Errorf("%s, %s, a keep-alive is relayed: %t", c.body, when, got)
				}
			}
			const comment = ": waiting\n\n"
			check("while the headers wait", comment, false)
			pass(guard.LongestHold)
			a.Expire()
			a.Headers(nil)
			if got := a.IsQuiet(); got != c.wanted {
				t.Errorf("%s can take a keep-alive of Spillway's own: %t", c.body, got)
			}
			check("before the first event", comment, c.wanted)
			pass(time.Minute)
			check("for an event", textEvent, false)
			check("right after an event", comment, false)
			pass(time.Minute)
			check("after a silence", comment, c.wanted)
		})
	}
}
