package integration

import (
	"compress/gzip"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
)

// chaosProvider answers each attempt in a way that follows from the seed, the call's number and the lane.
type chaosProvider struct {
	seed uint64
	// seen has the number of each call that reached a lane, by request id.
	seen sync.Map
}

// politeMark in a call's baggage asks for a plain, good answer.
const politeMark = "polite"

func (p *chaosProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	number, mark, _ := strings.Cut(r.Header.Get("baggage"), " ")
	n, _ := strconv.ParseUint(number, 10, 64)
	p.seen.Store(r.Header.Get("x-request-id"), n)

	lane := fnv.New64()
	_, _ = io.WriteString(lane, r.URL.Path)
	dice := rand.New(rand.NewPCG(p.seed^lane.Sum64(), n))
	isBulky := strings.HasSuffix(r.URL.Path, "/embeddings")
	switch {
	case isBulky && mark == politeMark:
		playing(http.StatusOK, false, chaosVectors, 1+dice.IntN(len(chaosVectors)))(w, r)
		return
	case isBulky && dice.IntN(3) > 0:
		misplayingVectors(dice)(w, r)
		return
	case mark == politeMark || dice.IntN(3) == 0:
		acting(simulator.Behaviour{OutputTokens: 3})(w, r)
		return
	}
	if early := dice.IntN(3) == 0; early {
		_ = http.NewResponseController(w).EnableFullDuplex()
		defer r.Body.Close()
	} else {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
	}
	dawdle(dice)
	pick(dice, misbehaviours(dice)...)(w, r)
}

var chaosVectors = embeddingsAnswer(base64Vectors(1, 50))

// misplayingVectors sends a large answer in two parts with a pause between. It may quote the key there, or break off.
func misplayingVectors(dice *rand.Rand) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		at := dice.IntN(len(chaosVectors))
		playing(http.StatusOK, false, chaosVectors[:at]+pick(dice, "", chaosKey), 1+dice.IntN(len(chaosVectors)))(w, r)
		dawdle(dice)
		if dice.IntN(3) == 0 {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, chaosVectors[at:])
	}
}

func acting(b simulator.Behaviour) http.HandlerFunc {
	return simulator.New(simulator.Options{Priority: true, Hook: always(b)}).ServeHTTP
}

func misbehaviours(dice *rand.Rand) []http.HandlerFunc {
	status := pick(dice, 204, 302, 400, 400, 401, 402, 403, 404, 408, 413, 429, 429, 500, 503)
	// failing neither reads the request nor waits for it.
	failing := func(w http.ResponseWriter, r *http.Request) {
		body := fmt.Sprintf(`{"error":{"message":"the key %s will not do"}}`, r.Header.Get("authorization"))
		w.Header().Set("content-length", strconv.Itoa(len(body)))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
		_ = http.NewResponseController(w).Flush()
	}
	const stream = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n"
	return []http.HandlerFunc{
		failing, failing, failing, failing,
		func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_ = http.NewResponseController(w).Flush()
			dawdle(dice)
			_, _ = io.WriteString(w, strings.Repeat("long ", dice.IntN(60_000)))
		},
		erring(dice, status, false, ""),
		erring(dice, http.StatusOK, false, "\n"),
		erring(dice, http.StatusOK, true, chatOpening),
		erring(dice, http.StatusOK, true, pick(dice, responsesOpening, messagesOpening)),
		func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("content-encoding", pick(dice, "gzip", "gzip", "br", "unknown"))
			w.WriteHeader(pick(dice, status, http.StatusOK))
			compressed := gzip.NewWriter(w)
			_, _ = io.WriteString(compressed, "{}")
			_ = pick(dice, compressed.Close, compressed.Flush)()
		},
		func(w http.ResponseWriter, r *http.Request) { acting(simulator.Behaviour{ErrorEvent: true})(w, r) },
		func(w http.ResponseWriter, r *http.Request) { acting(simulator.Behaviour{Gzip: true})(w, r) },
		func(w http.ResponseWriter, r *http.Request) {
			acting(simulator.Behaviour{OutputTokens: 9, CutAfter: 1 + dice.IntN(5)})(w, r)
		},
		func(w http.ResponseWriter, r *http.Request) {
			acting(simulator.Behaviour{OutputTokens: 5, PerToken: time.Millisecond})(w, r)
		},
		// These two are slow enough for their events to take the bypass.
		acting(simulator.Behaviour{OutputTokens: 12, PerToken: 20 * time.Millisecond}),
		acting(simulator.Behaviour{OutputTokens: 12, PerToken: 20 * time.Millisecond, CutAfter: 9}),
		func(w http.ResponseWriter, r *http.Request) {
			playing(http.StatusOK, true, strings.Repeat(": still here\n\n", dice.IntN(50_000)), 30_000)(w, r)
		},
		func(http.ResponseWriter, *http.Request) {
			// This outlasts first_token_timeout, so it is rare.
			if dice.IntN(10) == 0 {
				time.Sleep(1200 * time.Millisecond)
			}
		},
		speaking(dice, ""),
		speaking(dice, "this is not HTTP\r\n\r\n"),
		speaking(dice, "HTTP/1.1 200 OK\r\ncontent-le"),
		speaking(dice, stream+"content-length: 0\r\n\r\n"),
		speaking(dice, stream+"content-length: 999\r\n\r\ndata: {}\n\n"),
		speaking(dice, stream+"content-length: 2\r\n\r\ndata: {}\n\n"),
		speaking(dice, stream+"transfer-encoding: chunked\r\n\r\n"),
		speaking(dice, stream+"transfer-encoding: chunked\r\n\r\nzz\r\n"),
		speaking(dice, stream+"transfer-encoding: chunked\r\n\r\na\r\ndata: {}\n\n\r\n0\r\nx-time: 1\r\n\r\n"),
		speaking(dice, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 429 Slow Down\r\nretry-after-ms: 5\r\ncontent-length: 2\r\n\r\n{}"),
		speaking(dice, "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 500 Oops\r\nconnection: close\r\n\r\nuntil the end"),
		speaking(dice, "HTTP/1.1 400 Bad\r\ncontent-length: 50\r\n\r\n{"),
		speaking(dice, "HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n"),
	}
}

// erring sends an opening and then an error that must be read to be judged. It may pause in the middle
// for about as long as the guard holds a response, so that the rest races with the end of the hold.
func erring(dice *rand.Rand, status int, stream bool, opening string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body := pick(dice, noCreditError, noQuotaError, windowError, `{"error":{"code":"content_filter"}}`)
		if stream {
			body = "data: " + body + "\n\n"
		}
		body = opening + body
		cut := dice.IntN(len(body))
		playing(status, stream, body[:cut], 50)(w, r)
		if dice.IntN(5) == 0 {
			time.Sleep(time.Duration(700+dice.IntN(400)) * time.Millisecond)
		}
		dawdle(dice)
		_, _ = io.WriteString(w, body[cut:])
	}
}

// speaking sends bytes as they are, and closes the connection at once or soon.
func speaking(dice *rand.Rand, bytes string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, bytes)
		dawdle(dice)
	}
}

// dawdle waits for no time, or for about as long as one of a call's stages takes.
func dawdle(dice *rand.Rand) {
	most := pick(dice, 0, 0, 300*time.Microsecond, 3*time.Millisecond, 30*time.Millisecond)
	time.Sleep(time.Duration(dice.Float64() * float64(most)))
}

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }
