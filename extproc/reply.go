package extproc

import (
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/spillway-gateway/spillway/internal/call"
)

// reply is an encoded ProcessingResponse. gRPC writes it after SendMsg returns, so its bytes are never reused.
type reply struct{ mem.BufferSlice }

// unchanged holds, for each phase, the reply that lets it pass as it is.
var unchanged = func() (replies [requestTrailers + 1]*reply) {
	for p := requestHeaders; p <= requestTrailers; p++ {
		replies[p] = &reply{mem.BufferSlice{mem.SliceBuffer(appendField(nil, p.replyField(), 0))}}
	}
	return replies
}()

// replyField is the field of ProcessingResponse that answers p.
func (p phase) replyField() protowire.Number { return protowire.Number(p - 1) }

// edit is a change to a request or response in the making: an encoded HeaderMutation.
type edit []byte

func newEdit() edit { return make(edit, 0, 512) }

// set adds set_headers(1): HeaderValueOption{1: HeaderValue{1: key, 3: raw_value}, 3: append_action}.
func (e edit) set(name, value string) edit {
	size := fieldSize(len(name)) + fieldSize(len(value))
	const actionSize = 2
	e = appendField(appendField(e, 1, fieldSize(size)+actionSize), 1, size)
	e = append(appendField(e, 1, len(name)), name...)
	e = append(appendField(e, 3, len(value)), value...)
	e = protowire.AppendTag(e, 3, protowire.VarintType)
	return protowire.AppendVarint(e, uint64(corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD))
}

// remove adds remove_headers(2). Envoy removes before it sets.
func (e edit) remove(name []byte) edit { return append(appendField(e, 2, len(name)), name...) }

// reply encodes {1: CommonResponse{2: e, 3: BodyMutation{1: body}}} as the answer to p. A nil body is
// left as it is; any other is sent without a copy.
func (e edit) reply(p phase, body []byte) *reply {
	common := fieldSize(len(e))
	if body != nil {
		common += fieldSize(fieldSize(len(body)))
	}
	const framing = 32
	head := appendField(make([]byte, 0, len(e)+framing), p.replyField(), fieldSize(common))
	head = append(appendField(appendField(head, 1, common), 2, len(e)), e...)
	if body == nil {
		return &reply{mem.BufferSlice{mem.SliceBuffer(head)}}
	}
	head = appendField(appendField(head, 3, fieldSize(len(body))), 1, len(body))
	return &reply{mem.BufferSlice{mem.SliceBuffer(head), mem.SliceBuffer(body)}}
}

// replacing returns the reply that puts chunk in place of one of a body, or leaves that as it is for nil.
func replacing(p phase, chunk []byte) *reply {
	if chunk == nil {
		return unchanged[p]
	}
	return edit(nil).reply(p, chunk)
}

// reroutingReply is the reply to a request's headers that also has Envoy pick the route again:
// {1: CommonResponse{2: e, 5: clear_route_cache}}.
func (e edit) reroutingReply() *reply {
	common := append(appendField(nil, 2, len(e)), e...)
	common = protowire.AppendVarint(protowire.AppendTag(common, 5, protowire.VarintType), 1)
	head := appendField(appendField(nil, requestHeaders.replyField(), fieldSize(len(common))), 1, len(common))
	return &reply{mem.BufferSlice{mem.SliceBuffer(append(head, common...))}}
}

// duplexReply gives Envoy a copy of the next piece of a body, in the mode in which it has kept none:
// {1: CommonResponse{3: BodyMutation{3: StreamedBodyResponse{1: chunk, 2: end}}}}.
func duplexReply(p phase, chunk []byte, end bool) *reply {
	const endSize = 2
	piece := fieldSize(len(chunk)) + endSize
	mutation := fieldSize(piece)
	common := fieldSize(mutation)
	response := fieldSize(common)

	// The buffer has exactly the reply's size, so each append below writes into it.
	buffer := newBuffer(fieldSize(response))
	b := appendField(buffer.ReadOnlyData()[:0], p.replyField(), response)
	b = appendField(appendField(appendField(b, 1, common), 3, mutation), 3, piece)
	b = append(appendField(b, 1, len(chunk)), chunk...)
	protowire.AppendVarint(protowire.AppendTag(b, 2, protowire.VarintType), protowire.EncodeBool(end))
	return &reply{mem.BufferSlice{buffer}}
}

// newBuffer returns size bytes to fill. gRPC returns a large buffer to its pool once that is written.
func newBuffer(size int) mem.Buffer {
	if mem.IsBelowBufferPoolingThreshold(size) {
		return make(mem.SliceBuffer, size)
	}
	return mem.NewBuffer(messageBuffers.Get(size), &messageBuffers)
}

// appendField opens a length-delimited field whose payload follows.
func appendField(dst []byte, number protowire.Number, size int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, number, protowire.BytesType), uint64(size))
}

// fieldSize is the size of a length-delimited field with a number below 16.
func fieldSize(payload int) int { return 1 + protowire.SizeBytes(payload) }

// respond has Envoy answer the client with r, and ends the stream.
func respond(stream grpc.ServerStream, r *call.Response) error {
	headers := &extprocv3.HeaderMutation{}
	for _, h := range r.Headers {
		headers.SetHeaders = append(headers.SetHeaders, overwriting(h.Name, h.Value))
	}
	return sendLast(stream, &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_ImmediateResponse{
		ImmediateResponse: &extprocv3.ImmediateResponse{
			Status: &typev3.HttpStatus{Code: typev3.StatusCode(r.Status)}, Headers: headers, Body: r.Body,
			Details: call.ReplyDetails,
		},
	}})
}

func overwriting(name, value string) *corev3.HeaderValueOption {
	return &corev3.HeaderValueOption{
		Header:       &corev3.HeaderValue{Key: name, RawValue: []byte(value)},
		AppendAction: corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD,
	}
}

// sendLast sends m, and returns errDone to end the stream.
func sendLast(stream grpc.ServerStream, m any) error {
	if err := stream.SendMsg(m); err != nil {
		return err
	}
	return errDone
}
