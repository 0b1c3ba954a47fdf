package extproc

import (
	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/data/accesslog/v3"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/spillway-gateway/spillway/internal/bypass"
	"github.com/spillway-gateway/spillway/internal/bypass/abridge"
	"github.com/spillway-gateway/spillway/internal/catalog"
)

// withLease adds the answer's lease to the reply to a chunk, if it gives one. The package bypass says what that is.
func (r *outgoing) withLease(chunk *reply) *reply {
	if !r.hasBypass {
		return chunk
	}
	lease, ok := r.answer.Lease()
	if !ok {
		return chunk
	}
	return chunk.withMetadata(bypass.LeaseKey, lease.String())
}

// permitAbridging asks for the bypass, if the answer of the lane that the request is written for may be abridged.
func (x *exchange) permitAbridging(headers edit, lane *catalog.Lane) edit {
	permit, ok := x.call.PermitAbridging(lane)
	if !ok {
		return headers
	}
	x.body.permit = permit.String()
	return headers.set(bypass.Header, x.moduleVersion)
}

// withPermit adds the call's permit to the reply to its request's headers, if it has one.
func (in *incoming) withPermit(headers *reply) *reply {
	if in.permit == "" {
		return headers
	}
	return headers.withMetadata(abridge.PermitKey, in.permit)
}

// withMetadata has r leave a value for the module.
func (r *reply) withMetadata(key, value string) *reply {
	const dynamicMetadata, stringValue, structValue = 8, 3, 5
	outer := structOf(bypass.Namespace, structValue, structOf(key, stringValue, []byte(value)))
	r.BufferSlice = append(r.BufferSlice, mem.SliceBuffer(appendField(nil, dynamicMetadata, len(outer))), mem.SliceBuffer(outer))
	return r
}

// structOf encodes Struct{1: {1: key, 2: Value{kind: value}}}.
func structOf(key string, kind protowire.Number, value []byte) []byte {
	entry := fieldSize(len(key)) + fieldSize(fieldSize(len(value)))
	b := appendField(make([]byte, 0, fieldSize(entry)), 1, entry)
	b = append(appendField(b, 1, len(key)), key...)
	return append(appendField(appendField(b, 2, fieldSize(len(value))), kind, len(value)), value...)
}

// receiptIn returns the receipt that the module has filed for a call as the filter state of this name, or nil.
func receiptIn(entry *accesslogv3.HTTPAccessLogEntry, state string) []byte {
	var receipt wrapperspb.BytesValue
	filed := entry.GetCommonProperties().GetFilterStateObjects()[state]
	if filed == nil || filed.UnmarshalTo(&receipt) != nil {
		return nil
	}
	return receipt.GetValue()
}
