package llmapi_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// recording is a real provider's response and the figures that it reports.
type recording struct {
	File       string
	API        llmapi.API
	Stream     bool
	Status     int
	Input      *int64 `json:"input_tokens"`
	Cached     int64  `json:"cached_input_tokens"`
	CacheWrite int64  `json:"cache_write_tokens"`
	Output     int64  `json:"output_tokens"`
	Reasoning  int64  `json:"reasoning_tokens"`
	Tier       string `json:"service_tier"`
}

func TestRecordings(t *testing.T) {
	testenv.Bulk(t)
	dir := os.DirFS(testenv.Shared(t, "recordings"))
	index, err := fs.ReadFile(dir, "expected.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(index) {
		var want recording
		if err := json.Unmarshal(line, &want); err != nil {
			t.Fatal(err)
		}
		body, err := fs.ReadFile(dir, want.File)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(want.File, func(t *testing.T) { want.check(t, string(body)) })
	}
}

func (want recording) check(t *testing.T, body string) {
	contentType := plainJSON
	if want.Stream {
		contentType = sse
	}
	got := meterEveryWay(t, &llmapi.Request{API: want.API, Input: inputEstimate}, contentType, body)
	if got.shown != body {
		t.Error("the client's bytes differ")
	}
	if got.truncated || got.failed != strings.Contains(want.File, "-error-") || got.estimated != (want.Input == nil) {
		t.Errorf("got %+v", got.verdict)
	}
	if want.Input != nil {
		usage := billing.Usage{Input: *want.Input, CachedInput: want.Cached, CacheWrite: want.CacheWrite, Output: want.Output, Reasoning: want.Reasoning}
		if mainCounts(got.usage) != usage {
			t.Errorf("got %+v, want %+v", got.usage, usage)
		}
	}
	tiers := map[string]billing.Tier{"default": billing.Standard, "standard": billing.Standard, "flex": billing.Flex, "on_demand": billing.Standard, "provisioned": billing.Reserved}
	tier := tiers[want.Tier]
	if strings.Contains(body, `"trafficType"`) { // which the index leaves out
		tier = billing.Standard
	}
	if strings.Contains(body, `"ON_DEMAND_FLEX"`) {
		tier = billing.Flex
	}
	if got.tier != tier {
		t.Errorf("got tier %q, want %q", got.tier, tier)
	}
}
