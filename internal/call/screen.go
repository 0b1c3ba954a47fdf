package call

import (
	"net/http"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// An answer is judged, which tells the call how its lane fared. If it has an error, that is also
// screened, which decides whether the client may see it. Each happens once.

// screening is the state of an answer's error.
type screening struct {
	done bool
	// withheld is the start of an error that is still arriving, in an answer whose headers have gone.
	withheld []byte
	// replaced is set once the client has had another error in the body. It gets nothing more.
	replaced bool
}

// judge reports how the attempt went, as soon as the body shows it. end says that no more will be read.
func (a *Answer) judge(end bool) {
	if a.judged {
		return
	}
	if fault, decided := guard.JudgeBody(a.head.Status, a.meter, end); decided {
		a.conclude(fault)
	}
}

func (a *Answer) conclude(fault guard.Fault) {
	a.judged = true
	c := a.call
	c.mu.Lock()
	defer c.mu.Unlock()
	if fault != guard.NoFault {
		c.failAttemptLocked(guard.Failure{
			Status: a.head.Status, Fault: fault, RetryAfterMS: a.head.RetryAfterMS, RetryAfter: a.head.RetryAfter,
		})
		return
	}
	c.ticket.LaneAnswered()
	// A provider may refuse a bad request, or count its tokens, without looking at the account.
	if a.meter != nil && a.meter.Begun() && a.head.Status == http.StatusOK {
		c.registry.outages.Answered(c.ticket.Lane())
		c.presentPoolLocked().serve()
	}
}

// awaitsError reports whether the answer has an error that is yet to be screened.
func (a *Answer) awaitsError() bool {
	if a.meter == nil || a.screening.done {
		return false
	}
	return a.head.Status >= http.StatusBadRequest || a.meter.Failed()
}

// screen takes a metered chunk of an answer that awaitsError, and returns what the client gets of it.
func (a *Answer) screen(chunk []byte, end bool) (out []byte, replacement *Response) {
	s := &a.screening
	_, isWhole := a.meter.Problem()
	if a.holding {
		end = end || a.received > guard.MostHeld
	} else {
		s.withheld = append(s.withheld, chunk...)
		chunk, end = nil, end || len(s.withheld) > guard.MostHeld
	}
	if !isWhole && !end {
		return chunk, nil
	}

	a.judge(true)
	err := a.screenError()
	switch {
	case err == nil && a.holding:
		return chunk, nil
	case err == nil:
		return s.withheld, nil
	case a.holding:
		return nil, a.replace(ledger.Failed, err)
	}
	s.replaced = true
	a.settleWith(ledger.Failed, err)
	if a.translator != nil {
		return a.translator.Fail(err), nil
	}
	if a.stream {
		return a.request.ErrorEvent(err), nil
	}
	return err.Body(a.request.API), nil
}

// screenError returns the error that the client gets in place of the provider's, or nil.
func (a *Answer) screenError() *llmapi.Error {
	a.screening.done = true
	problem, _ := a.meter.Problem()
	fault := guard.Classify(a.head.Status, problem)
	if a.head.Status == http.StatusOK && a.meter.Begun() {
		// After output it is too late to speak of other lanes.
		return accountErrors[fault]
	}
	return a.call.mostUsefulError(fault)
}

// replace settles the call, and returns err as the Response that takes the answer's place.
func (a *Answer) replace(ending ledger.Ending, err *llmapi.Error) *Response {
	if !a.headersSent {
		a.status = err.Status
	}
	a.holding = false
	a.settleWith(ending, err)
	return a.call.Refuse(a.request.API, err)
}

// settleWith settles a call whose client gets err in place of the answer.
func (a *Answer) settleWith(ending ledger.Ending, err *llmapi.Error) {
	a.settle(ending)
	a.call.mu.Lock()
	defer a.call.mu.Unlock()
	a.call.result.failure = admission.Reason(err.Code)
}
