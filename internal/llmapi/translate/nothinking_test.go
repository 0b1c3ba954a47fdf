package translate_test

import (
	"testing"

	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/llmapi/translate"
)

func TestNoThinkingReachesEachModelAsTheLeastThatItTakes(t *testing.T) {
	const inConverse, inGemini = "additionalModelRequestFields", "generationConfig.thinkingConfig.thinkingBudget"
	const off, leftOn = false, true
	clients := []client{
		callAt(t, "/v1/messages", `{"model":"s",`+sayHi+`,"thinking":{"type":"disabled"},"output_config":{"effort":"high"}}`),
		callAt(t, "/v1/messages", `{"model":"s",`+sayHi+`,"thinking":{"type":"between_tools"}}`),
		callAt(t, "/v1beta/models/s:generateContent", `{`+geminiHi+`,"generationConfig":{"thinkingConfig":{"thinkingBudget":0}}}`),
		callAt(t, "/v1/chat/completions", `{"model":"s",`+sayHi+`,"reasoning":{"enabled":false}}`),
	}
	saysNone := callAt(t, "/v1/responses", `{"model":"s","input":"Hi","reasoning":{"effort":"none"}}`)
	for _, c := range []struct {
		api      llmapi.API
		model    string
		want     has
		mayThink bool
	}{
		{chat, "gpt-4o", has{"reasoning_effort": ""}, off},
		{chat, "gpt-5-mini-2025-08-07", has{"reasoning_effort": `"minimal"`}, leftOn},
		{chat, "gpt-5.4-mini", has{"reasoning_effort": `"none"`}, off},
		{chat, "gpt-5.2-chat-latest", has{"reasoning_effort": ""}, leftOn},
		{chat, "openai/gpt-oss-120b", has{"reasoning_effort": `"low"`}, leftOn},
		{chat, "google/gemini-2.5-flash", has{"reasoning_effort": `"none"`}, off},
		{chat, "databricks-claude-sonnet-5", has{"reasoning_effort": "", "thinking": ""}, leftOn},
		{chat, "Qwen/Qwen3-32B", has{"reasoning_effort": "", "chat_template_kwargs": `{"enable_thinking":false}`}, off},
		{responses, "gpt-6-luna", has{"reasoning": `{"effort":"none"}`}, off},
		{responses, "gpt-6-astra", has{"reasoning": `{"effort":"low"}`}, leftOn},
		{responses, "gpt-5-pro", has{"reasoning": ""}, leftOn},
		{responses, "o3", has{"reasoning": `{"effort":"low"}`}, leftOn},
		{gemini, "gemini-2.0-flash", has{inGemini: ""}, off},
		{gemini, "gemini-2.5-flash-lite", has{inGemini: "0"}, off},
		{gemini, "gemini-2.5-pro", has{inGemini: "1024"}, leftOn},
		{gemini, "gemini-3.5-flash-lite", has{inGemini: "1024"}, leftOn},
		{messages, "claude-haiku-4-5@20251001", has{"thinking": "", "output_config": ""}, off},
		{messages, "claude-opus-5", has{"thinking": `{"type":"disabled"}`, "output_config": ""}, off},
		{messages, "claude-sonnet-5-5", has{"thinking": `{"type":"between_tools"}`}, off},
		{messages, "claude-opus-5-5", has{"thinking": "", "output_config": `{"effort":"low"}`}, leftOn},
		{messages, "a-deployment", has{"thinking": "", "output_config": ""}, leftOn},
		{converse, "us.anthropic.claude-sonnet-5-v1:0", has{inConverse: `{"thinking":{"type":"disabled"}}`}, off},
		{converse, "us.anthropic.claude-fable-5", has{inConverse: "", "outputConfig": `{"effort":"low"}`}, leftOn},
		{converse, "openai.gpt-5.5", has{inConverse: `{"reasoning_effort":"none"}`}, off},
		{converse, "openai.gpt-oss-120b-1:0", has{inConverse: `{"reasoning_effort":"low"}`}, leftOn},
		{converse, "deepseek.r1-v1:0", has{inConverse: ""}, leftOn},
	} {
		t.Run(c.model, func(t *testing.T) {
			lane := laneOf(c.api)
			lane.Model, lane.TakesTemplateSettings = c.model, true
			for _, from := range append(clients, saysNone) {
				if obstacle := from.obstacleTo(c.api); obstacle != nil {
					t.Fatal(obstacle)
				}
				_, body, call := translate.Write(from.Request, from.body, lane)
				c.want.check(t, string(body))
				if call.LeavesThinkingOn != c.mayThink {
					t.Errorf("%s: LeavesThinkingOn is %t", from.body, call.LeavesThinkingOn)
				}
			}
		})
	}

	// A server may refuse a setting that its model lacks, so one that is not known gets none but the client's own.
	lane := laneOf(chat)
	lane.Model = "Qwen/Qwen3-32B"
	for _, from := range clients {
		_, body, call := translate.Write(from.Request, from.body, lane)
		has{"reasoning_effort": "", "chat_template_kwargs": ""}.check(t, string(body))
		if !call.LeavesThinkingOn {
			t.Errorf("%s was dropped in silence", from.body)
		}
	}
}
