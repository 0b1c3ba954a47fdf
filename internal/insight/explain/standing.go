// Package explain says why a call goes, or went, where it does. It asks the admission decision and
// has no rules of its own. What it returns is fit for the caller to see: it names no upstream
// address, no key and no other caller.
package explain

import (
	"cmp"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/bucket"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// Question is a call that a caller might make.
type Question struct {
	Caller  *catalog.Principal
	Service *catalog.Service
	// Name is the one that the call asks for. Default: the service's own.
	Name string
	// API defaults to one that the service speaks.
	API llmapi.API
	// Tier is priority or flex, if the call asks for one.
	Tier   billing.Tier
	Choice admission.Choice
	// Session is the key of the call's conversation. Without one, the call begins a new conversation.
	Session string
}

// Standing is what would happen to a caller's next call. For one who may not query the service it
// has only the refusal.
type Standing struct {
	Principal string   `json:"principal"`
	Groups    []string `json:"groups"`
	Workspace string   `json:"workspace"`
	Service   string   `json:"service"`
	// ModelAsked is set where the call names the service by an alias or through a pattern.
	ModelAsked string     `json:"model_asked,omitempty"`
	API        llmapi.API `json:"api,omitempty"`
	At         time.Time  `json:"at"`
	Currency   string     `json:"currency"`
	Permitted  bool       `json:"permitted"`
	// Refusal is null when the call would be admitted on at least one of the ladders.
	Refusal *Cause `json:"refusal"`
	// Shadow is the shadow limit that would have refused an admitted call.
	Shadow     *Cause      `json:"shadow"`
	Precedence *Precedence `json:"precedence"`
	Buckets    []Bucket    `json:"buckets"`
	// Ladders has one ladder for each destination that the call could be given. One whose calls would go
	// to other destinations has a ladder for each of those, and so has one that only some would yield to warm
	// conversations. A call in a session has one ladder.
	Ladders []Ladder `json:"ladders"`
}

// Cause is why a call is refused or a lane passed over.
type Cause struct {
	Reason  admission.Reason `json:"reason"`
	Rule    string           `json:"rule"`
	Message string           `json:"message"`
	// RetryAfterMS is the time until there is room if nobody else spends, or null when waiting will not tell.
	RetryAfterMS *int64 `json:"retry_after_ms"`
}

// Ladder is the lanes of a part of the calls. The order of the destinations after the one that serves differs
// from call to call, and is given as it is most often.
type Ladder struct {
	Percent float64 `json:"percent"`
	Refusal *Cause  `json:"refusal"`
	// Queued is set when the call would wait for a slot on its first lane.
	Queued bool   `json:"queued"`
	Lanes  []Lane `json:"lanes"`
}

// Lane is one step of a ladder. Endpoint and Tier are empty for an MCP server.
type Lane struct {
	Endpoint string       `json:"endpoint"`
	Tier     billing.Tier `json:"tier"`
	// Serves is set for the lane that the call would go to first.
	Serves     bool   `json:"serves"`
	PassedOver *Cause `json:"passed_over"`
	// Warm is set where the call's conversation had its last turn, in a service that spills from a reservation.
	Warm bool `json:"warm,omitempty"`
	// Downgrade says why a call that asks for priority or flex does not have that lane here.
	Downgrade admission.Reason `json:"downgrade,omitempty"`
}

// Ask returns how q stands with engine at now. It takes nothing from any bucket. Where a fleet shares
// the buckets, it waits for their store.
func Ask(c *catalog.Catalog, engine *admission.Engine, now time.Time, q Question) *Standing {
	s := &Standing{
		Principal: q.Caller.ID, Groups: append([]string{}, q.Caller.Groups...), Workspace: q.Caller.Workspace,
		Service: q.Service.Name, At: now.UTC(), Currency: c.Currency, Buckets: []Bucket{}, Ladders: []Ladder{},
	}
	if q.Name != q.Service.Name {
		s.ModelAsked = q.Name
	}
	request := admission.Request{
		Catalog: c, Service: q.Service, Caller: q.Caller, API: cmp.Or(q.API, q.Service.UsualAPI()),
		Queries: 1, Input: 1, MaxOutput: -1, Tier: q.Tier, Choice: q.Choice,
	}
	if q.Session != "" && q.Service.FollowsConversations() {
		request.Conversation = llmapi.ConversationWithKey([]byte(q.Session))
		request.Seed = engine.Seed(now, q.Caller, request.Conversation)
	}
	outcomes := engine.ExplainEach(now, request)
	refusal := outcomes[0].Ticket.Refusal
	s.Refusal = causeOf(refusal)
	if refusal.Reason == admission.NotPermitted {
		return s
	}
	s.Permitted, s.API = true, request.API
	s.Precedence = precedenceOf(&q.Service.Limits, q.Caller)
	for _, outcome := range outcomes {
		t := outcome.Ticket
		s.Ladders = append(s.Ladders, ladderOf(t, outcome.Percent))
		s.addBuckets(t.Buckets(), now)
		if t.Admitted() {
			s.Refusal, s.Shadow = nil, causeOf(t.Shadow)
		}
	}
	return s
}

func ladderOf(t *admission.Ticket, percent float64) Ladder {
	l := Ladder{Percent: percent, Refusal: causeOf(t.Refusal), Queued: t.Queued}
	for i := range t.Steps {
		step := &t.Steps[i]
		lane := Lane{
			Tier:       step.Lane.Tier,
			Serves:     t.Admitted() && t.Ladder[0] == i,
			Warm:       t.IsWarmOn(step),
			PassedOver: causeOf(step.Skip),
			Downgrade:  step.Downgrade,
		}
		if e := step.Lane.Endpoint; e != nil {
			lane.Endpoint = e.Name
		}
		l.Lanes = append(l.Lanes, lane)
	}
	return l
}

func causeOf(c admission.Cause) *Cause {
	if c.Reason == "" {
		return nil
	}
	cause := &Cause{Reason: c.Reason, Rule: c.Rule(), Message: c.Phrase()}
	if c.Wait > 0 && c.Wait != bucket.Never {
		cause.RetryAfterMS = new((c.Wait + time.Millisecond - 1).Milliseconds())
	}
	return cause
}
