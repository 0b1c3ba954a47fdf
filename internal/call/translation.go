package call

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/llmapi/translate"
)

// This file is a call's part in going to a lane of another API. translated.go has its answer's.

// translation is what a call needs for that. Only one to a service that has such a lane has any.
type translation struct {
	translate.Findings
	// original is the client's body, once Envoy has been given a translation in its place. Every later
	// attempt starts from it.
	original []byte
	// written is set by the first translation.
	written *translate.Call
	// addedHeader is one that an earlier lane's API demanded.
	addedHeader string
}

// CheckTranslation finds the lanes of other APIs that can carry the call, and returns how many bytes longer the
// body may be for them. It comes before Prepare.
func (c *Call) CheckTranslation(req *llmapi.Request, body []byte) (mostGrowth int) {
	service := serviceOf(req, c.catalog)
	if service == nil || !service.Translates(req.API) {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Admission refuses a stranger, who is owed no reading.
	if !service.CanQuery.Allows(c.asked.Caller) {
		return 0
	}
	c.translation = &translation{Findings: translate.Check(req, body)}
	return c.translation.MostGrowth
}

// followAPILocked leaves out the lanes of c.asked's service that would need a translation which the call has not.
func (c *Call) followAPILocked() {
	asked := &c.asked
	isForAPI := func(r admission.Restriction) bool { return r.Reason == admission.NotTranslatable }
	if !asked.Service.Translates(asked.API) || slices.ContainsFunc(asked.Restrictions, isForAPI) {
		return
	}
	asked.Restrictions = append(asked.Restrictions, admission.Restriction{
		Reason: admission.NotTranslatable,
		Allows: func(e *catalog.Endpoint) bool { return c.apiAtLocked(e) != "" },
	})
}

// apiAtLocked returns the API in which the call goes to e: its own, or else the first that can carry it, or "".
func (c *Call) apiAtLocked(e *catalog.Endpoint) llmapi.API {
	if e == nil || e.Speaks(c.request.API) {
		return c.request.API
	}
	// There is no translation if the endpoint joined the service while the request was arriving.
	if c.translation == nil {
		return ""
	}
	for _, api := range e.APIs {
		if translate.Knows(api) && c.translation.ObstacleTo(api) == nil {
			return api
		}
	}
	return ""
}

func (c *Call) isTranslatedLocked(lane *catalog.Lane) bool {
	return c.translation != nil && c.apiAtLocked(lane.Endpoint) != c.request.API
}

// leavesThinkingOnLocked reports whether the present lane's translation could not turn thinking off, as was asked.
func (c *Call) leavesThinkingOnLocked() bool {
	if !c.isTranslatedLocked(c.ticket.Lane()) || c.translation.written == nil {
		return false
	}
	return c.translation.written.LeavesThinkingOn
}

// isRefusedForTranslationLocked reports whether cause is that of a call which only a translation could have served.
func (c *Call) isRefusedForTranslationLocked(cause admission.Cause) bool {
	if cause.Reason != admission.NotTranslatable && cause.Reason != admission.APIUnsupported {
		return false
	}
	isNotTranslatable := func(s admission.Step) bool { return s.Skip.Reason == admission.NotTranslatable }
	return slices.ContainsFunc(c.ticket.Steps, isNotTranslatable)
}

var errEditedMeanwhile = &llmapi.Error{
	Status: http.StatusServiceUnavailable, Code: "gateway_unavailable", RetryAfter: time.Second,
	Message: "The service was changed while this call was arriving. Try again.",
}

// notTranslatableLocked is the error of a call that has no lane left, with the obstacle to each API.
func (c *Call) notTranslatableLocked() *llmapi.Error {
	if c.translation == nil {
		return errEditedMeanwhile
	}
	var obstacles []translate.Obstacle
	apisOf := map[translate.Obstacle][]string{}
	for _, target := range c.asked.Service.Targets() {
		if c.apiAtLocked(target.Endpoint) != "" {
			continue
		}
		for _, api := range target.Endpoint.APIs {
			if !translate.Knows(api) {
				continue
			}
			obstacle := *c.translation.ObstacleTo(api)
			if apisOf[obstacle] == nil {
				obstacles = append(obstacles, obstacle)
			}
			if !slices.Contains(apisOf[obstacle], string(api)) {
				apisOf[obstacle] = append(apisOf[obstacle], string(api))
			}
		}
	}
	err := &llmapi.Error{Status: http.StatusBadRequest, Code: string(admission.NotTranslatable)}
	err.Message = admission.NotTranslatable.Refusal(c.asked.Service.Name) + "."
	for _, obstacle := range obstacles {
		err.Param = cmp.Or(err.Param, obstacle.Field)
		err.Message += fmt.Sprintf(" For the %s API, %s.", strings.Join(apisOf[obstacle], " or "), &obstacle)
	}
	return err
}

// Written is a request as one lane gets it.
type Written struct {
	Path string
	Body []byte
}

// TranslateFirst is Translate for the lane that Prepare has guessed, which may be nil. Envoy will then have only
// the translation, so the call keeps body, in the memory that keep returns.
func (c *Call) TranslateFirst(lane *catalog.Lane, body []byte, keep func([]byte) []byte) *Written {
	if lane == nil || lane.Endpoint == nil || lane.Endpoint.Speaks(c.request.API) {
		return nil
	}
	written := c.Translate(lane, body)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.translation.original = keep(body)
	return written
}

// ClientsBody returns the body that an attempt starts from, given the one that Envoy has. isOther is set
// if that is another.
func (c *Call) ClientsBody(envoys []byte) (body []byte, isOther bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.translation == nil || c.translation.original == nil {
		return envoys, false
	}
	return c.translation.original, true
}

// Translate returns the request for a lane of another API, or nil if the lane speaks the client's.
func (c *Call) Translate(lane *catalog.Lane, body []byte) *Written {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isTranslatedLocked(lane) {
		return nil
	}
	if c.routed.Load() {
		// Envoy has dropped this attempt, and the client's body is gone.
		return &Written{}
	}
	e := lane.Endpoint
	to := translate.Lane{
		Target:                lane.TargetFor(c.apiAtLocked(e)),
		MaxOutput:             admission.MaxOutputOf(e.Model),
		RefusesMaxTokens:      e.Provider.RefusesMaxTokens,
		TakesTemplateSettings: e.Provider.TakesTemplateSettings,
		CountsBareRequest:     e.Provider.CountsBareRequest,
	}
	if claims := c.claims; claims != nil {
		to.IsForeign = func(key llmapi.StateKey) bool { return claims.IsForeign(key, e) }
	}
	var written Written
	written.Path, written.Body, c.translation.written = translate.Write(c.request, body, to)
	return &written
}

// apiHeadersLocked adds to those of HeadersFor the header that a lane's API demands, and that a client
// of another does not send.
func (c *Call) apiHeadersLocked(lane *catalog.Lane, remove []string, set []Header) ([]string, []Header) {
	if c.translation == nil {
		return remove, set
	}
	if c.translation.addedHeader != "" {
		remove = append(remove, c.translation.addedHeader)
	}
	if name, value := c.apiAtLocked(lane.Endpoint).DemandedHeader(); name != "" && c.isTranslatedLocked(lane) {
		set, c.translation.addedHeader = append(set, Header{name, value}), name
	}
	return remove, set
}
