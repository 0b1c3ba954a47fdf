// Command idleserver answers Envoy's ext_proc and ratelimit filters, at the Unix socket that is its argument, and does
// nothing else. It reads one byte of each message. BenchmarkOverhead runs it in Spillway's place, to show what a call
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
	for {
		var field protowire.Number
		if err := stream.RecvMsg(&field); err != nil {
			return err
		}
		if method == rlsv3.RateLimitService_ShouldRateLimit_FullMethodName {
			overallCode := protowire.AppendTag(nil, 1, protowire.VarintType)
			return stream.SendMsg(protowire.AppendVarint(overallCode, uint64(rlsv3.RateLimitResponse_OK)))
		}
		// A ProcessingResponse answers each field of a ProcessingRequest in the one before. Empty means no change.
		unchanged := protowire.AppendBytes(protowire.AppendTag(nil, field-1, protowire.BytesType), nil)
		if err := stream.SendMsg(unchanged); err != nil {
			return err
		}
	}
}

// firstFieldCodec reads only the number of a message's first field, and sends bytes as they are.
type firstFieldCodec struct{}

func (firstFieldCodec) Name() string { return "proto" }

func (firstFieldCodec) Marshal(v any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(v.([]byte))}, nil
}

func (firstFieldCodec) Unmarshal(data mem.BufferSlice, v any) error {
	var tag [1]byte
	data.CopyTo(tag[:])
	*v.(*protowire.Number), _ = protowire.DecodeTag(uint64(tag[0]))
	return nil
}
