// Package guard watches an attempt that has another lane behind it. It holds the response back until it
// shows whose fault an error is, or until a 200 has output, and writes down a failure for the next attempt
// to report. It knows nothing of calls or gRPC. Spillway judges the last lane's response with the same code.
//
// The client hears nothing while a response is held, so a hold is bounded in bytes and in time. After
// that the call is committed to its lane.
//
// This code runs inside Envoy, as the Proxy-Wasm filter in the folder module, because the decision must
// not wait for Spillway. Envoy 1.40 frees a provider's stream as soon as its last byte has arrived. If a
// filter of the cluster still holds any of the response then, and the client's connection is backed up,
// Envoy pauses the freed stream and crashes. A filter inside Envoy always decides by the last byte.
package guard

import (
	"compress/gzip"
	"io"
	"strings"
	"time"

	"github.com/spillway-gateway/spillway/internal/inflate"
	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
)

// Headers that pass between Spillway and the filter. No client or provider can set or see them.
const (
	// HeaderWatch is set on a request while it has another lane behind it. Its value is a Watch.
	HeaderWatch = "x-spillway-watch"
	// HeaderLane names the lane that a response came from. Its value is an Origin.
	HeaderLane = "x-spillway-lane"
)

// MostHeld bounds the bytes of a response that may wait behind its headers. It is below Envoy's buffer
// limit, at which Envoy would stop reading and the bytes that end the wait would never come.
const MostHeld = 96 << 10

// Verdict is what becomes of a response.
type Verdict uint8

const (
	// Hold keeps the response back until more of it has come.
	Hold Verdict = iota
	// Pass lets it go to the client.
	Pass
	// Fail lets it go with a status that makes Envoy try the next lane.
	Fail
	// Discard lets it go with StatusPassedOver. It is no failure of the lane's.
	Discard
)

// Retriable reports whether Envoy tries the next lane after status.
func Retriable(status int) bool {
	return status == statusTooManyRequests || status >= statusServerError
}

// StatusBroken is what Envoy is shown in place of a failure's status that is not Retriable.
const StatusBroken = 503

// StatusPassedOver is Retriable, and does not count against the health of a server as a 5xx does.
const StatusPassedOver = statusTooManyRequests

// Head is what the guard reads of a response's headers.
type Head struct {
	Status                       int
	ContentType, ContentEncoding string
	// End is set for a response with no body.
	End bool
}

// Attempt is the guard's view of one response. Its times are on any one clock. Set Watch and Began first.
type Attempt struct {
	Watch Watch
	// Began is when the request left.
	Began time.Duration
	// Fault is the cause of a Fail. While the response is held, it is what the status alone suggests.
	Fault Fault

	status   int
	meter    *meter.Meter
	inflater *inflate.Inflater
	held     int
	// deadline ends the hold. It is 0 while a 200 of which only the headers have come may stay
	// silent, since that silence is the provider's own.
	deadline time.Duration
}

// Begin judges the headers.
func (a *Attempt) Begin(head Head, now time.Duration) Verdict {
	if a.Watch.PassOver {
		return Discard
	}
	fault, decided := JudgeHead(head)
	a.status, a.Fault = head.Status, fault
	format := meter.FormatOf(a.Watch.API)
	if decided || format == nil {
		return a.verdict()
	}
	encoding := strings.ToLower(head.ContentEncoding)
	if encoding == "gzip" {
		a.inflater = inflate.New(func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) })
	} else if encoding != "" && encoding != "identity" {
		// Providers are asked for no compression, so other decoders are not worth their size here.
		return a.verdict()
	}
	streamed := meter.IsStream(head.ContentType)
	switch {
	case head.Status != statusOK:
		format, a.deadline = meter.Errors, now+ShortestHold
	case streamed && a.Watch.Hold >= LongestHold:
		// A stream's client may be waiting for its headers alone. A shorter hold means an idle_timeout that is
		// near enough to wait for, and after which the call can still move on.
		a.startDeadline(now)
	}
	a.meter = meter.New(format, meter.Options{Streamed: streamed})
	return Hold
}

// Read judges the response again, with the next chunk of a body that is held. The last chunk is never held.
func (a *Attempt) Read(chunk []byte, end bool, now time.Duration) Verdict {
	a.held += len(chunk)
	chunk, err := a.inflater.Inflate(chunk, end)
	a.meter.Write(chunk, end)
	fault, decided := JudgeBody(a.status, a.meter, end || err != nil)
	a.Fault = fault
	if decided || a.held > MostHeld {
		return a.verdict()
	}
	if a.deadline == 0 {
		a.startDeadline(now)
	}
	return Hold
}

func (a *Attempt) startDeadline(now time.Duration) {
	a.deadline = max(a.Began+a.Watch.Hold, now+min(a.Watch.Hold, ShortestHold))
}

// Tick ends a hold whose time is up, with a verdict on what has come.
func (a *Attempt) Tick(now time.Duration) Verdict {
	if a.deadline == 0 || now < a.deadline {
		return Hold
	}
	return a.verdict()
}

func (a *Attempt) verdict() Verdict {
	if a.Fault == NoFault {
		return Pass
	}
	return Fail
}

// Close frees what a compressed response took.
func (a *Attempt) Close() { a.inflater.Close() }
