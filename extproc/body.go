package extproc

import (
	"slices"
	"strconv"

	"google.golang.org/grpc"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// incoming is a request's body as it arrives. Envoy sends the chunks without waiting for the reply to
// the headers, in one of two modes that the route picks.
//
// A plain body of stated length is STREAMED: Envoy keeps each chunk until it is answered, so only the
// chunks that change are sent back. That mode hides trailers, and needs Envoy to know the size ahead.
// Any other body is FULL_DUPLEX_STREAMED: Envoy keeps nothing, and all of it is sent back.
type incoming struct {
	duplex bool
	joined collector
	// ends has the offset at which each streamed chunk ends.
	ends []int
	// trailers is set for a duplex body that ended in them.
	trailers bool
	// mayGrow is set if Envoy must pick a route that buffers more than the stated length.
	mayGrow bool
	// permit goes to Envoy with the reply to the headers, if the answer may be abridged.
	permit string
}

// add takes a chunk or the trailers, and returns the body once it is whole. That is valid as long as m
// and until release.
func (in *incoming) add(m *message) (body []byte, whole bool, err *llmapi.Error) {
	if in.duplex {
		in.trailers = m.phase == requestTrailers
		err = in.joined.add(m.body)
		return in.joined.bytes(), m.end || in.trailers, err
	}
	body = m.body
	// A body that comes in one chunk is only counted, and needs no copy.
	inOneChunk := len(in.ends) == 0 && int64(len(body)) == in.joined.most
	if !inOneChunk {
		err = in.joined.add(m.body)
		body = in.joined.bytes()
	} else if !in.joined.upload.grow(int64(len(body))) {
		err = errNoRoom
	}
	in.ends = append(in.ends, len(body))
	return body, int64(len(body)) == in.joined.most, err
}

func (in *incoming) release() {
	in.joined.release()
	in.ends = nil
}

// sendPatched sends the reply to the headers, and then the patched body.
func (in *incoming) sendPatched(stream grpc.ServerStream, headers edit, body []byte, patch llmapi.Patch) error {
	headers = headers.withLength(len(body) + patch.Growth())
	if in.duplex {
		return in.sendDuplex(stream, headers, patch.Result(body))
	}
	if err := stream.SendMsg(in.headersReply(headers)); err != nil {
		return err
	}
	from := 0
	for _, to := range in.ends {
		if err := stream.SendMsg(replacing(requestBody, patch.ApplyTo(body, from, to))); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// sendReplaced is sendPatched for a body that takes the place of the client's. Envoy needs a reply to each
// chunk that it sent, so body is cut at the same offsets, and the last chunk takes the rest.
func (in *incoming) sendReplaced(stream grpc.ServerStream, headers edit, body []byte) error {
	headers = headers.withLength(len(body))
	if in.duplex {
		return in.sendDuplex(stream, headers, body)
	}
	if err := stream.SendMsg(in.headersReply(headers)); err != nil {
		return err
	}
	from := 0
	for i, end := range in.ends {
		to := min(end, len(body))
		if i == len(in.ends)-1 {
			to = len(body)
		}
		if err := stream.SendMsg(replacing(requestBody, body[from:to])); err != nil {
			return err
		}
		from = to
	}
	return nil
}

func (in *incoming) headersReply(headers edit) *reply {
	if in.mayGrow {
		return in.withPermit(headers.reroutingReply())
	}
	return in.withPermit(headers.reply(requestHeaders, nil))
}

// duplexChunk is the size that Envoy recommends for each piece of a body that is sent back.
const duplexChunk = 64 << 10

func (in *incoming) sendDuplex(stream grpc.ServerStream, headers edit, body []byte) error {
	// Now that the length is known, Envoy picks the route that buffers so much.
	replies := []any{in.withPermit(headers.reroutingReply())}
	left := len(body)
	for chunk := range slices.Chunk(body, duplexChunk) {
		left -= len(chunk)
		replies = append(replies, duplexReply(requestBody, chunk, left == 0 && !in.trailers))
	}
	if in.trailers {
		replies = append(replies, unchanged[requestTrailers])
	}
	for _, r := range replies {
		if err := stream.SendMsg(r); err != nil {
			return err
		}
	}
	return nil
}

func (e edit) withLength(bytes int) edit { return e.set("content-length", strconv.Itoa(bytes)) }
