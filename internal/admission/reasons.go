package admission

import (
	"cmp"
	"fmt"
	"strings"
)

// Reason is the word that a response, the ledger and metrics give for a refusal, for a lane passed over,
// or for a tier other than the one asked for.
type Reason string

// The reasons that admission gives.
const (
	NotPermitted        Reason = "not_permitted"
	RateLimited         Reason = "rate_limited"
	BatchTooLarge       Reason = "batch_too_large"
	BudgetSpent         Reason = "budget_spent"
	BudgetHeld          Reason = "budget_held"
	ModelUnpriced       Reason = "model_unpriced"
	NoCoverage          Reason = "no_coverage"
	ReservedExhausted   Reason = "reserved_exhausted"
	ShareExhausted      Reason = "share_exhausted"
	ReservedForWarm     Reason = "reserved_for_warm"
	PriorityExhausted   Reason = "priority_exhausted"
	PriorityUnsupported Reason = "priority_unsupported"
	PriorityNotEntitled Reason = "priority_not_entitled"
	FlexUnsupported     Reason = "flex_unsupported"
	EndpointExhausted   Reason = "endpoint_exhausted"
	EndpointBusy        Reason = "endpoint_busy"
	LaneResting         Reason = "lane_resting"
	LadderFull          Reason = "ladder_full"
	APIUnsupported      Reason = "api_unsupported"
	NotTranslatable     Reason = "not_translatable"
	CallerChoice        Reason = "caller_choice"
)

// The reasons that arise before admission, or from a provider's answer.
const (
	KeyExpired          Reason = "key_expired"
	KeyRevoked          Reason = "key_revoked"
	KeyLapsed           Reason = "key_lapsed"
	ModelNotFound       Reason = "model_not_found"
	RequestTooLarge     Reason = "request_too_large"
	LanesBusy           Reason = "lanes_busy"
	Upstream429         Reason = "upstream_429"
	UpstreamError       Reason = "upstream_error"
	UpstreamUnreachable Reason = "upstream_unreachable"
	UpstreamAccount     Reason = "upstream_account"
	WindowTooSmall      Reason = "window_too_small"
	TierRefused         Reason = "tier_refused"
	ProviderDowngraded  Reason = "provider_downgraded"
	ProviderUpgraded    Reason = "provider_upgraded"
	ProviderSpilled     Reason = "provider_spilled"
)

// wording is a reason in words.
type wording struct {
	// phrase is a clause of an explanation.
	phrase string
	// refusal is what a refused caller is told, with %q for the service. It is empty for a reason that
	// refuses nothing, or whose message needs more than the service.
	refusal string
}

var wordings = map[Reason]wording{
	NotPermitted: {
		phrase:  "the caller may not query the service",
		refusal: "You may not query the service %q",
	},
	BudgetSpent: {
		phrase:  "a budget is spent, which closes the lanes that cost money",
		refusal: "A budget that covers this call to the service %q is spent",
	},
	BudgetHeld: {
		phrase: "what is left of a budget is held for running calls",
		refusal: "What is left of a budget that covers this call to the service %q " +
			"is held for calls that are still running",
	},
	ModelUnpriced: {
		phrase:  "the model asked for has no price, so a budget could not count the call",
		refusal: "The service %q has no price for this model, so a budget that covers the call could not count it",
	},
	NoCoverage: {
		phrase:  "no reservation is active",
		refusal: "The service %q has no active reservation, and no fallback with room",
	},
	ReservedExhausted: {
		phrase:  "the reserved throughput is used up",
		refusal: "The reserved throughput of the service %q is used up, and it has no fallback with room",
	},
	ShareExhausted: {
		phrase:  "the caller's share of the reserved throughput is used up, and there is too little to borrow",
		refusal: "Your share of the reserved throughput of the service %q is used up, and it has no fallback with room",
	},
	PriorityExhausted: {
		phrase:  "the priority capacity is used up",
		refusal: "The priority capacity of the service %q is used up",
	},
	EndpointExhausted: {
		phrase:  "the endpoint's pay-per-token capacity is used up",
		refusal: "The pay-per-token capacity of the service %q is used up",
	},
	EndpointBusy: {
		phrase:  "the endpoint is running as many calls as it may",
		refusal: "The service %q is running as many calls as it may",
	},
	APIUnsupported: {
		phrase:  "the endpoint does not speak the call's API",
		refusal: "No lane of the service %q that this call may use speaks its API",
	},
	NotTranslatable: {
		phrase:  "the call has something that cannot be translated to the endpoint's API",
		refusal: "The service %q can take this call only in another API, to which it cannot be translated",
	},
	CallerChoice: {
		phrase:  "the caller asked for another kind of capacity",
		refusal: "The service %q has no lane of the capacity that x-spillway-capacity asks for",
	},
	StateElsewhere: {
		phrase:  "the stored state that the call names is at another account",
		refusal: "No lane of the service %q that this call may use is at the account with the stored state that it names",
	},
	StateUnavailable:    {phrase: "the stored state that it names could not be looked up"},
	StateNotFound:       {phrase: "it named stored state that is not the caller's"},
	ResponseNotFound:    {phrase: "it named a previous response that is not the caller's"},
	ReservedForWarm:     {phrase: "the reservation is short, and what is left is kept for conversations that are cached there"},
	RateLimited:         {phrase: "a rate limit is used up"},
	BatchTooLarge:       {phrase: "the batch has more requests than a shared rate limit allows"},
	PriorityUnsupported: {phrase: "the endpoint has no priority tier for this API"},
	PriorityNotEntitled: {phrase: "the caller may not ask for priority"},
	FlexUnsupported:     {phrase: "the service has no flex tier at this endpoint for this API"},
	LaneResting:         {phrase: "the lane is resting after a failure"},
	LadderFull:          {phrase: "the call has as many destinations as it may try"},
	KeyExpired:          {phrase: "its key had expired"},
	KeyRevoked:          {phrase: "its key had been revoked"},
	KeyLapsed:           {phrase: "its key had lapsed, since its owner had not signed in for too long"},
	ModelNotFound:       {phrase: "there is no service of that name"},
	RequestTooLarge:     {phrase: "the request is larger than max_request_size"},
	LanesBusy:           {phrase: "one lane had no room for now, and the others could not take the call"},
	Upstream429:         {phrase: "a provider answered 429"},
	UpstreamError:       {phrase: "a provider answered with an error"},
	UpstreamUnreachable: {phrase: "a provider could not be reached"},
	UpstreamAccount:     {phrase: "a provider refused the gateway's account, or lacks the model"},
	WindowTooSmall:      {phrase: "the call was too large for a lane's model"},
	TierRefused:         {phrase: "a provider refused the tier for this model or account"},
	ProviderDowngraded:  {phrase: "the provider served it at a lower tier"},
	ProviderUpgraded:    {phrase: "the provider served it at a higher tier"},
	ProviderSpilled:     {phrase: "the provider itself spilled it to pay-per-token"},
}

// zeroWordings take the place of wordings where the setting behind a reason is 0, so that nothing was used up.
var zeroWordings = map[Reason]wording{
	RateLimited: {phrase: "a rate limit of 0 allows nothing"},
	BudgetSpent: {
		phrase:  "a budget of 0 closes the lanes that cost money",
		refusal: "A budget of 0 covers this call to the service %q, and allows no call that costs money",
	},
	ReservedExhausted: noCapacity,
	PriorityExhausted: noCapacity,
	EndpointExhausted: noCapacity,
	EndpointBusy:      noCapacity,
}

var noCapacity = wording{
	phrase:  "a capacity of 0 allows nothing",
	refusal: "The capacity that this call needs of the service %q is set to 0",
}

// Phrase returns the reason as a clause of an explanation. Any other error code is spelt out as it is.
func (r Reason) Phrase() string {
	if w, known := wordings[r]; known {
		return w.phrase
	}
	return strings.ReplaceAll(string(r), "_", " ")
}

// Refusal returns what a caller is told whose call to service is refused for the reason, with no full stop.
func (r Reason) Refusal(service string) string {
	return Cause{Reason: r}.Refusal(service)
}

// Phrase is that of the cause's reason, or says that the setting behind it is 0.
func (c Cause) Phrase() string { return cmp.Or(c.wording().phrase, c.Reason.Phrase()) }

// Refusal is that of the cause's reason, or says that the setting behind it is 0.
func (c Cause) Refusal(service string) string {
	if format := c.wording().refusal; format != "" {
		return fmt.Sprintf(format, service)
	}
	return fmt.Sprintf("The service %q refuses this call, since %s", service, c.Phrase())
}

func (c Cause) wording() wording {
	if w, canBeZero := zeroWordings[c.Reason]; canBeZero && c.Forbidden {
		return w
	}
	return wordings[c.Reason]
}

// IsDiverted reports whether a call left its first lane or tier. It takes the routing that SplitReasons gives, and
// the number of lanes that the call was offered to. One whose only lane failed has that failure as its reason.
func IsDiverted(routing string, lanes int) bool {
	first, _, _ := strings.Cut(routing, ",")
	isFailure := strings.HasPrefix(first, "upstream_") || Reason(first) == LanesBusy
	return first != "" && (lanes > 1 || !isFailure)
}
