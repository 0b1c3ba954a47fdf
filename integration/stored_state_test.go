package integration

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// account is a provider that puts its name in every id and signature, and refuses a request with any other.
type account struct {
	name string
	made atomic.Int64
	// full makes it answer 429.
	full     atomic.Bool
	lastBody atomic.Value
}

var accountsID = regexp.MustCompile(`"[a-z]+_([a-z]+)_\d+"`)

func (a *account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	a.lastBody.Store(string(body))
	if a.full.Load() {
		// A wait this short leaves the lane open for the next call.
		w.Header().Set("retry-after-ms", "0.001")
		http.Error(w, `{"error":{"code":"rate_limit_exceeded"}}`, http.StatusTooManyRequests)
		return
	}
	for _, id := range accountsID.FindAllSubmatch(body, -1) {
		if string(id[1]) != a.name {
			http.Error(w, `{"error":{"code":"made_elsewhere"}}`, http.StatusBadRequest)
			return
		}
	}
	suffix := fmt.Sprintf("_%s_%d", a.name, a.made.Add(1))
	write := func(text string) { fmt.Fprint(w, strings.ReplaceAll(text, "#", suffix)) }
	switch {
	case r.URL.Path == "/mcp":
		w.Header().Set("mcp-session-id", "session"+suffix)
		write(`{"jsonrpc":"2.0","id":1,"result":{}}`)
	case gjson.GetBytes(body, "stream").Bool():
		w.Header().Set("content-type", "text/event-stream")
		write(`data: {"type":"response.created","response":{"id":"resp#"}}` + "\n\n" +
			`data: {"type":"response.output_text.delta","delta":"Hi"}` + "\n\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	default:
		write(`{"id":"resp#","output":[{"type":"reasoning","id":"rs#","encrypted_content":"sealed#"},` +
			`{"type":"function_call","id":"fc#","call_id":"c","name":"f","arguments":"{}"}],` +
			`"usage":{"input_tokens":5,"output_tokens":5}}`)
	}
}

func TestStoredState(t *testing.T) {
	t.Parallel()
	east, west := &account{name: "east"}, &account{name: "west"}
	eastURL := serve(t, east).URL
	g := startOnWarmEnvoy(t, `
endpoints:
  - {name: east, model: m, url: "`+eastURL+`"}
  - {name: west, model: m, url: "`+serve(t, west).URL+`"}
services:
  - {name: s, can_query: [everyone], destinations: [east], fallbacks: [west]}
  - {name: only-west, can_query: [everyone], destinations: [west]}
  - {name: tools, can_query: [everyone], mcp: {url: "`+eastURL+`/mcp"}}`)
	const path, endpoint, reason = "/v1/responses", "x-spillway-endpoint", "x-spillway-reason"
	followUp := func(key, service, id string) reply {
		return g.post(key, path, fmt.Sprintf(`{"model":%q,"input":"More","previous_response_id":%q}`, service, id))
	}

	t.Run("a follow-up stays with its account", func(t *testing.T) {
		atEast := g.post(ana, path, `{"model":"s","input":"Hi"}`).expect(t, 200, endpoint, "east").JSON("id").Str
		atWest := g.post(ana, path, `{"model":"only-west","input":"Hi"}`).expect(t, 200).JSON("id").Str
		followUp(ana, "s", atWest).expect(t, 200, endpoint, "west", reason, "state_elsewhere")
		followUp(ana, "only-west", atEast).expect(t, 429, reason, "state_elsewhere")
		east.full.Store(true)
		defer east.full.Store(false)
		followUp(ana, "s", atEast).expect(t, 429, endpoint, "east")
	})

	t.Run("an agent spills and comes back", func(t *testing.T) {
		items := `{"role":"user","content":"Hi"}`
		turn := func(headers ...string) reply {
			r := g.post(bob, path, `{"model":"s","store":false,"input":[`+items+`]}`).expect(t, 200, headers...)
			items += "," + strings.Trim(r.JSON("output").Raw, "[]")
			return r
		}
		ownReasoning := turn(endpoint, "east").JSON("output.0").Raw
		turn(endpoint, "east", reason, "")
		east.full.Store(true)
		turn(endpoint, "west", reason, "upstream_429,item_ids_left_out,reasoning_left_out")
		east.full.Store(false)
		back := turn(endpoint, "east", reason, "item_ids_left_out,reasoning_left_out")

		sent := east.lastBody.Load().(string)
		same(t, "has its own reasoning", strings.Contains(sent, ownReasoning), true)
		same(t, "function calls", strings.Count(sent, `"function_call"`), 3)
		g.row(back.ID())
		story := g.api(bob, http.MethodGet, "/explain/"+back.ID(), "").expect(t, 200).Body
		same(t, "the story tells of it", strings.Contains(story, "was left out") && !strings.Contains(story, "first lane"), true)
		testenv.Eventually(t, "the metric", func() bool {
			return g.metric(`spillway_trimmed_calls_total{endpoint="east",service="s"}`) == 1
		})
		same(t, "it counts as diverted", strings.Contains(g.metricsPage(), "left_out"), false)
	})

	t.Run("a session and a running stream are their owner's after a kill", func(t *testing.T) {
		const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
		session := g.post(ana, "/mcp/tools", ping).expect(t, 200).Header.Get("mcp-session-id")
		stream, err := open(t.Context(), http.MethodPost, g.URL+path, ana, `{"model":"s","input":"Hi","stream":true}`)
		check(t, err)
		defer stream.Body.Close()
		event, err := bufio.NewReader(stream.Body).ReadString('\n')
		check(t, err)
		g.stop(syscall.SIGKILL)
		g.start()

		id, calls := gjson.Get(strings.TrimPrefix(event, "data: "), "response.id").Str, east.made.Load()
		same(t, "code", followUp(cat, "s", id).expect(t, 400).JSON("error.code").Str, "previous_response_not_found")
		g.post(cat, "/mcp/tools", ping, "mcp-session-id", session).expect(t, 404)
		send(http.MethodDelete, g.URL+"/mcp/tools", cat, "", "mcp-session-id", session).expect(t, 404)
		same(t, "calls that reached the provider", east.made.Load(), calls)
		followUp(ana, "s", id).expect(t, 200, endpoint, "east")
		g.post(ana, "/mcp/tools", ping, "mcp-session-id", session).expect(t, 200)
	})
}

func TestAnIDIsKnownToEveryReplicaAtOnce(t *testing.T) {
	t.Parallel()
	yaml := `
endpoints: [{name: east, model: m, url: "` + serve(t, &account{name: "east"}).URL + `"}]
services: [{name: s, can_query: [everyone], destinations: [east]}]`
	database := dbtest.PostgresURL(t)
	one, other := startGateway(t, yaml, "--database", database), startGateway(t, yaml, "--database", database)
	for range 5 {
		id := one.post(ana, "/v1/responses", `{"model":"s","input":"Hi"}`).expect(t, 200).JSON("id").Str
		followUp := fmt.Sprintf(`{"model":"s","previous_response_id":%q}`, id)
		other.post(bob, "/v1/responses", followUp).expect(t, 400, "x-spillway-reason", "previous_response_not_found")
		other.post(ana, "/v1/responses", followUp).expect(t, 200)
	}
}
