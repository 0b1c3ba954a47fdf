package admission

import (
	"strings"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// The reasons that follow from stored state.
const (
	StateElsewhere   Reason = "state_elsewhere"
	StateUnavailable Reason = llmapi.CodeStateUnavailable
	StateNotFound    Reason = llmapi.CodeStateNotFound
	ResponseNotFound Reason = llmapi.CodeResponseNotFound
)

// ThinkingLeftOn is the reason of a translated call that asked for no thinking, at a model that may think all the same.
const ThinkingLeftOn Reason = "thinking_left_on"

// omissionPhrases word what a request has lost on the way to its lane. A call's reasons end with those.
var omissionPhrases = map[llmapi.Omission]string{
	llmapi.OmittedReasoning: "reasoning from another account or model was left out",
	llmapi.OmittedItemIDs:   "items from another account or model were sent without their ids",
	llmapi.OmittedThinking:  "thinking was turned off for the turn",

	llmapi.Omission(ThinkingLeftOn): "thinking was not turned off, though the call asked for that",
}

// SplitReasons divides a call's reasons, which have commas between, into those for where it went and the
// phrases for what was left out of it there.
func SplitReasons(reasons string) (routing string, omitted []string) {
	for routing = reasons; routing != ""; {
		comma := strings.LastIndexByte(routing, ',')
		phrase, isOmission := omissionPhrases[llmapi.Omission(routing[comma+1:])]
		if !isOmission {
			break
		}
		routing, omitted = routing[:max(comma, 0)], append([]string{phrase}, omitted...)
	}
	return routing, omitted
}
