package call

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
)

func TestTheCallerIsToldWhenThinkingCannotBeTurnedOff(t *testing.T) {
	const claude = `
endpoints: [{name: e, model: MODEL, provider: anthropic, apis: [messages], url: "http://127.0.0.1:1", upstream_key: k}]
services: [{name: chat, can_query: [everyone], destinations: [e]}]
users: [{name: ana}]`
	body := strings.Replace(wholeRequest, "{", `{"reasoning_effort":"none",`, 1)
	for model, want := range map[string]bool{"claude-opus-5": false, "claude-opus-5-5": true} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(catalogtest.Build(t, strings.Replace(claude, "MODEL", model, 1)))
			c, request := w.begin(t, body)
			defer c.End()
			c.CheckTranslation(request, []byte(body))
			lane, _ := c.Prepare(request, admission.AnyCapacity, standsAlone)
			c.TranslateFirst(lane, []byte(body), slices.Clone)
			c.Admit(t.Context())
			if headers := c.Headers(nil); slices.Contains(headers, Header{"x-spillway-reason", "thinking_left_on"}) != want {
				t.Errorf("%s: got %v", model, headers)
			}
		})
	}
}
