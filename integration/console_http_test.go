package integration

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/db/dbtest"
)

// session talks to the console without a browser, to send what no page would and to read headers.
type session struct {
	g      *gateway
	cookie string
}

var noRedirects = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (s session) do(method, page string, form url.Values, headers ...string) reply {
	req, err := http.NewRequest(method, s.g.Admin+"/console/"+page, strings.NewReader(form.Encode()))
	check(s.g.tb, err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Cookie", s.cookie)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return finish(noRedirects.Do(req))
}

func (s session) get(page string) reply { return s.do("GET", page, nil) }

// post answers 303 if the form was carried out. Otherwise it returns the page that shows the form again.
func (s session) post(page string, form url.Values) reply {
	r := s.do("POST", page, form)
	if next, _ := url.Parse(r.Header.Get("Location")); next.Query().Has("draft") || next.Query().Has("refused") {
		return s.follow(r)
	}
	return r
}

func (s session) follow(r reply) reply {
	if cookie, _, _ := strings.Cut(r.Header.Get("Set-Cookie"), ";"); cookie != "" {
		s.cookie = strings.TrimPrefix(s.cookie+"; "+cookie, "; ")
	}
	return s.get(strings.TrimPrefix(r.Header.Get("Location"), "/console/"))
}

func openSession(g *gateway, key string) session {
	g.tb.Helper()
	r := session{g: g}.post("signin", url.Values{"key": {key}}).expect(g.tb, 303)
	cookie, _, _ := strings.Cut(r.Header.Get("Set-Cookie"), ";")
	return session{g, cookie}
}

var hiddenField = regexp.MustCompile(`type="hidden" name="([^"]+)" value="([^"]*)"`)

// submission is the hidden fields of a page, and more as name and value in turn.
func submission(page reply, pairs ...string) url.Values {
	form := url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(page.Body, -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

func shows(tb testing.TB, page reply, texts ...string) {
	tb.Helper()
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(page.Body), text) {
			_, main, _ := strings.Cut(page.Body, "<main")
			tb.Errorf("want %q in %.3000s", text, main)
		}
	}
}

func TestConsoleSessions(t *testing.T) {
	t.Parallel()
	database := dbtest.PostgresURL(t)
	g, _ := startConsole(t, "", "--database", database)
	nobody := session{g: g}

	wrong := nobody.post("signin", url.Values{"key": {"not-the-key"}}).expect(t, 401, "Set-Cookie", "")
	if strings.Contains(wrong.Body, "not-the-key") || !strings.HasPrefix(wrong.Header.Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("a refused sign-in gave %v", wrong)
	}
	for next, want := range map[string]string{
		"/console/?period=7d": "/console/?period=7d", "https://example.com/console/": "/console/", "//example.com": "/console/",
		`/console/../\example.com`: "/console/", "/console/..//example.com": "/console/", "/console/%2e%2e//example.com": "/console/",
	} {
		nobody.post("signin", url.Values{"key": {ana}, "next": {next}}).expect(t, 303, "Location", want)
	}
	for proto, secure := range map[string]bool{"http": false, "https": true} {
		c, err := http.ParseSetCookie(nobody.do("POST", "signin", url.Values{"key": {ana}}, "X-Forwarded-Proto", proto).Header.Get("Set-Cookie"))
		if check(t, err); !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Secure != secure {
			t.Errorf("over %s the cookie is %v", proto, c)
		}
		g.chat(c.Value, "chat").expect(t, 401)
	}

	key := g.api(admin, "POST", "/keys", `{"principal": "user:ana"}`).expect(t, 201)
	revoked, left := openSession(g, key.JSON("secret").Str), openSession(g, ana)
	revoked.get("").expect(t, 200, "Cache-Control", "no-store")
	left.post("people/user:ana/keys/"+key.JSON("id").Str, nil).expect(t, 303)
	revoked.get("").expect(t, 303, "Location", "/console/signin")

	// Behind one address, replicas get the same cookie.
	replica := &gateway{tb: t, Config: g.Config, flags: []string{"--database", database, "--data", t.TempDir()}}
	replica.start()
	port := func(g *gateway) string { return g.Admin[strings.LastIndex(g.Admin, ":")+1:] }
	there := session{replica, strings.Replace(left.cookie, port(g), port(replica), 1)}
	there.get("").expect(t, 200)
	there.do("POST", "signout", nil, "Sec-Fetch-Site", "cross-site").expect(t, 403)
	there.post("signout", nil).expect(t, 303)
	left.get("").expect(t, 303)
}

func TestConsoleBuysOnceAtThePriceShown(t *testing.T) {
	t.Parallel()
	g, p := startConsole(t, "")
	model := func(price string) {
		g.api(admin, "PUT", "/models/m", `{"unit": {"tokens_per_minute": 1000, "monthly_price": {"1_month": `+price+`}}}`).expect(t, 200)
	}
	bought := func(want int64) {
		t.Helper()
		if got := g.api(admin, "GET", "/reservations", "").JSON("items.#").Int(); got != want {
			t.Fatalf("%d reservations are bought, want %d", got, want)
		}
	}
	model("10")
	s := openSession(g, admin)
	order := url.Values{"name": {"new"}, "kind": {"reserved"}, "model": {"m"}, "url": {p.URL}, "units": {"75"}, "term": {"1_month"}}
	shows(t, s.post("new-service", order).expect(t, 422), `href="#units"`)
	order.Set("units", "100")
	order.Set("upstream_key", "the-pool's-key")
	buy := submission(s.post("new-service", order).expect(t, 200), "step", "confirm")
	if statuses := atOnce(3, func(int) reply { return s.post("new-service", buy) }); statuses[303] != 3 {
		t.Errorf("three presses answered %v", statuses)
	}
	bought(1)
	if page := s.get("definitions/endpoints?name=new-reserved").expect(t, 200); strings.Contains(page.Body, "the-pool") {
		t.Error("the provider's key is shown")
	}

	const capacity = "endpoints/new-reserved/capacity"
	buy = submission(s.post(capacity, url.Values{"units": {"50"}, "term": {"1_month"}}).expect(t, 200), "step", "confirm")
	model("20")
	again := s.post(capacity, buy).expect(t, 409)
	shows(t, again, "no longer 500", "Buy for 1,000.00 USD")
	openSession(g, ana).post(capacity, submission(again, "step", "confirm")).expect(t, 403)
	bought(1)
	for range 2 {
		s.post(capacity, submission(again, "step", "confirm")).expect(t, 303)
	}
	bought(2)
}

func TestConsoleLosesNoUpdate(t *testing.T) {
	t.Parallel()
	g, _ := startConsole(t, "")
	s := openSession(g, admin)
	const limits, permissions = "services/notes/limits", "services/notes/permissions"
	rule := []string{"rule2-kind", "group", "rule2-name", "research", "rule2-qpm", "7"}
	save := func(fields ...string) reply {
		preview := s.post(limits, submission(s.get(limits), fields...)).expect(t, 200)
		return s.post(limits, submission(preview, append(fields, "step", "confirm")...))
	}
	second := submission(s.get(permissions), "can_query", "user:cat")
	save(rule...).expect(t, 303)
	shows(t, s.post(permissions, second).expect(t, 409), "has changed since", "user:cat")
	second.Del("etag")
	s.post(permissions, second).expect(t, 422)
	openSession(g, ana).post(limits, submission(s.get(limits), rule...)).expect(t, 403)
	s.post("services/chat/limits", submission(s.get(limits), rule...)).expect(t, 409)
	if spec := g.api(admin, "GET", "/services/notes", "").JSON("spec"); spec.Get("can_query.0").Str != "everyone" || spec.Get("rate_limits.groups.research.qpm").Int() != 7 {
		t.Errorf("the service is %s", spec)
	}

	shows(t, s.post(limits, submission(s.get(limits), "rule2-kind", "user", "rule2-name", "two words", "rule2-qpm", "1")).expect(t, 422), `href="#rule2-name"`)
	save().expect(t, 303)
	if left := g.api(admin, "GET", "/services/notes", "").JSON("spec.rate_limits"); left.Exists() {
		t.Errorf("the removed rule left %s", left)
	}

	const definition = "definitions/services"
	page := s.get(definition + "?name=notes")
	edit := submission(page, "definition", `{"destination": []}`)
	edit.Del("form-untyped") // That is the Delete button's.
	shows(t, s.post(definition, edit).expect(t, 422), "destinations", `{"destination": []}`)
	s.post(definition+"/delete", submission(page)).expect(t, 303)
	g.chat(ana, "notes").expect(t, 404)
}

func TestConsolePagesListsAndExports(t *testing.T) {
	t.Parallel()
	awayFromMidnight()
	g, _ := startConsole(t, "")
	var users []string
	for i := range 120 {
		users = append(users, fmt.Sprintf(`{"name": "Member%03d"}`, i))
	}
	g.api(admin, "POST", "/apply", `{"users": [`+strings.Join(users, ",")+`]}`).expect(t, 200)
	s, seen := openSession(g, admin), 0
	for page := "people?q=MEMBER"; page != ""; {
		body := html.UnescapeString(s.get(page).expect(t, 200).Body)
		for _, name := range regexp.MustCompile(`>Member(\d+)<`).FindAllStringSubmatch(body, -1) {
			if name[1] != fmt.Sprintf("%03d", seen) {
				t.Fatalf("member %s is listed in place %d", name[1], seen)
			}
			seen++
		}
		page = ""
		if next := regexp.MustCompile(`/console/([^"]+)">Next page`).FindStringSubmatch(body); next != nil {
			page = next[1]
		}
	}
	if seen != len(users) {
		t.Errorf("the pages list %d members", seen)
	}

	id := g.post(ana, chatPath, chatBody("chat"), "x-spillway-tags", "f=@SUM(A1)").expect(t, 200).ID()
	for page, want := range map[string]string{"usage?by=tag:f&": "\n'@SUM(A1),1,", "usage/calls?": id, "usage/statement?": ",tokens,"} {
		if file := s.get(page+"format=csv").expect(t, 200, "Content-Type", "text/csv; charset=utf-8"); !strings.Contains(file.Body, want) {
			t.Errorf("%s lacks %q: %s", page, want, file.Body)
		}
	}
	shows(t, s.get("usage?from=yesterday&format=csv").expect(t, 422), "must be a date")
	s.get("no/such/page").expect(t, 404)
}
