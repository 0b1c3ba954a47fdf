package extproc

import (
	"net/http"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/guard"
)

// attempt is one try on one lane, as that cluster's upstream filter sees it. It rewrites a request that
// was written for another lane, so a call that its first lane answers never meets it.
type attempt struct {
	stream grpc.ServerStream
	call   *call.Call
	// origin is the try's guard.HeaderLane: the lane's id, and for a pool which try and replica this is.
	origin string
	// Try is set once the attempt has been decided.
	call.Try
}

func (s *Server) processAttempt(stream grpc.ServerStream, origin string) error {
	c, ok := s.calls.Find(metadataOf(stream, call.HeaderCall))
	if !ok {
		return errNoSuchCall
	}
	// The guard cannot call Spillway, so the failure of the try before comes with this one.
	reportFailure(c, metadataOf(stream, guard.HeaderFailure))
	a := &attempt{stream: stream, call: c, origin: origin}
	return serve(stream, a.handle)
}

// reportFailure tells c of the failure in a value of guard.HeaderFailure, if that has one.
func reportFailure(c *call.Call, value string) {
	if last, failed := guard.ParseFailure(value); failed {
		c.AttemptFailed(last)
	}
}

func metadataOf(stream grpc.ServerStream, name string) string {
	return strings.Join(metadata.ValueFromIncomingContext(stream.Context(), name), "")
}

func (a *attempt) handle(m *message) error {
	switch {
	case m.phase == requestHeaders:
		return a.onRequestHeaders(m)
	case m.phase == requestBody && a.Lane != nil:
		return a.rewrite(requestBody, newEdit(), m.body)
	}
	return errOutOfOrder
}

func (a *attempt) onRequestHeaders(m *message) error {
	try, refusal := a.call.Attempt(a.stream.Context(), a.origin)
	if refusal != nil {
		return respond(a.stream, refusal)
	}
	a.Try = try
	e := newEdit().forLane(a.call, try.Lane)
	if try.Watch != "" {
		e = e.set(guard.HeaderWatch, try.Watch)
	} else {
		e = e.remove([]byte(guard.HeaderWatch))
	}
	if m.end {
		return a.rewrite(requestHeaders, e, nil)
	}
	return a.stream.SendMsg(e.reply(requestHeaders, nil))
}

// rewrite sends the last reply, which fits the request to the lane. p is requestHeaders for a request with no body.
func (a *attempt) rewrite(p phase, e edit, body []byte) error {
	if a.PassOver {
		return a.sendNothing(p, e)
	}
	req := a.call.Request()
	e = e.set(":method", req.Method())
	body, differsFromEnvoys := a.call.ClientsBody(body)
	if translated := a.call.Translate(a.Lane, body); translated != nil {
		e = e.withLength(len(translated.Body)).sentTo(a.call, a.Lane, translated.Path, translated.Body, nil)
		return sendLast(a.stream, e.reply(p, translated.Body))
	}
	if trimmed := a.call.Trim(body); trimmed != nil {
		body, differsFromEnvoys = trimmed, true
	}
	path, patch, err := req.Retarget(body, a.Lane.TargetFor(req.API))
	if err != nil {
		return respond(a.stream, a.call.Refuse(req.API, err))
	}
	// All attempts share one header map, while each starts from the body that the router received.
	// So the length is set even for a body that stays as it is.
	if p == requestBody {
		e = e.withLength(len(body) + patch.Growth())
	}
	// With nil, Envoy sends the body that it has.
	written := patch.Apply(body)
	if written == nil && differsFromEnvoys {
		written = body
	}
	return sendLast(a.stream, e.sentTo(a.call, a.Lane, path, body, patch).reply(p, written))
}

// sendNothing turns the attempt into "OPTIONS *", HTTP's request that asks for nothing. The guard makes a 429
// of any answer to it. Envoy has no way to skip a lane: it does not retry a filter's immediate response, and
// 1.40 crashes on a streamed one unless the lane happens to be connected.
func (a *attempt) sendNothing(p phase, e edit) error {
	var emptied []byte
	if p == requestBody {
		e, emptied = e.withLength(0), []byte{}
	}
	return sendLast(a.stream, e.set(":method", http.MethodOptions).set(":path", "*").reply(p, emptied))
}
