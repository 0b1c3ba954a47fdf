package integration

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/planner"
)

func replaysCountOnlyTheTrafficThatIsManaged(t *testing.T, g *gateway) {
	g.row(g.chat(cat, "unknown").expect(t, 404).ID())
	const edit = `{"resources":{"services":[{"name":"chat","can_query":["user:cat"],"destinations":["pool"]}]}}`
	for _, c := range []struct{ role, method, path, body, want string }{
		{admin, "POST", "/preview", edit, "[13,1,13,8]"},
		{bob, "POST", "/preview", edit, "[12,0,12,8]"},
		{admin, "GET", "/plan?model=glm", "", "[12,2]"},
		{ana, "GET", "/plan?model=glm", "", "[12,0]"},
		{ana, "GET", "/forecast", "", "[12,0]"},
	} {
		got := g.api(c.role, c.method, c.path, c.body).expect(t, 200).JSON("[traffic.calls,traffic.left_out_calls,before.served,after.refused]").Raw
		if got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.role, c.path, got, c.want)
		}
	}
}

func gatewayTellsAReplaysProgress(t *testing.T, g *gateway) {
	client, err := adminclient.New(g.Admin, admin)
	check(t, err)
	const calls = "time,input_tokens,output_tokens\n2027-01-01 10:00:00,1,1\n2027-01-01 10:00:09,1,1\n"
	for _, r := range []adminclient.Request{
		{Path: "/plan?service=chat"}, {Path: "/forecast"}, {Method: "POST", Path: "/plan?model=glm", Body: strings.NewReader(calls)},
	} {
		var heard atomic.Int64
		r.Progress = func(done, total int64) {
			if done > 0 && done <= total {
				heard.Add(1)
			}
		}
		var answer struct{ Traffic planner.Traffic }
		_, err := client.Do(t.Context(), r, &answer)
		if err != nil || answer.Traffic.Calls == 0 || heard.Load() == 0 {
			t.Errorf("%s: %v, with %d calls, after %d reports", r.Path, err, answer.Traffic.Calls, heard.Load())
		}
	}
}

func TestExplainShowsOnlyAdminsWhatOthersHaveSpent(t *testing.T) {
	t.Parallel()
	g := startOnWarmEnvoy(t, planned("http://127.0.0.1:1")+`budgets:
  - {name: all, for: "service:chat", amount: 100, per: month}
  - {name: own, for: "user:cat", amount: 10, per: month}
`)
	for role, want := range map[string]string{admin: `["all","own"]`, cat: `["own"]`} {
		if got := g.api(role, "GET", "/explain?service=chat&principal=cat", "").expect(t, 200).JSON(`buckets.#(kind=="budget")#.scope`).Raw; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
