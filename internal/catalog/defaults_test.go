package catalog_test

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/config"
)

// withoutDefaults has each block in which some key has a default, and none of those keys.
const withoutDefaults = `version: 1
models:
  - name: m
    price: {input: 1, above: {input_tokens: 9, input: 2}}
    unit: {tokens_per_minute: 9, weights: {}}
endpoints: [{name: e, model: m, url: "http://127.0.0.1:1/v1", tpm: 9, max_concurrent: 1}]
services: [{name: s, destinations: [e], rate_limits: {service: {qpm: 9}}}]
users: [{name: u}]
keys: {}
ledger: {}
alerts: {}
identity:
  oidc:
    issuer: https://login.example.com
    audience: a
    login: {}
    claims: {service_principal: {when: {idtyp: app}}}
`

var literalDefault = regexp.MustCompile(`^'([^']+)'$`)

// The schema and the manual state the defaults of the doc tags, while this package fills in its own.
func TestWritingADocumentedDefaultChangesNothing(t *testing.T) {
	var document map[string]any
	if err := yaml.Unmarshal([]byte(withoutDefaults), &document); err != nil {
		t.Fatal(err)
	}
	build := func() *catalog.Catalog {
		text, err := yaml.Marshal(document)
		if err != nil {
			t.Fatal(err)
		}
		return catalogtest.Build(t, string(text))
	}
	want := settingsOf(build())

	var seen []reflect.Type
	var visit func(block reflect.Type, written any)
	visit = func(block reflect.Type, written any) {
		if slices.Contains(seen, block) {
			return
		}
		seen = append(seen, block)
		if list, ok := written.([]any); ok {
			written = list[0]
		}
		keys, _ := written.(map[string]any)
		for _, s := range config.SettingsOf(block) {
			if s.Block() != nil {
				visit(s.Block(), keys[s.Name])
			}
			if !literalDefault.MatchString(s.Default) {
				continue
			}
			var value any
			if err := yaml.Unmarshal([]byte(strings.Trim(s.Default, "'")), &value); err != nil || keys == nil {
				t.Fatalf("%s: withoutDefaults must have the block of %s, whose default must be YAML (%v)", block, s.Name, err)
			}
			keys[s.Name] = value
			if !reflect.DeepEqual(settingsOf(build()), want) {
				t.Errorf("%s: %s is documented to be %s by default, but writing that changes the catalog", block, s.Name, s.Default)
			}
			delete(keys, s.Name)
		}
	}
	visit(reflect.TypeFor[config.File](), document)
}

// settingsOf returns what c made of its file, in a form that can be compared.
func settingsOf(c *catalog.Catalog) []any {
	return []any{
		c.Currency, c.MaxRequestSize, c.Retention, c.Models, c.Endpoints, c.Services, c.Principals,
		c.KeyRules, c.Identity, c.Alerts,
	}
}

func TestAnEndpointMayNameEachAPIOfItsProvider(t *testing.T) {
	const file = `endpoints: [{name: e, model: m, url: "http://127.0.0.1:1/v1"%s}]`
	for _, api := range catalogtest.Build(t, fmt.Sprintf(file, "")).Endpoints["e"].APIs {
		got := catalogtest.Build(t, fmt.Sprintf(file, ", apis: ["+api+"]")).Endpoints["e"].APIs
		if len(got) != 1 || got[0] != api {
			t.Errorf("with apis: [%s], the endpoint speaks %v", api, got)
		}
	}
}
