package translate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// geminiWriter writes a request.
type geminiWriter struct {
	turns
	// toolOf has the name that goes with each call's id.
	toolOf map[string]text
	// media are those of tools' results, which follow the last of them.
	media []part
}

func writeGeminiRequest(w *writer, r *request, l *lane) {
	isBareCount := l.counts() && l.CountsBareRequest
	if l.counts() && !isBareCount {
		model := strings.TrimPrefix(string(l.model), "models/")
		w.item(`"generateContentRequest":{"model":"models/`).raw(model).raw(`"`)
		defer w.raw("}")
	}
	if r.hasSystemPrompt() {
		w.item(`"systemInstruction":{"parts":[`)
		for i := range r.parts {
			if p := &r.parts[i]; p.isSystemPrompt() {
				writeGeminiPart(w, p)
			}
		}
		w.raw("]}")
	}
	w.key("contents").raw("[")
	g := geminiWriter{turns: turns{writer: w, user: `{"role":"user","parts":[`, model: `{"role":"model","parts":[`}}
	for m := range r.messages() {
		g.message(m)
	}
	g.endResults()
	g.end()
	w.raw("]")
	if isBareCount {
		r.toolChoice = chooseUnstated // It has no place there.
	}
	writeGeminiTools(w, r)
	writeGeminiConfig(w, r)
}

func (g *geminiWriter) message(m []part) {
	switch m[0].role {
	case roleUser:
		g.endResults()
		g.userParts(m)
	case roleAssistant:
		g.endResults()
		g.modelTurn(m)
	case roleTool:
		g.result(m)
	}
}

func (g *geminiWriter) userParts(parts []part) {
	for i := range parts {
		if !parts[i].isBlank() {
			g.begin(roleUser)
			writeGeminiPart(g.writer, &parts[i])
		}
	}
}

// endResults ends a turn of results, in which Gemini takes nothing else.
func (g *geminiWriter) endResults() {
	if g.isOpen && g.side == roleTool {
		g.userParts(g.media)
		g.media = g.media[:0]
	}
}

// unsignedCall is what Google documents, in base64, as the signature of a call that another model made.
const unsignedCall = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="

func (g *geminiWriter) modelTurn(m []part) {
	textSignature, isFirstCall := takeSignature(m, llmapi.Gemini, nil), true
	for run := range runs(m) {
		p := &run[0]
		if p.kind == kindText && slices.ContainsFunc(run, func(p part) bool { return !p.isBlank() }) {
			g.begin(roleAssistant)
			g.item(`{"text":"`).joined(run).raw(`"`).optionalText("thoughtSignature", textSignature).raw("}")
			textSignature = nil
		}
		if p.kind != kindCall {
			continue
		}
		signature := takeSignature(m, llmapi.Gemini, p.id)
		if signature == nil && isFirstCall {
			signature = text(unsignedCall)
		}
		isFirstCall = false
		if g.toolOf == nil {
			g.toolOf = map[string]text{}
		}
		g.toolOf[string(p.id)] = p.name
		g.begin(roleAssistant)
		g.item(`{"functionCall":{"id":`).callID(p.id).key("name").quoted(p.name).key("args").argumentsObject(p).raw("}")
		g.optionalText("thoughtSignature", signature).raw("}")
	}
}

func (g *geminiWriter) result(m []part) {
	name, key := g.toolOf[string(m[0].id)], "output"
	if name == nil {
		name = m[0].name
	}
	if m[0].isError {
		key = "error"
	}
	g.begin(roleTool)
	g.item(`{"functionResponse":{"id":`).callID(m[0].id).key("name").quoted(name)
	g.item(`"response":{`).key(key).raw(`"`).joined(m).raw(`"}}}`)
	g.media = appendMedia(g.media, m)
}

func writeGeminiPart(w *writer, p *part) {
	switch {
	case p.kind == kindText:
		w.item(`{"text":`).quoted(p.text).raw("}")
	case p.isURL:
		w.item(`{"fileData":{"fileUri":`).quoted(p.text).optionalText("mimeType", text(p.media.name)).raw("}}")
	default:
		w.item(`{"inlineData":{"mimeType":`).word(p.media.name).raw(`,"data":"`).base64(p).raw(`"}}`)
	}
}

var geminiToolModes = [...]string{chooseFreely: "AUTO", chooseNone: "NONE", chooseAny: "ANY", chooseNamed: "ANY"}

func writeGeminiTools(w *writer, r *request) {
	if len(r.tools) == 0 {
		return
	}
	w.item(`"tools":[{"functionDeclarations":[`)
	for _, t := range r.tools {
		w.item(`{"name":`).quoted(t.name).optionalText("description", t.description)
		w.key("parametersJsonSchema").schema(t.schema, false)
		w.raw("}")
	}
	w.raw("]}]")
	if r.toolChoice == chooseUnstated {
		return
	}
	w.item(`"toolConfig":{"functionCallingConfig":{"mode":`).word(geminiToolModes[r.toolChoice])
	if r.toolChoice == chooseNamed {
		w.item(`"allowedFunctionNames":[`).quoted(r.chosenTool).raw("]")
	}
	w.raw("}}")
}

func writeGeminiConfig(w *writer, r *request) {
	w.key("generationConfig").raw("{").optional("maxOutputTokens", r.maxTokens).optionalList("stopSequences", r.stop)
	w.optional("temperature", r.temperature).optional("topP", r.topP).optional("topK", r.topK).optional("seed", r.seed)
	// Many models refuse a penalty, even the 0 that clients send by default.
	if r.presencePenalty.float() != 0 {
		w.optional("presencePenalty", r.presencePenalty)
	}
	if r.frequencyPenalty.float() != 0 {
		w.optional("frequencyPenalty", r.frequencyPenalty)
	}
	if r.format.isJSON {
		w.item(`"responseMimeType":"application/json"`)
	}
	if r.format.schema.value != nil {
		w.key("responseJsonSchema").schema(r.format.schema, false)
	}

	// Every model that thinks takes a budget, while only the newer take a level.
	const asTheModelLikes, largestForAll = -1, 24576
	switch think := &r.reasoning; {
	case think.effort == noEffort:
		w.item(`"thinkingConfig":{"thinkingBudget":0}`)
	case think.isOn, think.effort != "":
		w.item(`"thinkingConfig":{"thinkingBudget":`).int(min(cmp.Or(think.asBudget(), asTheModelLikes), largestForAll))
		w.key("includeThoughts").bool(think.wantsSummary).raw("}")
	case think.wantsSummary:
		w.item(`"thinkingConfig":{"includeThoughts":true}`)
	}
	w.raw("}")
}
