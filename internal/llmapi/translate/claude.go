package translate

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// This file has the rules of Anthropic's models, which hold in the Messages API and in Converse alike.

func (w *writer) temperatureUpToOne(r *request) {
	if r.temperature.float() > 1 {
		w.item(`"temperature":1`)
	} else {
		w.optional("temperature", r.temperature)
	}
}

// maxTokensAt returns the call's maximum, or the lane's if it has none.
func (r *request) maxTokensAt(l *lane) int64 {
	if r.maxTokens == nil {
		return l.MaxOutput
	}
	return int64(min(r.maxTokens.float(), 1<<40))
}

// claudeWithBudget matches the models up to Claude 4.5, which take a thinking budget. Later ones take an effort.
var claudeWithBudget = regexp.MustCompile(`claude-(3|[a-z]+-4([-.][015]\b|-20|@|$))`)

// claudeThinking writes the member "thinking". It reports whether the model is to think, and any effort to ask for.
func (w *writer) claudeThinking(r *request, l *lane) (thinks bool, effort string) {
	if least := r.reasoning.least; r.reasoning.isOff {
		if least.claudeType != "" {
			w.key("thinking").raw("{").optionalText("type", text(least.claudeType)).raw("}")
		}
		// A model that gets an effort here is one that always thinks.
		return least.effort != "", least.effort
	}

	const leastBudget, usualBudget = 1024, 8192
	maxTokens := r.maxTokensAt(l)
	// Anthropic refuses to think when a tool is forced, or in the middle of a turn that began without it.
	isForced := len(r.tools) > 0 && (r.toolChoice == chooseAny || r.toolChoice == chooseNamed)
	thinks = r.reasoning.isOn && !isForced && !continuesUnsignedTurn(r.parts, l.API)

	if thinks && claudeWithBudget.Match(l.model) {
		// The budget is part of the maximum, and must leave room for an answer.
		budget := max(leastBudget, min(cmp.Or(r.reasoning.asBudget(), usualBudget), maxTokens/2))
		thinks = budget < maxTokens
		if thinks {
			w.item(`"thinking":{"type":"enabled","budget_tokens":`).int(budget).raw("}")
		}
	} else if thinks {
		w.item(`"thinking":{"type":"adaptive"`)
		if r.reasoning.wantsSummary {
			w.item(`"display":"summarized"`)
		}
		w.raw("}")
		effort = r.reasoning.asEffort()
	}
	if effort == "minimal" {
		effort = "low"
	}
	return thinks, effort
}

// continuesUnsignedTurn reports whether the model has spoken since the user last did, with no thinking of Claude's.
func continuesUnsignedTurn(parts []part, api llmapi.API) bool {
	hasSpoken := false
	for i, p := range slices.Backward(parts) {
		if p.isSignedBy(api) {
			return false
		}
		// What a user adds to a tool's result is part of the same turn.
		if p.role == roleUser && p.opens && (i == 0 || parts[i-1].role != roleTool) {
			break
		}
		hasSpoken = hasSpoken || p.role == roleAssistant
	}
	return hasSpoken
}

// mostCacheMarks is Anthropic's limit. The last ones are kept, since they cover the most.
const mostCacheMarks = 4

func (r *request) cacheMarks() (count int) {
	add := func(mark cacheMark) {
		if mark != noCache {
			count++
		}
	}
	add(r.cache)
	for i := range r.tools {
		add(r.tools[i].cache)
	}
	for i := range r.parts {
		add(r.parts[i].cache)
	}
	return count
}
