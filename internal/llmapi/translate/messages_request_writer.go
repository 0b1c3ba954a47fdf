package translate

import (
	"slices"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// messagesWriter writes a request.
type messagesWriter struct {
	*writer
	// surplusMarks is how many cache marks must yet be left out.
	surplusMarks int
}

func writeMessagesRequest(out *writer, r *request, l *lane) {
	w := messagesWriter{writer: out, surplusMarks: r.cacheMarks() - mostCacheMarks}
	if l.NamesModelInBody(l.op) {
		w.key("model").quoted(l.model)
	}
	if l.RawPredict {
		w.key("anthropic_version").word(llmapi.RawPredictVersion)
	}
	w.tools(r)
	w.system(r)
	w.key("messages").raw("[")
	turns := turns{writer: out, user: `{"role":"user","content":[`, model: `{"role":"assistant","content":[`}
	for m := range r.messages() {
		w.message(&turns, m)
	}
	turns.end()
	w.raw("]")

	thinks, effort := w.claudeThinking(r, l)
	w.outputConfig(r, effort)
	if l.counts() {
		return
	}
	w.key("max_tokens").int(r.maxTokensAt(l)).optionalList("stop_sequences", r.stop)
	w.mark(r.cache)
	if !thinks {
		w.sampling(r)
	}
	if l.streams {
		w.item(`"stream":true`)
	}
}

// sampling keeps within what Anthropic takes: a temperature up to 1, and not with top_p.
func (w *messagesWriter) sampling(r *request) {
	w.temperatureUpToOne(r)
	if r.temperature == nil {
		w.optional("top_p", r.topP)
	}
	w.optional("top_k", r.topK)
}

func (w *messagesWriter) outputConfig(r *request, effort string) {
	if effort == "" && !r.format.isJSON {
		return
	}
	w.key("output_config").raw("{").optionalText("effort", text(effort))
	if r.format.isJSON {
		w.item(`"format":{"type":"json_schema","schema":`).schema(r.format.schema, true)
		w.raw("}")
	}
	w.raw("}")
}

func (w *messagesWriter) mark(mark cacheMark) *writer {
	switch {
	case mark == noCache:
		return w.writer
	case w.surplusMarks > 0:
		w.surplusMarks--
		return w.writer
	case mark == longCache:
		return w.item(`"cache_control":{"type":"ephemeral","ttl":"1h"}`)
	default:
		return w.item(`"cache_control":{"type":"ephemeral"}`)
	}
}

// mostStrictTools is Anthropic's limit.
const mostStrictTools = 20

func (w *messagesWriter) tools(r *request) {
	if len(r.tools) == 0 {
		return
	}
	w.key("tools").raw("[")
	for _, t := range r.tools {
		w.item(`{"name":`).quoted(t.name).optionalText("description", t.description)
		traits := w.key("input_schema").schema(t.schema, false)
		if traits.isClosed && len(r.tools) <= mostStrictTools {
			w.item(`"strict":true`)
		}
		w.mark(t.cache).raw("}")
	}
	w.raw("]")
	if r.toolChoice == chooseUnstated && !r.oneCallAtMost {
		return
	}
	w.item(`"tool_choice":{"type":`).word(messagesToolModes[max(r.toolChoice, chooseFreely)])
	w.optionalText("name", r.chosenTool)
	if r.oneCallAtMost && r.toolChoice != chooseNone {
		w.item(`"disable_parallel_tool_use":true`)
	}
	w.raw("}")
}

func (w *messagesWriter) system(r *request) {
	if !r.hasSystemPrompt() {
		return
	}
	w.key("system").raw("[")
	for i := range r.parts {
		if p := &r.parts[i]; p.isSystemPrompt() {
			w.block(p, p.cache)
		}
	}
	w.raw("]")
}

func (w *messagesWriter) message(turns *turns, m []part) {
	switch m[0].role {
	case roleUser:
		for i := range m {
			if !m[i].isBlank() {
				turns.begin(roleUser)
				w.block(&m[i], m[i].cache)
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

// formRedacted is the form of a seal whose signature is the data of redacted thinking.
const formRedacted = "redacted"

func (w *messagesWriter) modelRun(turns *turns, run []part) {
	p := &run[0]
	hasText := p.kind == kindText && slices.ContainsFunc(run, func(p part) bool { return !p.isBlank() })
	if !hasText && p.kind != kindCall && !p.isSignedBy(llmapi.Messages) {
		return
	}
	turns.begin(roleAssistant)
	switch {
	case hasText:
		w.item(`{"type":"text","text":"`).joined(run).raw(`"`)
		w.mark(run[len(run)-1].cache)
	case p.kind == kindCall:
		w.item(`{"type":"tool_use","id":`).callID(p.id).key("name").quoted(p.name).key("input").argumentsObject(p)
		w.mark(p.cache)
	case p.seal.form == formRedacted:
		w.item(`{"type":"redacted_thinking","data":`).quoted(p.seal.signature)
	default:
		w.item(`{"type":"thinking","thinking":`).quoted(p.text).key("signature").quoted(p.seal.signature)
	}
	w.raw("}")
}

func (w *messagesWriter) result(m []part) {
	w.item(`{"type":"tool_result","tool_use_id":`).callID(m[0].id)
	if m[0].isError {
		w.item(`"is_error":true`)
	}
	mark := m[0].cache
	w.key("content").raw("[")
	for i := 1; i < len(m); i++ {
		mark = max(mark, m[i].cache)
		if !m[i].isBlank() {
			w.block(&m[i], noCache)
		}
	}
	w.raw("]")
	w.mark(mark).raw("}")
}

// block writes a text or media.
func (w *messagesWriter) block(p *part, mark cacheMark) {
	switch {
	case p.kind == kindText:
		w.item(`{"type":"text","text":"`).content(p).raw(`"`)
	case p.media.class == classImage:
		w.item(`{"type":"image"`)
		w.source(p)
	default:
		w.item(`{"type":"document"`).optionalText("title", p.name)
		w.source(p)
	}
	w.mark(mark).raw("}")
}

func (w *messagesWriter) source(p *part) {
	if p.isURL {
		w.item(`"source":{"type":"url","url":`).quoted(p.text).raw("}")
		return
	}
	w.item(`"source":{"type":"base64","media_type":`).word(p.media.name).raw(`,"data":"`).base64(p).raw(`"}`)
}
