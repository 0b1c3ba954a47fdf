package admission

import (
	"cmp"
	"math"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/catalog"
)

const (
	// MaxHold keeps a call that its provider rejects, and so is free, from locking others out.
	MaxHold = 200_000
	// firstOutput stands in for the mean output of a caller who has finished no call yet.
	firstOutput = 256
	// These stand in for the window sizes of a model that states none.
	defaultMaxInput, defaultMaxOutput = 200_000, 32_000
	// No model's windows are larger than these. They bound what a call claims of a model that states none.
	largestMaxInput, largestMaxOutput = 10_000_000, 1_000_000
)

func (r *Request) choices() int64 { return max(1, r.Choices) }

// predictUsage notes what the call is likely to use, going by the caller's recent calls to the service.
func (t *Ticket) predictUsage() {
	if t.MaxOutput == 0 {
		return
	}
	perChoice := float64(firstOutput)
	if h, ok := t.engine.histories.Load(t.historyKey()); ok {
		perChoice, t.cachedShare = h.output.value(), h.cachedShare()
	}
	t.likelyOutput = int64(math.Ceil(perChoice)) * t.choices()
	if t.MaxOutput > 0 {
		t.likelyOutput = min(t.likelyOutput, t.MaxOutput)
	}
}

// hold is the likely usage, capped by MaxHold and by the capacity of the caller's own TPM bucket.
func (t *Ticket) hold() billing.Usage {
	most := int64(MaxHold)
	if payer := t.limits.payers[callerTokens]; payer != none {
		most = int64(min(MaxHold, t.entries[payer].Limit.Capacity))
	}
	return t.likelyUsage(t.GuessedInput(), most)
}

// likelyUsage is what a call with this input is likely to use, up to most tokens in all.
func (t *Ticket) likelyUsage(input, most int64) billing.Usage {
	input = min(input, most)
	return billing.Usage{
		Input:       input,
		CachedInput: int64(t.cachedShare * float64(input)),
		Output:      min(t.likelyOutput, most-input),
	}
}

// GuessedInput is the estimated input, up to what the model of the present lane can take.
func (t *Ticket) GuessedInput() int64 {
	e := t.Lane().Endpoint
	if e == nil {
		return 0
	}
	return min(t.Input, cmp.Or(e.Model.MaxInputTokens, defaultMaxInput))
}

// mostInput is all the input that model can bill the call for.
func (r *Request) mostInput(model *catalog.Model) int64 {
	prompts := max(1, r.Prompts)
	input := max(r.Input, r.MostInput)
	if r.OpenEnded {
		input = max(input, cmp.Or(model.MaxInputTokens, defaultMaxInput)*prompts)
	}
	return min(input, cmp.Or(model.MaxInputTokens, largestMaxInput)*prompts)
}

// mostOutput is all the output that the call can have of model.
func (r *Request) mostOutput(model *catalog.Model) int64 {
	if r.MaxOutput < 0 {
		return MaxOutputOf(model) * r.choices()
	}
	return min(r.MaxOutput, cmp.Or(model.MaxOutputTokens, largestMaxOutput)*r.choices())
}

// MaxOutputOf returns the most that a call with no maximum of its own is taken to generate.
func MaxOutputOf(model *catalog.Model) int64 { return cmp.Or(model.MaxOutputTokens, defaultMaxOutput) }
