package translate

import (
	"regexp"
	"slices"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

var chatCodec = codec{
	api:          llmapi.Chat,
	carries:      []feature{stopSequences, anyJSON, looseArguments, commonAudio, imageURL},
	readRequest:  readChatRequest,
	writeRequest: writeChatRequest,
	readAnswer:   readChatAnswer,
	readEvent:    readChatEvent,
	writeAnswer:  writeChatAnswer,
	newStream:    func(a *answer) stream { return &chatStream{answer: a} },
}

func readChatRequest(r *request, o object) {
	readOpenAISettings(r, o)
	o.drop("prediction", "verbosity", "reasoning_format", "include_reasoning", "clear_thinking")
	o.allow("n", "1")
	o.allow("logprobs", "false")
	if o.peek("logit_bias").isEmpty() {
		o.skip("logit_bias")
	}
	for modality := range o.texts("modalities").elements() {
		if string(modality.text()) != "text" {
			o.refuseValue("modalities")
		}
	}
	r.maxTokens = o.number("max_tokens")
	if newer := o.number("max_completion_tokens"); newer != nil {
		r.maxTokens = newer
	}
	r.setStop(o, "stop")
	readChatReasoning(r, o)
	readOpenAIFormat(r, o.object("response_format"), object.object)

	for t := range o.objects("tools") {
		t.allow("type", `"function"`)
		function := readOpenAIFunction(t.object("function"))
		function.cache = readOpenAICacheMark(t)
		r.addTool(t, function)
	}
	readOpenAIToolChoice(r, o, object.object)
	for m := range o.objects("messages") {
		readChatMessage(r, m)
	}
}

func readChatReasoning(r *request, o object) {
	r.reasoning.setEffort(o, "reasoning_effort")
	// OpenRouter's form, and Anthropic's as Databricks and LiteLLM take it.
	settings := o.object("reasoning")
	settings.drop("exclude")
	if enabled := settings.boolean("enabled"); enabled != nil {
		r.reasoning.turn(enabled.isTrue())
	}
	r.reasoning.setEffort(settings, "effort")
	r.reasoning.setBudget(settings.number("max_tokens"))
	readThinking(r, o.object("thinking"))
	r.reasoning.wantsSummary = r.reasoning.isOn
}

func readChatMessage(r *request, m object) {
	r.beginMessage()
	from := roleTool
	if string(m.text("role")) != "tool" {
		from = readSpeaker(m)
	}
	m.drop("name", "annotations", "reasoning", "reasoning_content", "extra_content", "parsed")
	m.allow("prefix", "false")
	if from == roleTool {
		r.add(m, part{kind: kindResult, role: roleTool, id: m.text("tool_call_id")})
	}
	if from == roleAssistant {
		for detail := range m.objects("reasoning_details") {
			r.addSealed(detail, detail.take("data").text(), nil)
			detail.drop("type", "id", "index", "format", "text", "summary", "signature")
		}
	}
	if m.peek("content").isString() {
		r.addText(m, from, m.text("content"))
	} else {
		for p := range m.objects("content") {
			readChatPart(r, p, from)
		}
	}
	if from == roleAssistant {
		readChatModelTurn(r, m)
	}
	r.markLast(readOpenAICacheMark(m))
}

func readChatModelTurn(r *request, m object) {
	if refusal := m.text("refusal"); refusal != nil {
		r.addText(m, roleAssistant, refusal)
	}
	for call := range m.objects("tool_calls") {
		call.allow("type", `"function"`)
		call.skip("index")
		call.drop("extra_content")
		function := call.object("function")
		function.skip("parsed_arguments")
		r.addCallWithText(function, call.text("id"), function.text("name"))
		r.markLast(readOpenAICacheMark(call))
	}
}

func readChatPart(r *request, p object, from role) {
	switch string(p.text("type")) {
	case "text":
		r.addText(p, from, p.text("text"))
	case "refusal":
		r.addText(p, from, p.text("refusal"))
	case "image_url":
		image := p.object("image_url")
		image.drop("detail")
		r.addMediaAt(image, "url", part{role: from, media: someImage})
	case "file":
		readOpenAIFile(r, p.object("file"), from)
	case "input_audio":
		audio := p.object("input_audio")
		media := mediaNamed(append(text("audio/"), audio.text("format")...))
		r.addMedia(p, "input_audio", part{role: from, media: media, text: audio.text("data")})
	case "document_url": // Mistral's, as is the next
		r.addMediaAt(p, "document_url", part{role: from, media: pdf, name: p.text("document_name")})
	case "thinking":
		p.drop("thinking", "closed")
	default:
		p.refuseValue("type")
	}
	r.markLast(readOpenAICacheMark(p))
}

// openAIModel matches the names of OpenAI's own models, of which the newer refuse max_tokens.
var openAIModel = regexp.MustCompile(`^(ft:|openai\.)?(gpt-|o)\d`)

func writeChatRequest(w *writer, r *request, l *lane) {
	w.key("model").quoted(l.model).key("messages").raw("[")
	writeChatMessages(w, r)
	w.raw("]")
	writeChatTools(w, r)

	// Many other servers ignore the newer name, and would then have no maximum.
	if l.RefusesMaxTokens || openAIModel.Match(l.model) {
		w.optional("max_completion_tokens", r.maxTokens)
	} else {
		w.optional("max_tokens", r.maxTokens)
	}
	w.optional("temperature", r.temperature).optional("top_p", r.topP).optional("seed", r.seed)
	w.optional("presence_penalty", r.presencePenalty).optional("frequency_penalty", r.frequencyPenalty)
	w.optionalList("stop", r.stop).optionalText("reasoning_effort", text(r.reasoning.asEffort()))
	if r.reasoning.least.usesTemplate {
		w.item(`"chat_template_kwargs":{"enable_thinking":false}`)
	}
	if r.format.schema.value != nil {
		w.item(`"response_format":{"type":"json_schema","json_schema":{`).openAIFormat(&r.format).raw("}}")
	} else if r.format.isJSON {
		w.item(`"response_format":{"type":"json_object"}`)
	}
	if l.streams {
		w.item(`"stream":true`)
	}
	if l.streams && !l.NoStreamOptions {
		w.item(`"stream_options":{"include_usage":true}`)
	}
}

func writeChatMessages(w *writer, r *request) {
	// A tool's message holds only text, and nothing may stand between two of them. So their media follow them.
	var media []part
	writeMedia := func() {
		if len(media) > 0 {
			writeChatUser(w, media)
			media = media[:0]
		}
	}
	for m := range r.messages() {
		if m[0].role != roleTool {
			writeMedia()
		}
		switch m[0].role {
		case roleSystem:
			w.item(`{"role":"system","content":"`).joined(m).raw(`"}`)
		case roleUser:
			writeChatUser(w, m)
		case roleAssistant:
			writeChatModelTurn(w, m)
		case roleTool:
			w.item(`{"role":"tool","tool_call_id":`).callID(m[0].id).key("content").openAIResult(m).raw("}")
			media = appendMedia(media, m)
		}
	}
	writeMedia()
}

func writeChatUser(w *writer, parts []part) {
	w.item(`{"role":"user","content":`)
	if len(parts) == 1 && parts[0].kind == kindText {
		w.quoted(parts[0].text).raw("}")
		return
	}
	w.raw("[")
	for i := range parts {
		switch p := &parts[i]; {
		case p.kind == kindText:
			w.item(`{"type":"text","text":`).quoted(p.text).raw("}")
		case p.media.class == classImage:
			w.item(`{"type":"image_url","image_url":{"url":`).mediaURL(p).raw("}}")
		case p.media.class == classAudio:
			w.item(`{"type":"input_audio","input_audio":{"data":"`).base64(p).raw(`"`)
			w.key("format").word(p.media.extensions[0]).raw("}}")
		default:
			w.item(`{"type":"file","file":{`).openAIFile(p).raw("}}")
		}
	}
	w.raw("]}")
}

func writeChatModelTurn(w *writer, parts []part) {
	hasText, hasCalls := hasKind(parts, kindText), hasKind(parts, kindCall)
	if !hasText && !hasCalls {
		return
	}
	w.item(`{"role":"assistant","content":`)
	if hasText {
		w.raw(`"`).joined(parts).raw(`"`)
	} else {
		w.raw("null")
	}
	writeChatReasoning(w, parts)
	if hasCalls {
		w.key("tool_calls").raw("[")
		for i := range parts {
			if parts[i].kind == kindCall {
				writeChatCall(w, &parts[i], parts)
			}
		}
		w.raw("]")
	}
	w.raw("}")
}

// writeChatReasoning gives a server its reasoning back, under the name that it used.
func writeChatReasoning(w *writer, parts []part) {
	for _, name := range chatReasoningNames {
		isNamed := func(p part) bool { return p.isSealedBy(llmapi.Chat) && p.seal.form == name }
		if !slices.ContainsFunc(parts, isNamed) {
			continue
		}
		w.key(name).raw(`"`)
		for _, p := range parts {
			if isNamed(p) {
				w.bytes(p.text)
			}
		}
		w.raw(`"`)
	}
}

func writeChatCall(w *writer, call *part, turn []part) {
	w.item(`{"id":`).callID(call.id).raw(`,"type":"function","function":{"name":`).quoted(call.name)
	w.key("arguments").argumentsText(call).raw("}")
	if signature := takeSignature(turn, llmapi.Chat, call.id); signature != nil {
		w.item(`"extra_content":{"google":{"thought_signature":`).quoted(signature).raw("}}")
	}
	w.raw("}")
}

func writeChatTools(w *writer, r *request) {
	if len(r.tools) == 0 {
		return
	}
	w.key("tools").raw("[")
	for _, t := range r.tools {
		w.item(`{"type":"function","function":{"name":`).quoted(t.name).optionalText("description", t.description)
		if w.openAISchema("parameters", t.schema) {
			w.item(`"strict":true`)
		}
		w.raw("}}")
	}
	w.raw("]").optionalText("tool_choice", text(openAIToolModes[r.toolChoice]))
	if r.toolChoice == chooseNamed {
		w.item(`"tool_choice":{"type":"function","function":{"name":`).quoted(r.chosenTool).raw("}}")
	}
	if r.oneCallAtMost {
		w.item(`"parallel_tool_calls":false`)
	}
}
