package explain

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/render/table"
)

// Story is what happened to one call.
type Story struct {
	Sentences []string    `json:"story"`
	Call      ledger.Call `json:"call"`
}

// Tell returns the story of a row of the ledger.
func Tell(c ledger.Call) *Story {
	s := &Story{Call: c}
	caller, service := cmp.Or(c.Principal, "an unknown caller"), cmp.Or(c.Service, "no known service")
	switch {
	case c.API == "" && c.RefusedFor != "":
		service = c.RefusedFor
	case c.RefusedFor != "":
		service = cmp.Or(c.Service, "the "+c.API+" API")
	case c.Service == "" && c.ModelAsked != "":
		service = c.ModelAsked + ", which is no known service"
	case c.ModelAsked != "" && c.ModelAsked != c.Service:
		service += " by the name " + c.ModelAsked
	}
	s.say("On %s UTC, %s called %s.", c.Time.UTC().Format(time.DateTime), caller, service)
	if c.Repeats > 0 {
		s.say("Its row also counts %s more like it, which have no rows of their own.", table.Count(c.Repeats))
	}
	if c.Ending == ledger.Refused {
		cause := admission.Cause{Reason: admission.Reason(c.Reason), Forbidden: c.Status == http.StatusForbidden}
		s.say("Spillway refused it with status %d: %s.", c.Status, withRule(cause.Phrase(), c.Rule))
		if c.API != "" && c.RefusedFor != "" {
			s.say("The fault was in its header %s.", c.RefusedFor)
		}
		s.say("It used no allowance and cost nothing.")
		return s
	}
	s.route()
	s.ending()
	if c.ShadowRule != "" {
		s.say("The shadow limit %s would have refused it.", c.ShadowRule)
	}
	if !llmapi.API(c.API).IsTokenless() {
		s.bill()
	}
	return s
}

// WriteText writes the story for a terminal.
func (s *Story) WriteText(w io.Writer) error {
	var page table.Page
	for _, sentence := range s.Sentences {
		page.Say("%s", sentence)
	}
	return page.Write(w)
}

func (s *Story) say(format string, args ...any) {
	s.Sentences = append(s.Sentences, fmt.Sprintf(format, args...))
}

func (s *Story) route() {
	c := &s.Call
	for i, a := range c.Attempts {
		verb, answer := "It went to", fmt.Sprintf("answered %d", a.Status)
		if i > 0 {
			verb = "Next it went to"
		}
		if a.Status == 0 {
			answer = "gave no answer"
		} else if a.Status == http.StatusOK && i < len(c.Attempts)-1 {
			answer += " but failed before any output"
		}
		s.say("%s %s, which %s.", verb, laneName(a.Endpoint, a.Tier), answer)
	}
	routing, omitted := admission.SplitReasons(c.Reason)
	if admission.IsDiverted(routing, len(c.Offers())) {
		s.diversion(withRule(phrase(routing), c.Rule))
	}
	if len(omitted) > 0 {
		s.say("So that the endpoint could take it, %s.", strings.Join(omitted, ", and "))
	}
}

func (s *Story) diversion(why string) {
	c := &s.Call
	switch {
	case c.Spilled:
		s.say("It spilled from reserved capacity to %s: %s.", c.Tier, why)
	case c.Tier != "" && c.TierAsked != "" && c.Tier != c.TierAsked:
		s.say("It was meant for %s and ran as %s: %s.", c.TierAsked, c.Tier, why)
	default:
		s.say("It was not served on its first lane: %s.", why)
	}
}

func (s *Story) ending() {
	c, took := &s.Call, duration(s.Call.LatencyMS)
	switch {
	case c.Ending == ledger.Complete && c.Stream && c.FirstTokenMS > 0:
		s.say("The answer began after %s and was complete after %s.", duration(c.FirstTokenMS), took)
	case c.Ending == ledger.Complete:
		s.say("The answer was complete after %s.", took)
	case c.Ending == ledger.ClientLeft:
		s.say("The client left after %s, before the answer was complete.", took)
	case c.Ending == ledger.UpstreamCut:
		s.say("The answer was broken off on the provider's side after %s.", took)
	case c.Status == http.StatusOK:
		s.say("It failed after %s, with an error inside the answer.", took)
	default:
		s.say("It failed after %s, with status %d.", took, c.Status)
	}
}

func (s *Story) bill() {
	c := &s.Call
	if c.InputTokens+c.OutputTokens == 0 && len(c.Uses) == 0 {
		s.say("It used no tokens and cost nothing.")
		return
	}
	source := "by the provider's count"
	if c.Estimated {
		source = "by Spillway's estimate, since the provider's count did not arrive"
	}
	s.say("It used %s input tokens (%s cached) and %s output tokens, %s.",
		table.Count(c.InputTokens), table.Count(c.CachedInputTokens), table.Count(c.OutputTokens), source)
	switch {
	case c.Tier == string(billing.Reserved) && c.Cost != nil && c.Cost.IsPositive():
		s.say("Reserved or owned capacity covered its own model's tokens. The rest cost %s %s.", c.Cost, c.Currency)
	case c.Tier == string(billing.Reserved):
		s.say("Reserved or owned capacity covered it, so it cost nothing per token.")
	case c.Cost == nil:
		s.say("Its cost is not known, since the endpoint had no price.")
	default:
		s.say("It cost %s %s at the %s price.", c.Cost, c.Currency, c.Tier)
	}
	if len(c.Unpriced) > 0 {
		s.say("There was no price for %s, so the invoice may differ.", strings.Join(c.Unpriced, " or "))
	}
}
