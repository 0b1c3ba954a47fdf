package call

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

const closedServices = `
models: [{name: m, price: {input: 1, output: 2}, unit: {tokens_per_minute: 1000}}]
endpoints:
  - {name: paid, model: m, url: "http://127.0.0.1:1"}
  - {name: zero, model: m, url: "http://127.0.0.1:2", tpm: 0}
  - {name: unbought, model: m, capacity: reserved, url: "http://127.0.0.1:3"}
services:
  - {name: paid, can_query: [everyone], destinations: [paid]}
  - {name: zero, can_query: [everyone], destinations: [zero]}
  - {name: unbought, can_query: [everyone], destinations: [unbought]}
users: [{name: ana}]
budgets: [{name: b, for: "service:paid", amount: 0, per: month}]`

// refusalOf returns the refusal of ana's POST to path, or nil if that is admitted.
func (w *world) refusalOf(t *testing.T, path, body string, choice admission.Choice) *Response {
	route, err := llmapi.Match(http.MethodPost, path)
	if err != nil {
		t.Fatal(err)
	}
	request, err := llmapi.Parse(route, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	c := w.calls.Begin()
	defer c.End()
	c.Metered(route.API)
	c.Identify(w.catalog.Principals["user:ana"], nil, nil)
	_, refusal := c.Prepare(request, choice, standsAlone)
	if refusal == nil {
		_, refusal = c.Admit(t.Context())
	}
	return refusal
}

func TestABudgetRefusesNoCallThatIsFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(catalogtest.Build(t, closedServices))
		for path, body := range map[string]string{
			"/v1/responses/input_tokens":   `{"model":"paid","input":"Hi"}`,
			"/v1/conversations?model=paid": `{}`,
		} {
			if refusal := w.refusalOf(t, path, body, admission.AnyCapacity); refusal != nil {
				t.Errorf("%s was refused: %s", path, refusal.Body)
			}
		}
	})
}

func TestARefusalThatNoWaitWouldEndAsksForNone(t *testing.T) {
	for _, test := range []struct {
		service string
		choice  admission.Choice
		status  int
		says    string
	}{
		{"paid", admission.ReservedOnly, 429, "caller_choice"},
		{"unbought", admission.AnyCapacity, 429, "no_coverage"},
		{"paid", admission.AnyCapacity, 403, "A budget of 0"},
		{"zero", admission.AnyCapacity, 403, "is set to 0"},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(catalogtest.Build(t, closedServices))
			got := w.refusalOf(t, "/v1/responses", `{"model":"`+test.service+`","input":"Hi"}`, test.choice)
			if got == nil {
				t.Fatalf("%s: the call was admitted", test.says)
			}
			if got.Status != test.status || !strings.Contains(string(got.Body), test.says) {
				t.Errorf("got %d %s, want %d with %q", got.Status, got.Body, test.status, test.says)
			}
			namesWait := slices.ContainsFunc(got.Headers, func(h Header) bool { return h.Name == "retry-after" })
			isRetried := got.Status == 429 && !slices.Contains(got.Headers, Header{"x-should-retry", "false"})
			if namesWait || isRetried || strings.Contains(string(got.Body), "retry_after") {
				t.Errorf("%s: got %v %s", test.says, got.Headers, got.Body)
			}
		})
	}
}
