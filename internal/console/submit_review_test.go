package console

import (
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/state"
)

func (v *visitor) root() *catalog.Principal { return v.options.State.Catalog().Principals["user:root"] }

// replace changes a resource behind the visitor's back.
func (v *visitor) replace(kind state.Kind, spec string) {
	v.Helper()
	_, err := v.options.State.Apply(v.Context(), v.root(), state.Edit{Kind: kind, Spec: []byte(spec)})
	v.must(err)
}

func TestARepeatIsNotCalledSavedOnceItMayHaveBeenUndone(t *testing.T) {
	v := newCompany(t).visitor
	page := v.open(groupAddress("finance")).fill("members", "x")
	page.press("Save members").sees("Saved.")
	page.press("Save members").sees("Saved.")
	v.replace(state.Groups, `{"name": "finance", "members": ["user:root"]}`)
	after := page.press("Save members").sees("Nothing was done this time")
	if strings.Contains(v.sees(after.address), "Saved.") {
		t.Error("the page says that the member is saved")
	}
	after.fill("members", "x").press("Save members").sees("Saved.", "user:x")
}

func TestARefusalIsTriedAfreshAndThenMadeOnce(t *testing.T) {
	v := newCompanyWithEndpoints(t)
	page := v.open(at("people", "user:x")).fill("services", "later")
	page.press("Create key").sees("is not the name of a service")
	v.create(state.Services, `{"name": "later", "can_query": ["everyone"], "destinations": ["a"]}`)
	page.press("Create key").sees("The key is created.")
	page.press("Create key").sees("The key is created.")
	keys, _, err := v.options.State.Keys(t.Context(), v.root(), state.KeyFilter{Principal: "user:x"}, state.Page{})
	if v.must(err); len(keys) != 2 {
		t.Errorf("want one key beside the company's, got %v", keys)
	}
}

func TestAPurchaseIsReviewedAgainWhenWhatItRestsOnChanges(t *testing.T) {
	changes := map[string]func(*visitor){
		"coverage": func(v *visitor) {
			order := state.Order{Endpoint: "pool", Name: "another", Units: 50, Term: "1_month"}
			_, err := v.options.State.Buy(v.Context(), v.root(), order, "")
			v.must(err)
		},
		"route": func(v *visitor) {
			v.replace(state.Services, `{"name": "one", "can_query": ["everyone"], "destinations": ["other"]}`)
		},
		"price": func(v *visitor) {
			v.replace(state.Models, `{"name": "glm", "unit": {"tokens_per_minute": 1000, "monthly_price": {"1_month": 11}}}`)
		},
	}
	for what, change := range changes {
		for _, address := range []string{reserveAddress("glm", "default"), at("endpoints", "pool", "capacity")} {
			v := newBuyer(t)
			v.create(state.Endpoints, `{"name": "pool", "model": "glm", "capacity": "reserved", "url": "https://p.example"}`)
			v.create(state.Services, `{"name": "one", "can_query": ["everyone"], "destinations": ["pool"]}`)
			review := v.open(address).fill("rpm", "100", "input_tokens", "1000", "output_tokens", "0").press("Review")
			change(v)
			bought := func() int { return len(v.options.State.Catalog().Endpoints["pool"].Reservations) }
			before := bought()
			again := review.press("Buy for 1,000.00 USD")
			if bought() != before {
				t.Errorf("%s bought after a change of the %s", address, what)
				continue
			}
			again.sees(`role="alert"`, "Buy for").save()
		}
	}
}

func TestRoutingWithAPurchaseKeepsAnotherPersonsEdit(t *testing.T) {
	v := newBuyer(t)
	v.create(state.Services, `{"name": "one", "can_query": ["everyone"], "destinations": ["east"]}`)
	review := v.open(with(reserveAddress("glm", "default"), "route", "one")).fill("url", "https://p.example").press("Review")
	v.replace(state.Services, `{"name": "one", "can_query": ["user:x"], "destinations": ["west"]}`)
	review.press("Buy for 500.00 USD").sees("not what you last reviewed").save()
	v.routes("one", "glm-reserved, then west")
}

func TestARightThatIsLostAfterTheReviewBuysNothing(t *testing.T) {
	v := newBuyer(t)
	const model = `{"name": "glm", "unit": {"tokens_per_minute": 1000, "monthly_price": {"1_month": 10}}`
	v.replace(state.Models, model+`, "can_manage": ["user:fin"]}`)
	v.create(state.Endpoints, `{"name": "pool", "model": "glm", "capacity": "reserved", "url": "https://p.example"}`)
	company{visitor: v}.signInAsViewer()
	review := v.open(at("endpoints", "pool", "capacity")).press("Review")
	v.replace(state.Models, model+"}")
	review.press("Buy for 500.00 USD").sees("may reserve it")
	if bought := v.options.State.Catalog().Endpoints["pool"].Reservations; len(bought) > 0 {
		t.Errorf("bought %v", bought)
	}
}

func TestAMisspeltCallerIsWarnedOfBesideAnIdentityProvider(t *testing.T) {
	v := newCompany(t).visitor
	v.withProvider("")
	v.options.State.Activity().NoteSignIn("user:ana@example.com", catalog.SignIn{Time: v.now, Groups: []string{"CN=Research"}})
	v.create(state.Services, `{"name": "s", "can_query": ["group:planned"], "destinations": ["gpus"]}`)

	permissions := v.open(at("services", "s", "permissions"))
	permissions.fill("can_query", "group:CN=Reserch").press("Save permissions").reads("did you mean CN=Research")
	permissions.fill("can_query", "group:planned\ngroup:CN=Research\nuser:ana@example.com").press("Save permissions").sees("Saved.")
	v.open(at("budget")).fill("name", "cap", "for", "user:anna@example.com", "amount", "$1 000,5").press("Save budget").
		reads("did you mean user:ana@example.com").press("Save anyway").sees("Saved.", "have signed in")
	v.sees(Root, "budgets[cap].for")
	if amount := v.stored(state.Budgets, "cap").Spec.(*config.Budget).Amount.String(); amount != "1000.5" {
		t.Errorf("the amount is %s", amount)
	}
}
