package integration

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

func TestTrust(t *testing.T) {
	t.Parallel()
	startStage(t, fmt.Sprintf(`
  - {name: dear, model: m, upstream_model: dear-model, url: PROVIDER/dear, provider: databricks}
  - {name: full, model: m, url: PROVIDER/429}
  - {name: down, model: m, url: "http://127.0.0.1:%d", provider: databricks}`, testenv.FreePort(t)), `
  - {name: private, can_query: [user:bob], destinations: [dear]}
  - {name: down, can_query: [everyone], destinations: [down]}
  - {name: spilling, can_query: [everyone], destinations: [full], fallbacks: [openai]}
  - {name: team, can_query: [group:research], destinations: [dear], rate_limits: {service: {qpm: 1, per: day}, users: {bob: {qpm: 5}}}}`,
	).run(t, map[string]func(*testing.T, *stage){
		"ambiguous JSON is refused":             ambiguousJSONIsRefused,
		"what was authorised is what is sent":   whatWasAuthorisedIsSent,
		"refusals tell only what they must":     refusalsTellOnlyWhatTheyMust,
		"a provider's headers stay private":     providersHeadersStayPrivate,
		"a client's headers steer nothing":      clientsHeadersSteerNothing,
		"a client cannot choose its request id": clientCannotChooseItsRequestID,
	})
}

func holdsNone(t *testing.T, what, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if at := strings.Index(text, secret); at >= 0 {
			t.Errorf("%s holds %q: %q", what, secret, text[max(0, at-100):min(len(text), at+100)])
		}
	}
}

func ambiguousJSONIsRefused(t *testing.T, s *stage) {
	forEach(t, bothWays(tieredWires...), func(t *testing.T, f form) {
		fields := []string{
			`"model":"private"`, `"Model":"private"`, `"mod\u0065l":"private"`,
			`"service_tier":"default","service_tier":"priority"`, `"Service_Tier":"priority"`, `"service_tier":["priority"]`,
			`"x":1}{"model":"private"`, `"x":1,`, `/**/"x":1`,
		}
		if f.wire != geminiWire {
			fields = append(fields, `"stream":false,"stream":true`, `"STREAM":true`, `"stream":"true"`, `"stream":1`, `"ſtream":true`)
		}
		for _, field := range fields {
			if r := s.post(cat, f.target(), f.with(field).body()); r.Status != 400 || r.JSON("error.message").Str == "" {
				t.Errorf("%s: %v", field, r)
			}
		}
	})
}

func whatWasAuthorisedIsSent(t *testing.T, s *stage) {
	const rest = `"messages" : [{"model":"private","content":"\"model\":\"private\" \u00e9 é","service_tier":"priority"}], "seed":12345678901234567890,"top_p":1.0e0`
	r := s.post(cat, chatPath+"?model=private&service_tier=priority", "\ufeff{\r\n"+rest+`,"model":"open\u0061i","service_tier":"pri\u006frity"}`)
	seen := s.seen(t, r.expect(t, 200, "x-spillway-reason", "priority_not_entitled").ID())
	same(t, "body", seen.Body, "{\r\n"+rest+`,"model":"m","service_tier":"default"}`)
	same(t, "query", seen.Query, "")

	seen = s.seen(t, s.post(cat, "/serving-endpoints/openai/invocations", chatBody("private")).expect(t, 200, "x-spillway-endpoint", "openai").ID())
	same(t, "model", seen.Model, "m")
}

func refusalsTellOnlyWhatTheyMust(t *testing.T, s *stage) {
	s.chat(bob, "team").expect(t, 200)
	forEach(t, bothWays(tieredWires...), func(t *testing.T, f form) {
		for service, status := range map[string]int{"private": 403, "team": 429, "absent": 404, "down": 503} {
			r := s.ask(f.to(service).saying("my-own-words")).expect(t, status, "content-type", "application/json")
			holdsNone(t, service, fmt.Sprint(r.Header, r.Body), "bob", "127.0.0.1", "dear", "my-own-words", "envoy", "Envoy", ana)
		}
	})
}

func providersHeadersStayPrivate(t *testing.T, s *stage) {
	const private = "for-the-account-holder"
	b := simulator.Behaviour{Header: http.Header{}}
	for _, name := range []string{
		"openai-organization", "anthropic-organization-id", "set-cookie", "server", "location", "x-ratelimit-remaining-tokens",
		"x-spillway-tier", "x-spillway-reason", "x-spillway-lane", "x-spillway-call", "x-envoy-decorator-operation",
	} {
		b.Header.Set(name, private)
	}
	b.Header.Set("x-request-id", "theirs")
	for _, b.Status = range []int{200, 307, 400, 429} {
		forEach(t, bothWays(chatWire), func(t *testing.T, f form) {
			r := s.ask(f, s.behaving(b)...)
			r.expect(t, b.Status, "x-spillway-upstream-request-id", "theirs", "x-spillway-lane", "", "x-spillway-call", "")
			holdsNone(t, "the response", fmt.Sprint(r.Header), private)
			same(t, "status", s.rowOf(t, r.ID()).Status, b.Status)
		})
	}
}

func clientsHeadersSteerNothing(t *testing.T, s *stage) {
	steering := []string{
		"x-envoy-max-retries", "0", "x-envoy-upstream-rq-timeout-ms", "1", "x-envoy-upstream-rq-per-try-timeout-ms", "1",
		"x-envoy-original-path", "/dear", "x-envoy-internal", "true", "x-forwarded-for", "127.0.0.1",
		"x-spillway-service", "private", "x-spillway-written-for", "dear", "x-spillway-most-bytes", "1", "x-spillway-lane", "dear", "x-spillway-guard", "1",
		"x-spillway-tier", "priority", "x-spillway-call", "1", "x-vertex-ai-llm-shared-request-type", "priority",
		"openai-project", "another", "x-ms-spillover-deployment", "dear", "x-http-method-override", "DELETE", "cookie", "a=b",
	}
	script := s.behaving(simulator.Behaviour{FirstToken: 20 * time.Millisecond})
	forEach(t, bothWays(chatWire, responsesWire), func(t *testing.T, f form) {
		for _, service := range []string{"openai", "spilling"} {
			r := s.post(cat, f.target(), f.to(service).body(), slices.Concat(script, steering)...)
			r.expect(t, 200, "x-spillway-endpoint", "openai", "x-spillway-tier", "standard")
			same(t, "service", s.billed(t, r).Service, service)
			seen := s.seen(t, r.ID())
			same(t, "what the provider got", []string{seen.Path, seen.Model, seen.Tier}, []string{f.target(), "m", "default"})
			for pair := range slices.Chunk(steering, 2) {
				same(t, pair[0], seen.Header.Get(pair[0]), "")
			}
		}
	})
}

func clientCannotChooseItsRequestID(t *testing.T, s *stage) {
	first := s.ask(form{wire: chatWire}).expect(t, 200).ID()
	second := s.post(cat, chatPath, chatBody("openai"), "x-request-id", first).expect(t, 200).ID()
	same(t, "principals", []string{s.rowOf(t, first).Principal, s.rowOf(t, second).Principal}, []string{"ana", "cat"})
}

func TestMistypedSettingStopsTheStart(t *testing.T) {
	t.Parallel()
	g := newGateway(t, `endpoints: [{name: e, model: m, url: "http://127.0.0.1:1"}]
services:
  - {name: chat, destinations: [e], rate_limits: {service: {tmp: 5}}}`)
	output := expectFailure(t, "spillway.yaml:4", "run", "--config", g.Config, "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0")
	if !strings.Contains(output, "tpm") {
		t.Errorf("want a suggestion, got %s", output)
	}
}

func TestKeysAndPromptsAreKeptNowhere(t *testing.T) {
	t.Parallel()
	const prompt, wrongKey, answer = "a-confidential-prompt", "a-mistyped-key-0123456789", "made up reply"
	secrets := []string{prompt, wrongKey, answer, ana, admin, stageKey}
	data := t.TempDir()
	s := startSupervisedStage(t, "", "", "--data", data, "--log-level", "debug")
	forEach(t, bothWays(allWires...), func(t *testing.T, f form) {
		f = f.saying(prompt)
		for _, r := range []reply{
			s.ask(f), s.ask(f.to("absent")), s.ask(f.with(prompt)),
			s.ask(f, s.behaving(simulator.Behaviour{CutAfter: 9})...), s.ask(f, s.behaving(simulator.Behaviour{Status: 500})...),
			s.post(wrongKey, f.target(), f.body()), s.post("", form{wire: geminiWire}.target()+"?key="+ana, "{"+prompt),
		} {
			if r.ID() != "" {
				holdsNone(t, "a row", fmt.Sprint(s.rowOf(t, r.ID())), secrets...)
			}
		}
		s.rowOf(t, s.hangUpWhenHeard(t, f))
	})
	holdsNone(t, "the metrics", send(http.MethodGet, s.Admin+"/metrics", admin, "").expect(t, 200).Body, secrets...)
	for _, page := range []string{"/config_dump?include_eds", "/clusters", "/stats"} {
		text := s.envoyAdmin(page)
		same(t, page+" tells of the lanes", strings.Contains(text, "anthropic"), true)
		holdsNone(t, page, text, secrets...)
		for _, key := range []string{stageKey, "Bearer " + stageKey} {
			holdsNone(t, page, text, base64.StdEncoding.EncodeToString([]byte(key)))
		}
	}

	// While it runs the rows are in the write-ahead log, and afterwards in the database.
	readData := func() {
		var all []byte
		check(t, filepath.WalkDir(data, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				var content []byte
				content, err = os.ReadFile(path)
				all = append(all, content...)
			}
			return err
		}))
		same(t, "the data tells of the calls", strings.Contains(string(all), "anthropic"), true)
		holdsNone(t, "the data folder", string(all), secrets...)
	}
	readData()
	s.stop(syscall.SIGTERM)
	readData()
	holdsNone(t, "the log", s.log(), secrets...)
}
