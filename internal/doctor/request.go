package doctor

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/llmapi/translate"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// Two calls of a client, which the gateway's own code writes for each lane. Responses takes no maximum below 16.
var (
	smallestCall = llmapi.Example{
		Path: "/v1/messages", Body: `{"model": "any", "max_tokens": 16, "messages": [{"role": "user", "content": "Hi"}]}`,
	}
	countingCall = llmapi.Example{
		Path: "/v1/messages/count_tokens", Body: `{"model": "any", "messages": [{"role": "user", "content": "Hi"}]}`,
	}
)

// longestAnswer has room for the longest lists of models.
const longestAnswer = 8 << 20

// request is a POST if it has a body, and else a GET.
type request struct {
	api llmapi.API
	// path is escaped, and has the query.
	path string
	body []byte
}

func (r request) method() string {
	if r.body == nil {
		return http.MethodGet
	}
	return http.MethodPost
}

// String leaves out the query, which may hold a key.
func (r request) String() string { return r.method() + " " + withoutQuery(r.path) }

func withoutQuery(path string) string {
	path, _, _ = strings.Cut(path, "?")
	return path
}

// write returns a client's call as lane gets it in api.
func write(call llmapi.Example, lane *catalog.Lane, api llmapi.API) request {
	// The calls are constants, which tests show to be valid.
	route, _ := llmapi.Match(http.MethodPost, call.Path)
	body := []byte(call.Body)
	parsed, _ := llmapi.Parse(route, body)
	if api == route.API {
		path, patch := parsed.Rewrite(body, lane.TargetFor(api))
		return request{api, path, patch.Result(body)}
	}
	p := lane.Endpoint.Provider
	path, body, _ := translate.Write(parsed, body, translate.Lane{
		Target: lane.TargetFor(api), RefusesMaxTokens: p.RefusesMaxTokens, CountsBareRequest: p.CountsBareRequest,
	})
	return request{api, path, body}
}

// probeOf returns the free request for lane, if its provider's probe Exists.
func probeOf(lane *catalog.Lane) (provider.Probe, request) {
	e, u := lane.Endpoint, lane.Upstream.URL
	api := e.Provider.UsualAPI()
	usual := provider.UsualCall{URL: u, Path: withoutQuery(write(smallestCall, lane, api).path)}
	if !e.PassesName {
		usual.Model = e.UpstreamModel
	}
	probe := e.Provider.Probe(usual)
	if probe.CountsTokens {
		return probe, write(countingCall, lane, api)
	}
	return probe, request{api: api, path: strings.TrimSuffix(probe.Path+"?"+u.RawQuery, "?")}
}

// smallestCallTo returns a real call in the endpoint's first API, or for embeddings if the model's name says so.
// It reports false if no call is known to be small.
func smallestCallTo(lane *catalog.Lane) (request, bool) {
	e := lane.Endpoint
	api := e.APIs[0]
	if strings.Contains(strings.ToLower(e.UpstreamModel), "embed") && e.Speaks(llmapi.Embeddings) {
		api = llmapi.Embeddings
	}
	switch {
	case e.PassesName:
		return request{}, false
	case translate.Knows(api):
		return write(smallestCall, lane, api), true
	case api == llmapi.Embeddings:
		return write(api.Example("any"), lane, api), true
	}
	return request{}, false
}

// answer is a server's response to a request.
type answer struct {
	to       request
	status   int
	location string
	body     []byte
}

// send adds the lane's fixed headers and the given credential. It follows no redirect, as Envoy follows none.
func (s *server) send(ctx context.Context, by *route, r request, credential []cloud.Header) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	sent, err := http.NewRequestWithContext(ctx, r.method(), s.url.Scheme+"://"+s.url.Host+r.path, bytes.NewReader(r.body))
	if err != nil {
		return answer{}, err
	}
	sent.Header.Set("user-agent", "spillway-doctor")
	if r.body != nil {
		sent.Header.Set("content-type", "application/json")
	}
	if name, value := r.api.DemandedHeader(); name != "" {
		sent.Header.Set(name, value)
	}
	for _, h := range s.lane.Upstream.Headers {
		sent.Header.Set(h.Name, h.Value)
	}
	for _, h := range credential {
		sent.Header.Set(h.Name, h.Value)
	}
	response, err := by.transport().RoundTrip(sent)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, longestAnswer))
	return answer{to: r, status: response.StatusCode, location: response.Header.Get("location"), body: body}, err
}

// credentialFor returns the headers that authorise r: a cloud's signature, the key, or none.
func (s *server) credentialFor(r request, signer *cloud.Credential) []cloud.Header {
	u := s.lane.Upstream
	switch {
	case signer != nil:
		body := func() []byte { return r.body }
		return signer.Sign(cloud.Request{Method: r.method(), Host: s.url.Host, Path: r.path, Body: body})
	case u.KeyValue != "":
		return []cloud.Header{{Name: u.KeyHeader, Value: u.KeyValue}}
	}
	return nil
}
