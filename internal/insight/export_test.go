package insight

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/planner/trace"
)

// withOneCall returns a Service whose ledger has a call of every kind of usage, some of it unpriced.
func withOneCall(t *testing.T) (*Service, billing.Usage) {
	used := billing.Usage{
		Input: 1000, CachedInput: 200, CachedAudioInput: 20, CacheWrite: 100, CacheWriteLong: 10, AudioInput: 30,
		ImageInput: 40, Output: 90, Reasoning: 7, AudioOutput: 8, ImageOutput: 9,
		VideoInput: 11, VideoOutput: 12, Region: "us",
	}
	used.Uses[billing.WebSearch], used.Uses[billing.Image] = 2, 1
	used.SetOthers([]billing.ModelUsage{{Model: "advisor", Usage: billing.Usage{Input: 70, Output: 9}}})
	call := ledger.Call{
		RequestID: "a", Time: time.Now(), Service: "chat", Ending: ledger.Complete, Tier: "standard",
		Cost: &money.Amount{}, Currency: "USD", Unpriced: []string{"web_search"},
	}
	call.SetUsage(&used)
	l := ledger.Open(dbtest.SQLite(t), ledger.Options{})
	t.Cleanup(func() { _ = l.Close(t.Context()) })
	l.Record(&call)
	if err := l.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	return &Service{ledger: l}, used
}

func TestAReplayGetsEveryKindOfUsage(t *testing.T) {
	t.Parallel()
	s, want := withOneCall(t)
	expect := func(source string, calls *trace.Trace, err error) {
		if err != nil || calls.Len() != 1 {
			t.Fatalf("%s: got %v (error: %v)", source, calls, err)
		}
		for c := range calls.All() {
			var got billing.Usage
			calls.Usage(c, &got)
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, want %+v", source, got, want)
			}
		}
	}
	calls, err := trace.FromLedger(t.Context(), s.ledger.Reader, ledger.Filter{}, nil)
	expect("the ledger", calls, err)
	for _, format := range []Format{CSV, JSONLines} {
		var export bytes.Buffer
		if err := s.writeCalls(t.Context(), ledger.Filter{}, format, &export); err != nil {
			t.Fatal(err)
		}
		calls, err := trace.Read(t.Context(), &export, trace.Options{})
		expect(string(format), calls, err)
	}
}

func TestEveryFormSaysWhatHadNoPrice(t *testing.T) {
	t.Parallel()
	s, _ := withOneCall(t)
	report, err := s.ledger.Report(t.Context(), ledger.Filter{}, ledger.ByService)
	if err != nil {
		t.Fatal(err)
	}
	page, err := s.ledger.Calls(t.Context(), ledger.Filter{}, "", 0)
	if err != nil {
		t.Fatal(err)
	}
	statement, err := s.ledger.Statement(t.Context(), ledger.Filter{}, page.Calls[0].Time, nil, ledger.ByService)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	says := func(err error, texts ...string) {
		t.Helper()
		for _, text := range texts {
			if err != nil || !strings.Contains(out.String(), text) {
				t.Errorf("%q is not in this (error: %v):\n%s", text, err, &out)
			}
		}
		out.Reset()
	}
	says(WriteReport(&out, report), "no price for web_search (1 call)", "audio input tokens: 30", "web search: 2")
	says(WriteReportCSV(&out, report), `"{""web_search"":1}"`)
	says(WriteStatement(&out, statement), "no price for web_search (1 call)", "partly unpriced")
	says(WriteCalls(&out, page), "no price for web_search")
}
