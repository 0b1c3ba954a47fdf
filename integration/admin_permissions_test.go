package integration

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// The roles are keys: ana manages models, bob manages a service, and cat manages nothing.
var (
	everyRole       = []string{cat, bob, ana, admin}
	modelManagers   = []string{ana, admin}
	serviceManagers = []string{bob, admin}
	catAndAdmins    = []string{cat, admin}
	onlyAdmins      = []string{admin}
)

// permission is a request on a route, and the roles for whom it succeeds. The others get 403.
type permission struct {
	path, body string
	allowed    []string
}

const (
	anOrder   = `{"endpoint":"pool","name":"new","units":50,"term":"1_month","start":"2199-01-01"}`
	scheduled = `{"endpoint":"pool","name":"it","units":50,"term":"1_month","start":"2199-01-01"}`
)

// permissions has every route of the OpenAPI document but those of kinds. Whatever is called "it" exists.
var permissions = map[string]permission{
	"GET /me":     {"/me", "", everyRole},
	"GET /audit":  {"/audit", "", onlyAdmins},
	"POST /apply": {"/apply", `{"services":[{"name":"it","destinations":["shared"]}]}`, onlyAdmins},

	"PUT /services/{name}/databricks_rate_limits": {"/services/it/databricks_rate_limits", `[{"calls":5}]`, serviceManagers},

	"POST /services/{name}/aliases": {"/services/it/aliases", `{"alias":"another"}`, onlyAdmins},
	"GET /usage/unknown-names":      {"/usage/unknown-names?principal=nightly", "", onlyAdmins},

	"GET /usage/calls":     {"/usage/calls?principal=nightly", "", onlyAdmins},
	"GET /usage":           {"/usage?principal=nightly", "", onlyAdmins},
	"GET /usage/export":    {"/usage/export?principal=nightly", "", onlyAdmins},
	"GET /usage/series":    {"/usage/series?principal=nightly", "", onlyAdmins},
	"GET /usage/statement": {"/usage/statement?principal=nightly", "", onlyAdmins},

	"GET /explain":              {"/explain?service=it&principal=nightly", "", onlyAdmins},
	"GET /explain/{request_id}": {"/explain/CALL_OF_CAT", "", catAndAdmins},
	"GET /estimate":             {"/estimate?model=glm&rpm=1&input_tokens=1", "", everyRole},
	"GET /plan":                 {"/plan?model=glm", "", modelManagers},
	"POST /plan":                {"/plan?service=it", "time,input_tokens,output_tokens\n2027-01-01 10:00:00,1,1\n2027-01-01 10:00:09,1,1", []string{bob, ana, admin}},
	"GET /forecast":             {"/forecast", "", modelManagers},
	"POST /preview":             {"/preview", `{"resources":{"services":[{"name":"it","destinations":["shared"]}]}}`, serviceManagers},

	"GET /standings":                {"/standings?principal=nightly", "", onlyAdmins},
	"GET /budgets/{name}/standings": {"/budgets/it/standings", "", catAndAdmins},

	"GET /keys":              {"/keys", "", everyRole},
	"POST /keys":             {"/keys", `{"principal":"user:cat"}`, onlyAdmins},
	"GET /keys/{id}":         {"/keys/KEY_OF_CAT", "", catAndAdmins},
	"POST /keys/{id}/rotate": {"/keys/KEY_OF_ADMIN/rotate", "", onlyAdmins},
	"DELETE /keys/{id}":      {"/keys/KEY_OF_CAT", "", catAndAdmins},

	"GET /reservations":                      {"/reservations", "", everyRole},
	"GET /reservations/{endpoint}/{name}":    {"/reservations/pool/it", "", everyRole},
	"POST /reservations/quote":               {"/reservations/quote", anOrder, modelManagers},
	"POST /reservations":                     {"/reservations", anOrder, modelManagers},
	"DELETE /reservations/{endpoint}/{name}": {"/reservations/pool/it", "", modelManagers},

	"POST /reservations/{endpoint}/{name}/void": {"/reservations/pool/mistake/void", `{"reason":"A typo."}`, onlyAdmins},
}

// kinds has the fields of each kind's "it", and who may do what.
// People, groups and budgets are read only by admins and those whom they are about.
var kinds = map[string]struct {
	fields               string
	read, create, change []string
}{
	"models":             {`"can_manage":["user:ana"]`, everyRole, onlyAdmins, modelManagers},
	"endpoints":          {`"model":"glm","url":"http://127.0.0.1:1"`, everyRole, modelManagers, modelManagers},
	"services":           {`"destinations":["shared"],"can_manage":["user:bob"]`, everyRole, onlyAdmins, serviceManagers},
	"users":              {`"groups":["research"]`, onlyAdmins, onlyAdmins, onlyAdmins},
	"service_principals": {`"groups":["research"]`, onlyAdmins, onlyAdmins, onlyAdmins},
	"groups":             {`"members":["user:cat"]`, catAndAdmins, onlyAdmins, onlyAdmins},
	"budgets":            {`"for":"user:cat","amount":1,"per":"day"`, catAndAdmins, onlyAdmins, onlyAdmins},
}

func TestPermissionsOfEveryRouteAndRole(t *testing.T) {
	t.Parallel()
	g := startOnWarmEnvoy(t, managedWithLadder("http://127.0.0.1:1"))
	table, lists := maps.Clone(permissions), []string{}
	for kind, k := range kinds {
		all, it := "/"+kind, `{"name":"it",`+k.fields+"}"
		table["GET "+all] = permission{all, "", everyRole}
		table["POST "+all] = permission{all, `{"name":"new",` + k.fields + "}", k.create}
		table["GET "+all+"/{name}"] = permission{all + "/it", "", k.read}
		table["PUT "+all+"/{name}"] = permission{all + "/it", it, k.change}
		table["DELETE "+all+"/{name}"] = permission{all + "/it", "", k.change}
		lists = append(lists, fmt.Sprintf("%q:[%s]", kind, it))
	}
	var keyOfCat, keyOfAdmin string
	reset := func(p permission) {
		g.api(admin, "POST", "/apply", "{"+strings.Join(lists, ",")+"}").expect(t, 200)
		g.api(admin, "DELETE", p.path+"/new", "")
		g.api(admin, "DELETE", "/reservations/pool/new", "")
		g.api(admin, "POST", "/reservations", scheduled)
		keyOfAdmin = g.api(admin, "POST", "/keys", "").expect(t, 201).JSON("id").Str
		keyOfCat = g.api(admin, "POST", "/keys", `{"principal":"user:cat"}`).expect(t, 201).JSON("id").Str
	}
	// A replay needs calls at two times, to a service that the asker manages, and made since it was created.
	makeTraffic := func() {
		for _, service := range []string{"it", "it", "chat", "chat"} {
			g.row(g.chat(cat, service).ID())
		}
	}
	reset(permission{})
	// A void record is final, so it cannot be "it".
	g.api(admin, "POST", "/reservations", strings.Replace(scheduled, `"it"`, `"mistake"`, 1)).expect(t, 201)
	makeTraffic()
	callOfCat := g.row(g.chat(cat, "chat").ID()).RequestID

	for path, methods := range send(http.MethodGet, g.Admin+"/api/v1/openapi.json", "", "").expect(t, 200).JSON("paths").Map() {
		for method := range methods.Map() {
			method = strings.ToUpper(method)
			route := method + " " + strings.TrimPrefix(path, "/api/v1")
			p, listed := table[route]
			if delete(table, route); !listed {
				t.Errorf("%s is not in the table of permissions", route)
				continue
			}
			for _, role := range append([]string{"", "unknown-key"}, everyRole...) {
				r := g.api(role, method, strings.NewReplacer("KEY_OF_CAT", keyOfCat, "KEY_OF_ADMIN", keyOfAdmin, "CALL_OF_CAT", callOfCat).Replace(p.path), p.body)
				if want := p.status(method, role); r.Status != want && (want != 200 || r.Status/100 != 2) {
					t.Errorf("%s as %q: want %d, got %v", route, role, want, r)
				}
				if r.Status/100 == 2 && method != "GET" {
					reset(p)
				}
			}
			if method != "GET" && strings.HasPrefix(p.path, "/services") {
				makeTraffic()
			}
		}
	}
	for route := range table {
		t.Errorf("%s is not in the OpenAPI document", route)
	}
}

func (p permission) status(method, role string) int {
	readsAResource := method == "GET" && strings.HasSuffix(strings.TrimSuffix(p.path, "/standings"), "/it")
	switch {
	case !slices.Contains(everyRole, role):
		return 401
	case slices.Contains(p.allowed, role):
		return 200
	case strings.Contains(p.path, "_OF_") || readsAResource:
		// Not even the existence of another's key, call, entry or budget is shown.
		return 404
	}
	return 403
}
