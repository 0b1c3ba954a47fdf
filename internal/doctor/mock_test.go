package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/config"
)

const key = "sk-Qx7vTz42-mKp9Lw3R"

// catalogOf builds a file whose endpoints are called a, b and so on, from the keys of each.
func catalogOf(tb testing.TB, endpoints ...string) *catalog.Catalog {
	tb.Helper()
	text := "version: 1\nendpoints:\n"
	for i, keys := range endpoints {
		text += fmt.Sprintf("  - {name: %c, %s}\n", 'a'+i, keys)
	}
	return parse(tb, text)
}

func parse(tb testing.TB, text string) *catalog.Catalog {
	tb.Helper()
	source, err := config.Parse("test.yaml", []byte(text), func(string) (string, bool) { return "", false })
	if err != nil {
		tb.Fatal(err)
	}
	c, err := catalog.FromSource(source)
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

// options reach nothing but loopback: they know a few names of their own, and no cloud.
func options() Options {
	return Options{
		Timeout: time.Minute, Now: time.Now(),
		LookUp: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			switch host {
			case "example.com", "model.test":
				return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
			case "pool.test":
				return []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("127.0.0.2")}, nil
			case "slow.test":
				return nil, &net.DNSError{Err: "i/o timeout", Name: host, IsTimeout: true}
			}
			return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
		},
		SignIn: func(context.Context, cloud.Identity) (*cloud.Credential, error) {
			return nil, errors.New("no identity was found")
		},
	}
}

// mock is a server that notes each request as "METHOD PATH BODY".
type mock struct {
	*httptest.Server
	mu       sync.Mutex
	requests []string
}

func newMock(tb testing.TB, handler http.HandlerFunc) *mock {
	m := &mock{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m.mu.Lock()
		m.requests = append(m.requests, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+string(body)))
		m.mu.Unlock()
		handler(w, r)
	}))
	tb.Cleanup(m.Close)
	return m
}

func (m *mock) seen() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(m.requests, "\n")
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// withKey refuses a request that lacks the key, as OpenAI does.
func withKey(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("authorization") != "Bearer "+key {
			reply(http.StatusUnauthorized, `{"error": {"message": "Incorrect key", "code": "invalid_api_key"}}`)(w, r)
			return
		}
		next(w, r)
	}
}

var listsLlama = reply(http.StatusOK, `{"data": [{"id": "llama-3"}, {"id": "qwen:latest"}]}`)

// text returns a report with its columns closed up, so that a test can look for "failed model ...".
func text(tb testing.TB, sections []Section) string {
	tb.Helper()
	var out strings.Builder
	if err := NewReport(sections).WriteText(&out); err != nil {
		tb.Fatal(err)
	}
	var lines []string
	for line := range strings.Lines(out.String()) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "\n")
}

// expect runs the checks, and looks for each of wanted in the report. A report that has no failure in wanted must pass.
func expect(t *testing.T, c *catalog.Catalog, opts Options, wanted ...string) {
	t.Helper()
	sections := Servers(t.Context(), c, opts)
	report, shouldPass := text(t, sections), true
	for _, want := range wanted {
		shouldPass = shouldPass && !strings.HasPrefix(want, "failed")
		if !strings.Contains(report, want) {
			t.Errorf("%q is not in:\n%s", want, report)
		}
	}
	if NewReport(sections).Passed != shouldPass {
		t.Errorf("passed should be %t:\n%s", shouldPass, report)
	}
}
