package integration

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

// witness is a server that remembers each request under its id and the first part of its path, and so
// stands for several lanes. It refuses a call whose prompt is "refuse" and that first part.
type witness struct{ requests sync.Map }

type witnessed struct {
	header     http.Header
	host, body string
}

func (w *witness) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	lane := strings.Split(r.URL.Path, "/")[1]
	w.requests.Store(lane+r.Header.Get("x-request-id"), witnessed{r.Header, r.Host, string(body)})
	for _, name := range []string{"x-team-answer", "x-codex-turn-state", "x-codex-credits-balance"} {
		out.Header().Set(name, lane)
	}
	out.Header().Set("x-team-echo", r.Header.Get("x-lane-key"))
	switch {
	case strings.Contains(string(body), `"refuse `+lane+`"`):
		out.WriteHeader(http.StatusInternalServerError)
	case gjson.GetBytes(body, "stream").Bool():
		out.Header().Set("content-type", "text/event-stream")
		fmt.Fprint(out, `data: {"choices":[{"delta":{"content":"Hello there"},"finish_reason":"stop"}]}`+"\n\n")
		if gjson.GetBytes(body, "stream_options.include_usage").Bool() || strings.Contains(string(body), "unasked") {
			fmt.Fprint(out, `data: {"choices":[],"usage":{"prompt_tokens":70,"completion_tokens":7}}`+"\n\n")
		}
		fmt.Fprint(out, "data: [DONE]\n\n")
	default:
		out.Header().Set("content-type", "application/json")
		fmt.Fprintf(out, `{"key":%q,"project":%q}`, r.Header.Get("x-lane-key"), r.Header.Get("openai-project"))
	}
}

// saw returns what a lane got of a call, and checks its headers, given as name and value in turn.
func (w *witness) saw(tb testing.TB, lane string, r reply, headers ...string) witnessed {
	tb.Helper()
	found, ok := w.requests.Load(lane + r.ID())
	if !ok {
		tb.Fatalf("%s never had the call: %v", lane, r)
	}
	request := found.(witnessed)
	for i := 0; i < len(headers); i += 2 {
		if got := strings.Join(request.header.Values(headers[i]), ", "); got != headers[i+1] {
			tb.Errorf("%s got %s: %q, want %q", lane, headers[i], got, headers[i+1])
		}
	}
	return request
}

func TestEachLaneGetsOnlyItsOwnHeadersAndOptions(t *testing.T) {
	t.Parallel()
	const laneKey, project = "lane-key-0123456789", "proj_0123456789abc"
	w := &witness{}
	url := serve(t, w).URL
	// Each call that falls back has endpoints of its own, so that no lane is resting.
	orders := [][2]string{{"own", "plain"}, {"plain", "own"}}
	streamOptions := []string{"", `{"include_usage":true,"other":1}`}
	endpoints, services := "endpoints:\n", "services:\n"
	for i := range len(orders) * len(streamOptions) {
		endpoints += fmt.Sprintf(`  - {name: plain%[1]d, model: m, url: '%[2]s/plain'}
  - name: own%[1]d
    model: m
    provider: vllm
    url: %[2]s/own
    stream_usage: false
    forward_headers: [X-Team-*]
    headers: {X-Lane-Key: %[3]s, OpenAI-Project: %[4]s, User-Agent: fixed, X-Number: 1.10, X-Format: '%%REQ(host)%% 5%%'}
`, i, url, laneKey, project)
		services += fmt.Sprintf("  - {name: s%[1]d, can_query: [everyone], destinations: [%[2]s%[1]d], fallbacks: [%[3]s%[1]d]}\n",
			i, orders[i%2][0], orders[i%2][1])
	}
	g := startOnWarmEnvoy(t, endpoints+fmt.Sprintf(`  - {name: claude, model: m, provider: anthropic, url: '%[1]s/claude'}
  - {name: gemini, model: m, provider: gemini, url: '%[1]s/gemini'}
%[2]s  - {name: agents, can_query: [everyone], destinations: [claude], fallbacks: [gemini]}
  - {name: google, can_query: [everyone], destinations: [gemini], fallbacks: [claude]}
  - {name: tools, can_query: [everyone], mcp: {url: '%[1]s/tools', headers: {X-Api-Key: %[3]s}, forward_headers: [x-team-name]}}
`, url, services, laneKey))

	fromClient := []string{
		"user-agent", "client", "x-team-name", "search", "x-team-token", "private", "x-lane-key", "forged",
		"x-codex-window-id", "w1", "session_id", "s1", "x-codex-routing-hint", "tier=priority",
		"x-claude-code-session-id", "c1", "x-gemini-api-privileged-user-id", "g1",
	}
	never := []string{"x-team-token", "", "x-codex-routing-hint", "", "x-claude-code-session-id", "", "authorization", ""}
	toLane := map[string][]string{
		"own": append([]string{
			"user-agent", "fixed", "x-team-name", "search", "x-lane-key", laneKey, "x-number", "1.10",
			"x-format", "%REQ(host)% 5%", "x-codex-window-id", "", "session_id", "",
		}, never...),
		"plain": append([]string{
			"user-agent", "client", "x-team-name", "", "x-lane-key", "", "x-number", "", "openai-project", "",
			"x-codex-window-id", "w1", "session_id", "s1",
		}, never...),
	}
	toClient := map[string][]string{
		"own":   {"x-team-answer", "own", "x-team-echo", "", "x-codex-turn-state", ""},
		"plain": {"x-team-answer", "", "x-codex-turn-state", "plain", "x-codex-credits-balance", ""},
	}

	t.Run("first lane", func(t *testing.T) {
		r := g.post(ana, chatPath, chatBody("s0"), fromClient...).expect(t, http.StatusOK, toClient["own"]...)
		w.saw(t, "own", r, toLane["own"]...)
		if r.JSON("key").Str != "[redacted]" || r.JSON("project").Str != project {
			t.Errorf("want the key redacted and the project left alone: %v", r)
		}
		r = g.post(ana, chatPath, promptBody("s0", "unasked", `"stream":true`)).expect(t, http.StatusOK)
		if row := g.row(r.ID()); row.Estimated || row.InputTokens != 70 {
			t.Errorf("usage that came unasked was not read: %+v", row)
		}
	})
	t.Run("fallback", func(t *testing.T) {
		for i := range len(orders) * len(streamOptions) {
			first, second, options := orders[i%2][0], orders[i%2][1], streamOptions[i/2]
			fields, wantOptions := []string{`"stream":true`}, `{"include_usage":true}`
			if options != "" {
				fields, wantOptions = append(fields, `"stream_options":`+options), options
			}
			r := g.post(ana, chatPath, promptBody(fmt.Sprint("s", i), "refuse "+first, fields...), fromClient...)
			r.expect(t, http.StatusOK, toClient[second]...)
			own, plain := w.saw(t, "own", r, toLane["own"]...), w.saw(t, "plain", r, toLane["plain"]...)
			if strings.Contains(own.body, "stream_options") || gjson.Get(plain.body, "stream_options").Raw != wantOptions {
				t.Errorf("with %s first, own got %s and plain %s", first, own.body, plain.body)
			}
			if row := g.row(r.ID()); row.Estimated != (second == "own") || row.OutputTokens == 0 {
				t.Errorf("with %s first, the row is %+v", first, row)
			}
		}
	})
	t.Run("other agents and MCP", func(t *testing.T) {
		const claudes, geminis = "x-claude-code-session-id", "x-gemini-api-privileged-user-id"
		r := g.post(ana, "/v1/messages", chatBody("agents"), fromClient...)
		w.saw(t, "claude", r, claudes, "c1", geminis, "", "x-codex-window-id", "")
		r = g.post(ana, "/v1beta/models/google:generateContent", `{"contents":[]}`, fromClient...)
		w.saw(t, "gemini", r, claudes, "", geminis, "g1", "x-codex-window-id", "")
		r = g.post(ana, "/mcp/tools", `{"jsonrpc":"2.0","id":1,"method":"ping"}`, fromClient...)
		w.saw(t, "tools", r, "x-api-key", laneKey, "x-team-name", "search", claudes, "", "x-codex-window-id", "")
	})
	t.Run("command line and console", func(t *testing.T) {
		o := operator{g, admin}
		o.ok("endpoints set made model=m url="+url+"/made headers.X-Lane-Key="+laneKey+" stream_usage=false", "********")
		o.ok(`endpoints set made headers.X-Config={"a":1} forward_headers=[x-team-*]`)
		o.ok("services set made destinations=[made] can_query=[everyone]")
		r := g.post(ana, chatPath, chatBody("made"), fromClient...)
		w.saw(t, "made", r, "x-lane-key", laneKey, "x-config", `{"a":1}`, "x-team-name", "search")

		console := openSession(g, admin)
		endpoint, service := console.get("endpoints/made"), console.get("services/tools")
		shows(t, endpoint, "X-Config, X-Lane-Key", "x-team-*", "Not asked for")
		shows(t, service, "X-Api-Key", "x-team-name")
		shown := g.envoyAdmin("/config_dump") + g.log() + o.ok("audit") + endpoint.Body + service.Body
		if strings.Contains(shown, laneKey) || strings.Contains(shown, project) {
			t.Error("a header's value is shown")
		}
	})
}

func TestKeyFilesAreFollowed(t *testing.T) {
	t.Parallel()
	w := &witness{}
	url := serve(t, w).URL
	g := newGateway(t, fmt.Sprintf(`
endpoints: [{name: e, model: m, url: '%s/e', upstream_key_file: data/key}]
services: [{name: chat, can_query: [everyone], destinations: [e]}]`, url))
	folder := filepath.Dir(g.Config)
	// mount replaces the folder data as Kubernetes does.
	mount := func(key string) {
		version := t.TempDir()
		check(t, os.WriteFile(version+"/key", []byte(key), 0o600))
		check(t, os.Symlink(version, folder+"/next"))
		check(t, os.Rename(folder+"/next", folder+"/data"))
	}
	modelKey := func() string { return w.saw(t, "e", g.chat(ana, "chat")).header.Get("authorization") }
	toolsKey := func() string {
		r := g.post(ana, "/mcp/tools", `{"jsonrpc":"2.0","id":1,"method":"ping"}`)
		return w.saw(t, "tools", r).header.Get("authorization")
	}
	becomes := func(sent func() string, key string) {
		testenv.Eventually(t, "the key "+key, func() bool { return sent() == "Bearer "+key })
	}
	mount("\ufefffile-key-1\r\n")
	g.start()
	becomes(modelKey, "file-key-1")
	mount("file-key-2\n")
	becomes(modelKey, "file-key-2")

	o := operator{g, admin}
	check(t, os.WriteFile(folder+"/tools.key", []byte("file-key-3"), 0o600))
	o.ok("services set tools can_query=[everyone] mcp.url=" + url + "/tools mcp.upstream_key_file=tools.key")
	becomes(toolsKey, "file-key-3")

	mount("")
	check(t, os.Remove(folder+"/tools.key"))
	testenv.Eventually(t, "both faults to be logged", func() bool {
		return strings.Contains(g.log(), "the file is empty") && strings.Contains(g.log(), "no such file")
	})
	o.ok("users set dora")
	if modelKey() != "Bearer file-key-2" || toolsKey() != "Bearer file-key-3" {
		t.Error("the last good keys did not stay")
	}
	check(t, os.WriteFile(folder+"/tools.key", []byte("file-key-4"), 0o600))
	becomes(toolsKey, "file-key-4")
	if strings.Contains(g.log()+g.envoyAdmin("/config_dump"), "file-key-") {
		t.Error("a key is shown")
	}
}
