package call

import (
	"fmt"
	"net/http"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/bucket"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// Response is one that Spillway gives itself: mostly a refusal, in the shape of the API that was called.
type Response struct {
	Status  int
	Headers []Header
	Body    []byte
}

// ReplyDetails is what Envoy records as the cause of a Response, which tells that from a reply of its own.
const ReplyDetails = "spillway"

func errorResponse(api llmapi.API, err *llmapi.Error, headers []Header) *Response {
	headers = append(headers, Header{"content-type", "application/json"})
	headers = appendRetry(headers, err)
	return &Response{Status: err.Status, Headers: headers, Body: err.Body(api)}
}

// outOfOrder refuses a step that does not follow from the call's last one, so that nothing passes unmetered.
func outOfOrder() *Response {
	return errorResponse("", &llmapi.Error{
		Status: http.StatusServiceUnavailable, Code: "gateway_unavailable", RetryAfter: time.Second,
		Message: "Spillway lost track of this call. Try again.",
	}, nil)
}

// UnknownService is the error for a name that no service has.
func UnknownService(name string) *llmapi.Error {
	return &llmapi.Error{
		Status: http.StatusNotFound, Code: ledger.ReasonUnknownName, Param: "model",
		Message: fmt.Sprintf("There is no service named %.100q. GET /v1/models lists those that you may query.", name),
	}
}

// TooLarge is the error for a request above the limit, in bytes.
func TooLarge(limit int64) *llmapi.Error {
	return &llmapi.Error{
		Status: http.StatusRequestEntityTooLarge, Code: "request_too_large",
		Message: fmt.Sprintf("The request is larger than this gateway's max_request_size of %d bytes.", limit),
	}
}

// Refuse ends the call with err, in the shape of api. A call that has closed keeps its result.
func (c *Call) Refuse(api llmapi.API, err *llmapi.Error) *Response {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refuseLocked(api, err)
}

func (c *Call) refuseLocked(api llmapi.API, err *llmapi.Error) *Response {
	if c.phase == dispatched {
		c.ticket.Cancel(time.Now())
	}
	if c.phase < closed {
		c.closeLocked(result{ending: ledger.Refused, status: err.Status, refusal: err})
	}
	return errorResponse(api, err, c.headersLocked(nil))
}

func (c *Call) refuseForLocked(cause admission.Cause) *Response {
	if c.isRefusedForTranslationLocked(cause) {
		return c.refuseLocked(c.request.API, c.notTranslatableLocked())
	}
	err := &llmapi.Error{Status: http.StatusForbidden, Code: string(cause.Reason), Message: c.explainLocked(cause)}
	if !cause.Forbidden {
		err.Status = http.StatusTooManyRequests
		c.adviseLocked(err, cause)
	}
	if cause.Limit != nil {
		err.Limit, err.LimitType = cause.Allowed(), unitOf(cause)+"_per_"+periodOf(cause)
	}
	refusal := c.refuseLocked(c.request.API, err)
	c.result.rule = cause.Rule()
	return refusal
}

// adviseLocked tells the client when to come back, or not to.
func (c *Call) adviseLocked(err *llmapi.Error, cause admission.Cause) {
	switch {
	case cause.Reason == admission.BatchTooLarge:
		err.Final = true
		err.Message += " Send smaller batches."
	case cause.Wait == bucket.Never:
		// Only another request or another configuration would help.
		err.Final = true
	case cause.Reason == admission.BudgetSpent:
		err.RetryAfter, err.Final, err.OutOfMoney = cause.Wait, true, true
		err.Message += " It resets on " + c.ticket.RoomAt(cause).UTC().Format("2006-01-02 at 15:04 UTC.")
	default:
		const step = 100 * time.Millisecond
		err.RetryAfter = cause.Wait
		err.Message += fmt.Sprintf(" Try again in %s.", time.Duration(unitsUp(cause.Wait, step))*step)
	}
}

func unitOf(cause admission.Cause) string {
	if cause.Tokens() {
		return "tokens"
	}
	return "queries"
}

// allowanceOf words the size of a limit, such as "20 queries" or "1 token".
func allowanceOf(cause admission.Cause) string {
	switch {
	case cause.Allowed() != 1:
		return fmt.Sprintf("%d %s", cause.Allowed(), unitOf(cause))
	case cause.Tokens():
		return "1 token"
	}
	return "1 query"
}

func periodOf(cause admission.Cause) string {
	switch cause.Limit.Per {
	case time.Hour:
		return "hour"
	case 24 * time.Hour:
		return "day"
	}
	return "minute"
}

func (c *Call) explainLocked(cause admission.Cause) string {
	var text string
	if cause.Limit != nil {
		problem := "Rate limit reached"
		if cause.Reason == admission.BatchTooLarge {
			problem = fmt.Sprintf("A batch of %d requests is too large", c.asked.Queries)
		}
		text = fmt.Sprintf("%s: the service %q allows %s per %s",
			problem, c.asked.Service.Name, allowanceOf(cause), periodOf(cause))
	} else {
		text = cause.Refusal(c.asked.Service.Name)
	}
	if cause.Reason == admission.NotPermitted && c.asked.Service.RefusesOnlyName(c.asked.Caller) {
		text += " for this model, which another service keeps for its own callers"
	}
	if cause.Reason == admission.NotPermitted && c.asked.Caller.IsOutOfScope(c.asked.Service) {
		text += " with this key, which is limited to other services"
	}
	if rule := cause.Rule(); rule != "" {
		text += " (rule " + rule + ")"
	}
	if cause.Limit == nil && cause.Reason != admission.StateElsewhere && c.isKeptFromALaneLocked() {
		text += ". The call names stored state, so it can use only the lanes of the account that has it"
	}
	return text + "."
}
