package llmapi_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/llmapi/eventstream"
	"github.com/spillway-gateway/spillway/internal/provider"
)

var fuzzedPaths = func() []string {
	paths := []string{invocationsPath}
	for _, api := range slices.DeleteFunc(llmapi.APIs(), llmapi.API.IsByThePiece) {
		paths = append(paths, api.Example("s").Path)
	}
	return paths
}()

var (
	tiers     = []billing.Tier{billing.Reserved, billing.Priority, billing.Standard, billing.Flex}
	laneKinds = len(provider.All()) * len(tiers)
)

// FuzzRequest holds Parse, Rewrite and Retarget to what encoding/json reads, which is as lenient
// about names as any provider's parser.
func FuzzRequest(f *testing.F) {
	seed := func(path, body string) {
		if !slices.Contains(fuzzedPaths, path) {
			path = post(f, path).API.Example("s").Path
		}
		f.Add(uint8(slices.Index(fuzzedPaths, path)), uint8(1), []byte(body))
	}
	for _, api := range slices.DeleteFunc(llmapi.APIs(), llmapi.API.IsByThePiece) {
		seed(api.Example("s").Path, api.Example("s").Body)
	}
	for _, c := range accepted {
		seed(c.path, c.body)
	}
	for _, c := range refused {
		seed(c.path, c.body)
	}
	for _, c := range rewrites {
		seed(c.path, c.body)
	}
	for _, c := range otherModelPlaces {
		seed(c.path, `{"model":"s",`+strings.ReplaceAll(c.fields, "NAME", `"s"`)+`}`)
	}
	f.Fuzz(func(t *testing.T, path uint8, apart uint8, body []byte) {
		route := post(t, fuzzedPaths[int(path)%len(fuzzedPaths)])
		r, err := llmapi.Parse(route, body)
		text := bytes.TrimPrefix(body, []byte("\ufeff"))
		if err != nil {
			if err.Code == "invalid_json" && json.Valid(text) && !strings.Contains(err.Message, "an object") {
				t.Fatalf("valid JSON was refused: %v", err)
			}
			return
		}
		if !json.Valid(text) {
			t.Fatal("invalid JSON was accepted")
		}
		if r.API.IsTokenless() {
			return
		}
		compact := bytes.NewBuffer(bytes.Clone(body[:len(body)-len(text)]))
		_ = json.Compact(compact, text)
		compacted, err := llmapi.Parse(route, compact.Bytes())
		if err != nil {
			t.Fatalf("it was refused without its white space: %v", err)
		}
		if r.Conversation(body, llmapi.Conversation{}) != compacted.Conversation(compact.Bytes(), llmapi.Conversation{}) {
			t.Fatal("white space changes the conversation")
		}
		for n := range laneKinds {
			first, second := fuzzedLane(n+int(apart), "first"), fuzzedLane(n, `"second"`)
			direct := written(r, body, second)
			checkWritten(t, r, second, text, direct)
			checkRetarget(t, r, written(r, body, first), second, direct)
		}
	})
}

// checkRetarget wants a body that was sent elsewhere first to end up meaning what direct does.
func checkRetarget(t *testing.T, r *llmapi.Request, sent []byte, target llmapi.Target, direct []byte) {
	_, patch, err := r.Retarget(sent, inAPIOf(r, target))
	again := patch.Apply(sent)
	if again == nil {
		again = sent
	}
	if err != nil || !reflect.DeepEqual(meaning(t, again), meaning(t, direct)) {
		t.Fatalf("Retarget gave %s, %v, but Rewrite %s", again, err, direct)
	}
}

func fuzzedLane(n int, model string) llmapi.Target {
	providers := provider.All()
	t := lane(providers[n%len(providers)], tiers[n/len(providers)%len(tiers)])
	t.Model = model
	return t
}

func written(r *llmapi.Request, body []byte, t llmapi.Target) []byte {
	_, patch := r.Rewrite(body, inAPIOf(r, t))
	return inPieces(patch, body, 7)
}

// meaning decodes a body, with the tier under one name.
func meaning(t *testing.T, body []byte) object {
	var o object
	d := json.NewDecoder(bytes.NewReader(body))
	if d.UseNumber(); d.Decode(&o) != nil || !json.Valid(body) {
		t.Fatalf("not JSON: %s", body)
	}
	if tier, ok := o["serviceTier"]; ok {
		o["service_tier"] = tier
		delete(o, "serviceTier")
	}
	return o
}

func checkWritten(t *testing.T, r *llmapi.Request, target llmapi.Target, original, out []byte) {
	before, after := meaning(t, original), meaning(t, out)
	var tier any
	if word := target.Provider.TierWord(target); word != "" && r.HasTier() {
		tier = word
	}
	if tier != nil && r.API == llmapi.Converse {
		tier = object{"type": tier}
	}
	if !reflect.DeepEqual(after["service_tier"], tier) {
		t.Fatalf("wrong tier in %s", out)
	}
	if r.API != llmapi.Gemini && r.API != llmapi.Converse {
		var read struct {
			Model, Speed       string
			Stream, Background bool
			Priority           any
			Options            struct {
				Usage bool `json:"include_usage"`
			} `json:"stream_options"`
		}
		err := json.Unmarshal(out, &read)
		speed := ""
		if r.HasTier() {
			speed = target.Provider.SpeedWord(inAPIOf(r, target))
		}
		needsUsage := read.Stream && (r.API == llmapi.Chat || r.API == llmapi.Completions)
		if err != nil || read.Model != target.Model || read.Background || read.Speed != speed || read.Priority != nil ||
			(needsUsage && !read.Options.Usage) || (r.API != llmapi.Embeddings && read.Stream != r.Stream) {
			t.Fatalf("a provider reads %s as %+v, %v", out, read, err)
		}
		if !r.IsInvocation() && before["model"] != r.Service {
			t.Fatalf("the service is %q, but the body names %q", r.Service, before["model"])
		}
	}
	for _, key := range []string{"model", "service_tier", "speed", "performanceConfig", "priority", "stream_options", "requests", "generateContentRequest", "generate_content_request"} {
		delete(before, key)
		delete(after, key)
	}
	if !r.SettingNamesModel() && !reflect.DeepEqual(before, after) {
		t.Fatalf("other fields changed: %s", out)
	}
}

// wholeFrames returns an event stream up to its first frame that is damaged or cut. The client gets
// no more than that, so that an error can follow as a frame of its own.
func wholeFrames(stream string) string {
	const leastFrame, checksumSize = 16, 4
	rest := []byte(stream)
	for len(rest) >= leastFrame {
		size := int(binary.BigEndian.Uint32(rest))
		if size < leastFrame || size > len(rest) {
			break
		}
		end := size - checksumSize
		if crc32.ChecksumIEEE(rest[:end]) != binary.BigEndian.Uint32(rest[end:]) {
			break
		}
		rest = rest[size:]
	}
	return stream[:len(stream)-len(rest)]
}

func FuzzMeter(f *testing.F) {
	frame := string(eventstream.AppendEvent(nil, "contentBlockDelta", []byte(`{"delta":{"text":"Hi"}}`)))
	f.Add(uint8(slices.Index(meteredAPIs, llmapi.Converse)), true, false, uint8(6), frame+frame+frame[:20])
	for _, c := range responses {
		f.Add(uint8(slices.Index(meteredAPIs, c.api)), c.contentType == sse, c.api == llmapi.Chat, uint8(6), c.body)
	}
	for _, c := range charges {
		f.Add(uint8(slices.Index(meteredAPIs, c.api)), contentTypeOf(c.body) == sse, false, uint8(6), c.body)
	}
	f.Fuzz(func(t *testing.T, api uint8, streamed, hide bool, size uint8, body string) {
		// Where a stream has usage only on request, one that does not ask for it has it hidden.
		r, contentType := &llmapi.Request{API: meteredAPIs[int(api)%len(meteredAPIs)], Input: 1, Stream: hide}, plainJSON
		if streamed {
			contentType = sse
		}
		whole := meter(r, contentType, body)
		if got := meter(r, contentType, pieces(body, int(size)+1)...); got != whole {
			t.Fatalf("in pieces %+v, but whole %+v", got, whole)
		}
		want := body
		if streamed && r.API == llmapi.Converse {
			want = wholeFrames(body)
		}
		if mayHide := hide && strings.Contains(body, `"usage"`); !mayHide && whole.shown != want {
			t.Fatalf("the client got %q", whole.shown)
		}
		u := whole.usage
		reportsZero := u == billing.Usage{} && !whole.estimated
		hasNegative := min(u.CachedInput, u.CacheWrite, u.Output, u.Reasoning, u.AudioInput, u.ImageInput) < 0
		if hasNegative || (!reportsZero && u.Input < max(1, u.CachedInput+u.CacheWrite+u.AudioInput+u.ImageInput)) {
			t.Fatalf("impossible usage %+v", u)
		}
	})
}
