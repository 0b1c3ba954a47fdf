package catalog_test

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/bucket"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/config"
)

const base = `version: 1
models:
  - name: glm
    price: {input: 0.60, output: 2.20}
    priority_price: {input: 1, output: 4}
    unit: {tokens_per_minute: 3900, weights: {input: 2}, monthly_price: {1_month: 180, 3_months: 150}}
endpoints:
  - name: pool
    model: glm
    capacity: reserved
    url: http://pool.example/v1
    shares: {research: 3, ops: 1}
    reservations:
      - {name: late, units: 50, term: 1_month, start: 2027-03-31, monthly_price: 99}
      - {name: q1, units: 100, term: 3_months, start: 2027-01-01}
  - name: shared
    model: glm
    provider: azure
    url: https://api.example/v1
    upstream_key: " sk-SECRET "
    tpm: 1000
    priority: {workspaces: {batch: 0}}
services:
  - name: chat
    can_query: [group:research]
    destinations: [pool]
    fallbacks: [{endpoint: shared, tier: priority}]
    rate_limits:
      user_default: {qpm: 120, per: hour}
      users: {ana@example.com: {qpm: 60, tpm: 600, burst: 10s}}
  - name: search
    can_query: [everyone]
    mcp: {url: "https://search.example/mcp/", upstream_key: mcp-SECRET}
    rate_limits: {service: {qpm: 5}}
users:
  - {name: ana@example.com, groups: [research], api_key: ana-SECRET}
service_principals:
  - {name: nightly, api_key: nightly-SECRET}
groups:
  - {name: ops, members: [user:ana@example.com]}
budgets:
  - {name: cap, for: service:chat, amount: 12.5, per: month}
`

func edited(t *testing.T, old, replacement string) string {
	t.Helper()
	if !strings.Contains(base, old) {
		t.Fatalf("the base has no %q", old)
	}
	return strings.Replace(base, old, replacement, 1)
}

func build(tb testing.TB, text string) (*catalog.Catalog, error) {
	tb.Helper()
	source, err := config.Parse("f.yaml", []byte(text), nil)
	if err != nil {
		tb.Fatal(err)
	}
	return catalog.FromSource(source)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestModelsAndEndpointsGetTheirDefaults(t *testing.T) {
	c := catalogtest.Build(t, base)
	equal(t, len(c.Warnings), 2)
	for _, w := range c.Warnings {
		equal(t, strings.HasPrefix(w.Message, "has no price for cached_input,"), true)
	}
	equal(t, []any{c.Currency, c.MaxRequestSize, c.Retention}, []any{"USD", int64(32 << 20), 90 * 24 * time.Hour})
	equal(t, c.Models["glm"].Unit.Weights, billing.Weights{2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1})

	shared := c.Endpoints["shared"]
	equal(t, shared.PriceAt(billing.Standard).Cost(billing.Usage{Input: 1000, CachedInput: 300, CacheWrite: 1, Output: 7}).String(), "0.0006154")
	equal(t, []string{shared.Upstream.KeyHeader, shared.Upstream.KeyValue, shared.UpstreamModel}, []string{"api-key", "sk-SECRET", "glm"})
	equal(t, *shared.PriorityTPM, bucket.Limit{Rate: 800, Capacity: 800})
	equal(t, *shared.PriorityTPMOfWorkspace["batch"], bucket.Limit{})
	equal(t, shared.MaxWait, 10*time.Second)

	pool := c.Endpoints["pool"]
	equal(t, []bool{pool.Reserved != nil, pool.Standard != nil, pool.Priority != nil}, []bool{true, false, false})
	equal(t, pool.Shares, []catalog.Share{{Group: "ops", Fraction: 0.25}, {Group: "research", Fraction: 0.75}})
	equal(t, pool.Reservations[0].TotalPrice().String(), "45000")
	equal(t, pool.Reservations[1].TotalPrice().String(), "4950")
	equal(t, pool.Reservations[1].End.Format(time.DateOnly), "2027-04-30")
}

func TestServicesGetTheirDefaults(t *testing.T) {
	c := catalogtest.Build(t, base)
	chat, ana, nightly := c.Services["chat"], c.Principals["user:ana@example.com"], c.Principals["service_principal:nightly"]
	equal(t, chat.Destinations, []catalog.Target{{Endpoint: c.Endpoints["pool"], Percent: 100}})
	equal(t, chat.Fallbacks, []catalog.Target{{Endpoint: c.Endpoints["shared"], Tier: billing.Priority}})
	equal(t, *chat.Limits.UserDefault.QPM, bucket.Limit{Rate: 2, Capacity: 120})
	equal(t, *chat.Limits.Principals[ana.ID].TPM, bucket.Limit{Rate: 600, Capacity: 100})
	equal(t, chat.IdleTimeout, 10*time.Minute)
	equal(t, []bool{chat.CanQuery.Allows(ana), chat.CanQuery.Allows(nightly), chat.CanUsePriority.Allows(nightly), c.Admins.Allows(ana)},
		[]bool{true, false, true, false})
	equal(t, ana.Groups, []string{"ops", "research"})
	equal(t, c.Config.Users[0].Groups, []string{"research"})
	equal(t, c.Services["search"].MCP.Upstream.KeyValue, "Bearer mcp-SECRET")
	equal(t, c.Services["search"].MCP.Upstream.URL.Path, "/mcp/")
	equal(t, c.Budgets["service:chat"][0].Micros, 12_500_000)
}

func TestKeysComeFromTheFileAndFromOutside(t *testing.T) {
	hash := func(key string) [sha256.Size]byte { return sha256.Sum256([]byte(key)) }
	const ana, nightly = "user:ana@example.com", "service_principal:nightly"
	expires := time.Unix(2e9, 0)
	c := catalogtest.Build(t, edited(t, "api_key: nightly-SECRET", fmt.Sprintf("api_key_sha256: %X", hash("hashed"))))
	c = c.WithKeyring(catalogtest.Keyring{
		"generated": {ID: "k1", PrincipalID: ana, Expires: expires},
		"hashed":    {PrincipalID: ana, Expires: expires},
		"orphan":    {PrincipalID: "user:gone", Expires: expires},
	})
	holder := func(id, keyID string) *catalog.Principal {
		p := *c.Principals[id]
		p.KeyID = keyID
		return &p
	}
	for key, want := range map[string]*catalog.Principal{
		"ana-SECRET": holder(ana, ana), "generated": holder(ana, "k1"), "hashed": holder(nightly, nightly), "orphan": nil,
	} {
		got, _ := c.KeyHolder(hash(key), expires.Add(-time.Second))
		equal(t, got, want)
	}
}

func TestALaneKeepsItsIDOnlyWhileItIsTheSameServer(t *testing.T) {
	id := func(text string) string { return catalogtest.Build(t, text).Endpoints["shared"].Standard.ID }
	for _, c := range []struct {
		old, replacement string
		same             bool
	}{
		{"sk-SECRET", "rotated", true}, {"tpm: 1000", "tpm: 5", true}, {"api.example/v1", "API.example/v1/", true},
		{"api.example", "other.example", false}, {"azure", "openai", false}, {"sk-SECRET", "", false}, {"tpm: 1000", "upstream_model: x", false},
	} {
		if same := id(edited(t, c.old, c.replacement)) == id(base); same != c.same {
			t.Errorf("%+v: same is %t", c, same)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, principals := range []int{10_000, 100_000} {
		var text strings.Builder
		text.WriteString("version: 1\nendpoints: [{name: e, model: m, url: 'http://localhost'}]\nservices:\n")
		for i := range principals / 100 {
			fmt.Fprintf(&text, "- {name: s%d, can_query: [group:g%[1]d, user:absent%[1]d], destinations: [e], rate_limits: {user_default: {qpm: 5}}}\n", i)
		}
		text.WriteString("users:\n")
		for i := range principals {
			fmt.Fprintf(&text, "- {name: user%d@example.com, groups: [g%d], api_key_sha256: %064x}\n", i, i/100, i)
		}
		file := catalogtest.Build(b, text.String()).Config
		b.Run(fmt.Sprint("parse and build/", principals), func(b *testing.B) {
			for b.Loop() {
				catalogtest.Build(b, text.String())
			}
		})
		b.Run(fmt.Sprint("build/", principals), func(b *testing.B) {
			for b.Loop() {
				if _, err := catalog.Build(file); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
