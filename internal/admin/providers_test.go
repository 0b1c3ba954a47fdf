package admin

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/spillway-gateway/spillway/internal/provider"
)

func TestOpenAPIListsTheProvidersAndAPIs(t *testing.T) {
	mux, response := http.NewServeMux(), httptest.NewRecorder()
	Mount(mux, Options{})
	mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, Prefix+"/openapi.json", nil))
	var document struct {
		Components struct {
			Schemas map[string]struct {
				Properties struct {
					Provider struct{ Enum []string }
					APIs     struct{ Items struct{ Enum []string } }
				}
			}
		}
	}
	if err := json.Unmarshal(response.Body.Bytes(), &document); err != nil {
		t.Fatal(err)
	}
	got := document.Components.Schemas["ConfigEndpoint"].Properties.Provider.Enum
	if !slices.Equal(got, provider.Names()) {
		t.Errorf("got %q", got)
	}
	got = document.Components.Schemas["ConfigEndpoint"].Properties.APIs.Items.Enum
	if !slices.Contains(got, "rerank") || slices.Contains(got, "mcp") {
		t.Errorf("got %q", got)
	}
}
