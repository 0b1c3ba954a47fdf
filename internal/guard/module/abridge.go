//go:build wasip1

package main

import (
	"strconv"
	"strings"
	"unsafe"

	"github.com/spillway-gateway/spillway/internal/bypass"
	"github.com/spillway-gateway/spillway/internal/bypass/abridge"
	"github.com/spillway-gateway/spillway/internal/guard"
)

// This file is what the bypass's two filters do with a whole answer.

// abridged is an answer under a permit.
type abridged struct {
	*abridge.Body
	entrance, exit uint32
}

// abridgements has each answer under Envoy's ids for both of its filters.
var abridgements = map[uint32]*abridged{}

var store abridge.Store

// restored is the memory for a chunk that leaves the exit.
var restored []byte

// beginAbridging does nothing unless the response is one that the call's permit covers, and may be large.
func beginAbridging(entrance, exit uint32) {
	permit, ok := abridge.ParsePermit(property(metadataPath + abridge.PermitKey))
	lane := guard.ParseOrigin(responseHeaders.get(guard.HeaderLane)).Lane
	if !ok || lane != permit.Lane || status() != 200 || !isPlainJSON() || isKnownToBeSmall() {
		return
	}
	if body := abridge.NewBody(permit, &store); body != nil {
		a := &abridged{body, entrance, exit}
		abridgements[entrance], abridgements[exit] = a, a
		responseHeaders.set(bypass.Header, abridge.Abridged)
	}
}

func isPlainJSON() bool {
	return strings.HasPrefix(responseHeaders.get("content-type"), "application/json") && responseHeaders.get("content-encoding") == ""
}

func isKnownToBeSmall() bool {
	size, err := strconv.Atoi(responseHeaders.get("content-length"))
	return err == nil && size < abridge.SmallestBody
}

func (a *abridged) onBody(id, size uint32, end bool) action {
	switch {
	case id == a.entrance && !a.HasStopped():
		batch := a.Abridge(bodyBytes(0, size), end, bypasses.now)
		replaceBody(size, batch)
		if len(batch) == 0 && !end {
			// The call's filters share one buffer, so a chunk that is paused must leave nothing there.
			return pause
		}
	case id == a.exit && a.IsHolding():
		restored = a.Restore(restored[:0], bodyBytes(0, size))
		replaceBody(size, restored)
	}
	return proceed
}

func replaceBody(size uint32, with []byte) {
	setBufferBytes(responseBody, 0, size, unsafe.String(unsafe.SliceData(with), len(with)))
}

// endAbridging comes when the call has ended, and either of its filters is deleted.
func endAbridging(id uint32) {
	if a := abridgements[id]; a != nil {
		a.Close()
		delete(abridgements, a.entrance)
		delete(abridgements, a.exit)
	}
}
