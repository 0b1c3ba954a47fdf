package translate

import (
	"bytes"
	"slices"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// converseWriter writes a request. Bedrock refuses what a model lacks, so some of that depends on the model's id.
type converseWriter struct {
	*writer
	isClaude, isNova bool
	// hasTools is set if any may be called. Without them Bedrock refuses earlier calls and results, so those become text.
	hasTools bool
	// surplusMarks is how many cache marks must yet be left out.
	surplusMarks int
	documents    int64
}

func writeConverseRequest(out *writer, r *request, l *lane) {
	w := converseWriter{
		writer: out, surplusMarks: r.cacheMarks() - mostCacheMarks, hasTools: len(r.tools) > 0 && r.toolChoice != chooseNone,
		isClaude: bytes.Contains(l.model, []byte("claude")), isNova: bytes.Contains(l.model, []byte("amazon.nova")),
	}
	if l.counts() {
		w.raw(`"input":{"converse":{`)
	}
	w.tools(r)
	w.system(r)
	w.key("messages").raw("[")
	turns := turns{writer: out, user: `{"role":"user","content":[`, model: `{"role":"assistant","content":[`}
	for m := range r.messages() {
		w.message(&turns, m)
	}
	if turns.isOpen {
		w.mark(r.cache)
	}
	turns.end()
	w.raw("]")

	thinks, effort := w.modelSettings(r, l)
	if l.counts() {
		w.raw("}}")
		return
	}
	w.inferenceConfig(r, l, thinks)
	w.outputConfig(r, effort)
}

// modelSettings writes those in the words of the model's maker. It returns what claudeThinking does.
func (w *converseWriter) modelSettings(r *request, l *lane) (thinks bool, effort string) {
	w.key("additionalModelRequestFields").raw("{")
	asked := r.reasoning.asEffort()
	switch {
	case w.isClaude:
		thinks, effort = w.claudeThinking(r, l)
		if !thinks {
			w.optional("top_k", r.topK)
		}
	case bytes.Contains(l.model, []byte("openai.")):
		w.optionalText("reasoning_effort", text(asked))
	}
	w.endUnlessEmpty("additionalModelRequestFields")
	return thinks, effort
}

// endUnlessEmpty ends the object of the last member, which has this name, or takes the member back if that is empty.
func (w *converseWriter) endUnlessEmpty(name string) {
	if w.out[len(w.out)-1] == '{' {
		w.out = w.out[:len(w.out)-len(name)-len(`,"":{`)]
		return
	}
	w.raw("}")
}

func (w *converseWriter) inferenceConfig(r *request, l *lane, thinks bool) {
	w.key("inferenceConfig").raw("{")
	// Claude's default there is short, while other models refuse a maximum above their own.
	if r.maxTokens != nil || w.isClaude {
		w.key("maxTokens").int(r.maxTokensAt(l))
	}
	w.optionalList("stopSequences", r.stop)
	if !thinks {
		w.temperatureUpToOne(r)
	}
	// Claude takes only one of the two.
	if !thinks && (r.temperature == nil || !w.isClaude) {
		w.optional("topP", r.topP)
	}
	w.endUnlessEmpty("inferenceConfig")
}

func (w *converseWriter) outputConfig(r *request, effort string) {
	w.key("outputConfig").raw("{").optionalText("effort", text(effort))
	if r.format.isJSON {
		var closed writer
		closed.schema(r.format.schema, true)
		w.item(`"textFormat":{"type":"json_schema","structure":{"jsonSchema":{"schema":"`)
		w.content(&part{text: closed.out, isJSON: true}).raw(`"`)
		w.optionalText("name", r.format.name).optionalText("description", r.format.description).raw("}}}")
	}
	w.endUnlessEmpty("outputConfig")
}

// mark writes a cache point, as a block of its own.
func (w *converseWriter) mark(mark cacheMark) {
	switch {
	case mark == noCache || (!w.isClaude && !w.isNova):
		return
	case w.surplusMarks > 0:
		w.surplusMarks--
	case mark == longCache && w.isClaude:
		w.item(`{"cachePoint":{"type":"default","ttl":"1h"}}`)
	default:
		w.item(`{"cachePoint":{"type":"default"}}`)
	}
}

// tools leaves them all out to forbid their use, for which Converse has no word.
func (w *converseWriter) tools(r *request) {
	if !w.hasTools {
		return
	}
	w.item(`"toolConfig":{"tools":[`)
	for _, t := range r.tools {
		w.item(`{"toolSpec":{"name":`).quoted(t.name).optionalText("description", t.description)
		traits := w.item(`"inputSchema":{"json":`).schema(t.schema, false)
		w.raw("}")
		if traits.isClosed && w.isClaude && len(r.tools) <= mostStrictTools {
			w.item(`"strict":true`)
		}
		w.raw("}}")
		if w.isClaude {
			w.mark(t.cache)
		}
	}
	w.raw("]")
	switch r.toolChoice {
	case chooseAny:
		w.item(`"toolChoice":{"any":{}}`)
	case chooseNamed:
		w.item(`"toolChoice":{"tool":{"name":`).quoted(r.chosenTool).raw("}}")
	}
	w.raw("}")
}

func (w *converseWriter) system(r *request) {
	if !r.hasSystemPrompt() {
		return
	}
	w.key("system").raw("[")
	for i := range r.parts {
		if p := &r.parts[i]; p.isSystemPrompt() {
			w.block(p)
			w.mark(p.cache)
		}
	}
	w.raw("]")
}

func (w *converseWriter) message(turns *turns, m []part) {
	switch m[0].role {
	case roleUser:
		for i := range m {
			if !m[i].isBlank() {
				turns.begin(roleUser)
				w.block(&m[i])
				w.mark(m[i].cache)
			}
		}
	case roleAssistant:
		for run := range runs(m) {
			w.modelRun(turns, run)
		}
	case roleTool:
		turns.begin(roleUser)
		w.result(m)
	}
}

func (w *converseWriter) modelRun(turns *turns, run []part) {
	p := &run[0]
	hasText := p.kind == kindText && slices.ContainsFunc(run, func(p part) bool { return !p.isBlank() })
	if !hasText && p.kind != kindCall && !p.isSignedBy(llmapi.Converse) {
		return
	}
	turns.begin(roleAssistant)
	switch {
	case hasText:
		w.item(`{"text":"`).joined(run).raw(`"}`)
		w.mark(run[len(run)-1].cache)
	case p.kind == kindCall && !w.hasTools:
		w.item(`{"text":"[Tool call `).bytes(p.id).raw(": ").bytes(p.name).raw(" ").content(p).raw(`]"}`)
		w.mark(p.cache)
	case p.kind == kindCall:
		w.item(`{"toolUse":{"toolUseId":`).callID(p.id).key("name").quoted(p.name).key("input").argumentsObject(p).raw("}}")
		w.mark(p.cache)
	case p.seal.form == formRedacted:
		w.item(`{"reasoningContent":{"redactedContent":`).quoted(p.seal.signature).raw("}}")
	default:
		w.item(`{"reasoningContent":{"reasoningText":{"text":`).quoted(p.text)
		w.key("signature").quoted(p.seal.signature).raw("}}}")
	}
}

func (w *converseWriter) result(m []part) {
	hasStatus := m[0].isError && w.hasTools && (w.isClaude || w.isNova)
	if w.hasTools {
		w.item(`{"toolResult":{"toolUseId":`).callID(m[0].id)
		if hasStatus {
			w.item(`"status":"error"`)
		}
		w.key("content").raw("[")
	} else {
		w.item(`{"text":"[Result of tool call `).bytes(m[0].id).raw(`]"}`)
	}
	if m[0].isError && !hasStatus {
		w.item(`{"text":"Error: "}`)
	}
	mark := m[0].cache
	for i := 1; i < len(m); i++ {
		mark = max(mark, m[i].cache)
		if !m[i].isBlank() {
			w.block(&m[i])
		}
	}
	if w.hasTools {
		w.raw("]}}")
	}
	w.mark(mark)
}

// block writes a text or media.
func (w *converseWriter) block(p *part) {
	switch {
	case p.kind == kindText:
		w.item(`{"text":"`).content(p).raw(`"}`)
		return
	case p.media.class == classImage:
		w.item(`{"image":{"format":`).word(p.media.name[len("image/"):])
	default:
		// Bedrock demands a name that is unique, and allows few characters in it.
		w.documents++
		w.item(`{"document":{"format":"pdf","name":"Document `).int(w.documents).raw(`"`)
	}
	w.item(`"source":{"bytes":"`).base64(p).raw(`"}}}`)
}
