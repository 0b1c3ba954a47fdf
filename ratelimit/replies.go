package ratelimit

import (
	"strconv"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/guard"
)

const (
	// mostReplyBytes bounds the replies that are kept. Edits leave old ones behind, and a service with many
	// destinations has more orders of them than could all be kept.
	mostReplyBytes = 16 << 20
	// replyOverhead is about what a kept reply takes beyond its key and its encoding.
	replyOverhead = 256
)

// admitted returns the reply for a routing, which is encoded once: its nested metadata is slow to
// encode, and most services have only a few ladders.
func (s *Server) admitted(r call.Routing) (*rlsv3.RateLimitResponse, error) {
	var onStack [256]byte
	key := appendReplyKey(onStack[:0], &r)
	if reply, ok := s.replies.Load(string(key)); ok {
		return reply, nil
	}
	encoded, err := proto.Marshal(newAdmittedReply(r))
	if err != nil {
		return nil, err
	}
	// Protobuf copies a message's unknown fields as they are, so this reply is never encoded again.
	reply := &rlsv3.RateLimitResponse{}
	reply.ProtoReflect().SetUnknown(encoded)
	size := int64(len(key) + len(encoded) + replyOverhead)
	if s.replyBytes.Add(size) > mostReplyBytes {
		s.replyBytes.Store(size)
		s.replies.Clear()
	}
	s.replies.Store(string(key), reply)
	return reply, nil
}

// appendReplyKey appends everything of r that newAdmittedReply reads.
func appendReplyKey(key []byte, r *call.Routing) []byte {
	key = strconv.AppendInt(key, int64(r.FirstTokenTimeout), 10)
	key = append(key, r.Watch...)
	key = strconv.AppendBool(key, r.Misguessed)
	key = append(append(key, 0), r.Service.Name...)
	for _, lane := range r.Ladder {
		key = append(append(key, 0), lane.ID...)
	}
	return key
}

// withAffinity returns a copy of a reply from admitted, for one call. Envoy merges the two pieces of metadata.
func withAffinity(shared *rlsv3.RateLimitResponse, affinity uint64) *rlsv3.RateLimitResponse {
	reply := &rlsv3.RateLimitResponse{DynamicMetadata: &structpb.Struct{Fields: map[string]*structpb.Value{
		call.MetadataAffinity: structpb.NewStringValue(strconv.FormatUint(affinity, 16)),
	}}}
	reply.ProtoReflect().SetUnknown(shared.ProtoReflect().GetUnknown())
	return reply
}

func refuse(r *call.Response) *rlsv3.RateLimitResponse {
	reply := &rlsv3.RateLimitResponse{OverallCode: rlsv3.RateLimitResponse_OVER_LIMIT, RawBody: r.Body}
	for _, h := range r.Headers {
		reply.ResponseHeadersToAdd = append(reply.ResponseHeadersToAdd, &corev3.HeaderValue{Key: h.Name, Value: h.Value})
	}
	return reply
}

// newAdmittedReply tells Envoy how to route a call. Whatever it reads of r must be in appendReplyKey.
func newAdmittedReply(r call.Routing) *rlsv3.RateLimitResponse {
	headers := []*corev3.HeaderValue{
		{Key: call.HeaderService, Value: r.Service.Name},
		// Without this Envoy would try the last lane again.
		{Key: "x-envoy-max-retries", Value: strconv.Itoa(len(r.Ladder) - 1)},
	}
	if r.Watch != "" {
		headers = append(headers, &corev3.HeaderValue{Key: guard.HeaderWatch, Value: r.Watch})
	}
	if r.Misguessed {
		// The rate-limit filter can only add to a header. With a second value this one matches no lane's id,
		// so every attempt goes through Spillway.
		headers = append(headers, &corev3.HeaderValue{Key: call.HeaderWrittenFor, Value: "none"})
	}
	if r.FirstTokenTimeout > 0 {
		headers = append(headers, &corev3.HeaderValue{
			Key:   "x-envoy-upstream-rq-per-try-timeout-ms",
			Value: strconv.FormatInt(r.FirstTokenTimeout.Milliseconds(), 10),
		})
	}
	return &rlsv3.RateLimitResponse{
		OverallCode: rlsv3.RateLimitResponse_OK, RequestHeadersToAdd: headers, DynamicMetadata: priorityGroups(r.Ladder),
	}
}

// priorityGroups spells the ladder as the priority_group cluster specifier reads it. Each group names
// its cluster outright, since the route may have dropped a lane since the call was decided.
func priorityGroups(ladder []*catalog.Lane) *structpb.Struct {
	groups := make([]*structpb.Value, len(ladder))
	for i, lane := range ladder {
		cluster := object(map[string]*structpb.Value{
			"cluster_name": structpb.NewStringValue(lane.ID), "weight": structpb.NewNumberValue(1),
		})
		groups[i] = object(map[string]*structpb.Value{
			"name": structpb.NewStringValue(lane.ID), "clusters": list(cluster),
		})
	}
	return &structpb.Struct{Fields: map[string]*structpb.Value{"priority_groups": list(groups...)}}
}

func object(fields map[string]*structpb.Value) *structpb.Value {
	return structpb.NewStructValue(&structpb.Struct{Fields: fields})
}

func list(values ...*structpb.Value) *structpb.Value {
	return structpb.NewListValue(&structpb.ListValue{Values: values})
}
