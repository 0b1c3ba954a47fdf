package catalog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

const namedEndpoints = `version: 1
models: [{name: gpt-5, price: {input: 1, output: 2}}, {name: glm}]
users: [{name: ana, groups: [research]}, {name: bob}]
endpoints:
  - {name: pool, model: glm, url: "http://pool.example"}
  - {name: any, model: "*", url: "http://host.example"}
  - {name: dear, model: glm, upstream_model: o9-max, url: "http://host.example"}
  - {name: google, model: "*", provider: gemini, url: "http://google.example"}
  - {name: azure, model: "*", provider: azure, url: "http://azure.example"}
services:
`

const namedServices = namedEndpoints + `
  - {name: chat, aliases: [gpt-6-luna, "claude-haiku-*"], can_query: [everyone], destinations: [pool]}
  - {name: "gpt-*", aliases: [o3], can_query: [everyone], destinations: [any], fallbacks: [pool]}
  - {name: "*", can_query: [everyone], destinations: [any]}
  - {name: "gpt-*-mini", can_query: [everyone], destinations: [pool]}
  - {name: "gemini-*", can_query: [everyone], destinations: [google]}
  - {name: "az-*", can_query: [everyone], destinations: [pool], fallbacks: [azure]}
  - {name: gpt-4.5, can_query: [group:research], destinations: [any]}
  - {name: "gpt-5-pro*", can_query: [group:research], destinations: [any]}
  - {name: smart, can_query: [group:research], destinations: [dear]}
  - {name: tools, aliases: [search], can_query: [everyone], mcp: {url: "http://mcp.example"}}
`

func TestAnExactNameWinsAndThenTheLongestPattern(t *testing.T) {
	c := catalogtest.Build(t, namedServices)
	for name, want := range map[string]string{
		"chat": "chat glm", "gpt-6-luna": "chat glm", "claude-haiku-4-5": "chat glm",
		"gpt-5": "gpt-* gpt-5", "gpt-": "gpt-* gpt-", "o3": "gpt-* o3", "gpt-mini": "gpt-* gpt-mini",
		"gpt-5-mini": "gpt-*-mini glm", "gpt-5-pro": "gpt-5-pro* gpt-5-pro", "meta/llama:8b": "* meta/llama:8b",
		"gemini-3.1-pro": "gemini-* gemini-3.1-pro",
	} {
		for range 2 { // The second answer is a kept one.
			s := c.Resolve(name)
			equal(t, s.Name+" "+s.Destinations[0].Endpoint.UpstreamModel, want)
		}
	}
	equal(t, c.Resolve("search"), c.Services["tools"])
	equal(t, c.Endpoints["any"].UpstreamModel, "*")
	equal(t, c.Resolve("gpt-5").Destinations[0].Endpoint.Standard.ID, c.Endpoints["any"].Standard.ID)
}

func TestAPatternMatchesOnlyWhatStaysText(t *testing.T) {
	c := catalogtest.Build(t, namedServices)
	for _, name := range []string{
		"", "*", "gpt-*", "gpt-5 ", "gpt-5\r\nx: y", `gpt-"`, "gpt-5?key=1", "gpt-5#", "gpt-%2e", "gpt-é", "gpt-/../x", "..",
		"gpt-" + strings.Repeat("x", 253), "gemini-x/operations", "gemini-x:delete", "az-x/y",
	} {
		if s := c.Resolve(name); s != nil {
			t.Errorf("%q leads to %s", name, s.Name)
		}
	}
}

func TestAnotherSpellingNeedsTheSamePermission(t *testing.T) {
	c := catalogtest.Build(t, namedServices)
	ana, bob := c.Principals["user:ana"], c.Principals["user:bob"]
	for _, name := range []string{
		"gpt-4.5", "GPT-4.5", "gpt-4-5", "gpt-4.5-2025-02-27", "gpt-4.5-latest", "gpt-4.5-0613", "gpt-4.5:nitro",
		"openai/gpt-4.5", "us.gpt-4.5", "gpt-5-PRO", "openai/gpt-5-pro-x", "o9-max", "O9-max@20270101",
	} {
		if access := c.Resolve(name).CanQuery; access.Allows(bob) || !access.Allows(ana) {
			t.Errorf("%s: bob may ask: %v, ana: %v", name, access.Allows(bob), access.Allows(ana))
		}
	}
	for _, name := range []string{"gpt-4", "gpt-4.5-nano", "gpt-5", "o9", "glm"} {
		if !c.Resolve(name).CanQuery.Allows(bob) {
			t.Errorf("bob may not ask for %s", name)
		}
	}
}

func TestANameWithAVendorGuardsItsModelAtItsAccount(t *testing.T) {
	c := catalogtest.Build(t, namedEndpoints+`
  - {name: "*", aliases: ["global.anthropic.claude-*"], can_query: [everyone], destinations: [any]}
  - {name: "eu.*", can_query: [everyone], destinations: [azure]}
  - {name: kept, aliases: [us.amazon.nova-9, "us.anthropic.claude-opus*", "meta/*"], can_query: [group:research], destinations: [any]}
`)
	for name, isOpen := range map[string]bool{
		"amazon.nova-9": false, "global.amazon.nova-9": false, "in.amazon.nova-9": false, "US-Gov.amazon.nova-9": false,
		"arn:aws:bedrock:ap-south-1:1:inference-profile/in.anthropic.claude-opus-5": false,
		"anthropic.claude-opus-5": false, "global.anthropic.claude-opus-5": false,
		"arn:aws:bedrock:us-east-1::foundation-model/anthropic.claude-opus-5": false,
		"global.anthropic.claude-haiku-5":                                     true, "amazon.nova-8": true, "llama": true,
		"eu.amazon.nova-9": true, "eu.anthropic.claude-opus-5": true,
	} {
		access := c.Resolve(name).CanQuery
		if access.Allows(c.Principals["user:bob"]) != isOpen || !access.Allows(c.Principals["user:ana"]) {
			t.Errorf("%s should be open to ana, and to bob: %t", name, isOpen)
		}
	}
}

func TestTheListHasNamesThatCanBeAskedFor(t *testing.T) {
	c := catalogtest.Build(t, namedServices)
	equal(t, c.NamesFor(c.Principals["user:bob"]), []string{"chat", "glm", "gpt-5", "gpt-6-luna", "o3"})
	equal(t, len(c.NamesFor(c.Principals["user:ana"])), 7)
	equal(t, c.ExampleName(c.Services["gpt-*"]), "gpt-5")
	equal(t, c.ExampleName(c.Services["gemini-*"]), "gemini-MODEL")
}

func TestNamesThatClashOrCannotWorkAreRefused(t *testing.T) {
	service := func(fields string) string { return namedEndpoints + "  - {can_query: [everyone], " + fields + "}\n" }
	endpoint := func(fields string) string {
		return `{version: 1, endpoints: [{name: e, model: "*", url: "http://h", ` + fields + `}]}`
	}
	at := func(provider, path string) string {
		return strings.Replace(endpoint("provider: "+provider), "http://h", "http://h"+path, 1)
	}
	const other = "  - {name: b, aliases: [\"x-*\"], destinations: [pool]}\n"
	for yaml, want := range map[string]string{
		service("name: a, aliases: [b], destinations: [pool]") + other:       "`b` is already a name of the service `b`",
		service(`name: a, aliases: ["x-*"], destinations: [pool]`) + other:   "`x-*` is already a name of the service `a`",
		service("name: a, aliases: [a], destinations: [pool]"):               "already a name",
		service(`name: "a*b*", destinations: [pool]`):                        "at most one *",
		service(`name: a, aliases: ["x y"], destinations: [any, nothing]`):   "not a usable name",
		service(`name: "a*", mcp: {url: "http://h"}`):                        "an MCP service has no patterns",
		service("name: a/b, destinations: [google]"):                         "can have no / or :",
		endpoint("upstream_model: m"):                                        "upstream_model: is for an endpoint with one",
		endpoint("price_list_entry: m"):                                      "price_list_entry: is for an endpoint with one",
		at("azure", "/openai/deployments/dear/chat/completions"):             "url: names one model",
		at("databricks", "/serving-endpoints/dear/invocations/"):             "url: names one model",
		endpoint("capacity: reserved"):                                       "reserved for one model",
		namedServices + "budgets: [{name: b, for: 'service:o3', amount: 1}]": "write service:gpt-*",
	} {
		if _, err := build(t, yaml); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestShadowingIsReportedAndTiesWarnedOf(t *testing.T) {
	c := catalogtest.Build(t, namedEndpoints+`
  - {name: "*-4o", can_query: [everyone], destinations: [pool]}
  - {name: "gpt*", can_query: [everyone], destinations: [pool]}
  - {name: "gpt-5*", aliases: [gpt-5-x], can_query: [everyone], destinations: [pool]}`)
	equal(t, c.Resolve("gpt-4o").Name, "gpt*")
	equal(t, strings.Contains(c.Warnings.Error(), "`gpt*` is as long as `*-4o`"), true)
	equal(t, fmt.Sprint(c.Shadowings()), "[{gpt-5* gpt-5* gpt* gpt*} {gpt-5-x gpt-5* gpt* gpt*}]")
}

func TestANameIsPricedAndBoundedByItsModel(t *testing.T) {
	c, err := buildWithList(t, "2027-01-01", `
price_list: prices.json
users: [{name: ana}]
models: [{name: own, price: {input: 9, output: 9}, max_output_tokens: 7}]
endpoints:
  - {name: any, model: "*", URL, priority: {}}
  - {name: azure, model: "*", provider: azure, URL}
  - {name: flat, model: "*", URL, price: {input: 3, output: 3}}
  - {name: one, model: gpt, provider: azure, URL}
services: [{name: "*", can_query: [everyone], destinations: [any], fallbacks: [azure, flat]}]`)
	if err != nil {
		t.Fatal(err)
	}
	describe := func(e *catalog.Endpoint) string {
		return fmt.Sprintf("%s %s %d %d", e.Model.Name, listedInput(e.Price), e.Model.MaxOutputTokens, len(e.Lanes()))
	}
	// Each has the model, its price, its most output, and the number of lanes.
	for name, want := range map[string][]string{
		"gpt":            {"gpt 1 100 3", "gpt 5 50 1", "gpt 3 100 1"},
		"GPT-2027-01-01": {"gpt 1 100 3", "azure/gpt 5 50 1", "gpt 3 100 1"},
		"own-20270101":   {"own 9 7 1", "own 9 7 1", "own 3 7 1"},
		"new":            {"* none 0 2", "* none 0 1", "* 3 0 1"},
	} {
		var got []string
		for _, target := range c.Resolve(name).Targets() {
			got = append(got, describe(target.Endpoint))
		}
		equal(t, got, want)
	}
	equal(t, c.NamesFor(c.Principals["user:ana"]), []string{"gpt", "old", "own"})
}

func TestACloudSpeaksTheAPIOfTheModelAskedFor(t *testing.T) {
	c := catalogtest.Build(t, `
endpoints:
  - {name: gcp, model: "*", provider: vertex, url: "https://gcp.example", priority: {}}
  - {name: claude, model: "*", provider: vertex, url: "https://gcp.example/publishers/anthropic"}
services: [{name: "*", destinations: [gcp]}, {name: "c-*", destinations: [claude]}]`)
	gemini, claude := c.Resolve("gemini-9"), c.Resolve("claude-9@20270101")
	equal(t, []llmapi.API{gemini.UsualAPI(), claude.UsualAPI()}, []llmapi.API{llmapi.Gemini, llmapi.Messages})
	equal(t, []int{len(gemini.FullLadder()), len(claude.FullLadder())}, []int{2, 1})
	equal(t, c.Resolve("c-9/operations"), nil)
}

func BenchmarkResolve(b *testing.B) {
	var yaml strings.Builder
	yaml.WriteString(namedServices)
	for i := range 1000 {
		fmt.Fprintf(&yaml, "  - {name: \"%s%d-*%s\", can_query: [everyone], destinations: [any]}\n",
			strings.Repeat("p", 1+i%20), i, strings.Repeat("s", i%7))
	}
	c := catalogtest.Build(b, yaml.String())
	for kind, name := range map[string]func(int) string{
		"exact":    func(int) string { return "chat" },
		"pattern":  func(int) string { return "gpt-5" },
		"new name": func(i int) string { return fmt.Sprint("gpt-with-a-rather-long-name-", i) },
	} {
		b.Run(kind, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				c.Resolve(name(i))
			}
		})
	}
}
