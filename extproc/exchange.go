package extproc

import (
	"sync"

	"google.golang.org/grpc"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// exchange is a call as the listener's filter sees it: the client's request, and the one response
// that the client gets.
type exchange struct {
	*Server
	call *call.Call

	// mu guards the rest against the access log's reports, the answer's timers and the filter for events.
	mu sync.Mutex
	// stream is the first filter's, until the filter for events takes over.
	stream     grpc.ServerStream
	route      llmapi.Route
	credential credential
	choice     admission.Choice
	// session is the conversation that the headers name, if any. It has nothing to do with MCP's sessions.
	session    llmapi.Conversation
	encoding   string
	upload     upload
	sawRequest bool
	// keepAlive is what this client can take in a quiet stream.
	keepAlive []byte
	// headers is the edit of the request's headers, whose reply waits for the body. It is nil otherwise.
	headers  edit
	body     incoming
	response outgoing
}

// serve handles one filter's stream, and ends the call with it unless another has taken over.
func (x *exchange) serve(stream grpc.ServerStream) error {
	defer x.end(stream)
	return serve(stream, func(m *message) error { return x.handle(stream, m) })
}

func (x *exchange) handle(from grpc.ServerStream, m *message) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if from != x.stream {
		// The filter for events has taken over and replaced the answer. That response passes the first filter too.
		return sendLast(from, unchanged[m.phase])
	}
	switch m.phase {
	case requestHeaders:
		return x.onRequestHeaders(m)
	case requestBody, requestTrailers:
		return x.onRequestBody(m)
	case responseHeaders:
		return x.onResponseHeaders(m)
	case responseBody:
		return x.onResponseBody(m)
	}
	return errOutOfOrder
}

func (x *exchange) refuse(err *llmapi.Error) error {
	return respond(x.stream, x.call.Refuse(x.route.API, err))
}

// end runs when an ext_proc stream ends, however it does.
func (x *exchange) end(stream grpc.ServerStream) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if stream != x.stream {
		return
	}
	x.exchanges.Delete(x.call.ID())
	x.response.stop()
	x.body.release()
	x.upload.release()
	x.call.End()
}
