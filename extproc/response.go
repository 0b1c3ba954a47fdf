package extproc

import (
	"time"

	"google.golang.org/grpc"

	"github.com/spillway-gateway/spillway/internal/bypass"
	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// outgoing is a lane's response on its way to the client.
type outgoing struct {
	// duplex is set if Envoy keeps nothing of the body, so that all of it is sent back.
	duplex bool
	// hasBypass is set if the module stands before this filter, and can use a lease.
	hasBypass bool
	// answer is nil until the response has begun.
	answer *call.Answer
	// headers is the edit of its headers while their reply is held back, and nil once that is sent.
	headers edit
	// held are the replies to the chunks that came meanwhile, which must follow that one.
	held     []*reply
	delivery delivery
	// timer fires at deadline, which is the answer's. It is nil while there is none.
	timer    *time.Timer
	deadline time.Time
	// quietTimer checks for silence. It is nil unless the answer is duplex.
	quietTimer *time.Timer
	// over is set once the answer has been replaced, or the exchange has ended.
	over bool
}

func (x *exchange) onResponseHeaders(m *message) error {
	status, lane := m.number(":status"), m.get(guard.HeaderLane)
	if !x.sawRequest {
		// An earlier filter has answered the client itself.
		return sendLast(x.stream, unchanged[responseHeaders])
	}
	if lane == nil {
		// Every lane marks its responses, so Envoy has made this one itself.
		reportFailure(x.call, m.text(guard.HeaderFailure))
		if replacement := x.call.EnvoyReplied(x.route.API, status); replacement != nil {
			return respond(x.stream, replacement)
		}
		return sendLast(x.stream, unchanged[responseHeaders])
	}

	answer, replacement := x.call.Answered(call.Head{
		Head: guard.Head{
			Status: status, End: m.end,
			ContentType: m.text("content-type"), ContentEncoding: m.text("content-encoding"),
		},
		Lane: string(lane), RetryAfterMS: m.text("retry-after-ms"), RetryAfter: m.text("retry-after"),
		Sessions: readSessions(m, x.route.API),
		Report:   provider.ReportIn(m.get),
	})
	if replacement != nil {
		return respond(x.stream, replacement)
	}
	headers := newEdit().removeOthers(m, func(h header) bool { return goesBack(answer, h) })
	for _, name := range [...]string{"x-request-id", "request-id"} {
		if id := m.get(name); id != nil && string(id) != x.call.ID() && !answer.QuotesSecret(id) {
			headers = headers.set("x-spillway-upstream-request-id", string(id))
		}
	}
	x.response.answer, x.response.headers = answer, headers
	x.response.hasBypass = x.response.duplex && string(m.get(bypass.Header)) == bypass.Ready
	x.followDeadline()
	x.startKeepAlives()
	return x.response.release(x.stream)
}

func (x *exchange) onResponseBody(m *message) error {
	r := &x.response
	if r.answer == nil {
		return errOutOfOrder
	}
	if r.over {
		return errDone
	}
	out, changed, replacement := r.answer.Write(m.body, m.end)
	if replacement != nil {
		r.stop()
		return respond(x.stream, replacement)
	}
	if r.answer.RelaysKeepAlive(out) {
		out = x.keepAlive
	}
	x.followDeadline()
	if err := r.send(x.stream, r.replyWith(out, changed, m.end)); err != nil {
		return err
	}
	if m.end {
		return errDone
	}
	return nil
}

// replyWith returns the reply to a chunk, of which the client gets out.
func (r *outgoing) replyWith(out []byte, changed, end bool) *reply {
	switch {
	case r.duplex:
		return r.withLease(duplexReply(responseBody, out, end))
	case changed:
		// The copy is not nil even when it is empty.
		return replacing(responseBody, append([]byte{}, out...))
	}
	return unchanged[responseBody]
}

// followDeadline sets the timer to the answer's deadline. Most answers never have one.
func (x *exchange) followDeadline() {
	r := &x.response
	deadline := r.answer.Deadline()
	if deadline.Equal(r.deadline) {
		return
	}
	r.clearDeadline()
	if !deadline.IsZero() {
		r.deadline, r.timer = deadline, time.AfterFunc(time.Until(deadline), x.onDeadline)
	}
}

// onDeadline runs on the timer's goroutine. If a reply cannot be sent, the stream's own goroutine finds that out too.
func (x *exchange) onDeadline() {
	x.mu.Lock()
	defer x.mu.Unlock()
	r := &x.response
	if r.over {
		return
	}
	if replacement := r.answer.Expire(); replacement != nil {
		r.stop()
		_ = respond(x.stream, replacement)
		return
	}
	x.followDeadline()
	if r.headers != nil {
		_ = r.release(x.stream)
	}
}

func (r *outgoing) clearDeadline() {
	if r.timer != nil {
		r.timer.Stop()
	}
	r.timer, r.deadline = nil, time.Time{}
}

// stop keeps anything more from being sent.
func (r *outgoing) stop() {
	r.over = true
	r.clearDeadline()
	if r.quietTimer != nil {
		r.quietTimer.Stop()
	}
}

// send replies to a chunk, at once or after the headers.
func (r *outgoing) send(stream grpc.ServerStream, chunk *reply) error {
	if r.headers == nil {
		return stream.SendMsg(chunk)
	}
	r.held = append(r.held, chunk)
	return r.release(stream)
}

// release replies to the headers and the held chunks, unless the answer still holds them back.
func (r *outgoing) release(stream grpc.ServerStream) error {
	if r.answer.Holding() {
		return nil
	}
	var room [12]call.Header
	headers, held := r.headers, r.held
	r.headers, r.held = nil, nil
	for _, h := range r.answer.Headers(room[:0]) {
		headers = headers.set(h.Name, h.Value)
	}
	if err := stream.SendMsg(headers.reply(responseHeaders, nil)); err != nil {
		return err
	}
	for _, chunk := range held {
		if err := stream.SendMsg(chunk); err != nil {
			return err
		}
	}
	return nil
}
