//go:build wasip1

package main

import (
	"math/rand/v2"
	"strconv"

	"github.com/spillway-gateway/spillway/internal/bypass"
	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
	"github.com/spillway-gateway/spillway/internal/llmapi/sse"
)

// A call's filters share one buffer for its response, and a filter that is told to continue sends what is there
// to the filter after it. So the entrance leaves an ordinary chunk in that buffer, and tells the exit to continue.
//
// Envoy puts a chunk there before it calls the entrance only if the entrance paused the one before. So the
// entrance pauses every chunk that takes the bypass. The first of a run gets there once the entrance has returned,
// and is parked until Envoy calls back, later in the same turn of its loop.

// entrance is the filter that meets a response before Spillway's filter for events.
type entrance struct {
	bypass.Stream
	// exit is Envoy's id for the filter that comes after that one.
	exit uint32
	// isPaused is set if the last chunk was paused, and isParked while that has not been sent on.
	isPaused, isParked bool
}

// entrances is keyed by Envoy's id for the filter. The exit of a stream has no state.
var entrances = map[uint32]*entrance{}

// skimmer reads for all streams, and so stays in the processor's cache.
var skimmer meter.Meter

// lastExit is the filter that the next one to join may be the entrance to.
var lastExit struct {
	id   uint32
	call string
}

// joinBypass pairs a call's two filters, which the request meets one right after the other, the exit first.
// The call's id keeps a response from ever leaving by another call's exit.
func joinBypass(id uint32) {
	call := requestHeaders.get("x-request-id")
	if call == "" || call != lastExit.call {
		lastExit.id, lastExit.call = id, call
		return
	}
	entrances[id] = &entrance{exit: lastExit.id}
	lastExit.call = ""
}

func (e *entrance) onHeaders(id uint32) {
	if !sse.IsContentType(responseHeaders.get("content-type")) {
		delete(entrances, id)
		beginAbridging(id, e.exit)
		return
	}
	responseHeaders.set(bypass.Header, bypass.Ready)
}

func (e *entrance) onBody(id, buffered uint32, end bool) action {
	if e.isParked {
		// The buffer has the parked chunk and the new one, which can only go the same way.
		e.isParked = false
		e.TakeBack()
	}
	if !end && e.passes(int(buffered)) {
		e.sendToExit(id)
		return pause
	}
	if receipt := e.Forward(int(buffered), bypasses.now); receipt != nil {
		setBufferBytes(responseBody, 0, 0, string(receipt))
	}
	e.isPaused = false
	return proceed
}

// metadataPath leads to what Spillway leaves for the module in a call's dynamic metadata.
const metadataPath = "metadata\x00filter_metadata\x00" + bypass.Namespace + "\x00"

func (e *entrance) passes(size int) bool {
	if size > bypass.LargestChunk {
		return false
	}
	if !e.HasLease() && !e.TakeLease(property(metadataPath+bypass.LeaseKey)) {
		return false
	}
	return e.Pass(&skimmer, bodyBytes(0, uint32(size)), bypasses.now)
}

func (e *entrance) sendToExit(id uint32) {
	if e.isPaused {
		e.continueAtExit()
		return
	}
	e.isPaused, e.isParked = true, true
	enqueueSharedQueue(parking, strconv.FormatUint(uint64(id), 10))
}

func (e *entrance) continueAtExit() {
	if setEffectiveContext(e.exit) == succeeded {
		continueStream(responseStream)
	}
}

// parking is the queue of the entrances that have parked a chunk.
var parking uint32

// openParking gives the queue a name that no other instance has, since Envoy's queues are shared by name.
func openParking() {
	registerSharedQueue("parking-"+strconv.FormatUint(rand.Uint64(), 10), &parking)
}

//go:wasmexport proxy_on_queue_ready
func onQueueReady(_, queue uint32) {
	if dequeueSharedQueue(queue, &handedAt, &handedSize) != succeeded {
		return
	}
	id, _ := strconv.ParseUint(string(scratch[:handedSize]), 10, 32)
	if e := entrances[uint32(id)]; e != nil && e.isParked {
		e.isParked = false
		e.continueAtExit()
	}
}

// fileIdleReceipts lets Envoy's reports on long calls tell of the streams that have stopped.
func fileIdleReceipts() {
	for id, e := range entrances {
		if e.HasGoneIdle(bypasses.now) && setEffectiveContext(id) == succeeded {
			setProperty(bypass.ReceiptProperty, string(e.Receipt()))
		}
	}
}

// fileLastReceipt leaves the receipt where Envoy's report on a broken call finds it.
func (e *entrance) fileLastReceipt() {
	setProperty(bypass.LastReceiptProperty, string(e.LastReceipt()))
}
