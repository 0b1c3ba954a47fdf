package integration

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
)

func TestBadRequestsGetJSONInTheShapeOfTheirAPI(t *testing.T) {
	t.Parallel()
	p := startProvider(t, simulator.Options{})
	g := startGateway(t, `
endpoints: [{name: e, model: m, provider: databricks, url: '`+p.URL+`'}]
services:`+limitedService("chat", `{}`))

	for _, api := range []struct{ path, shape string }{
		{chatPath, "error.type"}, {"/v1/messages", "type"}, {"/v1beta/models/%s:generateContent", "error.status"},
	} {
		for name, c := range map[string]struct {
			key, service, body string
			status             int
		}{
			"malformed":     {ana, "chat", `{"model":"chat",`, 400},
			"empty":         {ana, "chat", ``, 400},
			"ambiguous":     {ana, "chat", `{"model":"chat","model":"other"}`, 400},
			"too deep":      {ana, "chat", `{"model":"chat","x":` + strings.Repeat("[", 1<<20), 400},
			"unknown model": {ana, "other", chatBody("other"), 404},
			"bad key":       {"not-a-key", "chat", chatBody("chat"), 401},
			"no key":        {"", "chat", chatBody("chat"), 401},
		} {
			path := strings.Replace(api.path, "%s", c.service, 1)
			r := g.post(c.key, path, c.body)
			if r.Status != c.status || r.Header.Get("content-type") != "application/json" || r.ID() == "" ||
				r.JSON(api.shape).Str == "" || r.JSON("error.message").Str == "" {
				t.Errorf("%s to %s: want %d, got %v", name, path, c.status, r)
			}
		}
	}
	for _, header := range []string{"x-spillway-capacity", "x-spillway-tags"} {
		if r := g.post(ana, chatPath, chatBody("chat"), header, "nonsense").expect(t, http.StatusBadRequest); !strings.Contains(r.Body, header) {
			t.Errorf("the error does not name the header: %v", r)
		}
	}
	if len(p.Calls()) != 0 {
		t.Errorf("the provider saw %d calls", len(p.Calls()))
	}
}

// raw sends a request's head and then its body, and returns a response that may come before either ends.
// It hangs up if the body fails.
func (g *gateway) raw(head string, body io.Reader) reply {
	conn, err := net.Dial("tcp", strings.TrimPrefix(g.URL, "http://"))
	if err != nil {
		return reply{Err: err}
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(client.Timeout))
	go func() {
		if _, err := io.Copy(conn, io.MultiReader(strings.NewReader(head), body)); errors.Is(err, io.ErrClosedPipe) {
			conn.Close()
		}
	}()
	return finish(http.ReadResponse(bufio.NewReader(conn), nil))
}

func postHead(key, framing string) string {
	return "POST " + chatPath + " HTTP/1.1\r\nhost: spillway\r\nauthorization: Bearer " + key + "\r\n" + framing + "\r\n\r\n"
}

func TestRequestsAreRefusedAbove32MiB(t *testing.T) {
	t.Parallel()
	const limit = 32 << 20
	first := startProvider(t, simulator.Options{Hook: always(simulator.Behaviour{Status: http.StatusTooManyRequests})})
	g := startOnWarmEnvoy(t, twoLanes(first, startProvider(t, simulator.Options{}), ""))
	sized := func(size int) string {
		return promptBody("chat", strings.Repeat("a", size-len(promptBody("chat", ""))))
	}
	chunked := func(size int) reply {
		return g.raw(postHead(ana, "transfer-encoding: chunked"), strings.NewReader(fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", size, sized(size))))
	}

	g.post(ana, chatPath, sized(limit)).expect(t, http.StatusOK, "x-spillway-endpoint", "second")
	for name, r := range map[string]reply{
		"on its headers alone": g.raw(postHead(ana, fmt.Sprint("content-length: ", limit+1)), strings.NewReader("")),
		"chunked, just over":   chunked(limit + 1),
		"chunked, far over":    chunked(limit + 4<<20),
	} {
		if r.Status != http.StatusRequestEntityTooLarge || !strings.Contains(r.JSON("error.message").Str, "max_request_size") {
			t.Errorf("%s: %v", name, r)
		} else if row := g.row(r.ID()); row.Status != r.Status {
			t.Errorf("%s: the row is %+v", name, row)
		}
	}
	g.raw(postHead("not-a-key", "content-length: 1000000"), strings.NewReader("")).expect(t, http.StatusUnauthorized)
}
