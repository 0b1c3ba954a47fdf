package state

import (
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/db/dbtest"
)

func TestCallersAreBuiltAgainOnlyWhenTheyChange(t *testing.T) {
	f := started(t, dbtest.SQLite(t))
	groupsOfEve := func() string { return strings.Join(f.Catalog().Principals["user:eve"].Groups, " ") }
	f.ok(f.put(root, Users, `{"name":"eve","groups":["group:a"]}`))
	eve := f.Catalog().Principals["user:eve"]

	f.ok(f.put(root, Services, `{"name":"s","destinations":["shared"],"can_query":["user:eve"]}`))
	f.equal(f.Catalog().Principals["user:eve"] == eve, true)
	f.contains(f.Catalog().Warnings.Error(), "not the group `a`")

	_, err := f.Preview(root, Edit{Kind: Users, Spec: []byte(`{"name":"eve","groups":["previewed"]}`)})
	f.ok(err)
	f.ok(f.remove(root, Services, "s"))
	f.equal(groupsOfEve(), "group:a")

	f.ok(f.put(root, Users, `{"name":"eve","groups":["a"]}`))
	f.equal(groupsOfEve(), "a")
	f.ok(f.put(root, Groups, `{"name":"b","members":["user:eve"]}`))
	f.equal(groupsOfEve(), "a b")
	f.ok(f.put(root, ServicePrincipals, `{"name":"job"}`))
	f.equal(f.Catalog().Principals["service_principal:job"] != nil, true)
	f.ok(f.file(strings.Replace(base, "users:", "users:\n  - {name: filed}", 1)))
	f.equal(f.Catalog().Principals["user:filed"] != nil, true)
}
