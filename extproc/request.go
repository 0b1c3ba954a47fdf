package extproc

import (
	"net/http"
	"strings"

	"github.com/spillway-gateway/spillway/internal/bypass"
	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/coding"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// onRequestHeaders finds the API and the caller. The reply to a request that has a body waits until prepare has read that.
func (x *exchange) onRequestHeaders(m *message) error {
	x.sawRequest = true
	var err *llmapi.Error
	if x.route, err = llmapi.Match(m.text(":method"), m.text(":path")); err != nil {
		return x.refuseRoute(m, err)
	}
	listing := x.route.Op == llmapi.ListModels || x.route.Op == llmapi.GetModel
	switch {
	case x.route.Op == llmapi.DatabricksConfig:
		return x.respondJSON([]byte("{}"))
	case x.route.Op == llmapi.ResourceMetadata:
		return x.serveResourceMetadata(m)
	case listing:
		x.route = x.route.ForListingClient(func(name string) bool { return m.get(name) != nil })
	default:
		x.call.Metered(x.route.API)
	}

	x.credential = x.readCredential(m)
	caller, err := x.credential.Resolve(x.call.Catalog())
	if err != nil {
		// caller is set for a key that is known but not in force, so that the row names its owner.
		x.call.Identify(caller, &x.credential, nil)
		return x.refuseCredential(m, err)
	}
	if listing {
		return x.listModels(caller)
	}
	tags, err := readTags(m)
	x.call.Identify(caller, &x.credential, tags)
	if err == nil {
		x.choice, err = readChoice(m)
	}
	if err == nil {
		x.route, err = x.route.WithContentType(m.get("content-type"))
	}
	if err == nil {
		err = x.expectBody(m, caller)
	}
	if err != nil {
		return x.refuse(err)
	}

	x.keepFromHeaders(m)
	keep := func(h header) bool { return forProvider(x.route.API, h.name) }
	// Asking for no compression spares Spillway from undoing it.
	x.headers = newEdit().removeOthers(m, keep).set(call.HeaderRequestID, x.call.ID()).set("accept-encoding", "identity")
	if m.end {
		return x.prepare(nil)
	}
	x.headers = x.headers.set("content-type", x.route.ContentType())
	return nil
}

// keepFromHeaders copies what later steps need of the request's headers, whose bytes go with m.
func (x *exchange) keepFromHeaders(m *message) {
	x.session = llmapi.SessionOf(m.get)
	x.keepAlive = llmapi.KeepAlive(x.route.API, m.get("user-agent"))
	if sessions := readSessions(m, x.route.API); sessions != nil {
		x.call.NamesSessions(sessions)
	}
	if kept := readLaneHeaders(m, x.route.API, &x.call.Catalog().LaneHeaders); kept != nil {
		x.call.KeepHeaders(kept)
	}
}

// expectBody refuses a body that need not be read to be refused, and prepares for any other.
func (x *exchange) expectBody(m *message, caller *catalog.Principal) *llmapi.Error {
	if m.end {
		return nil
	}
	size, most := int64(m.number("content-length")), x.call.Catalog().MaxRequestSize
	x.upload = upload{uploads: x.uploads, caller: caller.ID}
	x.encoding = strings.ToLower(m.text("content-encoding"))
	switch {
	case !x.route.HasBody():
		return &llmapi.Error{Status: http.StatusBadRequest, Code: "invalid_request", Message: "This method takes no body."}
	case size > most:
		return call.TooLarge(most)
	case !x.upload.couldGrow(size):
		return errNoRoom
	}
	// The routes pick Envoy's mode by the same two headers.
	x.body.duplex = !m.has("content-length") || m.has("content-encoding")
	if !x.body.duplex {
		most = size
	}
	x.body.joined = collector{upload: &x.upload, most: most}
	return checkEncoding(x.encoding)
}

func (x *exchange) onRequestBody(m *message) error {
	if x.headers == nil {
		// The request has been prepared already, but an empty chunk may follow the last of its stated length.
		if len(m.body) > 0 {
			return errOutOfOrder
		}
		return x.stream.SendMsg(unchanged[m.phase])
	}
	body, whole, err := x.body.add(m)
	if err != nil {
		return x.refuse(err)
	}
	if !whole {
		return nil
	}
	defer x.body.release()
	if coding.IsPlain(x.encoding) {
		return x.prepare(body)
	}
	return x.decoding.do(x.stream.Context(), x.upload.caller, func() error {
		decoded := collector{upload: &x.upload, most: x.call.Catalog().MaxRequestSize}
		defer decoded.release()
		if err := decompress(&decoded, body, x.encoding); err != nil {
			return x.refuse(err)
		}
		return x.prepare(decoded.bytes())
	})
}

// prepare reads the request and writes it for the lane that it is likely to take.
func (x *exchange) prepare(body []byte) error {
	req, err := llmapi.Parse(x.route, body)
	if err == nil {
		err = x.checkTranslation(req, body)
	}
	if err != nil {
		return x.refuse(err)
	}
	conversation := func() llmapi.Conversation { return req.Conversation(body, x.session) }
	lane, refusal := x.call.Prepare(req, x.choice, conversation)
	if refusal != nil {
		return respond(x.stream, refusal)
	}
	e := x.headers
	x.headers = nil
	if lane != nil && !x.call.ReadyFor(lane) {
		lane = nil
	}
	if translated := x.call.TranslateFirst(lane, body, x.body.joined.keep); translated != nil {
		return x.sendTranslated(e, lane, translated)
	}
	if req.Stream {
		e = e.set(bypass.Header, x.moduleVersion)
	}
	var patch llmapi.Patch
	// A request that is written for no lane is rewritten for each attempt, from the body as it came.
	if lane != nil && !req.LosesOptionsAt(lane.TargetFor(req.API)) {
		var path string
		path, patch = req.Rewrite(body, lane.TargetFor(req.API))
		e = e.forLane(x.call, lane).sentTo(x.call, lane, path, body, patch).set(call.HeaderWrittenFor, lane.ID)
		e = x.permitAbridging(e, lane)
	}
	if body == nil {
		return x.stream.SendMsg(e.reply(requestHeaders, nil))
	}
	return x.body.sendPatched(x.stream, e, body, patch)
}

// listModels names the models that caller may ask for.
func (x *exchange) listModels(caller *catalog.Principal) error {
	if x.route.Op == llmapi.ListModels {
		return x.respondJSON(x.route.ModelsBody(x.call.Catalog().NamesFor(caller)))
	}
	service := x.call.Catalog().Resolve(x.route.Service)
	if service == nil || service.MCP != nil || !service.CanQuery.Allows(caller) {
		return x.refuse(call.UnknownService(x.route.Service))
	}
	return x.respondJSON(x.route.ModelsBody([]string{x.route.Service}))
}

// respondJSON ends a call that Spillway serves itself.
func (x *exchange) respondJSON(body []byte) error {
	headers := x.call.Headers([]call.Header{{Name: "content-type", Value: "application/json"}})
	return respond(x.stream, &call.Response{Status: http.StatusOK, Headers: headers, Body: body})
}
