package extproc

import (
	"math/bits"
	"sync"
)

// messageBuffers has the buffers of large messages. gRPC's own pool would clear a whole megabyte for each
// chunk of a large request. This one clears nothing, so its users must write every byte.
var messageBuffers bufferPool

// bufferPool is a mem.BufferPool. A buffer at index i has room for 1<<i bytes.
type bufferPool [largestPooledBits + 1]sync.Pool

func (p *bufferPool) Get(size int) *[]byte {
	i := bits.Len(uint(max(1, size) - 1))
	if i >= len(p) {
		return new(make([]byte, size))
	}
	buffer, ok := p[i].Get().(*[]byte)
	if !ok {
		buffer = new(make([]byte, 1<<i))
	}
	*buffer = (*buffer)[:size]
	return buffer
}

func (p *bufferPool) Put(buffer *[]byte) {
	if room := cap(*buffer); room <= largestPooled {
		p[bits.Len(uint(room))-1].Put(buffer)
	}
}
