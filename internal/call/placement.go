package call

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// placement is where and at which tier a call was served, and why there. The response's headers and
// the ledger's row both tell of it.
type placement struct {
	// endpoint is nil, and tier empty, for a call that was refused or went to an MCP server.
	endpoint *catalog.Endpoint
	tier     billing.Tier
	spilled  bool
	// reasons say why the call was refused, or did not get its first lane or the tier that it asked for.
	// Then comes Spillway's error, if the call failed with one, and last what was left out of it.
	reasons []admission.Reason
	// rule is the setting behind the first reason that has one.
	rule string
}

func (c *Call) placementLocked() placement {
	if refusal := c.result.refusal; refusal != nil {
		reason := admission.Reason(cmp.Or(refusal.Reason, refusal.Code))
		return placement{reasons: []admission.Reason{reason}, rule: c.result.rule}
	}
	t := &c.ticket
	if len(c.attempts) == 0 || t.Lane().Endpoint == nil {
		var p placement
		p.add(c.result.failure)
		return p
	}

	p := placement{endpoint: t.Lane().Endpoint}
	serving, attempts := t.Ladder[t.Position()], c.attempts
	for i := range t.Steps[:serving] {
		if skip := t.Steps[i].Skip; skip.Reason != "" {
			p.add(skip.Reason)
			p.rule = cmp.Or(p.rule, skip.Rule())
		} else {
			p.add(attempts[0].failure())
			attempts = attempts[1:]
		}
	}
	p.add(t.Steps[serving].Downgrade)
	tier, why := servedTier(t.Lane().Tier, c.reported)
	p.add(why)
	p.addLast(c.result.failure)
	for _, omission := range c.lastAttemptLocked().omissions {
		p.add(admission.Reason(omission))
	}
	if c.leavesThinkingOnLocked() {
		p.add(admission.ThinkingLeftOn)
	}
	p.tier, p.spilled = tier, t.Spilled(tier)
	return p
}

func (p *placement) add(reason admission.Reason) {
	if reason != "" && !slices.Contains(p.reasons, reason) {
		p.reasons = append(p.reasons, reason)
	}
}

// addLast is add for a reason that comes after the others even if it has arisen before.
func (p *placement) addLast(reason admission.Reason) {
	p.reasons = slices.DeleteFunc(p.reasons, func(earlier admission.Reason) bool { return earlier == reason })
	p.add(reason)
}

// reason is the reasons as a header and the ledger give them.
func (p *placement) reason() string {
	words := make([]string, len(p.reasons))
	for i, reason := range p.reasons {
		words[i] = string(reason)
	}
	return strings.Join(words, ",")
}

// failure says why the call moved on from the attempt.
func (a attempt) failure() admission.Reason {
	switch {
	case a.queued:
		return admission.EndpointBusy
	case a.fault == guard.RateLimited:
		return admission.Upstream429
	case a.status == 0:
		return admission.UpstreamUnreachable
	case a.fault == guard.WindowTooSmall:
		return admission.WindowTooSmall
	case a.fault == guard.TierRefused:
		return admission.TierRefused
	case a.fault.OfAccount():
		return admission.UpstreamAccount
	}
	return admission.UpstreamError
}

// servedTier lets the provider's own report win over the lane's tier. A reserved pool that echoes
// "default" has not spilled, so there only a report that amounts to a spill counts.
func servedTier(lane billing.Tier, reported provider.Report) (billing.Tier, admission.Reason) {
	tier := reported.Tier
	isPerToken := tier != "" && tier != billing.Reserved
	switch {
	case lane == billing.Reserved && reported.OnDemand && isPerToken:
		return tier, admission.ProviderSpilled
	case lane == billing.Reserved && reported.OnDemand:
		return billing.Standard, admission.ProviderSpilled
	case lane == billing.Reserved, !isPerToken, tier == lane:
		return lane, ""
	case tier == billing.Priority, lane == billing.Flex:
		return tier, admission.ProviderUpgraded
	}
	return tier, admission.ProviderDowngraded
}
