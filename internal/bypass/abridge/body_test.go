package abridge

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
)

const start = "sk-proj-AbCd"

var (
	base64Run = strings.Repeat("iVBORw0KGgoAAB4Pl1N/+9zT", 50)
	numberRun = strings.Repeat("-0.006929283,\n 0.023064255,", 50) + "0"
	spaces    = strings.Repeat(" ", 600)
)

const usage = `"usage":{"prompt_tokens":70,"total_tokens":70}}`

func open(store *Store, api string) *Body {
	return NewBody(Permit{API: api, Marks: NewMarks(), SecretStarts: []string{start}}, store)
}

// abridged returns the chunks that Spillway gets of a body.
func abridged(b *Body, body string, piece int) (chunks [][]byte) {
	for at := 0; at < len(body); at += piece {
		to := min(at+piece, len(body))
		if batch := b.Abridge([]byte(body[at:to]), to == len(body), 0); len(batch) > 0 {
			chunks = append(chunks, bytes.Clone(batch))
		}
	}
	return chunks
}

// reading is all that Spillway asks of a whole answer's meter.
func reading(api string, body []byte) []any {
	m := meter.New(meter.FormatOf(api), meter.Options{EstimatedInput: 9})
	m.Write(body, true)
	used, estimated := m.Usage()
	problem, isWhole := m.Problem()
	return []any{used, estimated, problem, isWhole, m.Tier(), m.Begun(), m.Done(), m.Failed(), m.Events()}
}

func FuzzAnAbridgedBodyIsMeteredAndRestoredAsTheWhole(f *testing.F) {
	f.Add(`{"data":[{"embedding":"B"},{"embedding":[N]}],`+usage, uint16(700), uint8(0))
	f.Add(`S{"data":[{"b64_json":"B"},{"b64_json":"B\"B\/B"}]S,S"usage":{"output_tokens":S7S}}`, uint16(5000), uint8(1))
	f.Add(`{"data":[N],"error":{"message":"B quota S","code":"B"}}`, uint16(3000), uint8(0))
	f.Add(`{"data":["BKB"],"choices":[{"message":{"content":"B"}}]}`, uint16(1207), uint8(0))
	f.Add(`{"embeddings":[{"values":[N]}],"candidates":[{"content":{"parts":[{"text":"B"}]}}]}`, uint16(900), uint8(2))
	expand := strings.NewReplacer("B", base64Run, "N", numberRun, "S", spaces, "K", start)
	f.Fuzz(func(t *testing.T, outline string, piece uint16, format uint8) {
		api := []string{"embeddings", "images", "gemini"}[format%3]
		body, store := expand.Replace(outline), &Store{}
		b := open(store, api)
		chunks := abridged(b, body, 1+int(piece))
		seen := bytes.Join(chunks, nil)

		if got, want := reading(api, seen), reading(api, []byte(body)); !reflect.DeepEqual(got, want) {
			t.Errorf("the meter read %v, and of the whole body %v", got, want)
		}
		if first := strings.Index(body, start); first >= 0 && !bytes.HasSuffix(seen, []byte(body[first:])) {
			t.Error("Spillway does not see all from the secret on")
		}
		if whole, _ := b.marks.Measure(seen); whole != len(body) {
			t.Errorf("%d bytes are measured as %d", len(body), whole)
		}
		var restored []byte
		for _, chunk := range chunks {
			restored = b.Restore(restored, chunk)
		}
		if string(restored) != body || store.lent != 0 {
			t.Errorf("%d bytes came back as %d others, and %d pages are still held", len(body), len(restored), store.lent)
		}
	})
}

func TestNumbersAndBase64AreLeftOutAndTextIsNot(t *testing.T) {
	for body, isLeftOut := range map[string]bool{
		`{"data":[{"embedding":"` + base64Run + `"}],` + usage:         true,
		`{"data":[{"embedding":[` + numberRun + `]}],` + usage:         true,
		`{"choices":[{"message":{"content":"` + base64Run + `"}}]}`:    false,
		`{"error":{"message":"` + base64Run + `"}}`:                    false,
		`{"data":[{"embedding":"` + start + base64Run + `"}],` + usage: false,
	} {
		seen := abridged(open(&Store{}, "embeddings"), body, len(body))[0]
		if len(seen) < 200 != isLeftOut {
			t.Errorf("%.40s: Spillway gets %d of %d bytes", body, len(seen), len(body))
		}
	}
}

func TestASecretIsFoundAtEveryPlaceAndCut(t *testing.T) {
	for at := range 40 {
		for piece := 1; piece < 60; piece++ {
			var watch secretWatch
			watch.watchFor([]string{"another-key-", start})
			chunks := slices.Collect(slices.Chunk([]byte(base64Run[:at]+start+base64Run[:40]), piece))
			if got, want := slices.IndexFunc(chunks, watch.finds), (at+len(start)-1)/piece; got != want {
				t.Fatalf("at %d, in pieces of %d: found in chunk %d, want %d", at, piece, got, want)
			}
		}
	}
}

func TestChunksThatFollowCloselyGoInOneBatch(t *testing.T) {
	b, chunk := open(&Store{}, "images"), []byte(strings.Repeat(base64Run, 10))
	b.Abridge([]byte(`{"data":[{"b64_json":"`), false, 0)
	sent := func(chunks int, gap time.Duration) (batches int) {
		for range chunks {
			if len(b.Abridge(chunk, false, b.lastSent+gap)) > 0 {
				batches++
			}
		}
		return batches
	}
	if got := sent(9, 0); got != 9 {
		t.Errorf("while Spillway may hold the headers, it got %d of 9 chunks", got)
	}
	if got := sent(100, 0); got != 2 {
		t.Errorf("1.2 MB went in %d batches", got)
	}
	if got := sent(5, batchEvery); got != 5 {
		t.Errorf("of 5 slow chunks, %d went at once", got)
	}
}

func TestABodyOfShortValuesIsLeftToSpillway(t *testing.T) {
	b := open(&Store{}, "embeddings")
	abridged(b, `{"data":[`+strings.Repeat(`{"embedding":[1,2]},`, mostRead/10), 1000)
	if !b.HasStopped() || b.read > mostRead+1000 {
		t.Errorf("the module read %d bytes, and has stopped: %v", b.read, b.HasStopped())
	}
}

func TestBodiesShareABoundedStore(t *testing.T) {
	var store Store
	var ends []func()
	for _, letter := range "abcd" {
		body := `{"data":["` + strings.Repeat(base64Run+string(letter), 2000) + `"],` + usage
		b := open(&store, "embeddings")
		seen := bytes.Join(abridged(b, body, 100_000), nil)
		ends = append(ends, b.Close, func() {
			if letter != 'b' && string(b.Restore(nil, seen)) != body {
				t.Errorf("the body with %c came back as another", letter)
			}
		})
	}
	if store.lent > mostPages || store.lent < mostPages-4 {
		t.Errorf("%d pages are lent, of %d", store.lent, mostPages)
	}
	for _, end := range slices.Backward(ends) {
		end()
	}
	if store.lent != 0 {
		t.Errorf("%d pages are lent at the end", store.lent)
	}
}
