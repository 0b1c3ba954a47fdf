package translate

import (
	"bytes"
	"regexp"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// This file carries a client's request for no thinking. No setting is safe for every model of an API: some
// refuse all reasoning settings, and some refuse only "off". So a model gets the least thinking that its name
// shows it to take, and the caller is told unless that is none.

// leastThinking is how to ask one family of models to think as little as it can.
type leastThinking struct {
	// effort is a word of efforts, noEffort, or empty.
	effort string
	// claudeType is the type of Anthropic's member "thinking", or empty.
	claudeType string
	// usesTemplate is set if the model's chat template has the switch enable_thinking.
	usesTemplate bool
	// isOff is set if the model then does not think.
	isOff bool
}

// modelName matches the names that end in pattern, but for a provider's prefix, a date and a version.
func modelName(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[-./:])(` + pattern + `)([-@]20[-\d]+)?(-v\d)?(:.*)?$`)
}

// families are tried in order. A model that is newer than this list falls under its maker's last entry.
var families = []struct {
	name *regexp.Regexp
	leastThinking
}{
	{modelName(`claude-(3|[a-z]+-4).*`), leastThinking{isOff: true}},
	{modelName(`claude-((sonnet|opus)-5|haiku-5[-.]5)`), leastThinking{claudeType: "disabled", isOff: true}},
	{modelName(`claude-sonnet-5[-.]5`), leastThinking{claudeType: "between_tools", isOff: true}},
	{modelName(`claude-[a-z]+-([5-9]|preview).*`), leastThinking{effort: "low"}},

	{modelName(`gpt-[34].*`), leastThinking{isOff: true}},
	// These take one effort only, or no low one.
	{modelName(`(gpt-|o)\d.*-(pro|chat|search|deep-research).*`), leastThinking{}},
	{modelName(`gpt-5(-mini|-nano)?`), leastThinking{effort: "minimal"}},
	{
		modelName(`gpt-(5\.[1-6](-mini|-nano|-sol|-terra|-luna)?|6-(sol|luna)|6\.1-terra)`),
		leastThinking{effort: noEffort, isOff: true},
	},
	{modelName(`gpt-([5-9]|oss).*|o[134](-mini)?`), leastThinking{effort: "low"}},

	{modelName(`gemini-(1\.|2\.0).*`), leastThinking{isOff: true}},
	{modelName(`gemini-2\.5-flash(-lite)?(-preview-\d.*)?`), leastThinking{effort: noEffort, isOff: true}},
	{modelName(`gemini-.*-(image|tts).*`), leastThinking{}},
	{modelName(`gemini-(2\.5-pro|[3-9]|(flash|flash-lite|pro)-latest).*`), leastThinking{effort: "low"}},
}

// hasTemplateSwitch matches the open models that think unless their template is told not to. A name with a
// colon is Ollama's, which has templates of its own.
var hasTemplateSwitch = regexp.MustCompile(`(?i)^[^:]*(qwen-?3|glm-(4\.[5-7]|5)|gemma-?4|nemotron-3)[^:]*$`)

// leastThinkingAt returns what l is known to take. isKnown is unset if its model's name tells nothing.
func leastThinkingAt(l *lane) (least leastThinking, isKnown bool) {
	for _, family := range families {
		if family.name.Match(l.model) {
			return family.inAPI(l), true
		}
	}
	if l.TakesTemplateSettings && l.API == llmapi.Chat && hasTemplateSwitch.Match(l.model) {
		alwaysThinks := bytes.Contains(bytes.ToLower(l.model), []byte("thinking"))
		return leastThinking{usesTemplate: true, isOff: !alwaysThinks}, true
	}
	return leastThinking{}, false
}

// inAPI returns t, or no setting if l's API has no place for it.
func (t leastThinking) inAPI(l *lane) leastThinking {
	if t.effort == "" && t.claudeType == "" {
		return t
	}
	isClaude := bytes.Contains(l.model, []byte("claude"))
	fits := !isClaude
	switch l.API {
	case llmapi.Messages:
		fits = isClaude
	case llmapi.Converse:
		fits = isClaude || bytes.Contains(l.model, []byte("openai."))
	}
	if !fits {
		return leastThinking{}
	}
	return t
}

// fitNoThinking turns a request for no thinking into what l takes. It reports whether the model may still think.
func (r *reasoning) fitNoThinking(l *lane) (mayThink bool) {
	if !r.isOff {
		return false
	}
	least, isKnown := leastThinkingAt(l)
	// A client that says "none" itself knows its model, where the name does not tell.
	takesNone := l.API != llmapi.Messages && l.API != llmapi.Converse
	if !isKnown && r.effort == noEffort && takesNone {
		least = leastThinking{effort: noEffort, isOff: true}
	}
	r.effort, r.least = least.effort, least
	return !least.isOff
}
