package integration

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/console/ui"
	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/identity/oidctest"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

func TestPeoplesKeysOnTwoReplicas(t *testing.T) {
	t.Parallel()
	idp, model, postgres := oidctest.Start(t), startProvider(t, simulator.Options{}), dbtest.PostgresURL(t)
	yaml := `
keys: {self_service: [group:research], sign_in_every: 1d}
endpoints: [{name: pool, model: m, url: ` + model.URL + `/v1}, {name: twin, model: m, url: ` + model.URL + `/v1}]
services:
  - {name: chat, aliases: [talk], can_query: [group:research, user:admin], destinations: [pool]}
  - {name: other, can_query: [everyone], destinations: [twin]}
  - {name: tools, can_query: [everyone], mcp: {url: ` + model.URL + `/mcp}}
` + idp.Settings()
	a, b := startGateway(t, yaml, "--database", postgres), startGateway(t, yaml, "--database", postgres)
	token := func(name, group string, age time.Duration) string {
		return idp.Token(oidctest.User(name, group), oidctest.Claims{"iat": time.Now().Add(-age).Unix()})
	}
	answers := func(g *gateway, key string, status int, reason string) (r reply) {
		t.Helper()
		testenv.Eventually(t, fmt.Sprint("a replica to answer ", status, reason), func() bool {
			r = g.chat(key, "chat")
			return r.Status == status && r.Header.Get("x-spillway-reason") == reason
		})
		return r
	}
	idOf := func(key string) string { return strings.Split(key, "_")[1] }
	isTraced := func(r reply, key, owner, reason, says string) {
		t.Helper()
		if row := b.row(r.ID()); row.Principal != owner || row.KeyID != idOf(key) || row.Reason != reason {
			t.Errorf("want the row of %s's key with %s, got %+v", owner, reason, row)
		}
		if r.JSON("error.code").Str != "invalid_api_key" || !strings.Contains(r.Body, says) {
			t.Errorf("want %q, got %v", says, r)
		}
	}

	// Eve makes her own key. It has her groups on the other replica from its first call.
	eve := operator{a, token("eve@example.com", "research", time.Hour)}
	key := generatedKey.FindString(eve.ok("keys create --note laptop", "signs in again"))
	operator{a, token("sam@example.com", "sales", 0)}.run("", "keys create", 1, "keys.self_service")
	eve.ok("keys list", "never")
	if row := b.row(answers(b, key, http.StatusOK, "").ID()); fmt.Sprint(row.Groups) != "[research]" {
		t.Errorf("the key's call has the groups %v", row.Groups)
	}
	testenv.Eventually(t, "the other replica to see the use", func() bool {
		return a.api(admin, "GET", "/keys/"+idOf(key), "").JSON("last_used").Exists()
	})

	// A scope holds for every way of naming a service, and an admin's rights do not come with it.
	scoped := generatedKey.FindString(operator{a, admin}.ok("keys create --service chat"))
	answers(b, scoped, http.StatusOK, "")
	b.chat(scoped, "talk").expect(t, http.StatusOK)
	if r := b.chat(scoped, "other").expect(t, http.StatusForbidden); !strings.Contains(r.Body, "limited to other services") {
		t.Errorf("got %v", r)
	}
	b.post(scoped, "/mcp/tools", `{"jsonrpc":"2.0","id":1,"method":"ping"}`).expect(t, http.StatusForbidden)
	if got := send(http.MethodGet, b.URL+"/v1/models", scoped, "").JSON("data.#.id").Raw; got != `["chat","talk"]` {
		t.Errorf("the scoped key lists %s", got)
	}
	elsewhere := b.post(admin, "/v1/responses", `{"model":"other","input":"hi"}`).expect(t, http.StatusOK).JSON("id").Str
	send(http.MethodDelete, b.URL+"/v1/responses/"+elsewhere, scoped, "").expect(t, http.StatusForbidden)
	b.api(scoped, "POST", "/keys", "").expect(t, http.StatusForbidden)
	b.api(scoped, "POST", "/users", `{"name":"dan"}`).expect(t, http.StatusForbidden)
	openSession(b, scoped).get("audit").expect(t, http.StatusForbidden)

	// A rotated key works until its overlap ends, and then its calls are traced to it.
	next := generatedKey.FindString(eve.ok("keys rotate " + key))
	answers(b, next, http.StatusOK, "")
	b.chat(key, "chat").expect(t, http.StatusOK)
	eve.ok("keys revoke " + key)
	isTraced(answers(b, key, http.StatusUnauthorized, "key_revoked"), key, "eve@example.com", "key_revoked", "revoked")
	last := generatedKey.FindString(eve.ok("keys rotate --overlap 0s " + next))
	isTraced(answers(b, next, http.StatusUnauthorized, "key_expired"), next, "eve@example.com", "key_expired", "expired")

	// The console makes, rotates and lists keys too.
	s, page := openSession(b, admin), "people/user:eve@example.com"
	shows(t, s.get("people"), "eve@example.com")
	shows(t, s.get(page+"?revoked=yes"), "research", "Last sign-in", "Revoked", "Expired", "laptop")
	answers(b, last, http.StatusOK, "")
	own := openSession(b, last)
	issued := func(action string, form url.Values) string {
		t.Helper()
		result := own.follow(own.post(page+action, form).expect(t, http.StatusSeeOther))
		return regexp.MustCompile(`spw_[a-z0-9]+_\w+`).FindString(result.Body)
	}
	made := issued("/keys", url.Values{"services": {"other"}})
	rotated := issued("/keys/"+idOf(made)+"/rotate", url.Values{"overlap-" + idOf(made): {"0s"}})
	b.chat(made, "other").expect(t, http.StatusUnauthorized)
	b.chat(rotated, "other").expect(t, http.StatusOK)
	b.chat(rotated, "chat").expect(t, http.StatusForbidden)

	// A token on a call moves her keys to her new team on both replicas.
	b.chat(token("eve@example.com", "sales", 0), "other").expect(t, http.StatusOK)
	answers(a, last, http.StatusForbidden, "not_permitted")
	if got := a.api(admin, "GET", "/explain?service=other&principal=eve@example.com", "").JSON("groups").Raw; got != `["sales"]` {
		t.Errorf("explain has the groups %s", got)
	}

	// The key of somebody who has stayed away works again when they sign in.
	a.api(token("lee@example.com", "research", 25*time.Hour), "GET", "/me", "").expect(t, http.StatusOK)
	lees := generatedKey.FindString(operator{a, admin}.ok("keys create lee@example.com", "will work once"))
	isTraced(answers(b, lees, http.StatusUnauthorized, "key_lapsed"), lees, "lee@example.com", "key_lapsed", "sign in again")
	a.api(token("lee@example.com", "research", 0), "GET", "/me", "").expect(t, http.StatusOK)
	answers(b, lees, http.StatusOK, "")
	shows(t, s.get("people/user:lee@example.com"), "Delete the person")
	s.post("definitions/users/delete", url.Values{"name": {"lee@example.com"}, ui.ETag: {"*"}}).expect(t, http.StatusSeeOther)
	answers(a, lees, http.StatusUnauthorized, "key_revoked")
}
