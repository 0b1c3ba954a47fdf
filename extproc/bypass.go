package extproc

import (
	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/data/accesslog/v3"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/spillway-gateway/spillway/internal/bypass"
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
	const dynamicMetadata, stringValue, structValue = 8, 3, 5
	inner := structOf(bypass.LeaseKey, stringValue, []byte(lease.String()))
	outer := structOf(bypass.LeaseNamespace, structValue, inner)
	chunk.BufferSlice = append(chunk.BufferSlice, mem.SliceBuffer(appendField(nil, dynamicMetadata, len(outer))), mem.SliceBuffer(outer))
	return chunk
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
