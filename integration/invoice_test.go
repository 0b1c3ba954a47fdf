package integration

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/pricelist"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// pricingTime is when dated prices are judged. It is the day that the shared list was taken.
var pricingTime = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

// invoicedCall is a request with its provider's answer.
type invoicedCall struct {
	Source      string          `json:"source"`
	Provider    string          `json:"provider"`
	Path        string          `json:"path"`
	Request     json.RawMessage `json:"request"`
	Status      int             `json:"status"`
	ContentType string          `json:"content_type"`
	Response    string          `json:"response"`

	API   llmapi.API `json:"api"`
	Model string     `json:"model"`
	// Entry is the model's in the price list.
	Entry string `json:"entry"`
	cost  string
}

// calculated is what testdata/genai_costs.py makes of a call.
type calculated struct {
	Alone     *money.Amount `json:"alone"`
	AtList    *money.Amount `json:"at_list"`
	Completed *money.Amount `json:"completed"`
}

func calculate(t *testing.T, listFile string, calls []invoicedCall) []calculated {
	t.Helper()
	var input, complaints bytes.Buffer
	for _, c := range calls {
		check(t, json.NewEncoder(&input).Encode(c))
	}
	const script = "testdata/genai_costs.py"
	check(t, testenv.DependOn(script))
	cmd := exec.Command(testenv.Python(t), script, listFile, pricingTime.Format(time.RFC3339))
	cmd.Stdin, cmd.Stderr = &input, &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &complaints)
	}
	costs, lines := make([]calculated, len(calls)), json.NewDecoder(bytes.NewReader(output))
	for i := range costs {
		check(t, lines.Decode(&costs[i]))
	}
	return costs
}

func withinOnePercent(ours string, theirs *money.Amount) bool {
	cost, err := money.Parse(ours)
	return err == nil && theirs != nil && cost.Sub(theirs.Decimal).Abs().Shift(2).LessThanOrEqual(theirs.Decimal)
}

func TestRecordedCallsCostWhatAnotherCalculatorSays(t *testing.T) {
	t.Parallel()
	recorded := readConversations(t)
	listFile := testenv.Shared(t, "prices/model_prices_and_context_window.json")
	list, err := pricelist.Load(listFile, nil)
	check(t, err)
	var calls []invoicedCall
	tally := map[string]int{}
	for _, c := range recorded {
		if why := c.replay(t, listFile, list); why != "" {
			tally["left out: "+why]++
			continue
		}
		calls = append(calls, c)
	}

	agreed := 0
	for i, theirs := range calculate(t, listFile, calls) {
		c := calls[i]
		if !withinOnePercent(c.cost, theirs.Completed) {
			t.Logf("%s costs %s, and by the calculator %v", c.Source, c.cost, theirs.Completed)
			continue
		}
		agreed++
		switch model := c.Provider + " " + c.Model; {
		case withinOnePercent(c.cost, theirs.Alone):
			tally["agrees with the calculator alone"]++
		case !withinOnePercent(c.cost, theirs.AtList):
			tally["agrees once it is given usage that it does not read: "+model]++
		case theirs.Alone == nil:
			tally["agrees at the list's prices, having none of its own: "+model]++
		default:
			tally["agrees at the list's prices, which differ from its own: "+model]++
		}
	}
	for _, outcome := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%4d %s", tally[outcome], outcome)
	}
	t.Logf("%d of %d agree", agreed, len(calls))
	if len(calls) < len(recorded)*3/4 || agreed*1000 < len(calls)*995 {
		t.Errorf("want three quarters of the %d calls priced, and 99.5%% of those within 1%%", len(recorded))
	}
}

var modelInPath = regexp.MustCompile(`/models/([^:/]+):`)

// readConversations returns the successful calls in the APIs that Spillway serves.
func readConversations(t *testing.T) (calls []invoicedCall) {
	dir := testenv.Shared(t, "conversations")
	for _, w := range []wire{chatWire, responsesWire, messagesWire, geminiWire} {
		data, err := os.ReadFile(filepath.Join(dir, w.name+".jsonl"))
		check(t, err)
		for line := range bytes.Lines(data) {
			c := invoicedCall{API: llmapi.API(w.name)}
			check(t, json.Unmarshal(line, &c))
			check(t, json.Unmarshal(c.Request, &struct{ Model *string }{&c.Model}))
			if found := modelInPath.FindStringSubmatch(c.Path); found != nil {
				c.Model = found[1]
			}
			c.Path = form{wire: w}.target()
			if c.Status == http.StatusOK {
				calls = append(calls, c)
			}
		}
	}
	return calls
}

// endpoint is where the call went. It finds its entry by its host, except in a cloud, where it names it.
func (c *invoicedCall) endpoint(list *pricelist.List) config.Endpoint {
	e := config.Endpoint{Name: "e", Model: "m", UpstreamModel: c.Model}
	host := map[string]string{
		"openai": "api.openai.com", "anthropic": "api.anthropic.com", "gemini": "generativelanguage.googleapis.com",
		"azure": "any.openai.azure.com", "groq": "api.groq.com", "mistral": "api.mistral.ai",
		"cerebras": "api.cerebras.ai", "deepseek": "api.deepseek.com", "openrouter": "openrouter.ai",
	}[c.Provider]
	e.URL = "https://" + cmp.Or(host, "own.test")
	if host == "" {
		e.Provider = "vllm"
	}
	prefix := map[string]string{"vertex": "vertex_ai/", "bedrock": "bedrock_mantle/"}[c.Provider]
	for _, name := range []string{c.Model, prefix + c.Model} {
		if prefix != "" && list.Entry(name) != nil {
			e.ListEntry = name
		}
	}
	return e
}

// replay meters and prices c as a gateway does, or says why it has no cost.
func (c *invoicedCall) replay(t *testing.T, listFile string, list *pricelist.List) (whyNot string) {
	route, _ := llmapi.Match(http.MethodPost, c.Path)
	request, refusal := llmapi.Parse(route, c.Request)
	if refusal != nil {
		return "Spillway refuses the request"
	}
	file := &config.File{Version: 1, PriceList: listFile, Endpoints: []config.Endpoint{c.endpoint(list)}}
	built, err := catalog.BuildWith(file, catalog.Recorded{PriceList: list, Now: pricingTime})
	check(t, err)
	e := built.Endpoints["e"]
	if e.Price == nil {
		return "the list has no price"
	}

	meter := llmapi.NewMeter(request, c.API, c.ContentType)
	meter.Write([]byte(c.Response), true)
	used, estimated := meter.Usage()
	if estimated {
		return "the answer has no usage"
	}
	e.ClaimOwnTokens(&used)
	tier := billing.Standard
	if reported := meter.Tier(); e.PriceAt(reported) != nil {
		tier = reported
	}
	c.Entry, c.cost = e.Listing.Entry.Name, built.Tariff(e, tier).At(pricingTime.UnixNano()).Bill(&used).Cost.String()
	return ""
}

// ownInvoice is a call of our own making, at the prices in testdata/invoice.
type ownInvoice struct {
	name           string
	form           form
	response, cost string
}

func (i ownInvoice) String() string { return i.name }

func dataEvents(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

var ownInvoices = []ownInvoice{
	{"long context", form{chatWire, false}.to("writer"),
		`{"usage":{"prompt_tokens":300000,"completion_tokens":2000,"total_tokens":302000,"prompt_tokens_details":{"cached_tokens":100000}}}`, "0.87"},
	{"audio", form{chatWire, true}.to("speaker"), dataEvents(`{"choices":[{"finish_reason":"stop"}]}`,
		`{"choices":[],"usage":{"prompt_tokens":1100,"completion_tokens":1100,"total_tokens":2200,`+
			`"prompt_tokens_details":{"audio_tokens":1000},"completion_tokens_details":{"audio_tokens":1000}}}`, "[DONE]"), "0.09725"},
	{"a search by its size", form{chatWire, false}.to("writer").with(`"web_search_options":{"search_context_size":"high"}`),
		`{"usage":{"prompt_tokens":10,"completion_tokens":10,"total_tokens":20}}`, "0.02012"},
	{"tools and a 12-hour write", form{responsesWire, false}.to("writer"),
		`{"output":[{"type":"web_search_call","action":{"type":"search"}},{"type":"web_search_call","action":{"type":"open_page"}},` +
			`{"type":"code_interpreter_call","container_id":"c"}],"usage":{"input_tokens":3000,"output_tokens":100,` +
			`"input_tokens_details":{"cache_write_tokens":2000,"cache_write_tokens_details":{"ttl_12h_tokens":1000}}}}`, "0.0505"},
	{"searches and a 1-hour write", form{messagesWire, true}.to("poet"), dataEvents(
		`{"type":"message_start","message":{"usage":{"input_tokens":10,"output_tokens":1,"cache_creation_input_tokens":100000,`+
			`"cache_creation":{"ephemeral_1h_input_tokens":100000}}}}`,
		`{"type":"message_delta","usage":{"input_tokens":5000,"output_tokens":500,"server_tool_use":{"web_search_requests":5}}}`,
		`{"type":"message_stop"}`), "0.2575"},
	{"an advisor", form{messagesWire, false}.to("poet"),
		`{"usage":{"input_tokens":1000,"output_tokens":100,"iterations":[{"type":"message","input_tokens":1000,"output_tokens":100},` +
			`{"type":"advisor_message","model":"sage","input_tokens":5000,"output_tokens":1000}]}}`, "0.0515"},
	{"zero", form{messagesWire, false}.to("poet"), `{"usage":{"input_tokens":0,"output_tokens":0}}`, "0"},
	{"an image, cached audio and queries", form{geminiWire, false}.to("painter"),
		`{"candidates":[{"content":{"parts":[{"inlineData":{"mimeType":"image/png"}}]},"groundingMetadata":{"webSearchQueries":["a","b"]}}],` +
			`"usageMetadata":{"promptTokenCount":3000,"cachedContentTokenCount":1000,"candidatesTokenCount":1300,` +
			`"promptTokensDetails":[{"modality":"AUDIO","tokenCount":2000},{"modality":"IMAGE","tokenCount":500}],` +
			`"cacheTokensDetails":[{"modality":"AUDIO","tokenCount":1000}],"candidatesTokensDetails":[{"modality":"IMAGE","tokenCount":1290}]}}`, "0.10703"},
}

const ownPriceList = "testdata/invoice/prices.json"

func TestOurOwnInvoicesAgreeWithAnotherCalculator(t *testing.T) {
	t.Parallel()
	var calls []invoicedCall
	for _, i := range ownInvoices {
		c := invoicedCall{
			API: llmapi.API(i.form.name), Model: i.form.service, Entry: i.form.service,
			Request: []byte(i.form.body()), Response: i.response,
		}
		if i.form.stream {
			c.ContentType = "text/event-stream"
		}
		if c.API == llmapi.Gemini {
			c.Entry = "gemini/" + c.Model
		}
		calls = append(calls, c)
	}
	for i, theirs := range calculate(t, ownPriceList, calls) {
		same(t, ownInvoices[i].name, fmt.Sprint(theirs.Completed), ownInvoices[i].cost)
	}
}

func TestEveryChargeReachesTheRowAndTheBudget(t *testing.T) {
	t.Parallel()
	listFile, err := filepath.Abs(ownPriceList)
	check(t, err)
	s := newStage(t, `
price_list: `+listFile+`
budgets: [{name: all, for: "group:research", amount: 100, per: month}]
endpoints:
  - {name: writer, model: writer, url: PROVIDER}
  - {name: speaker, model: speaker, url: PROVIDER}
  - {name: poet, model: poet, url: PROVIDER, provider: anthropic}
  - {name: painter, model: painter, url: PROVIDER, provider: gemini}
services:
  - {name: writer, can_query: [everyone], destinations: [writer]}
  - {name: speaker, can_query: [everyone], destinations: [speaker]}
  - {name: poet, can_query: [everyone], destinations: [poet]}
  - {name: painter, can_query: [everyone], destinations: [painter]}
`, "", "", nil)
	s.start()
	forEach(t, ownInvoices, func(t *testing.T, i ownInvoice) {
		r := s.ask(i.form, s.scripted(playing(http.StatusOK, i.form.stream, i.response, 37))...)
		row := s.rowOf(t, r.expect(t, http.StatusOK).ID())
		same(t, "cost", costOf(row), i.cost)
		same(t, "unpriced", strings.Join(row.Unpriced, " "), "")
	})

	r := s.ask(form{chatWire, false}.to("speaker").with(`"web_search_options":{}`),
		s.scripted(playing(http.StatusOK, false, `{"usage":{"prompt_tokens":1000,"completion_tokens":10}}`, 37))...)
	row := s.rowOf(t, r.expect(t, http.StatusOK).ID())
	same(t, "a row with a search that has no price", []string{costOf(row), strings.Join(row.Unpriced, " ")}, []string{"0.0026", "web_search"})
	const all = 1.4565
	spent := s.metric(`spillway_budget_spent{budget="all",currency="USD"}`)
	same(t, "the budget's spend, in millionths", math.Round(spent*1e6), all*1e6)
	unpricedUseIsWarnedOfUntilItHasAPrice(t, s.gateway)
}

func unpricedUseIsWarnedOfUntilItHasAPrice(t *testing.T, g *gateway) {
	const warning = "has no price for web_search (1 call), used in the last 30 days"
	o, console := operator{g, admin}, openSession(g, admin)
	o.ok("check "+g.Config, "endpoints[speaker]: "+warning)
	shows(t, console.get("endpoints/speaker"), warning, "32.00 audio input")
	shows(t, console.get("models"), warning, "Above 272,000 input tokens: 4.00 input")

	o.ok("models set speaker price.input=2.5 price.output=10 price.cached_input=1 price.per_use.web_search=0.025 "+
		"price.above.input_tokens=500 price.above.input=5 price.above.cached_input=2", "0.025")
	shows(t, console.get("endpoints/speaker"), "For each use: 0.025 web search", "Above 500 input tokens: 5.00 input")
	checked := o.ok("check "+g.Config, "models[speaker].price: has no price for audio_input or audio_output")
	same(t, "a warning of what now has a price", strings.Contains(checked, warning), false)
}
