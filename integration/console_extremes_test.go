package integration

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/ledger/ledgertest"
)

// longest is a name of the most bytes, with nowhere to break a line.
func longest(word string) string {
	return strings.Repeat(word, config.MaxNameLength)[:config.MaxNameLength]
}

var (
	longModel, longService   = longest("Model"), longest("Service")
	longReserved, longShared = longest("Reserved"), longest("Shared")
	longBudget, longGroup    = longest("Budget"), longest("Group")
)

const (
	longUser       = "a.very.long.first.name.and.an.even.longer.family.name@research.and.development.example.com"
	directoryGroup = "CN=eng,OU=groups,DC=corp"
)

var shortenNames = strings.NewReplacer(longModel, "model", longService, "service", longReserved, "reserved", longShared, "shared",
	longBudget, "budget", longGroup, "group", longUser, "user")

const extremeResources = `{
"models": [{"name": "$model", "price": {"input": 0.000001, "output": 12500}, "priority_price": {"input": 1.05, "output": 25000},
	"unit": {"tokens_per_minute": 3900, "monthly_price": {"1_month": 18000, "3_months": 15000}}}],
"endpoints": [
	{"name": "$reserved", "model": "$model", "url": "$url", "capacity": "reserved", "shares": {"$group": 70, "$directory": 30}},
	{"name": "$shared", "model": "$model", "url": "$url/$shared", "tpm": 9000000000, "priority": {"tpm": 2000000000}},
	{"name": "plain", "model": "$model", "url": "$url"}],
"services": [
	{"name": "$service", "can_query": ["everyone", "group:$group", "group:$directory", "user:$user"], "can_manage": ["group:$directory"],
		"destinations": ["$reserved"], "fallbacks": ["$shared"],
		"rate_limits": {"service": {"qpm": 100000000, "tpm": 90000000000}, "user_default": {"qpm": 60},
			"users": {"$user": {"tpm": 5000000000}}, "groups": {"$group": {"qpm": 5}, "$directory": {"qpm": 500, "per": "hour"}}}},
	{"name": "chat", "can_query": ["everyone"], "destinations": ["plain"]}],
"groups": [{"name": "$group", "members": ["user:$user", "user:ana"]}],
"users": [{"name": "$user", "groups": ["$directory"], "tags": {"cost_centre": "$user"}}],
"budgets": [
	{"name": "$budget", "for": "group:$group", "amount": 25000000, "per": "month"},
	{"name": "tiny", "for": "service:chat", "amount": 0.000004, "per": "day"},
	{"name": "personal", "for": "each_user", "amount": 900000000, "per": "week"}]}`

// extremes is a gateway with the longest names that are allowed, and very large and very small figures.
// bob is a viewer, and longUser a member.
type extremes struct {
	*gateway
	memberKey, requestID string
}

func startExtremes(tb testing.TB) extremes {
	database := filepath.Join(tb.TempDir(), "spillway.db")
	x := extremes{requestID: recordExtremeCalls(tb, database)}
	x.gateway = startOnWarmEnvoy(tb, "viewers: [user:bob]\n", "--database", database)
	fill := strings.NewReplacer("$model", longModel, "$service", longService, "$reserved", longReserved, "$shared", longShared, "$budget", longBudget,
		"$group", longGroup, "$directory", directoryGroup, "$user", longUser, "$url", startProvider(tb, simulator.Options{}).URL).Replace
	post := func(path, body string, headers ...string) reply {
		tb.Helper()
		return x.api(admin, "POST", path, fill(body), headers...)
	}
	post("/apply", extremeResources).expect(tb, 200)
	var people []string
	for i := range 55 {
		people = append(people, fmt.Sprintf(`{"name": "person%d@example.com", "groups": ["$directory"]}`, i))
	}
	post("/apply", `{"users": [`+strings.Join(people, ",")+`]}`).expect(tb, 200)
	post("/reservations", `{"endpoint": "$reserved", "name": "$budget", "units": 10000, "term": "3_months"}`, "Idempotency-Key", "active").expect(tb, 201)
	nextWeek := time.Now().AddDate(0, 0, 7).Format(time.DateOnly)
	post("/reservations", `{"endpoint": "$reserved", "name": "later", "units": 50, "term": "1_month", "start": "`+nextWeek+`"}`, "Idempotency-Key", "scheduled").expect(tb, 201)
	x.memberKey = post("/keys", `{"principal": "user:$user", "note": "$user"}`).expect(tb, 201).JSON("secret").Str
	x.chat(x.memberKey, longest("Unknown")).expect(tb, 404)
	return x
}

// recordExtremeCalls fills a ledger with calls of billions of tokens, and returns the id of the last that was longUser's.
func recordExtremeCalls(tb testing.TB, database string) (requestID string) {
	d, err := db.Open(tb.Context(), database)
	check(tb, err)
	defer d.Close()
	l := ledger.Open(d, ledger.Options{})
	history := ledgertest.History{
		Calls: 300, From: time.Now().Add(-20 * time.Hour), To: time.Now(),
		Callers: []ledgertest.Caller{
			{Name: longUser, Kind: "user", Workspace: longest("Workspace"), Groups: []string{longGroup, directoryGroup}},
			{Name: "ana", Kind: "user", Groups: []string{"research"}},
		},
		Services: []ledgertest.Service{
			{Name: longService, Model: longModel, Reserved: longReserved, Shared: longShared},
			{Name: "chat", Model: longModel, Shared: "plain"},
		},
	}
	for c := range history.All() {
		if c.Principal == longUser {
			requestID = c.RequestID
			c.InputTokens *= 100_000
			c.OutputTokens *= 100_000
			c.Cost = &money.Amount{Decimal: c.Cost.Mul(decimal.New(1, 8))}
		}
		l.Import(c)
	}
	check(tb, l.Close(tb.Context()))
	return requestID
}

// pages turns patterns of the console's route table into the pages to visit.
func (x extremes) pages(patterns ...string) (pages []string) {
	for _, pattern := range patterns {
		pages = append(pages, x.addresses(pattern)...)
	}
	return pages
}

func (x extremes) addresses(pattern string) []string {
	queries := map[string][]string{
		"budget":                {"?name=" + longBudget, "?name=personal"},
		"group":                 {"?name=" + longGroup, "?name=" + url.QueryEscape(directoryGroup)},
		"usage":                 {"", "?by=group&then=service&tier=standard"},
		"usage/call":            {"?id=" + x.requestID},
		"reserve":               {"?model=" + longModel + "&route=" + longService},
		"endpoints/{name}/void": {"?reservation=" + longBudget},
		"definitions/{kind}":    {"?name=" + longService},
	}[pattern]
	path := strings.NewReplacer("{$}", "", "services/{name}", "services/"+longService, "endpoints/{name}", "endpoints/"+longReserved,
		"models/{name}", "models/"+longModel, "{id}", "user:"+longUser, "{kind}", "services").Replace(pattern)
	if pattern == "endpoints/{name}" {
		return []string{path, "endpoints/" + longShared}
	}
	if queries == nil {
		return []string{path}
	}
	var addresses []string
	for _, query := range queries {
		addresses = append(addresses, path+query)
	}
	return addresses
}
