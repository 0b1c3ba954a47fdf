package doctor

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func refuse(status int, message string) http.HandlerFunc {
	body, _ := json.Marshal(map[string]any{"error": map[string]string{"message": message}})
	return reply(status, string(body))
}

func TestWhatAProbesAnswerShows(t *testing.T) {
	const (
		vllm    = "provider: vllm, model: llama-3, upstream_key: " + key
		profile = "provider: bedrock, model: m, upstream_model: us.anthropic.claude, upstream_key: " + key
	)
	for _, c := range []struct {
		endpoint string
		handler  http.HandlerFunc
		want     []string
	}{
		{vllm, withKey(listsLlama), []string{"ok credential", "ok model"}},
		{vllm + "x", withKey(listsLlama), []string{"failed credential GET /v1/models got 401: Incorrect key", "not checked model"}},
		{"model: llama-3", withKey(listsLlama), []string{"failed credential", "Give the endpoint its key"}},
		{vllm, listsLlama, []string{"not checked credential the key may be wrong", "ok model"}},
		{"model: qwen", listsLlama, []string{"not checked credential there is no upstream_key", "ok model"}},
		{"model: llama3", listsLlama, []string{"failed model the server does not list llama3; did you mean `llama-3`?"}},
		{"model: '*'", listsLlama, []string{"not checked model each call names its own"}},
		{vllm, reply(200, `{"data": [{"id": "a.gguf", "owned_by": "llamacpp"}]}`), []string{"warning model"}},
		{vllm, reply(200, `{"data": [{"id": "llama-*"}]}`), []string{"not checked model the server lists only a pattern"}},
		{vllm, reply(200, "<html>Sign in</html>"), []string{"failed answer", "not checked credential"}},
		{vllm, reply(200, `{"hello": 1}`), []string{"warning answer", "not checked credential"}},
		{vllm, reply(404, `{"detail": "Not Found"}`), []string{"warning answer GET /v1/models got 404: Not Found"}},
		{vllm, refuse(429, "Slow down"), []string{"warning answer", "not checked model"}},
		{vllm, reply(503, "Loading"), []string{"failed answer GET /v1/models got 503: Loading"}},
		{vllm, refuse(403, "Not from there"), []string{"failed credential"}},
		{"model: m, upstream_key: " + key, refuse(403, "Missing scopes: api.model.read"), []string{"not checked credential"}},
		{"provider: azure, model: llama-3, upstream_key: " + key, listsLlama, []string{"ok credential", "not checked model"}},
		{"provider: anthropic, model: m", refuse(404, "model: m"), []string{"failed model"}},
		{"provider: anthropic, model: m", refuse(404, "Unknown method"), []string{"warning answer"}},
		{
			"provider: anthropic, model: m", refuse(400, "Your credit balance is too low to access the Anthropic API."),
			[]string{"failed credential", "Settle this"},
		},
		{"provider: gemini, model: m", refuse(400, "API key not valid. Please pass a valid API key."), []string{"failed credential"}},
		{"provider: gemini, model: m", refuse(404, "models/m is not found"), []string{"failed model"}},
		{profile, refuse(400, "The provided model identifier is invalid."), []string{"not checked model"}},
		{"provider: bedrock, model: m", refuse(400, "The provided model identifier is invalid."), []string{"failed model"}},
		{"provider: vertex, model: '*'", listsLlama, []string{"not checked credential the provider has no free request"}},
	} {
		server := newMock(t, c.handler)
		expect(t, catalogOf(t, c.endpoint+", url: "+server.URL), options(), c.want...)
	}
}

func TestWhatARealCallsAnswerShows(t *testing.T) {
	opts := options()
	opts.Spend = true
	for want, handler := range map[string]http.HandlerFunc{
		"failed model":      refuse(404, "The model `llama-3` does not exist."),
		"failed credential": refuse(401, "No"),
		"failed answer POST /v1/chat/completions got 404": reply(404, `{"detail": "Not Found"}`),
		"failed answer POST /v1/chat/completions got 200": reply(200, "<html>Sign in</html>"),
		"warning answer": refuse(400, "Unknown field"),
	} {
		expect(t, catalogOf(t, llamaAt(newMock(t, handler).URL)), opts, want)
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := newMock(t, listsLlama)
	server := newMock(t, http.RedirectHandler(elsewhere.URL+"/v1/models?a=1", http.StatusTemporaryRedirect).ServeHTTP)
	expect(t, catalogOf(t, llamaAt(server.URL)), options(),
		"failed answer GET /v1/models was redirected to "+elsewhere.URL+"/v1/models\n")
	if elsewhere.seen() != "" {
		t.Errorf("the other server got %s", elsewhere.seen())
	}
}

func TestNoSecretOrControlCharacterIsShown(t *testing.T) {
	const inHeader, inQuery = "Hd8yNc5uBe", "Qs3wFj6gVa"
	encoded := base64.StdEncoding.EncodeToString([]byte(key))
	echoes := []string{key, strings.ToUpper(key), key[:12], "sk-Qx****Lw3R", encoded, inHeader, inQuery, "\x1b[2J\u202e"}
	echo := "Bad: " + strings.Join(echoes, " ")
	ids, _ := json.Marshal(map[string]any{"data": []map[string]string{{"id": key}, {"id": "\x1b[2J"}}})
	for _, handler := range []http.HandlerFunc{
		refuse(401, echo), reply(500, echo), reply(200, string(ids)),
		http.RedirectHandler("/"+key, http.StatusFound).ServeHTTP,
		func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = fmt.Fprintf(conn, "HTTP/1.1 %s\r\n\r\n", key)
			_ = conn.Close()
		},
	} {
		endpoint := fmt.Sprintf("%s, upstream_key: %s, headers: {X-Token: %s}",
			llamaAt(newMock(t, handler).URL+"?sig="+inQuery), key, inHeader)
		sections := Servers(t.Context(), catalogOf(t, endpoint), options())
		var asJSON strings.Builder
		if err := NewReport(sections).WriteJSON(&asJSON); err != nil {
			t.Fatal(err)
		}
		shown := strings.ToLower(text(t, sections) + asJSON.String())
		for _, secret := range []string{"Qx7v", "Lw3R", encoded[:8], inHeader, inQuery, "\x1b", "\u202e"} {
			if strings.Contains(shown, strings.ToLower(secret)) || NewReport(sections).Passed {
				t.Errorf("it passed, or %q is in:\n%s", secret, shown)
			}
		}
	}
}
