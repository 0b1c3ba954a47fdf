package extproc

import (
	"bytes"
	"slices"
	"sync"

	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// collector joins the pieces of a request's body, in memory that follows what has arrived.
type collector struct {
	upload *upload
	// most is the stated length, or else max_request_size.
	most int64
	// counted is the body's part of the bound on uploads.
	counted int64
	// buffer is nil until the first piece.
	buffer *[]byte
}

const (
	// pieceCost is about what Envoy keeps for each piece, so that a body sent byte by byte is no cheaper.
	pieceCost = 128
	// growth is the factor by which a full buffer grows. It is large, since each step is a copy.
	growth = 4
	// largestPooled keeps a rare huge request from staying in memory.
	largestPooled     = 1 << largestPooledBits
	largestPooledBits = 22
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (c *collector) add(piece []byte) *llmapi.Error {
	if c.buffer == nil {
		c.buffer = buffers.Get().(*[]byte)
	}
	body := *c.buffer
	size := int64(len(body) + len(piece))
	if size > c.most {
		return call.TooLarge(c.most)
	}
	c.counted += int64(len(piece)) + pieceCost
	if !c.upload.grow(c.counted) {
		return errNoRoom
	}
	if size > int64(cap(body)) {
		body = slices.Grow(body, int(min(growth*size, c.most))-len(body))
	}
	body = append(body, piece...)
	*c.buffer = body
	return nil
}

// Write is add for a decompressor. Its error is an *llmapi.Error.
func (c *collector) Write(piece []byte) (int, error) {
	if err := c.add(piece); err != nil {
		return 0, err
	}
	return len(piece), nil
}

// bytes returns the body so far, which is valid until release.
func (c *collector) bytes() []byte {
	if c.buffer == nil {
		return nil
	}
	return *c.buffer
}

func (c *collector) release() {
	if c.buffer != nil && cap(*c.buffer) <= largestPooled {
		*c.buffer = (*c.buffer)[:0]
		buffers.Put(c.buffer)
	}
	c.buffer = nil
}

// keep returns the whole body in memory that outlasts release. That is a copy only if it was not collected here.
func (c *collector) keep(body []byte) []byte {
	collected := c.bytes()
	if len(collected) == 0 || &collected[0] != &body[0] {
		return bytes.Clone(body)
	}
	c.buffer = nil
	return body
}
