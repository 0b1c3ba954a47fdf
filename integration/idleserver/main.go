// Command idleserver answers Envoy's ext_proc and ratelimit filters, at the Unix socket that is its argument, and does
// nothing else. It reads a few bytes of each message. BenchmarkOverhead runs it in Spillway's place, to show what a call
// costs before any of Spillway's own work.
package main

import (
	"context"
	"log"
	"net"
	"os"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

func main() {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	// These are the settings of Spillway's own server.
	server := grpc.NewServer(
		grpc.UnknownServiceHandler(answer), grpc.ForceServerCodecV2(firstFieldCodec{}),
		grpc.StaticStreamWindowSize(1<<20), grpc.StaticConnWindowSize(64<<20),
		grpc.ReadBufferSize(256<<10), grpc.WriteBufferSize(256<<10), grpc.NumStreamWorkers(128),
	)
	log.Fatal(server.Serve(listener))
}

func answer(_ any, stream grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(stream)
	var waiting []protowire.Number
	for {
		var m message
		if err := stream.RecvMsg(&m); err != nil {
			return err
		}
		if method == rlsv3.RateLimitService_ShouldRateLimit_FullMethodName {
			overallCode := protowire.AppendTag(nil, 1, protowire.VarintType)
			return stream.SendMsg(protowire.AppendVarint(overallCode, uint64(rlsv3.RateLimitResponse_OK)))
		}
		waiting = append(waiting, m.field)
		// Like Spillway, it answers a request only once that is whole.
		if m.field == requestHeaders || (m.field == requestBody && !m.isLast) {
			continue
		}
		for _, field := range waiting {
			// A ProcessingResponse answers each field of a ProcessingRequest in the one before. Empty means no change.
			unchanged := protowire.AppendBytes(protowire.AppendTag(nil, field-1, protowire.BytesType), nil)
			if err := stream.SendMsg(unchanged); err != nil {
				return err
			}
		}
		waiting = waiting[:0]
	}
}

// The fields of a ProcessingRequest.
const requestHeaders, requestBody = 2, 4

// message is the number of a message's first field. For a chunk of a body, it also says whether that is the last.
type message struct {
	field  protowire.Number
	isLast bool
}

// firstFieldCodec reads only the start of a message, and sends bytes as they are.
type firstFieldCodec struct{}

func (firstFieldCodec) Name() string { return "proto" }

func (firstFieldCodec) Marshal(v any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(v.([]byte))}, nil
}

func (firstFieldCodec) Unmarshal(data mem.BufferSlice, v any) error {
	var start [16]byte
	data.CopyTo(start[:])
	field, _ := protowire.DecodeTag(uint64(start[0]))
	size, n := protowire.ConsumeVarint(start[1:])
	if inner := start[1+n:]; inner[0] == byte(protowire.EncodeTag(1, protowire.BytesType)) {
		chunkSize, _ := protowire.ConsumeVarint(inner[1:])
		size -= uint64(1 + protowire.SizeBytes(int(chunkSize)))
	}
	// All that a body's field has besides the chunk is end_of_stream, which is left out if it is false.
	*v.(*message) = message{field, size > 0}
	return nil
}
