package identity_test

import (
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/identity"
	"github.com/spillway-gateway/spillway/internal/identity/oidctest"
)

// recipe returns the settings under a heading of the page of recipes.
func recipe(t *testing.T, heading string) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/guides/identity-providers.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "# "+heading+"\n")
	_, block, _ := strings.Cut(section, "```yaml\n")
	block, _, found := strings.Cut(block, "```")
	if !found {
		t.Fatalf("there are no settings under %q", heading)
	}
	return block
}

var issuerLine = regexp.MustCompile(`(?m)^ +issuer: (https://[^/\n]+)(.*)$`)

// follow runs a recipe with only the issuer's host changed. The provider has these clients and secrets.
func follow(t *testing.T, settings string, clients map[string]string) *world {
	t.Helper()
	for _, secret := range []string{"OIDC_CLIENT_SECRET", "CLI_CLIENT_SECRET", "DEVICE_CLIENT_SECRET"} {
		t.Setenv(secret, secret)
	}
	if warnings := catalogtest.Build(t, settings).Warnings; len(warnings) > 0 {
		t.Error(warnings)
	}
	issuer := issuerLine.FindStringSubmatch(settings)
	w := &world{Provider: oidctest.StartAt(t, issuer[2]), tb: t, now: time.Now()}
	w.UseRSA()
	w.Clients = clients
	w.catalog = catalogtest.Build(t, strings.Replace(settings, issuer[0], "    issuer: "+w.URL, 1))
	return w
}

// isOnePerson checks that the console and both flows of a terminal, refreshed too, give the same caller.
func (w *world) isOnePerson(want string) {
	w.tb.Helper()
	who, err := w.visitProvider().finish()
	if got := describe(who.Principal(w.catalog), err); got != want {
		w.tb.Errorf("in the console: got %s, want %s", got, want)
	}
	relay, err := w.auth.Relay(w.tb.Context(), w.catalog, w.now)
	if err != nil {
		w.tb.Fatal(err)
	}
	for _, asked := range []url.Values{w.codeGrant(relay.Settings()), w.deviceGrant(relay)} {
		for range 2 {
			grant, err := relay.Token(w.tb.Context(), asked)
			if err != nil {
				w.tb.Fatalf("%s: %v", asked.Get("grant_type"), err)
			}
			w.accepts(grant.AccessToken, want)
			asked = url.Values{
				"grant_type": {"refresh_token"}, "client_id": asked["client_id"], "refresh_token": {grant.RefreshToken},
			}
		}
	}
}

func (w *world) codeGrant(s identity.LoginSettings) url.Values {
	verifier := oauth2.GenerateVerifier()
	client := oauth2.Config{
		ClientID: s.ClientID, RedirectURL: s.RedirectURI, Scopes: s.Scopes, Endpoint: oauth2.Endpoint{AuthURL: s.AuthURL},
	}
	back := w.returnFrom(client.AuthCodeURL("s", append(identity.Options(s.Parameters), oauth2.S256ChallengeOption(verifier))...))
	return url.Values{
		"grant_type": {"authorization_code"}, "client_id": {s.ClientID}, "code": back["code"],
		"code_verifier": {verifier}, "redirect_uri": {s.RedirectURI},
	}
}

func (w *world) deviceGrant(relay *identity.Relay) url.Values {
	answer, err := relay.BeginDevice(w.tb.Context())
	var code oauth2.DeviceAuthResponse
	if err != nil || code.UnmarshalJSON(answer) != nil {
		w.tb.Fatalf("the device flow began with %s (%v)", answer, err)
	}
	return url.Values{
		"grant_type": {"urn:ietf:params:oauth:grant-type:device_code"},
		"client_id":  {relay.Settings().DeviceClientID}, "device_code": {code.DeviceCode},
	}
}

func TestEntraRecipe(t *testing.T) {
	const oid = "6f1c7a52-0d3e-4b8a-9c41-2e5d8f7a1b30"
	byID := recipe(t, "Microsoft Entra ID")
	common, _, _ := strings.Cut(byID, "    claims:\n")
	byName := common + recipe(t, "Names in place of object IDs")
	for settings, name := range map[string]string{byID: oid, byName: "ana@example.com"} {
		for _, isV1 := range []bool{true, false} {
			w := follow(t, settings, map[string]string{"APP-ID": "OIDC_CLIENT_SECRET", "CLI-APP-ID": ""})
			person := claims{"oid": oid, "tid": "TENANT-ID", "sub": "pairwise-for-the-api", "scp": "call",
				"groups": []string{`CORP\eng`}, "roles": []string{"Reader"}}
			version, client := claims{"ver": "2.0", "aud": "APP-ID"}, "azp"
			login := claims{"preferred_username": "ana@example.com"}
			if isV1 {
				version, client = claims{"ver": "1.0", "aud": "api://APP-ID", "iss": "https://sts.windows.net/TENANT-ID/"}, "appid"
				login = claims{"upn": "Ana@Example.com", "unique_name": "Ana@Example.com"}
			}
			w.AccessToken = func(asked url.Values) string {
				if !strings.Contains(asked.Get("scope"), "api://APP-ID/call") {
					return w.Token(claims{"aud": "00000003-0000-0000-c000-000000000000", "upn": "for-graph@example.com"})
				}
				return w.Token(person, version, login, claims{client: asked.Get("client_id")})
			}
			w.SignInAs(claims{"ver": "2.0", "oid": oid, "tid": "TENANT-ID", "sub": "pairwise-for-the-client",
				"preferred_username": "Ana@example.com", "groups": person["groups"], "roles": person["roles"]})
			want := "user:" + name + ` in default [CORP\eng Reader]`
			w.isOnePerson(want)
			w.accepts(w.Token(person, version, login, claims{"aud": "APP-ID"}), want)

			application := claims{"oid": "a1", "sub": "a1", "tid": "TENANT-ID", client: "NIGHTLY-ID", "roles": []string{"Batch"}}
			w.accepts(w.Token(version, application), "service_principal:NIGHTLY-ID in default [Batch]")
			w.says(w.Token(person, version, login, claims{"iss": "https://sts.windows.net/OTHER-TENANT/"}), "OTHER-TENANT")
			w.says(w.Token(person, version, login, claims{
				"groups": nil, "_claim_names": claims{"groups": "src1"},
				"_claim_sources": claims{"src1": claims{"endpoint": w.URL + "/getMemberObjects"}},
			}), "too many groups")
		}
	}
}

var consoleAndCLI = map[string]string{"CONSOLE-CLIENT-ID": "OIDC_CLIENT_SECRET", "CLI-CLIENT-ID": ""}

func TestOktaRecipe(t *testing.T) {
	groups := claims{"groups": []string{"Everyone", "R&D"}}
	for more, inToken := range map[string]claims{"": groups, "    userinfo: true\n": nil} {
		w := follow(t, recipe(t, "Okta")+more, consoleAndCLI)
		w.AccessToken = func(asked url.Values) string {
			return w.Token(inToken, claims{"ver": 1, "jti": "AT.1", "aud": "api://default", "sub": "ana@example.com",
				"uid": "00u1", "cid": asked.Get("client_id"), "scp": strings.Fields(asked.Get("scope"))})
		}
		w.SignInAs(claims{"ver": 1, "sub": "00u1", "email": "ana@example.com", "preferred_username": "ana@example.com"})
		w.UserInfo = claims{"sub": "00u1", "email": "ana@example.com", "email_verified": true, "groups": groups["groups"]}
		w.isOnePerson("user:ana@example.com in default [Everyone R&D]")
		w.accepts(w.Token(claims{"aud": "api://default", "sub": "0oa9", "cid": "0oa9", "scp": []string{"call"}}),
			"service_principal:0oa9 in default []")
	}
}

func TestAuth0Recipe(t *testing.T) {
	const api = "https://spillway.example.com"
	w := follow(t, recipe(t, "Auth0"), consoleAndCLI)
	bare := claims{"sub": "auth0|123", "aud": []string{api, w.URL + "userinfo"}, "azp": "CLI-CLIENT-ID", "scope": "openid"}
	w.AccessToken = func(asked url.Values) string {
		if asked.Get("audience") != api {
			return "eyJhbGciOiJkaXIiLCJlbmMiOiJBMjU2R0NNIn0..aXY.c2VhbGVk.dGFn"
		}
		return w.Token(bare, claims{api + "/email": "ana@example.com", api + "/groups": []string{"Sales (EMEA)"}})
	}
	w.SignInAs(claims{"sub": "auth0|123", "email": "ana@example.com", "email_verified": true, "nickname": "ana"})
	w.isOnePerson("user:ana@example.com in default [Sales (EMEA)]")
	w.accepts(w.Token(claims{"sub": "m2m@clients", "aud": api, "azp": "m2m", "gty": "client-credentials"}),
		"service_principal:m2m in default []")
	w.says(w.Token(bare), "no claim '"+api+"/email'")
	w.says(w.AccessToken(nil), "opaque")
}

func TestKeycloakRecipe(t *testing.T) {
	w := follow(t, recipe(t, "Keycloak"), map[string]string{"spillway-console": "OIDC_CLIENT_SECRET", "spillway-cli": ""})
	person := claims{"sub": "d952cf23", "preferred_username": "ana", "email": "ana@example.com", "email_verified": true,
		"groups": []string{"/eng/platform"}}
	access := claims{"typ": "Bearer", "aud": []string{"spillway", "account"}, "realm_access": claims{"roles": []string{"offline_access"}}}
	w.AccessToken = func(asked url.Values) string { return w.Token(person, access, claims{"azp": asked.Get("client_id")}) }
	w.SignInAs(person)
	w.isOnePerson("user:ana@example.com in default [/eng/platform]")
	w.accepts(w.Token(access, claims{"sub": "77aa", "azp": "nightly", "client_id": "nightly", "email_verified": false,
		"preferred_username": "service-account-nightly"}), "service_principal:nightly in default []")
	w.says(w.Token(person, claims{"aud": "account"}), `'aud' is "account", and this gateway expects "spillway"`)
}

func TestGoogleRecipe(t *testing.T) {
	const isAna = "user:ana@example.com in default []"
	w := follow(t, recipe(t, "Google"), map[string]string{
		"CONSOLE-CLIENT-ID": "OIDC_CLIENT_SECRET", "CLI-CLIENT-ID": "CLI_CLIENT_SECRET", "DEVICE-CLIENT-ID": "DEVICE_CLIENT_SECRET",
	})
	w.Scopes = []string{"openid", "email", "profile"}
	w.AccessToken = func(url.Values) string { return "ya29.opaque" }
	person := claims{"sub": "107691503500061507151", "email": "ana@example.com", "email_verified": true, "hd": "example.com"}
	w.SignInAs(person)
	w.isOnePerson(isAna)
	forCLI := claims{"aud": "CLI-CLIENT-ID", "azp": "CLI-CLIENT-ID"}
	w.accepts(w.Token(person, forCLI, claims{"iss": "accounts.google.com", "email_verified": "true"}), isAna)
	w.says(w.Token(person, forCLI, claims{"hd": nil}), "its claim 'hd' is missing")
	w.says("ya29.opaque", "opaque access token")

	unlisted := strings.Replace(recipe(t, "Google"), "other_issuers:", "#", 1)
	if !catalogtest.Build(t, unlisted).Identity.OIDC.Issues("accounts.google.com") {
		t.Error("Google's other spelling counts only when it is listed")
	}
}
