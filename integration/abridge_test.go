package integration

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/ledger"
)

// These are the parts of TestAnswersAreMeteredAlikeWithAndWithoutTheBypass that have large whole answers.

// These ask for answers that may be abridged.
var (
	manyEmbeddings = form{wire: wire{
		name: "many embeddings", service: "openai", path: "/v1/embeddings", prompt: `"input":[` + listOf(100, `"word"`) + `]`,
	}}
	manyGeminiEmbeddings = form{wire: wire{
		name: "many of Gemini's embeddings", service: "gemini", path: geminiPath + ":batchEmbedContents",
		prompt: `"requests":[` + listOf(100, `{"content":{"parts":[{"text":"word"}]}}`) + `]`,
	}}
	oneImage = form{wire: wire{name: "image", service: "openai", path: "/v1/images/generations", prompt: `"prompt":"A dam"`}}
)

func listOf(count int, item string) string { return strings.Repeat(item+",", count-1) + item }

func randomBase64(seed byte, size int) string {
	data := make([]byte, size/4*3)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return base64.StdEncoding.EncodeToString(data)
}

// base64Vectors are items of an answer's data, of 8 KB each and all different.
func base64Vectors(seed byte, count int) string {
	const size = 8192
	all, items := randomBase64(seed, count*size), make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(`{"object":"embedding","index":%d,"embedding":"%s"}`, i, all[i*size:][:size])
	}
	return strings.Join(items, ",")
}

func embeddingsAnswer(vectors string) string {
	return `{"object":"list","data":[` + vectors + `],"usage":{"prompt_tokens":70,"total_tokens":70}}`
}

// answering has the provider send body in pieces of a size.
func (s *stage) answering(body string, piece int) []string {
	return s.scripted(playing(http.StatusOK, false, body, piece))
}

func expectBody(t *testing.T, r reply, want string) {
	t.Helper()
	if r.expect(t, http.StatusOK, "x-spillway-bypass", "").Body != want {
		t.Errorf("got %d bytes that differ from the %d expected, and end in %q", len(r.Body), len(want), r.Body[max(0, len(r.Body)-100):])
	}
}

func theBulkOfLargeAnswersStaysInsideEnvoy(t *testing.T, s *stage, hasBypass bool) {
	numbers := "[\n" + listOf(1536, "        -0.006929283\n") + "]"
	image := `{"data":[{"b64_json":"` + randomBase64(1, 2<<20) + `"}],"usage":{"input_tokens":70,"output_tokens":4160}}`
	for _, c := range []struct {
		form   form
		answer string
		output int64
	}{
		{manyEmbeddings, embeddingsAnswer(base64Vectors(1, 50)), 0},
		{manyEmbeddings, embeddingsAnswer(listOf(50, `{"embedding":`+numbers+`}`)), 0},
		{manyGeminiEmbeddings, `{"embeddings":[` + listOf(50, `{"values":`+numbers+`}`) + `],"usageMetadata":{"promptTokenCount":70}}`, 0},
		{oneImage, image, 4160},
	} {
		for _, piece := range []int{5000, len(c.answer)} {
			before := s.in(t).bypassedBytes()
			r := s.ask(c.form, s.answering(c.answer, piece)...)
			expectBody(t, r, c.answer)
			same(t, c.form.name, chargeOf(s.rowOf(t, r.ID())), charge{Ending: ledger.Complete, Input: 70, Output: c.output})
			stayed := (s.in(t).bypassedBytes() - before) / float64(len(c.answer))
			if (hasBypass && stayed < 0.8) || (!hasBypass && stayed > 0) {
				t.Errorf("%s, in pieces of %d: %.2f of the answer stayed inside Envoy", c.form.name, piece, stayed)
			}
		}
	}
}

func secretsAreRedactedInLargeAnswers(t *testing.T, s *stage) {
	const piece = 100_000
	answer := embeddingsAnswer(base64Vectors(2, 50))
	// The key is in the first piece, in the middle of a later one, and cut between two.
	for _, at := range []int{1000, 2*piece + 4000, 3*piece - 5, 3*piece - 15} {
		r := s.ask(manyEmbeddings, s.answering(answer[:at]+stageKey+answer[at:], piece)...)
		expectBody(t, r, answer[:at]+"[redacted]"+answer[at:])
	}
}

func errorsAreScreenedInLargeAnswers(t *testing.T, s *stage) {
	answer := `{"data":[` + base64Vectors(3, 50) + `],` + strings.TrimPrefix(noQuotaError, "{")
	r := s.ask(manyEmbeddings, s.answering(answer, 100_000)...)
	same(t, "the error is the gateway's", strings.Contains(r.Body, "refused the gateway's account"), true)
	same(t, "the client has a mark", strings.Contains(r.Body, "\x00"), false)
	same(t, "ending", s.rowOf(t, r.ID()).Ending, ledger.Failed)
}

// largeAnswerUnderWay is a call whose provider has sent first, and whose client has begun to read that.
func (s *stage) largeAnswerUnderWay(t *testing.T, p protocol, first string) *lockstep {
	l := &lockstep{t: t, pieces: make(chan string, 1), isWhole: true}
	l.call = s.send(t, p, manyEmbeddings, s.scripted(http.HandlerFunc(l.provide))...)
	l.pieces <- first
	l.expect(first[:1000])
	return l
}

func breaksInLargeAnswersAreCharged(t *testing.T, s *stage) {
	const estimate = 100 // a token for each word
	first := `{"data":[` + base64Vectors(4, 30)
	forEach(t, bothProtocols, func(t *testing.T, p protocol) {
		dropped := s.largeAnswerUnderWay(t, p, first).end(dropConnection)
		same(t, "the client sees the break", dropped.Err != nil, true)
		same(t, "charge", chargeOf(s.rowOf(t, dropped.ID())), charge{Ending: ledger.UpstreamCut, Input: estimate, Estimated: true})

		l := s.largeAnswerUnderWay(t, p, first)
		l.call.reset()
		same(t, "charge", chargeOf(s.rowOf(t, l.id())), charge{Ending: ledger.ClientLeft, Input: estimate, Estimated: true})
	})
}

// Together these are more than Envoy holds back at a time, and their clients read them late.
func largeAnswersAtOnceStayApart(t *testing.T, s *stage) {
	var clients sync.WaitGroup
	for seed := range byte(12) {
		clients.Go(func() {
			answer := embeddingsAnswer(base64Vectors(seed, 250))
			resp, err := s.send(t, bothProtocols[seed%2], manyEmbeddings, s.answering(answer, len(answer))...).response()
			if err != nil {
				t.Error(err)
				return
			}
			time.Sleep(time.Duration(seed) * 20 * time.Millisecond)
			body, err := io.ReadAll(resp.Body)
			same(t, fmt.Sprint("answer ", seed, " is whole, and its error"), []any{string(body) == answer, err}, []any{true, nil})
		})
	}
	clients.Wait()
}
