// Package extproc is the server that Envoy's ext_proc filters call. It authenticates a call, reads
// and rewrites its request, and reads usage from its response. It decides nothing about limits or
// lanes, and knows nothing of the rate-limit service or xDS.
//
// Three filters call it, each on a gRPC stream of its own:
//
//	the listener's ext_proc   An exchange has the client's request (request.go) and its response (response.go).
//	the filter for events     It takes a response of server-sent events over from that one (events.go).
//	a lane's ext_proc         An attempt rewrites the request for a lane that it was not written for (attempt.go).
//
// A stream has a message for each chunk of a body, so the package reads and writes protobuf's wire format itself,
// without the generated types. A message is what Envoy sends (message.go), and a reply is what it gets back
// (reply.go). The word "answer" is kept for a provider's response.
package extproc

import (
	"errors"
	"io"

	alsv3 "github.com/envoyproxy/go-control-plane/envoy/service/accesslog/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/identity"
	"github.com/spillway-gateway/spillway/internal/syncmap"
)

// Server follows calls from their headers to their settlement. Its gRPC server must use Codec.
type Server struct {
	extprocv3.UnimplementedExternalProcessorServer
	calls   *call.Registry
	auth    *identity.Authenticator
	uploads *uploads
	// decoding lets each caller have one compressed request decoded at a time, since a few bytes may expand to many.
	decoding turns
	// exchanges has those that are under way, by call id.
	exchanges syncmap.Map[string, *exchange]
	// moduleVersion is the value of bypass.Header on a request.
	moduleVersion string
}

// NewServer returns a Server that opens its calls in a registry. requestMemory bounds the bytes of
// the large requests that are under way at once. moduleVersion names the one Wasm module that may meter for it.
func NewServer(calls *call.Registry, auth *identity.Authenticator, requestMemory int64, moduleVersion string) *Server {
	return &Server{
		calls: calls, auth: auth, uploads: newUploads(requestMemory), exchanges: syncmap.New[string, *exchange](),
		moduleVersion: moduleVersion,
	}
}

// Register adds the ext_proc service to g, and the access log service that tells how calls fare.
func (s *Server) Register(g *grpc.Server) {
	extprocv3.RegisterExternalProcessorServer(g, s)
	alsv3.RegisterAccessLogServiceServer(g, accessLog{s})
}

// errDone ends a stream with OK, after which Envoy carries on without this filter. Any other error
// makes Envoy fail the call, so that nothing passes unmetered.
var errDone = errors.New("nothing more to see")

var errNoSuchCall = status.Error(codes.NotFound, "no such call in this process")

var errOutOfOrder = status.Error(codes.FailedPrecondition, "the ext_proc filter's processing_mode is not the one that Spillway needs")

// Process serves one filter's view of one call. The stream's metadata, which xds sets, says which filter that is.
func (s *Server) Process(stream extprocv3.ExternalProcessor_ProcessServer) error {
	if origin := metadataOf(stream, guard.HeaderLane); origin != "" {
		return s.processAttempt(stream, origin)
	}
	if id := metadataOf(stream, call.HeaderCall); id != "" {
		return s.processEvents(stream, id)
	}
	x := &exchange{Server: s, stream: stream, call: s.calls.Begin()}
	s.exchanges.Store(x.call.ID(), x)
	return x.serve(stream)
}

// serve gives each message of stream to handle, until the stream ends or handle returns an error.
func serve(stream grpc.ServerStream, handle func(*message) error) error {
	var m message
	for {
		err := stream.RecvMsg(&m)
		if err == nil {
			err = handle(&m)
		}
		m.release()
		if err == nil {
			continue
		}
		if errors.Is(err, errDone) || errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
}
