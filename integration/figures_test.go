package integration

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/ledger"
)

func figuresFile(t *testing.T) string {
	good, down := startProvider(t, weighs1000), startProvider(t, simulator.Options{Hook: always(simulator.Behaviour{Status: 500})})
	return slowPool + `  - {name: free}
endpoints:
  - {name: pool, model: m, capacity: reserved, provider: vllm, burst: 24h, url: '` + good.URL + `/v1', ` + reserve(50) + `}
  - {name: shared, model: m, url: '` + good.URL + `/v1'}
  - {name: unpriced, model: free, url: '` + good.URL + `/v1'}
  - {name: down, model: m, url: '` + down.URL + `/v1'}
  - {name: dead, model: m, url: '` + down.URL + `/v1'}
services:
  - {name: chat, can_query: [everyone], destinations: [pool], fallbacks: [shared]}
  - {name: strict, can_query: [everyone], destinations: [pool]}
  - {name: rescued, can_query: [everyone], destinations: [down], fallbacks: [shared]}
  - {name: broken, can_query: [everyone], destinations: [dead]}
  - {name: closed, can_query: [everyone], destinations: [shared], rate_limits: {users: {cat: {qpm: 0}}}}
  - {name: gratis, can_query: [everyone], destinations: [unpriced]}
`
}

// callEveryWay makes 20 calls to chat, and returns how many of them were reserved.
func callEveryWay(t *testing.T, g *gateway) (reserved int) {
	for i := range 20 {
		r := g.post([]string{ana, bob}[i%2], chatPath, chatBody("chat"), "x-spillway-tags", fmt.Sprintf("team=t%d,env=dev", i%3))
		if r.expect(t, 200).Header.Get("x-spillway-tier") == "reserved" {
			reserved++
		}
	}
	for range 2 {
		g.chat(cat, "strict").expect(t, 429)
		g.chat(nightly, "rescued").expect(t, 200)
	}
	for range 10 {
		g.chat(ana, "broken").expect(t, 500)
	}
	// Beyond 500, refusals share rows.
	for range 560 {
		g.chat(cat, "closed").expect(t, 403)
	}
	g.chat(ana, "gratis").expect(t, 200)
	g.chat(ana, "nothing").expect(t, 404)
	g.chat(ana, "nothing-else").expect(t, 404)
	g.row(g.chat("not-a-key", "chat").expect(t, 401).ID())
	return reserved
}

var (
	markup    = regexp.MustCompile(`(<[^>]*>|\s)+`)
	countLink = regexp.MustCompile(`<a href="/console/(usage/calls[^"]*)">([\d,]+)</a>`)
)

// reads checks what a page says, without its markup.
func reads(t *testing.T, page reply, texts ...string) {
	t.Helper()
	page.Body = "<main" + markup.ReplaceAllString(page.Body, " ")
	shows(t, page, texts...)
}

// followCounts compares each count on a page with what its link lists, and returns how many there are.
func followCounts(t *testing.T, s session, page string) int {
	links := countLink.FindAllStringSubmatch(s.get(page).expect(t, 200).Body, -1)
	for _, link := range links {
		address, count := html.UnescapeString(link[1]), link[2]
		listed := 0
		for _, row := range records(t, s.get(address+"&format=csv").expect(t, 200).Body) {
			repeats, err := strconv.Atoi(row["repeats"])
			check(t, err)
			listed += 1 + repeats
		}
		isHeading := strings.Contains(s.get(address).expect(t, 200).Body, "<h2>"+count+" call")
		if strconv.Itoa(listed) != strings.ReplaceAll(count, ",", "") || !isHeading {
			t.Errorf("%s counts %s, and %s lists %d (its heading agrees: %v)", page, count, address, listed, isHeading)
		}
	}
	return len(links)
}

func TestEachFigureHasOneSource(t *testing.T) {
	t.Parallel()
	awayFromMidnight()
	file := figuresFile(t)
	g := startOnWarmEnvoy(t, file)
	reserved := callEveryWay(t, g)
	spilled := 20 - reserved
	s, o := openSession(g, admin), operator{g, admin}

	t.Run("an endpoint's health counts attempts, spill and refusals", func(t *testing.T) {
		if reserved == 0 || spilled == 0 {
			t.Fatalf("%d of 20 calls were reserved", reserved)
		}
		reads(t, s.get("endpoints/down/metrics"), "Errors 100.0% 2 failed", "Standard 0.00% 0 of 2")
		reads(t, s.get("endpoints/pool/metrics"), fmt.Sprintf("%d of 22 offered", spilled), "2 for lack of capacity",
			fmt.Sprintf("%% %d of 22", reserved), "100.0% of coverage")
		reads(t, s.get("services/broken"), "Errors 100.0%", "0.0% · 0 of 10 calls", "10 failed here", "100.0% · 10 of 10 calls")
		lanes := g.api(admin, "GET", "/usage/series", "").expect(t, 200).JSON("lanes")
		same(t, "the API", lanes.Get(`#(endpoint=="pool").[offered,served,no_room,spilled,refused]`).Raw+lanes.Get(`#(endpoint=="down").[failed,availability]`).Raw,
			fmt.Sprintf("[22,%d,%d,%d,2][2,0]", reserved, spilled+2, spilled))
		for series, want := range map[string]int{
			`spillway_lane_calls_total{endpoint="down",result="failed",service="rescued",tier="standard"}`: 2,
			`spillway_lane_calls_total{endpoint="pool",result="served",service="chat",tier="reserved"}`:    reserved,
			`spillway_lane_calls_total{endpoint="pool",result="no_room",service="chat",tier="reserved"}`:   spilled,
			`spillway_lane_spilled_calls_total{endpoint="pool",service="chat",tier="reserved"}`:            spilled,
			`spillway_lane_refused_calls_total{endpoint="pool",service="strict",tier="reserved"}`:          2,
		} {
			same(t, series, g.metric(series), float64(want))
		}
		printed := strings.Join(strings.Fields(o.ok("usage availability --endpoint down")), " ")
		if !strings.Contains(printed, "down standard 2 2 0.00% 2 0 0.00%") {
			t.Errorf("the command printed %s", printed)
		}
		same(t, "calls that failed at down", len(records(t, o.ok("usage calls --csv --lane-endpoint down --lane-count failed"))), 2)
		same(t, "moved by no rule", len(records(t, o.ok("usage calls --csv --spilled=false --without rule --reason upstream_error"))), 2)
		same(t, "spilled calls", len(records(t, o.ok("usage calls --csv --spilled --rule endpoint:pool.reservations"))), spilled)
	})

	t.Run("a report says why it is refused, and offers the keys of tags", func(t *testing.T) {
		reads(t, s.get("usage?from=2027-01-05&to=2027-01-04").expect(t, 422), "is before From")
		reads(t, s.get("usage?by=colour&format=csv").expect(t, 422), `annot group by "colour"`)
		shows(t, s.get("usage?by=tag:team"), `value="tag:team" selected`, `value="tag:env"`)
		reads(t, s.get("usage?by=group"), "The rows add up to more than the total")
		s.get("usage?by=tag:team&from=2027-01-01&to=2027-01-31&format=csv").expect(t, 200,
			"Content-Disposition", `attachment; filename="usage-by-tag-team-from-2027-01-01-to-2027-01-31.csv"`)
	})

	t.Run("limits are shown and previewed for their own service", func(t *testing.T) {
		g.api(admin, "PUT", "/services/notes", `{"can_query": ["everyone"], "can_manage": ["user:cat"], "destinations": ["shared"],
			"rate_limits": {"user_default": {"qpm": 100, "tpm": 20000, "per": "day"}}}`).expect(t, 200)
		// Bob calls most, but is refused, so it is Ana who has used her allowance.
		g.chat(ana, "notes").expect(t, 200)
		g.chat(ana, "notes").expect(t, 200)
		for range 3 {
			g.post(bob, chatPath, chatBody("notes"), "x-spillway-capacity", "reserved-only").expect(t, 429)
		}
		reads(t, s.get("services/notes/limits"), "Nearest the limit: ana")
		reads(t, openSession(g, cat).get("services/notes/limits"), "Nearest the limit: another caller")
		const limits = "services/notes/limits"
		reads(t, s.post(limits, submission(s.get(limits), "step", "preview", "rule1-qpm", "0")), "100.0% of them", "Change in cost")
	})

	t.Run("every count leads to its calls", func(t *testing.T) {
		g.edit("currency: EUR\n" + file)
		g.row(g.chat(bob, "chat").expect(t, 200).ID())
		reads(t, s.get(""), "Spend this month, in EUR", "Spend this month, in USD")
		if !slices.ContainsFunc(g.rows("service=closed"), func(c ledger.Call) bool { return c.Repeats > 0 }) {
			t.Error("no row stands for several refusals")
		}
		pages := []string{"", "?period=30d", "usage/statement", "usage/names", "usage?by=tier&spilled=true", "usage?by=service&group=ops&tag=" + url.QueryEscape("env=dev")}
		for _, name := range strings.Fields("chat strict rescued broken closed") {
			pages = append(pages, "services/"+name)
		}
		for _, name := range strings.Fields("pool shared down dead") {
			pages = append(pages, "endpoints/"+name+"/metrics")
		}
		for _, by := range []string{"service&then=group", "principal&then=tag:team", "tag&then=day", "key&then=model", "workspace&then=endpoint", "hour&then=tier"} {
			pages = append(pages, "usage?by="+by)
		}
		for _, page := range pages {
			if followCounts(t, s, page) == 0 {
				t.Errorf("%s has no count that leads anywhere", page)
			}
		}
		own := openSession(g, bob)
		followCounts(t, own, "")
		followCounts(t, own, "usage?by=principal")
	})
}
