package console

import (
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/state"
)

const (
	everyKind = `"input": 1.875, "cached_input": 0.000001, "cache_write": 3, "cache_write_long": 4, "audio_input": 5,
		"cached_audio_input": 6, "image_input": 7, "output": 8, "reasoning": 9, "audio_output": 10, "image_output": 1250,
		"video_input": 11, "video_output": 12`
	wholePrice = `{` + everyKind + `, "per_use": {"code_interpreter": 0.000000000001, "web_search": 0}, "regions": {"US": 1.1},
		"above": [{"input_tokens": 1000, ` + everyKind + `}, {"input_tokens": 2000, "input": 3}]}`
	everyPrice = `"price": ` + wholePrice + `, "priority_price": ` + wholePrice + `, "flex_price": ` + wholePrice
)

// withPriceList gives the console a file with a price list, a model and an endpoint.
func (v *visitor) withPriceList() {
	list := fileWith(v.TB, []byte(`{
		"gpt": {"litellm_provider": "openai", "input_cost_per_token": 1.25e-06, "output_cost_per_token": 1e-05,
			"input_cost_per_token_flex": 5e-07, "output_cost_per_token_flex": 5e-06, "max_input_tokens": 272000},
		"azure/gpt": {"litellm_provider": "azure", "input_cost_per_token": 5e-06, "output_cost_per_token": 6e-06}}`))
	v.withProvider(`price_list: ` + list + `, models: [{name: filed, price: {input: 3, output: 4}}],
  endpoints: [{name: filed, model: filed, url: "https://f.example", upstream_key: file-secret}]`)
}

func TestEverySettingOfAModelHasAField(t *testing.T) {
	checkSettings[config.Model](newCompany(t).visitor, settingsForms{
		kind: state.Models,
		samples: []string{
			`{"name": "org/m:1", ` + everyPrice + `, "max_input_tokens": 9000, "max_output_tokens": 100, "can_manage": ["group:a, b", "User:x"],
			"unit": {"tokens_per_minute": 3900.5, "weights": {` + everyKind + `}, "monthly_price": {"1_month": 1800, "3_months": 150.25}}}`,
			`{"name": "bare"}`,
			`{"name": "free", "price": {"input": 0, "above": {"input_tokens": 5, "input": 0}}}`,
		},
		pages: func(name string) []string { return []string{at("models", name)} },
	})
}

func TestAModelIsPricedWithoutJSON(t *testing.T) {
	v := newCompany(t).visitor
	f := v.open(at("new-model")).fill("name", "m", "price.input", "$0.60", "price.output", "1,875", "unit.monthly_price.1_month", "1,800")
	f = f.press("Create the model").sees("Output</a>: has two readings", "Tokens per minute</a>: is needed for a unit")
	f = f.fill("price.output", "2,2 USD", "unit.tokens_per_minute", "3,900")
	f = f.press("Add a threshold").press("Add a threshold").press("Add a price per use")
	f = f.fill("price.above1-input_tokens", "200,000", "price.above1-input", "-1", "price.per_use0-name", "websearch", "price.per_use0-value", "0.01")
	f = f.press("Create the model").sees("Threshold 2, input</a>: ", "Use 1, name</a>: is no use")
	f.fill("price.above1-input", "1.2", "price.per_use0-name", "web_search").save()
	v.hasStored(state.Models, "m", `{"name":"m","price":{"input":"0.6","output":"2.2","per_use":{"web_search":"0.01"},`+
		`"above":{"input_tokens":200000,"input":"1.2"}},"unit":{"tokens_per_minute":3900,"monthly_price":{"1_month":"1800"}}}`)

	v.open(at("models", "x")).fill("unit.tokens_per_minute", "1").press("Save settings").sees("Not saved yet", "shrinks what is reserved")
	v.open(at("models", "open")).fill("price.input", "", "price.output", "").save()
	v.hasStored(state.Models, "open", `{"name":"open"}`)
}

func TestAModelShowsWhatThePriceListGives(t *testing.T) {
	v := newVisitor(t)
	v.withPriceList()
	v.create(state.Endpoints, `{"name": "a", "model": "gpt", "url": "https://api.openai.com/v1"}`)
	withoutEntry := with(at("new-model"), "name", "gpt")
	v.open(withoutEntry).reads("Standard 1.25 input").reads("Flex 0.50 input").sees("272000, from the price list").save()
	v.hasStored(state.Models, "gpt", `{"name":"gpt"}`)

	v.create(state.Endpoints, `{"name": "b", "model": "gpt", "provider": "azure", "url": "https://b.openai.azure.com/openai/v1"}`)
	f := v.open(at("models", "gpt")).reads("On a 1.25 input").reads("On b 5.00 input")
	if page := v.sees(f.fill("price.input", "1", "price.output", "2").save().address); strings.Contains(page, "From the price list") {
		t.Error("the list's price is shown beside the one that replaces it")
	}
}

func TestWhatTheFileDefinesHasNoForm(t *testing.T) {
	v := newVisitor(t)
	v.withPriceList()
	for address, setting := range map[string]string{
		at("models", "filed"): "price › input 3", at("endpoints", "filed", "settings"): "upstream_key ********",
	} {
		if f := v.open(address).sees("belongs to the configuration file").reads(setting); f.action != "" {
			t.Errorf("%s has a form", address)
		}
	}
}
