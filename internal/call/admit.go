package call

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// Prepare checks that the caller may make req, and returns the lane that is likely to come first:
// nil when the call is likely to be refused, or must be trimmed for that lane and a later one may want it whole.
// conversation is called only if the service follows those, or has a pool.
func (c *Call) Prepare(
	req *llmapi.Request, choice admission.Choice, conversation func() llmapi.Conversation,
) (*catalog.Lane, *Response) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.phase != reading {
		return nil, outOfOrder()
	}
	c.request, c.api = req, req.API
	if req.Op == llmapi.ManageState && req.Service == "" {
		if err := c.chooseServiceLocked(); err != nil {
			return nil, c.refuseLocked(req.API, err)
		}
		req = c.request
	}
	service := serviceOf(req, c.catalog)
	if service == nil {
		return nil, c.refuseLocked(req.API, UnknownService(req.Service))
	}
	c.asked = admission.Request{
		Catalog: c.catalog, Service: service, Caller: c.asked.Caller, API: req.API, Queries: req.Queries,
		Input: req.Input, MostInput: req.MostInput, OpenEnded: req.OpenEnded, MostUses: req.MostUses,
		Prompts: req.Prompts, MaxOutput: req.MaxOutput, Choices: req.Choices,
		Free:     req.Op == llmapi.CountTokens || req.Op == llmapi.ManageState,
		Tierless: !req.HasTier(), Tier: req.Tier, Choice: choice, Seed: rand.Uint64(),
	}
	// A name's addresses can make a pool of an endpoint at any time, so the catalog cannot say which are.
	if service.FollowsConversations() || c.registry.pools.Serves(service) {
		c.asked.Conversation = conversation()
		c.asked.Seed = c.registry.engine.Seed(time.Now(), c.asked.Caller, c.asked.Conversation)
	}
	c.followAPILocked()
	if err := c.followStateLocked(); err != nil {
		return nil, c.refuseLocked(req.API, err)
	}

	// A guess that turns out wrong costs only a second rewrite.
	t := &c.ticket
	c.registry.engine.Explain(time.Now(), c.asked, t)
	if t.Refusal.Reason == admission.NotPermitted {
		return nil, c.refuseForLocked(t.Refusal)
	}
	if !service.Serves(req.API) {
		return nil, c.refuseLocked(req.API, notSpoken(service, req.API))
	}
	c.phase, c.tierAsked = prepared, cmp.Or(t.Tier, t.Steps[0].Lane.Tier)
	switch {
	case t.Admitted() && !c.mustTrimLocked(t.Lane()):
		c.guessed = t.Lane()
		return c.guessed, nil
	case t.Refusal.Forbidden, c.isRefusedForTranslationLocked(t.Refusal):
		// Neither a configured 0 nor the request itself needs a second look.
		return nil, c.refuseForLocked(t.Refusal)
	}
	return nil, nil
}

func notSpoken(service *catalog.Service, api llmapi.API) *llmapi.Error {
	const format = "The service %q does not speak the %s API, nor one to which that can be translated."
	return &llmapi.Error{
		Status: http.StatusBadRequest, Code: string(admission.APIUnsupported),
		Message: fmt.Sprintf(format, service.Name, api),
	}
}

// Routing is what Envoy needs to know of an admitted call.
type Routing struct {
	Service *catalog.Service
	// Ladder has a lane for each try, so a pool is in it once for each replica.
	Ladder []*catalog.Lane
	// Affinity chooses the call's replica in a pool. It is 0 if any will do.
	Affinity uint64
	// Watch is the value of guard.HeaderWatch, or empty for a ladder of one lane.
	Watch string
	// FirstTokenTimeout is 0 unless the call is a stream on a service that has one.
	FirstTokenTimeout time.Duration
	// Misguessed is set if the request may be marked as written for a lane that is not the first. That
	// lane's attempt would then go without Attempt, and so without being admitted.
	Misguessed bool
}

// Admit makes the one decision, and waits for a slot if it must.
func (c *Call) Admit(ctx context.Context) (Routing, *Response) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.phase != prepared {
		return Routing{}, outOfOrder()
	}
	if err := c.followEditsLocked(); err != nil {
		return Routing{}, c.refuseLocked(c.api, err)
	}
	t := &c.ticket
	c.registry.engine.Admit(time.Now(), c.asked, t)
	c.gauges, c.shadowRule = readGauges(t), t.Shadow.Rule()
	if t.Queued {
		t.Wait(ctx)
	}
	if t.Queued {
		// The wait ended with ctx.
		return Routing{}, c.leaveQueueLocked()
	}
	if !t.Admitted() {
		return Routing{}, c.refuseForLocked(t.Refusal)
	}

	c.phase = dispatched
	routing := Routing{Service: t.Service, Ladder: c.planTriesLocked()}
	c.attempts = make([]attempt, 0, len(t.Ladder))
	c.beginAttemptLocked()
	routing.Watch, routing.Affinity = c.watchLocked(), c.affinityLocked()
	routing.FirstTokenTimeout = c.firstTokenTimeoutLocked()
	routing.Misguessed = c.guessed != nil && c.guessed.ID != t.Lane().ID
	return routing, nil
}

// followEditsLocked looks the caller and the service up again if the catalog has changed. A client may
// keep its request open for minutes, and must not keep a revoked key or escape a new budget that way.
func (c *Call) followEditsLocked() *llmapi.Error {
	inForce := c.registry.Catalog()
	if inForce == c.asked.Catalog {
		return nil
	}
	caller, err := c.credential.Resolve(inForce)
	if err != nil {
		return err
	}
	service := serviceOf(c.request, inForce)
	if service == nil {
		return UnknownService(c.request.Service)
	}
	if !service.Serves(c.api) {
		return notSpoken(service, c.api)
	}
	c.asked.Catalog, c.asked.Caller, c.asked.Service = inForce, caller, service
	c.followAPILocked()
	return c.followStateLocked()
}

// leaveQueueLocked ends a call whose client has left while it waited for its first slot.
func (c *Call) leaveQueueLocked() *Response {
	c.ticket.GiveUp(time.Now())
	refusal := c.refuseForLocked(c.ticket.Refusal)
	c.result.status, c.result.ending = statusClientLeft, ledger.ClientLeft
	return refusal
}

// watchLocked returns what the guard must look out for on the present attempt: nothing on the last try.
func (c *Call) watchLocked() string {
	if c.onLastLaneLocked() && !c.presentPoolLocked().hasMore() {
		return ""
	}
	// Envoy takes what the guard holds for silence, so a hold must end well within idle_timeout.
	hold := min(guard.LongestHold, c.ticket.Service.IdleTimeout/2)
	if timeout := c.firstTokenTimeoutLocked(); timeout > 0 {
		// Envoy keeps to the timeout only while the response is held, so the hold outlasts it.
		hold = timeout + guard.LongestHold
	}
	return guard.Watch{API: c.request.WatchedAs(c.apiAtLocked(c.ticket.Lane().Endpoint)), Hold: hold}.String()
}

func (c *Call) onLastLaneLocked() bool { return c.ticket.Position() == len(c.ticket.Ladder)-1 }

// firstTokenTimeoutLocked is 0 unless the call is a stream on a service that has one.
func (c *Call) firstTokenTimeoutLocked() time.Duration {
	if !c.request.Stream {
		return 0
	}
	return c.ticket.Service.FirstTokenTimeout
}
