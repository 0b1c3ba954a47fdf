// Package ratelimit is the service that Envoy's ratelimit filter calls. It answers with a refusal or
// with the call's ladder. It decides nothing itself: Server asks the call, and so the package admission.
//
// The package also has the service for an Envoy that is not Spillway's, in standalone.go.
package ratelimit

import (
	"context"
	"sync/atomic"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/syncmap"
)

// Server decides the calls that the ext_proc server has prepared.
type Server struct {
	rlsv3.UnimplementedRateLimitServiceServer
	calls *call.Registry
	// replies caches the encoded reply for each routing.
	replies syncmap.Map[string, *rlsv3.RateLimitResponse]
	// replyBytes is the size of replies.
	replyBytes atomic.Int64
}

// NewServer returns a Server for the calls in a registry.
func NewServer(calls *call.Registry) *Server {
	return &Server{calls: calls, replies: syncmap.New[string, *rlsv3.RateLimitResponse]()}
}

// Register adds the service to g.
func (s *Server) Register(g *grpc.Server) { rlsv3.RegisterRateLimitServiceServer(g, s) }

// ShouldRateLimit makes the one decision for the call that the descriptor names.
func (s *Server) ShouldRateLimit(ctx context.Context, req *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
	c, ok := s.calls.Find(CallID(req))
	if !ok {
		return nil, status.Error(codes.NotFound, "no such call in this process")
	}
	routing, refusal := c.Admit(ctx)
	if refusal != nil {
		return refuse(refusal), nil
	}
	reply, err := s.admitted(routing)
	if err != nil {
		return nil, err
	}
	if routing.Affinity == 0 {
		return reply, nil
	}
	return withAffinity(reply, routing.Affinity), nil
}

// CallID returns the id of the call that a request asks about, or "" if it names none.
func CallID(req *rlsv3.RateLimitRequest) string {
	for _, descriptor := range req.GetDescriptors() {
		for _, entry := range descriptor.GetEntries() {
			if entry.GetKey() == call.Descriptor {
				return entry.GetValue()
			}
		}
	}
	return ""
}
