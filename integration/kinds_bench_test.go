package integration

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// kindOfCall is a load, with what its provider answers to every call.
type kindOfCall struct {
	load
	answer, answerType string
}

func (k kindOfCall) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("content-type", k.answerType)
	_, _ = io.WriteString(w, k.answer)
}

// kindsOfCall have about size bytes, in the request or in the answer, wherever such a call has its bulk.
func kindsOfCall(size int) []kindOfCall {
	fill := func(piece string) string { return strings.Repeat(piece, size/len(piece)) }
	prose, base64 := fill(`Der Speicher \"Nord\" läuft über, wenn es drei Tage lang geregnet hat.\n`), fill("iVBORw0KGgoAAB4Pl1N/+9zT")

	const (
		usage          = `"usage":{"prompt_tokens":30,"completion_tokens":3,"total_tokens":33}}`
		chatAnswer     = `{"choices":[{"message":{"content":"Yes."},"finish_reason":"stop"}],` + usage
		converseAnswer = `{"output":{"message":{"content":[{"text":"Yes."}]}},"stopReason":"end_turn","usage":{"inputTokens":30,"outputTokens":3}}`
	)
	// Each vector takes 8 KB, unless the whole answer is smaller.
	vectors := max(1, size/(8<<10))
	embed := `{"model":"chat","input":[` + listOf(vectors, `"Hello"`) + `]}`
	embedded := func(open, piece, end string) string {
		vector := `{"object":"embedding","index":0,"embedding":` + open + strings.Repeat(piece, size/vectors/len(piece)) + end + `}`
		return `{"data":[` + listOf(vectors, vector) + `],` + usage
	}
	json := func(name, path, body, answer string, headers ...string) kindOfCall {
		return kindOfCall{load{name: name, path: path, body: body, headers: headers}, answer, "application/json"}
	}
	converse := `{"messages":[{"role":"user","content":[{"text":"` + prose + `"}]}]}`
	picture := `{"type":"image_url","image_url":{"url":"data:image/png;base64,` + base64 + `"}}`
	form := "--cut\r\nContent-Disposition: form-data; name=\"model\"\r\n\r\nchat\r\n" +
		"--cut\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.mp3\"\r\n\r\n" + base64 + "\r\n--cut--\r\n"
	return []kindOfCall{
		json("chat", chatPath, promptBody("chat", prose), chatAnswer),
		json("pool", chatPath, promptBody("pooled", prose), chatAnswer),
		json("pattern", chatPath, promptBody("any-name", prose), chatAnswer),
		json("gzip", chatPath, gzipped(promptBody("chat", prose)), chatAnswer, "content-encoding", "gzip"),
		json("picture", chatPath, `{"model":"chat","messages":[{"role":"user","content":[`+picture+`]}]}`, chatAnswer),
		json("converse", "/model/keyed/converse", converse, converseAnswer),
		json("converse-signed", "/model/signed/converse", converse, converseAnswer),
		json("chat-to-converse", chatPath, promptBody("keyed", prose), converseAnswer),
		json("rerank", "/v1/rerank", `{"model":"chat","query":"a","documents":["`+prose+`"]}`, `{"results":[],`+usage),
		json("transcription", "/v1/audio/transcriptions", form, `{"text":"Hello"}`, "content-type", "multipart/form-data; boundary=cut"),
		json("embeddings-numbers", "/v1/embeddings", embed, embedded("[", "-0.006929283,0.023064255,", "0]")),
		json("embeddings-base64", "/v1/embeddings", embed, embedded(`"`, "AAB4Pl1N/+9z", `"`)),
		json("image", "/v1/images/generations", `{"model":"chat","prompt":"A dam"}`, `{"data":[{"b64_json":"`+base64+`"}]}`),
		{load{name: "speech", path: "/v1/audio/speech", body: `{"model":"chat","input":"Hello","voice":"a"}`}, base64, "audio/mpeg"},
	}
}

const kindsConfig = `
models: [{name: m, price: {input: 1, output: 1}}]
endpoints:
  - {name: first, model: m, url: "URL", upstream_key: sk-first-provider-key}
  - {name: second, model: m, url: "URL/second", upstream_key: sk-second-provider-key}
  - {name: replicas, model: m, provider: vllm, urls: ["URL", "OTHER"]}
  - {name: any, model: "*", url: "URL"}
  - {name: keyed, model: m, provider: bedrock, url: "URL", upstream_key: ` + bedrockAPIKey + `}
  - {name: signed, model: m, provider: bedrock, url: "URL", auth: {aws: {region: us-east-1}}}
services:
  - {name: chat, can_query: [everyone], destinations: [first], fallbacks: [second]}
  - {name: pooled, can_query: [everyone], destinations: [replicas]}
  - {name: "any-*", can_query: [everyone], destinations: [any]}
  - {name: keyed, can_query: [everyone], destinations: [keyed]}
  - {name: signed, can_query: [everyone], destinations: [signed]}
`

// BenchmarkKinds measures the CPU of the kinds of call that BenchmarkAPIs leaves out, beside plain Envoy's.
func BenchmarkKinds(b *testing.B) {
	clouds := startClouds(b)
	for _, size := range []int{2 << 10, 2 << 20} {
		for _, kind := range kindsOfCall(size) {
			b.Run(fmt.Sprintf("%s/%dKB", kind.name, size>>10), func(b *testing.B) {
				model := benchModelOf(serve(b, kind))
				g := newGateway(b, strings.NewReplacer("URL", model.url, "OTHER", serve(b, kind).URL).Replace(kindsConfig))
				g.env = clouds.environment()
				g.start()
				kind.connections, kind.lasts = 8, briefly/2
				kind.compare(b, model.plainEnvoy(b), g.subject("spillway"))
			})
		}
	}
}
