package state

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/db/dbtest"
)

// causes returns the warnings of an edit, which is not made.
func (f *fixture) causes(kind Kind, spec string) string {
	f.Helper()
	warnings, err := f.Check(root, Edit{Kind: kind, Spec: []byte(spec)})
	f.ok(err)
	return warnings.Error()
}

func (f *fixture) contains(text, part string) {
	f.Helper()
	if !strings.Contains(text, part) {
		f.Errorf("want %q in %q", part, text)
	}
}

func TestAChangeIsWarnedOfOnlyWhatItCauses(t *testing.T) {
	f := started(t, dbtest.SQLite(t))
	const service = `{"name":"chat","destinations":["shared"],"can_query":["user:bobb"%s]}`
	for _, crowd := range []int{0, 2 * config.MaxProblems} {
		var others []Edit
		for i := range crowd {
			others = append(others, Edit{Kind: Services, Spec: fmt.Appendf(nil, `{"name":"a%d","destinations":["shared"]}`, i)})
		}
		f.ok(errOf(f.Apply(f.Context(), root, others...)))
		f.contains(f.causes(Services, fmt.Sprintf(service, "")), "`user:bobb`")
		f.ok(f.put(root, Services, fmt.Sprintf(service, "")))
		f.equal(f.causes(Services, fmt.Sprintf(service, `,"user:sam"`)), "")
		f.contains(f.causes(Users, `{"name":"zed","groups":["group:platform"]}`), "not the group `platform`")
		f.contains(f.causes(Services, `{"name":"b","destinations":["shared"],"fallbacks":["shared"]}`), "can never serve")
		f.ok(f.remove(root, Services, "chat"))
	}
}

func TestAReservationShrinksOnlyOnceConfirmed(t *testing.T) {
	f := started(t, dbtest.SQLite(t))
	model := func(unit string) string { return `{"name":"m","unit":{"tokens_per_minute":` + unit + `}}` }
	f.ok(f.put(root, Models, model("2000")))
	f.ok(f.put(root, Endpoints, `{"name":"e","model":"m","url":"http://a.example","capacity":"reserved"}`))
	f.ok(f.put(root, Models, model("1000")))
	r, err := f.buy(root, `"endpoint":"e","name":"paid","units":50,"term":"1_month"`, "")
	f.ok(err)

	const warning = "going from 1,000 to 10 shrinks what is reserved already, at the same price: `paid` on `e` (50 units)"
	f.refused(f.put(root, Models, model("10")), ErrUnconfirmed, warning)
	f.equal(f.causes(Models, model("10")), "models[m].unit.tokens_per_minute: "+warning)
	f.refused(f.put(root, Models, model(`1000,"weights":{"output":4}`)), ErrUnconfirmed, "unit.weights.output: going from 1 to 4")
	f.ok(f.put(root, Models, model(`4000,"weights":{"output":4}`)))
	f.ok(errOf(f.Put(f.Context(), root, Edit{Kind: Models, Spec: []byte(model("10")), Confirmed: true})))
	*f.now = r.End
	f.ok(f.put(root, Models, model("1")))

	f.bought(`"name":"a","units":50,"term":"1_month"`)
	shrunk, err := config.Parse("spillway.yaml", []byte(strings.Replace(base, "minute: 1000", "minute: 10", 1)), nil)
	f.ok(err)
	peeked, err := f.another().Peek(f.Context(), shrunk)
	f.ok(err)
	applied, err := f.ApplyFile(f.Context(), shrunk)
	f.ok(err)
	for _, warnings := range []config.Problems{peeked.Warnings, applied} {
		f.contains(warnings.Error(), "spillway.yaml:10: models[glm].unit.tokens_per_minute: going from 1,000 to 10")
	}
}

func TestADeletionNamesWhatIsInTheWay(t *testing.T) {
	f := started(t, dbtest.SQLite(t))
	f.ok(f.put(root, Endpoints, `{"name":"e","model":"glm","url":"http://a.example"}`))
	f.ok(f.put(root, Services, `{"name":"a","destinations":["shared"],"fallbacks":["e"]}`))
	f.ok(f.file(base + "services: [{name: b, destinations: [e]}]"))
	f.ok(f.put(root, Budgets, `{"name":"cap","for":"service:a","amount":1,"per":"day"}`))
	f.refused(f.remove(root, Endpoints, "e"), ErrConflict, "`e` is in use by the file's service `b` and the service `a`")
	f.refused(f.remove(root, Services, "a"), ErrConflict, "`a` is in use by the budget `cap`")
}

func TestALongNameIsRefusedForItsLength(t *testing.T) {
	f := started(t, dbtest.SQLite(t))
	for _, kind := range Kinds {
		f.refused(f.put(root, kind, `{"name":"`+strings.Repeat("a", 300)+`"}`), nil, "bytes, and this one has 300")
	}
}

func TestTheAuditLogIsSearchedByPlainNames(t *testing.T) {
	each(t, func(f *fixture) {
		key, err := f.CreateKey(f.Context(), root, KeyRequest{Principal: bob.ID})
		f.ok(err)
		f.ok(f.RevokeKey(f.Context(), bob, key.ID))
		f.ok(errOf(f.CreateKey(f.Context(), root, KeyRequest{Principal: sam.ID, Note: `"principal":"user:bob"`})))
		f.bought(`"name":"a","units":50,"term":"1_month"`)
		for filter, want := range map[AuditFilter]string{
			{Name: "bob"}: "keys keys users", {Name: "user:bob"}: "keys keys users", {Name: "bo"}: "", {Name: "%"}: "",
			{Name: "bob", Actor: "root", Kind: "keys"}: "keys", {Actor: "bob"}: "keys", {Actor: "user:bob"}: "keys",
			{Name: "pool"}: "reservations endpoints", {Name: "bob", Actor: "file"}: "users",
		} {
			var kinds []string
			for _, e := range f.audited(filter) {
				kinds = append(kinds, string(e.Kind))
			}
			f.equal(fmt.Sprint(filter, strings.Join(kinds, " ")), fmt.Sprint(filter, want))
		}

		f.ok(f.put(root, Services, `{"name":"a","destinations":["shared"],"can_query":["everyone"]}`))
		f.ok(f.put(root, Services, `{"name":"a","destinations":["shared"],"rate_limits":{"service":{"qpm":5}}}`))
		f.equal(encode(f.audited(AuditFilter{})[0].Changes),
			`[{"field":"can_query","before":["everyone"]},{"field":"rate_limits.service.qpm","after":5}]`)
	})
}

func TestADeletedAdminsNameIsNoAdmin(t *testing.T) {
	f := started(t, dbtest.SQLite(t))
	f.ok(f.file(strings.Replace(base, "[user:root]", "[user:root, group:owners]", 1)))
	isAdmin := func() bool { return f.IsAdmin(f.Catalog().Principals["user:eve"]) }
	f.ok(f.put(root, Users, `{"name":"eve"}`))
	f.ok(f.put(root, Groups, `{"name":"owners","members":["user:eve"]}`))
	f.equal(isAdmin(), true)
	f.ok(f.remove(root, Users, "eve"))
	f.ok(f.put(root, Users, `{"name":"eve"}`))
	f.equal(isAdmin(), false)
}

func TestEveryInterfaceWarnsOfAGroupThatNoSignInHasBrought(t *testing.T) {
	f := started(t, dbtest.SQLite(t))
	text := base + "identity: {oidc: {issuer: 'https://id.example', audience: spillway}}\n" +
		"services: [{name: filed, destinations: [shared], can_query: ['group:research', 'group:reserch']}]"
	source, err := config.Parse("spillway.yaml", []byte(text), nil)
	f.ok(err)
	atFirst, err := f.ApplyFile(f.Context(), source)
	f.ok(err)
	f.equal(strings.Contains(atFirst.Error(), "no principal"), false)

	f.Activity().NoteSignIn("user:eve", catalog.SignIn{Time: *f.now, Groups: []string{"research"}})
	f.ok(f.Activity().SyncSignIns(f.Context()))
	applied, err := f.ApplyFile(f.Context(), source)
	f.ok(err)
	peeked, err := f.another().Peek(f.Context(), source)
	f.ok(err)
	filed, err := f.Get(root, Services, "filed")
	f.ok(err)
	put, err := f.Put(f.Context(), root, Edit{Kind: Services, Spec: []byte(
		`{"name":"stored","destinations":["shared"],"can_query":["user:eve","group:reserch"]}`)})
	f.ok(err)
	for _, warnings := range []string{
		applied.Error(), peeked.Warnings.Error(), strings.Join(filed.Warnings, ""), strings.Join(put.Warnings, ""),
	} {
		f.contains(warnings, "can_query[1]: no principal is in the group `reserch`, among those who are listed or "+
			"have signed in; did you mean `research`?")
		f.equal(strings.Count(warnings, "no principal"), 1)
	}
	f.equal(f.causes(Services, `{"name":"stored","destinations":["shared"],"can_query":["group:reserch"]}`), "")
}
