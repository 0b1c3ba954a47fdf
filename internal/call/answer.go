package call

import (
	"fmt"
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/bypass/abridge"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/inflate"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/llmapi/translate"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// LongestUnread is how long a client may take nothing of an answer that is waiting. Then its call is cut.
const LongestUnread = 30 * time.Second

// Head is what a lane's response says in its headers.
type Head struct {
	guard.Head
	// Lane is its guard.HeaderLane, which says where it came from.
	Lane string
	// RetryAfterMS and RetryAfter are the headers of those names.
	RetryAfterMS, RetryAfter string
	// Sessions are the MCP sessions that it names.
	Sessions []llmapi.State
	// Report is what it says of the tier that served.
	Report provider.Report
}

// Answer is the response that the client gets from a lane, as it passes. It decodes the body, meters it,
// hides a usage event that only Spillway asked for, records the state that it makes, screens its error,
// translates it, redacts the lane's secrets, tells the client of a stream that was cut, and settles the call.
// It is not safe for concurrent use.
//
// Give each chunk to Write. Send the client nothing while Holding, and then Headers first. Call Expire
// when its Deadline passes.
type Answer struct {
	// call is nil until the answer has begun.
	call     *Call
	request  *llmapi.Request
	upstream *catalog.Upstream
	head     Head
	// status is the one that the client gets.
	status int
	stream bool
	// inflater is set for a provider that compresses though it was asked not to.
	inflater *inflate.Inflater
	// meter is nil for a response that has neither usage nor an error to read.
	meter    *llmapi.Meter
	redactor redactor
	// translator is nil unless the lane has another API than the client. hasFailed is set once it has given an error.
	translator *translate.Response
	hasFailed  bool

	holdback  holdback
	screening screening
	sent      lastSent
	state     answerState
	leased    leased
	marks     abridge.Marks

	// holding is set while the headers wait, judged once the attempt is known to have served or failed, and
	// settled once the call has been closed.
	holding, headersSent, judged, settled bool
	// received counts the body's bytes.
	received  int
	firstByte time.Time
}

// QuotesSecret reports whether the value of one of the provider's headers must be kept from the client.
func (a *Answer) QuotesSecret(value []byte) bool { return a.redactor.finds(value) }

// Received returns how many bytes of the body have been written.
func (a *Answer) Received() int { return a.received }

// Headers appends what the client is told of the call, and notes that it has been told.
func (a *Answer) Headers(dst []Header) []Header {
	a.headersSent = true
	c := a.call
	c.mu.Lock()
	defer c.mu.Unlock()
	a.passOnReportLocked()
	return a.appendContentType(c.headersLocked(dst))
}

// Write takes the next chunk of the body; end says that it is the last. The client gets out, which may be
// empty and is valid until the next Write; changed says that it is not the chunk itself. A Response takes
// the place of the whole answer, or breaks it off if the client has its headers.
func (a *Answer) Write(chunk []byte, end bool) (out []byte, changed bool, replacement *Response) {
	chunk = a.endLease(chunk)
	if a.firstByte.IsZero() {
		a.firstByte = time.Now()
	}
	a.countReceived(chunk)
	out, err := a.inflater.Inflate(chunk, end)
	if err != nil {
		return nil, false, a.replaceUnreadable(fmt.Sprintf("its compression is damaged (%v)", err))
	}
	out, rewritten, replacement := a.read(out, end)
	if replacement != nil {
		return nil, false, replacement
	}
	out, redacted := a.redact(out, end)
	a.reviewHoldback(end)
	a.sent.add(out)
	a.shareProgress()
	return out, a.inflater != nil || rewritten || redacted, nil
}

// read meters a chunk, screens any error in it, translates it, and settles the call if it ends the answer.
func (a *Answer) read(chunk []byte, end bool) (out []byte, changed bool, replacement *Response) {
	if a.screening.replaced {
		return nil, true, nil
	}
	if a.meter == nil && a.translator != nil {
		out, replacement = a.translate(chunk, end)
		return out, true, replacement
	}
	if a.meter == nil {
		if end {
			a.settle(ledger.Complete)
		}
		return chunk, false, nil
	}
	out, changed = a.meter.Write(chunk, end)
	if !changed {
		out = chunk
	}
	a.keepState()
	a.judge(end)
	if a.awaitsError() {
		out, replacement = a.screen(out, end)
		changed = true
	}
	if a.translator != nil {
		if replacement == nil && !a.screening.replaced {
			out, replacement = a.translate(out, end)
		}
		return out, true, replacement
	}
	if cut := a.settleIfEnded(end); cut {
		// The provider ended its body in good order, so only an event can tell the client.
		return slices.Concat(out, a.request.CutEvent()), true, replacement
	}
	return out, changed, replacement
}
