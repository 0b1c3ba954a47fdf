package call

import (
	"fmt"
	"net/http"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/coding"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/inflate"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
)

// This file is how an Answer begins, from the headers of a lane's response.

// Answered begins the response of the lane that the client will hear from. It returns either that, or
// the Response that the client gets in its place.
func (c *Call) Answered(head Head) (*Answer, *Response) {
	lane, refusal := c.acceptAnswer(head)
	if refusal != nil {
		return nil, refusal
	}
	a := &c.answer
	a.beginReading(lane)
	a.keepSessions()
	if head.Status == http.StatusSwitchingProtocols {
		return nil, a.replaceUnreadable("it switched protocols unasked")
	}
	if head.End && a.awaitsError() {
		if err := a.screenError(); err != nil {
			return nil, a.replace(ledger.Failed, err)
		}
	}
	if head.End {
		a.settle(ledger.Complete)
		return a, nil
	}
	if !coding.IsPlain(head.ContentEncoding) {
		open := coding.Decoder(head.ContentEncoding)
		if open == nil {
			return nil, a.replaceUnreadable(fmt.Sprintf("it has the unknown content-encoding %.20q", head.ContentEncoding))
		}
		a.inflater = inflate.New(open)
	}
	// For a whole answer the wait costs nothing. A stream waits for its tier only if it might not get that.
	a.holdback.forTier = !a.stream || c.tierIsInDoubt(lane)
	awaitsMeter := a.meter != nil && (a.holdback.forTier || a.holdback.forOutput || a.awaitsError())
	a.holding = awaitsMeter || a.awaitsTranslation()
	return a, nil
}

// acceptAnswer makes head's lane the call's last attempt, and starts c.answer. It refuses the answer
// if the call was not sent there.
func (c *Call) acceptAnswer(head Head) (*catalog.Lane, *Response) {
	c.routed.Store(true)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answer.call != nil || !c.moveToLocked(guard.ParseOrigin(head.Lane)) {
		return nil, outOfOrder()
	}
	if c.ticket.PassedOver() {
		// The guard makes Envoy go on from a lane that was passed over. This answer shows that the guard has failed.
		c.ticket.RefuseForLanes(time.Now())
		return nil, c.refuseAttemptLocked()
	}
	if c.lastAttemptLocked().fault == guard.SignInFailed {
		return nil, c.failUnsignedLocked()
	}
	if c.isTranslatedLocked(c.ticket.Lane()) && c.translation.written == nil {
		return nil, outOfOrder()
	}
	c.lastAttemptLocked().status = head.Status
	c.reported = head.Report

	t := &c.ticket
	h := holdback{ends: later(c.attemptBegan.Add(guard.LongestHold), time.Now().Add(guard.ShortestHold))}
	if c.onLastLaneLocked() {
		if timeout := c.firstTokenTimeoutLocked(); timeout > 0 {
			h.outputDue = c.attemptBegan.Add(timeout)
		}
		// An error that opens the stream may have to give way to another lane's, which has its own status.
		hadOtherEndpoint := t.Steps[0].Lane.Endpoint != t.Lane().Endpoint
		h.forOutput = hadOtherEndpoint || !h.outputDue.IsZero()
	}
	c.answer = Answer{
		call: c, request: c.request, head: head, status: head.Status, stream: llmapi.IsEventStream(head.ContentType),
		upstream: t.Lane().Upstream, redactor: newRedactor(c.secretsLocked(t.Lane())), holdback: h,
		state: c.answerStateLocked(t.Lane()), marks: c.marks,
	}
	c.answer.translator = c.answer.translatorLocked(t.Lane())
	return t.Lane(), nil
}

// beginReading chooses the meter, and judges an answer whose body will not be read for that.
func (a *Answer) beginReading(lane *catalog.Lane) {
	status, fromModel := a.head.Status, lane.Endpoint != nil
	isRefusal := status >= http.StatusBadRequest && status < http.StatusInternalServerError
	switch {
	case fromModel && isRefusal:
		a.meter = meter.New(meter.Errors, meter.Options{Streamed: a.stream, Free: true})
	case fromModel && status < http.StatusMultipleChoices && a.request.Op != llmapi.CountTokens:
		a.meter = llmapi.NewMeter(a.request, a.state.api, a.head.ContentType)
	}

	fault, decided := guard.JudgeHead(a.head.Head)
	if !fromModel && !guard.Retriable(status) {
		// An MCP server's 401, 403 and 404 are part of its protocol.
		fault = guard.NoFault
	}
	if decided || a.meter == nil {
		a.conclude(fault)
	}
	if status >= http.StatusMultipleChoices && a.meter == nil {
		a.settle(ledger.Failed)
	}
}

// tierIsInDoubt reports whether the body of lane's answer may well name another tier than the lane's.
func (c *Call) tierIsInDoubt(lane *catalog.Lane) bool {
	return lane.Tier == billing.Priority || lane.Tier == billing.Flex || c.registry.engine.PrepaidTier(lane) != ""
}
