package console

import (
	"html"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/state"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// newBuyer has a model that can be reserved, which the endpoints east and west serve per token.
func newBuyer(t *testing.T) *visitor {
	v := newCompany(t).visitor
	v.create(state.Models, `{"name": "glm", "price": {"input": 1, "output": 2},
		"unit": {"tokens_per_minute": 1000, "monthly_price": {"1_month": 10}}}`)
	v.create(state.Endpoints, `{"name": "east", "model": "glm", "url": "https://east.example"}`)
	v.create(state.Endpoints, `{"name": "west", "model": "glm", "url": "https://west.example"}`)
	v.create(state.Endpoints, `{"name": "other", "model": "open", "url": "https://other.example"}`)
	return v
}

func (v *visitor) routes(service, want string) {
	v.Helper()
	if got := routingText(*v.stored(state.Services, service).Spec.(*config.Service)); got != want {
		v.Errorf("%s goes to %s, want %s", service, got, want)
	}
}

func TestAPurchaseRoutesTheCallsThatItsPlanCounted(t *testing.T) {
	v := newBuyer(t)
	const split = `"destinations": [{"endpoint": "east", "percent": 30}, {"endpoint": "other", "percent": 70}]`
	v.create(state.Services, `{"name": "one", "can_query": ["everyone"], "destinations": ["east"], "fallbacks": ["west"]}`)
	v.create(state.Services, `{"name": "split", "can_query": ["everyone"], `+split+`}`)
	v.create(state.Services, `{"name": "whole", "can_query": ["everyone"], `+split+`}`)
	v.create(state.Services, `{"name": "left", "can_query": ["everyone"], "destinations": ["west"]}`)

	form := v.open(with(reserveAddress("glm", "default"), "service", "whole", "route", "one,split,whole,left"))
	form.values.Del(routeField("left"))
	review := form.fill("url", "https://pool.example").press("Review").sees("The plan counts the calls of <code>left")
	review.press("Back").press("Review").press("Buy for 500.00 USD").sees("The reservation is bought.")
	v.routes("one", "glm-reserved, then east, then west")
	v.routes("split", "glm-reserved 30% and other 70%, then east")
	v.routes("whole", "glm-reserved, then east, then other")
	v.routes("left", "west")
}

func TestAPurchaseThatIsRefusedRoutesNothing(t *testing.T) {
	v := newBuyer(t)
	v.create(state.Services, `{"name": "one", "can_query": ["everyone"], "destinations": ["east"]}`)
	address := with(reserveAddress("glm", "default"), "route", "one")
	v.open(address).fill("url", "https://pool.example", "start", "2020-01-01").press("Review").sees("is in the past")

	edits := []state.Edit{
		{Kind: state.Endpoints, Spec: []byte(`{"name": "pool", "model": "glm", "capacity": "reserved", "url": "https://p.example"}`)},
		{Kind: state.Services, Spec: []byte(`{"name": "one", "destinations": ["pool"]}`)},
	}
	root := v.options.State.Catalog().Principals["user:root"]
	_, err := v.options.State.Buy(t.Context(), root, state.Order{Endpoint: "pool", Units: 51, Term: "1_month"}, "k", edits...)
	if err == nil || v.options.State.Catalog().Endpoints["pool"] != nil {
		t.Errorf("a refused order gave %v, or left its endpoint", err)
	}
	v.routes("one", "east")
}

func TestTwoTabsBuyOnePlanOnce(t *testing.T) {
	v := newBuyer(t)
	v.create(state.Endpoints, `{"name": "pool", "model": "glm", "capacity": "reserved", "url": "https://p.example"}`)
	first := v.open(reserveAddress("glm", "default")).press("Review").sees("billed and save nothing")
	second := v.open(reserveAddress("glm", "default")).press("Review")
	first.press("Buy for 500.00 USD").sees("The reservation is bought.")
	second.press("Buy for 500.00 USD").sees("not what you last reviewed", "From 50 units to 100 units")
	if bought := v.options.State.Catalog().Endpoints["pool"].Reservations; len(bought) != 1 {
		t.Errorf("bought %v", bought)
	}
}

func TestAnEstimateIsOnTopOfTheCoverageAtItsStart(t *testing.T) {
	v := newCompany(t).visitor
	afterAllEnds := v.now.AddDate(0, 3, 0).Format(time.DateOnly)
	form := v.open(at("endpoints", "x", "capacity")).fill("rpm", "1", "input_tokens", "900", "output_tokens", "0")
	form = form.press("Estimate").sees("50 are active, so 50 more are filled in")
	form.fill("start", afterAllEnds).press("Review").sees("Reserve 100 units")
}

func TestAPlanWithoutCallsStillLeadsToAPurchase(t *testing.T) {
	v := newBuyer(t)
	for _, workspace := range []string{"a", "b"} {
		v.create(state.Endpoints, `{"name": "`+workspace+`", "model": "glm", "capacity": "reserved", "workspace": "`+workspace+`",
			"url": "https://p.example"}`)
	}
	v.awaitPlan(planAddress(modelSubject, "glm"), "choose a workspace", `name="workspace"`)
	v.awaitPlan(with(planAddress(modelSubject, "glm"), "workspace", "a"), reserveAddress("glm", "a"))
	v.awaitPlan(planAddress(endpointSubject, "b"), reserveAddress("glm", "b"))
}

func (v *visitor) awaitPlan(address string, texts ...string) {
	v.Helper()
	testenv.Eventually(v, "the plan at "+address, func() bool {
		page := html.UnescapeString(v.sees(address))
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(page, text) })
	})
}

func TestAPurchaseChecksTheAPIsOfWhatItRoutes(t *testing.T) {
	v := newBuyer(t)
	v.create(state.Endpoints, `{"name": "chats", "model": "glm", "url": "https://c.example", "apis": ["chat"]}`)
	v.create(state.Endpoints, `{"name": "embeds", "model": "glm", "url": "https://e.example", "apis": ["embeddings"]}`)
	for service, endpoint := range map[string]string{"suits": "chats", "partly": "east", "never": "embeds"} {
		v.create(state.Services, `{"name": "`+service+`", "can_query": ["everyone"], "destinations": ["`+endpoint+`"]}`)
	}
	review := func(service string) *openForm {
		return v.open(with(reserveAddress("glm", "default"), "route", service)).
			fill("url", "https://pool.example", "provider", "anthropic").press("Review")
	}
	review("never").reads("would send the units no call, since glm-reserved cannot take calls in the embeddings API")
	if page := v.sees(review("suits").address, "Buy for 500.00 USD"); strings.Contains(page, "cannot take") {
		t.Errorf("calls that are translated are warned of in %s", page)
	}
	review("partly").reads("Any such calls to partly will go where they go now").
		press("Buy for 500.00 USD").sees("The reservation is bought.")
	v.routes("never", "embeds")
	v.routes("partly", "glm-reserved, then east")
}

func TestANewServiceIsBoughtOnlyAtItsReviewedPrice(t *testing.T) {
	v := newBuyer(t)
	review := v.open(at("new-service")).fill("name", "big", "model", "glm", "url", "https://pool.example").press("Review")
	v.replace(state.Models, `{"name": "glm", "unit": {"tokens_per_minute": 1000, "monthly_price": {"1_month": 20}}}`)
	again := review.press("Buy for 500.00 USD").sees("not what you last reviewed")
	if v.options.State.Catalog().Services["big"] != nil {
		t.Error("the service was created at a price that nobody saw")
	}
	again.press("Buy for 1,000.00 USD").sees("Created.")
}
