package provider

import (
	"slices"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

func TestEveryProviderIsComplete(t *testing.T) {
	for _, p := range All() {
		if Named(p.Name) != p || p.Name != strings.ToLower(p.Name) {
			t.Errorf("the name %q is taken, or not in lower case", p.Name)
		}
		if p.Label == "" || p.basePath == nil || len(p.apis) == 0 {
			t.Errorf("%s lacks a label, a base path or APIs", p.Name)
		}
		if p.DefaultURL == "" && p.ExampleURL == "" {
			t.Errorf("%s has no URL for `spillway init` to write or to show", p.Name)
		}
		// Envoy gives names in lower case, so no other would ever match.
		if header := p.Credential.Header; header == "" || header != strings.ToLower(header) {
			t.Errorf("%s takes its key in the header %q", p.Name, header)
		}
		for _, api := range p.apis {
			if !slices.Contains(llmapi.APIs(), api) || api.IsTokenless() {
				t.Errorf("%s speaks %q, which is no model's API", p.Name, api)
			}
		}
	}
}

func TestTheDefaultIsListedFirst(t *testing.T) {
	if first := All()[0]; first != Default() {
		t.Errorf("%s is first", first.Name)
	}
}

func TestAKeyIsFoundInItsOwnHeader(t *testing.T) {
	for _, c := range Credentials() {
		value := c.Value("the-key")
		if string(c.Key([]byte(value))) != "the-key" || WithoutScheme(value) != "the-key" {
			t.Errorf("the key is not found in %s: %s", c.Header, value)
		}
	}
	for value, want := range map[string]string{"bearer  k ": "k", "Basic k": "", "Bearer": "", "k": ""} {
		if got := Bearer.Key([]byte(value)); string(got) != want {
			t.Errorf("%q has the key %q, want %q", value, got, want)
		}
	}
}

func TestWhichOfAClientsKeysCounts(t *testing.T) {
	want := []string{"authorization", "x-api-key", "api-key", "x-goog-api-key"}
	got := slices.DeleteFunc(CredentialHeaders(), func(header string) bool { return !slices.Contains(want, header) })
	if !slices.Equal(got, want) {
		t.Errorf("the order is %q", got)
	}
}
