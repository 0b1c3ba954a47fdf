package translate_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/llmapi/translate"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// recorded is a real call.
type recorded struct {
	Source, Path, Response string
	Request                json.RawMessage
	Frames                 []byte `json:"response_base64"`
	Status                 int
}

func readLines[T any](t *testing.T, folder, name string) (all []T) {
	data, err := os.ReadFile(filepath.Join(testenv.Shared(t, folder), name))
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		all = append(all, *new(T))
		if err := json.Unmarshal(line, &all[len(all)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

// hostedOrStored finds the calls that have a provider's own tools, or name what it has stored.
var hostedOrStored = regexp.MustCompile(`"type": "(web_search|code_|image_generation|mcp|tool_search|server_tool_use|` +
	`openrouter:|compaction|container_upload)|"(web_search_options|search_settings|mcp_servers|googleSearch|` +
	`fileSearch|codeExecution|urlContext|executableCode|toolCall|container|conversation|file_id)":|` +
	`"previous_response_id": "|"(store|background)": true|/v1beta/files/`)

func TestRealConversations(t *testing.T) {
	testenv.Bulk(t)
	var plain, passed int
	for _, api := range apis {
		for _, call := range readLines[recorded](t, "conversations", string(api)+".jsonl") {
			if call.Status != http.StatusOK || strings.HasSuffix(call.Path, "/compact") {
				continue
			}
			isPlain := !hostedOrStored.Match(call.Request)
			for _, other := range othersThan(api) {
				t.Run(call.Source+" to "+string(other), func(t *testing.T) {
					goesThrough := checkRealRequest(t, api, other, call)
					if isPlain {
						plain++
						checkRealAnswer(t, other, ok(api, call.Response))
					}
					if isPlain && goesThrough {
						passed++
					}
					if goesThrough && !isPlain {
						t.Error("a hosted tool or stored state was translated")
					}
				})
			}
		}
	}
	t.Logf("%d of %d translations without hosted tools or stored state went through", passed, plain)
	if passed*100 < plain*95 {
		t.Error("that is less than 95%")
	}
}

// checkRealRequest reports whether the call goes through.
func checkRealRequest(t *testing.T, api, lane llmapi.API, call recorded) bool {
	path, body := paths[api], string(call.Request)
	if strings.Contains(call.Path, ":stream") {
		path = geminiStreamPath
	}
	c, err := parseAt(path, body)
	if err != nil {
		t.Logf("refused in any API: %v", err)
		return false
	}
	if obstacle := c.obstacleTo(lane); obstacle != nil {
		t.Logf("refused: %v", obstacle)
		checkNamesField(t, obstacle, body)
		return false
	}
	written := c.writtenFor(t, lane)
	got, want := gistOfRequest(t, lane, written), gistOfRequest(t, api, body)
	if lane == converse && len(got.tools) == 0 {
		checkRealRequestWithoutTools(t, written, body, want)
	} else {
		checkSameRequest(t, got, want)
	}
	// The lane's codec knows every field of its API, so it finds any that is misspelt.
	if obstacle := callAt(t, paths[lane], written).obstacleTo(lane); obstacle != nil {
		t.Errorf("%v in %s", obstacle, written)
	}
	return true
}

func checkNamesField(t *testing.T, obstacle *translate.Obstacle, body string) {
	t.Helper()
	fold := strings.NewReplacer("_", "")
	for key := range strings.SplitSeq(obstacle.Field, ".") {
		key, _, _ = strings.Cut(key, "[")
		if !strings.Contains(strings.ToLower(fold.Replace(body)), `"`+strings.ToLower(fold.Replace(key))+`"`) {
			t.Errorf("the request has no field %q", obstacle.Field)
		}
	}
}

func checkSameRequest(t *testing.T, got, want asked) {
	t.Helper()
	// A file of text, and a tool that is loaded late, become text.
	keepsTexts := isSubsequence(want.system, got.system) && isSubsequence(want.user, got.user) && got.model == want.model
	sameOutput := func(got, want string) bool {
		return strings.Contains(got, want) || call("", node{got}) == call("", node{want}) || isSubsequence(want, got)
	}
	// A list of allowed tools leaves only those.
	keepsTools := !slices.ContainsFunc(got.tools, func(name string) bool { return !slices.Contains(want.tools, name) }) &&
		(len(got.tools) > 0) == (len(want.tools) > 0)
	keepsCalls := slices.Equal(got.calls, want.calls) && slices.Equal(got.results, want.results)
	if !keepsTexts || !keepsTools || !keepsCalls || !slices.EqualFunc(got.outputs, want.outputs, sameOutput) {
		t.Errorf("the lane gets\n%.1500q\nfor\n%.1500q", got, want)
	}
}

func isSubsequence(short, long string) bool {
	for i := range len(long) {
		if short != "" && short[0] == long[i] {
			short = short[1:]
		}
	}
	return short == ""
}

// checkRealAnswer gives a lane's answer to a client of another API, whole and as a stream.
func checkRealAnswer(t *testing.T, api llmapi.API, r reply) {
	t.Helper()
	want := gistOfAnswer(t, r.api, r.body)
	for _, streams := range []bool{false, true} {
		heard := hello(t, api, streams).hears(t, r)
		got := gistOfAnswer(t, api, heard)
		if want.failure != "" {
			if got.failure != want.failure {
				t.Errorf("got the error %q, want %q", got.failure, want.failure)
			}
			continue
		}
		// Summaries are joined by a blank line.
		isSameReasoning := strings.Join(strings.Fields(got.reasoning), "") == strings.Join(strings.Fields(want.reasoning), "")
		if got.text != want.text || !reflect.DeepEqual(got.calls, want.calls) || !isSameReasoning || got.stop == "" {
			t.Errorf("the client gets\n%.1500q\nfor\n%.1500q", got, want)
		}
		told, used := ok(api, heard).tokens(), r.tokens()
		if api == converse {
			used[3] = 0 // It does not tell reasoning from other output.
		}
		if told != used {
			t.Errorf("the client is told of the tokens %v, and not %v", told, used)
		}
	}
}

func TestRealRecordings(t *testing.T) {
	type recording struct {
		File   string
		API    llmapi.API
		Status int
	}
	hasHostedTools := regexp.MustCompile(`advisor|compaction|web-search|background|tool-use-prompt|messages-tools.sse`)
	for _, r := range readLines[recording](t, "recordings", "expected.jsonl") {
		if !translate.Knows(r.API) || hasHostedTools.MatchString(r.File) {
			continue
		}
		body, err := os.ReadFile(filepath.Join(testenv.Shared(t, "recordings"), r.File))
		if err != nil {
			t.Fatal(err)
		}
		for _, api := range othersThan(r.API) {
			t.Run(r.File+" to "+string(api), func(t *testing.T) { checkRealAnswer(t, api, reply{r.API, r.Status, string(body)}) })
		}
	}
}
