package call

import (
	"cmp"
	"net/http"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// EnvoyReplied notes a response that Envoy made itself. It returns the response that the client
// should have in its place, or nil if it is Spillway's own refusal.
func (c *Call) EnvoyReplied(api llmapi.API, status int) *Response {
	c.mu.Lock()
	defer c.mu.Unlock()
	timedOut := status == http.StatusGatewayTimeout || status == http.StatusRequestTimeout
	switch {
	case c.phase >= closed:
		return c.correctStatusLocked(status)
	case c.phase < dispatched:
		return c.refuseLocked(api, errorBeforeDispatch(status, c.catalog.MaxRequestSize))
	case c.ticket.Queued && (timedOut || c.onLastLaneLocked()):
		// Whatever ended its last try, the call lacked only a slot.
		c.ticket.GiveUp(time.Now())
		return c.refuseForLocked(c.ticket.Refusal)
	case timedOut:
		return c.timeOutLocked()
	}
	// Envoy gives up only after the last lane.
	t := &c.ticket
	c.moveToLocked(guard.Origin{Lane: t.Steps[t.Ladder[len(t.Ladder)-1]].Lane.ID})
	c.failAttemptLocked(noAnswer)
	return c.failLocked(result{ending: ledger.Failed}, cmp.Or(c.busyErrorLocked(), unreachable(status)))
}

func unreachable(status int) *llmapi.Error {
	message := "No server of this service could be reached."
	if status == http.StatusBadGateway {
		message = "The model server broke the connection without an answer."
	}
	return &llmapi.Error{Status: status, Code: string(admission.UpstreamUnreachable), Message: message}
}

// correctStatusLocked repeats a refusal that Envoy sent with another status: its ratelimit filter can
// answer only 429.
func (c *Call) correctStatusLocked(sent int) *Response {
	refusal := c.result.refusal
	if refusal == nil || refusal.Status == sent {
		return nil
	}
	return errorResponse(c.api, refusal, c.headersLocked(nil))
}

// timeOutLocked ends a call whose lane sent nothing. Missing first_token_timeout is a failed attempt,
// which is free, while a lane that was silent for idle_timeout is taken to have had the prompt.
func (c *Call) timeOutLocked() *Response {
	r := c.unansweredLocked(ledger.UpstreamCut)
	if c.firstTokenTimeoutLocked() > 0 {
		r = result{ending: ledger.Failed}
	}
	c.failAttemptLocked(noAnswer)
	return c.failLocked(r, errTimeout)
}

var errTimeout = &llmapi.Error{
	Status: http.StatusGatewayTimeout, Code: "upstream_timeout", Message: "The model server sent nothing for too long.",
}

// failLocked ends a dispatched call whose last lane gave no answer.
func (c *Call) failLocked(r result, err *llmapi.Error) *Response {
	r.status, r.failure = err.Status, admission.Reason(err.Code)
	c.settleLocked(r)
	return errorResponse(c.request.API, err, c.headersLocked(nil))
}

func errorBeforeDispatch(status int, maxSize int64) *llmapi.Error {
	switch status {
	case http.StatusRequestEntityTooLarge:
		return TooLarge(maxSize)
	case http.StatusRequestTimeout:
		return &llmapi.Error{Status: status, Code: "request_timeout", Message: "The request's body stopped arriving."}
	}
	return &llmapi.Error{
		Status: http.StatusServiceUnavailable, Code: "gateway_unavailable",
		Message: "The gateway could not decide this call. Try again.",
	}
}
