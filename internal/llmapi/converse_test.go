package llmapi_test

import (
	"bytes"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/llmapi/eventstream"
	"github.com/spillway-gateway/spillway/internal/provider"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

const conversePath = "/model/s/converse"

func TestOnlyTheLaneChoosesATierInConverse(t *testing.T) {
	const asksForAll = `{"performanceConfig":{"latency":"optimized"},"serviceTier":{"type":"priority"},"messages":[]}`
	for _, c := range []struct {
		body string
		tier billing.Tier
		want string
	}{
		{asksForAll, billing.Standard, `{"messages":[]}`},
		{asksForAll, billing.Flex, `{"serviceTier":{"type":"flex"},"messages":[]}`},
		{`{"messages":[]}`, billing.Reserved, `{"messages":[],"serviceTier":{"type":"reserved"}}`},
		{`{}`, billing.Priority, `{"serviceTier":{"type":"priority"}}`},
	} {
		r := parsed(t, conversePath, c.body)
		_, patch := r.Rewrite([]byte(c.body), inAPIOf(r, lane(provider.Bedrock, c.tier)))
		if got := patch.Apply([]byte(c.body)); string(got) != c.want {
			t.Errorf("%s at %s: got %s", c.body, c.tier, got)
		}
	}
	if r := parsed(t, conversePath, asksForAll); r.Tier != billing.Priority {
		t.Errorf("the call asks for %q", r.Tier)
	}
	route, _ := llmapi.Match("POST", conversePath)
	for _, field := range []string{"service_tier", "speed", "serviceTier", "model"} {
		if _, err := llmapi.Parse(route, []byte(`{"additionalModelRequestFields":{"`+field+`":"other"}}`)); err == nil {
			t.Errorf("%s reaches the model", field)
		}
	}
}

func TestWhatAConverseCallMayUse(t *testing.T) {
	data := strings.Repeat("QUJD", 10_000)
	file := func(kind, format string) string {
		return `{"` + kind + `":{"source":{"bytes":"` + data + `"},"format":"` + format + `"}}`
	}
	for _, c := range []struct {
		block     string
		tokens    int64
		openEnded bool
	}{
		{`{"text":"` + data + `"}`, 10_000, false},
		{file("image", "png"), 1000, false},
		{`{"toolResult":{"content":[` + file("image", "png") + `]}}`, 1000, false},
		{file("document", "txt"), 7500, false},
		{file("document", "pdf"), 1000, true},
		{`{"reasoningContent":{"redactedContent":"` + data + `"}}`, 1000, false},
	} {
		r := parsed(t, conversePath+"-stream", `{"inferenceConfig":{"maxTokens":9},"messages":[{"content":[`+c.block+`]}]}`)
		if r.Input < c.tokens || r.Input > c.tokens+30 || r.OpenEnded != c.openEnded || r.MaxOutput != 9 || !r.Stream {
			t.Errorf("%.50s: %d in, %d out, open-ended %t", c.block, r.Input, r.MaxOutput, r.OpenEnded)
		}
	}
	if r := parsed(t, conversePath, `{"toolConfig":{"tools":[{"systemTool":{"name":"search"}}]}}`); !r.OpenEnded {
		t.Error("a hosted tool has a bounded input")
	}
}

func TestConversesCacheWritesByTheirLife(t *testing.T) {
	got := meterEveryWay(t, &llmapi.Request{API: llmapi.Converse}, plainJSON, `{"stopReason":"end_turn","usage":{
		"inputTokens":5,"outputTokens":2,"cacheWriteInputTokens":30,
		"cacheDetails":[{"inputTokens":20,"ttl":"1h"},{"ttl":"5m","inputTokens":10}]}}`)
	if got.usage != (billing.Usage{Input: 35, CacheWrite: 30, CacheWriteLong: 20, Output: 2}) {
		t.Errorf("got %+v", got.usage)
	}
}

func TestRealConverseAnswersAreMeteredToTheirTotal(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(testenv.Shared(t, "conversations"), "converse.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	total := regexp.MustCompile(`"totalTokens": ?(\d+)`)
	for line := range bytes.Lines(data) {
		var call struct {
			Source, Path, Response string
			Request                json.RawMessage
			Frames                 []byte `json:"response_base64"`
			Status                 int
		}
		if err := json.Unmarshal(line, &call); err != nil {
			t.Fatal(err)
		}
		r := parsed(t, call.Path, string(call.Request))
		if call.Status != 200 {
			continue
		}
		body, contentType := call.Response, plainJSON
		if r.Stream {
			body, contentType = string(call.Frames), eventstream.ContentType
		}
		for _, size := range []int{1, 100, len(body)} {
			got := meter(r, contentType, pieces(body, size)...)
			if strconv.FormatInt(got.usage.Total(), 10) != total.FindStringSubmatch(body)[1] || got.estimated {
				t.Errorf("%s in chunks of %d: got %+v", call.Source, size, got.verdict)
			}
		}
	}
}

func TestBedrockCountsTokensForTheModelBehindAProfile(t *testing.T) {
	const claude = "anthropic.claude-haiku-4-5"
	for model, want := range map[string]string{
		"us." + claude: claude, "global." + claude: claude, "us-gov." + claude: claude, claude: claude,
		"arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu." + claude: claude,
		"zai.glm-4.7": "zai.glm-4.7",
	} {
		bedrock := lane(provider.Bedrock, billing.Standard)
		bedrock.API, bedrock.Model = llmapi.Converse, model
		for action, named := range map[string]string{"/count-tokens": want, "/converse": model} {
			body := `{"messages":[]}`
			path, _ := parsed(t, "/model/s"+action, body).Rewrite([]byte(body), bedrock)
			if got, _ := url.PathUnescape(path); got != "/model/"+named+action {
				t.Errorf("%s is called at %s", model, path)
			}
		}
	}
}

func TestClaudeAtVertexAndBack(t *testing.T) {
	vertex := lane(provider.Vertex, billing.Standard)
	vertex.API, vertex.RawPredict = llmapi.Messages, true
	anthropic := lane(provider.Anthropic, billing.Reserved)
	anthropic.API = llmapi.Messages
	const version = `"anthropic_version":"vertex-2023-10-16"`
	for _, c := range []struct{ path, body, wantPath, want, back string }{
		{messagesPath, `{"model":"s","stream":true}`, "/m:streamRawPredict", `{"stream":true,` + version + `}`, `{"stream":true,"model":"m"}`},
		{messagesPath + "?beta=true", `{"model":"s"}`, "/m:rawPredict", `{` + version + `}`, `{"model":"m"}`},
		{messagesPath + "/count_tokens", `{"model":"s"}`, "/count-tokens:rawPredict", `{"model":"m",` + version + `}`, `{"model":"m"}`},
	} {
		r := parsed(t, c.path, c.body)
		path, patch := r.Rewrite([]byte(c.body), vertex)
		written := patch.Apply([]byte(c.body))
		_, patch, _ = r.Retarget(written, anthropic)
		if back := patch.Apply(written); !strings.HasSuffix(path, c.wantPath) || string(written) != c.want || string(back) != c.back {
			t.Errorf("%s: got %s at %s, and then %s", c.body, written, path, back)
		}
	}
}

func TestConverseGoesWithoutReasoningThatItsLaneCannotRead(t *testing.T) {
	const (
		thinking = `"additionalModelRequestFields":{"thinking":{"type":"enabled","budget_tokens":1024}},`
		signed   = `{"reasoningContent":{"reasoningText":{"text":"Hm.","signature":"c2lnbmF0dXJlLW9mLWFub3RoZXI="}}},`
		body     = `{` + thinking + `"messages":[{"role":"user","content":[{"text":"Hi"}]},` +
			`{"role":"assistant","content":[` + signed + `{"toolUse":{}}]},{"role":"user","content":[{"toolResult":{}}]}]}`
	)
	r := parsed(t, conversePath, body)
	got, _ := r.Without([]byte(body), func(llmapi.StateKey) bool { return true })
	want := strings.NewReplacer(signed, "", `"enabled","budget_tokens":1024`, `"disabled"`).Replace(body)
	if len(r.States) != 1 || string(got) != want {
		t.Errorf("got the states %v, and %s", r.States, got)
	}

	m := llmapi.NewMeter(r, llmapi.Converse, plainJSON)
	m.Write([]byte(`{"output":{"message":{"content":[`+signed+`{}]}}}`), true)
	if made := llmapi.TakeMade(m, r, llmapi.Converse); len(made) != 1 || made[0].Key != r.States[0].Key {
		t.Errorf("the answer made %v", made)
	}
}
