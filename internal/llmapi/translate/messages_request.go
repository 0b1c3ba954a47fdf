package translate

import (
	"bytes"
	"slices"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

var messagesCodec = codec{
	api:          llmapi.Messages,
	carries:      []feature{stopSequences, prefill, documentURL, imageURL},
	readRequest:  readMessagesRequest,
	writeRequest: writeMessagesRequest,
	readAnswer:   readMessagesAnswer,
	readEvent:    readMessagesEvent,
	writeAnswer:  writeMessagesAnswer,
	newStream:    func(a *answer) stream { return &messagesStream{answer: a} },
	countField:   "input_tokens",
	countOpening: "{",
}

func readMessagesRequest(r *request, o object) {
	o.refuseStored("container")
	o.skip("model", "anthropic_version", "stream", "service_tier", "speed", "priority")
	o.drop("metadata")
	for edit := range o.object("context_management").objects("edits") {
		// Clearing only saves tokens, while compaction adds to the answer.
		if !bytes.HasPrefix(edit.text("type"), []byte("clear_")) {
			edit.refuseValue("type")
		}
		edit.drop("keep", "trigger", "clear_at_least", "clear_tool_inputs", "exclude_tools")
	}
	r.maxTokens, r.cache = o.number("max_tokens"), readCacheControl(o)
	r.temperature, r.topP, r.topK = o.number("temperature"), o.number("top_p"), o.number("top_k")
	r.setStop(o, "stop_sequences")

	output := o.object("output_config")
	output.drop("task_budget")
	r.reasoning.setEffort(output, "effort")
	readThinking(r, o.object("thinking"))
	readMessagesFormat(r, output.object("format"))
	readMessagesFormat(r, o.object("output_format"))
	readMessagesTools(r, o)
	r.expects.textFirst = !r.reasoning.isOn && len(r.tools) == 0

	readMessagesContent(r, o, "system", roleSystem)
	for m := range o.objects("messages") {
		r.beginMessage()
		readMessagesContent(r, m, "content", readSpeaker(m))
	}
	if r.endsWithModelText() {
		r.use(prefill, o, "messages")
	}
}

func readCacheControl(o object) cacheMark {
	control := o.object("cache_control")
	if !control.exists {
		return noCache
	}
	control.skip("type")
	control.drop("scope")
	if string(control.text("ttl")) == "1h" {
		return longCache
	}
	return shortCache
}

func readThinking(r *request, thinking object) {
	if !thinking.exists {
		return
	}
	isHidden := string(thinking.text("display")) == "omitted"
	switch string(thinking.text("type")) {
	case "enabled", "adaptive":
		r.reasoning.turn(true)
		r.reasoning.wantsSummary = !isHidden
		r.reasoning.setBudget(thinking.number("budget_tokens"))
	case "disabled", "between_tools":
		r.reasoning.turn(false)
	default:
		thinking.refuseValue("type")
	}
}

func readMessagesFormat(r *request, o object) {
	if o.exists {
		o.allow("type", `"json_schema"`)
		r.format = format{isJSON: true, schema: schema{value: o.whole("schema"), isStrict: true}}
	}
}

func readMessagesTools(r *request, o object) {
	for t := range o.objects("tools") {
		t.allow("type", `"custom"`)
		t.drop("defer_loading", "eager_input_streaming", "input_examples")
		r.addTool(t, tool{
			name: t.text("name"), description: t.text("description"), cache: readCacheControl(t),
			schema: schema{value: t.whole("input_schema"), isStrict: t.boolean("strict").isTrue()},
		})
	}
	choice := o.object("tool_choice")
	if !choice.exists {
		return
	}
	r.oneCallAtMost, r.chosenTool = choice.boolean("disable_parallel_tool_use").isTrue(), choice.text("name")
	mode := slices.Index(messagesToolModes[:], string(choice.text("type")))
	if mode <= int(chooseUnstated) {
		choice.refuseValue("type")
		return
	}
	r.toolChoice = toolChoice(mode)
}

var messagesToolModes = [...]string{chooseFreely: "auto", chooseNone: "none", chooseAny: "any", chooseNamed: "tool"}

func readMessagesContent(r *request, o object, key string, from role) {
	if o.peek(key).isString() {
		r.addText(o, from, o.text(key))
		return
	}
	for b := range o.objects(key) {
		readMessagesBlock(r, b, from)
		r.markLast(readCacheControl(b))
	}
}

func readMessagesBlock(r *request, b object, from role) {
	switch kind := string(b.text("type")); {
	case kind == "text":
		b.drop("citations", "parsed_output")
		r.addText(b, from, b.text("text"))
	case kind == "image":
		readMessagesSource(r, b.object("source"), part{role: from, media: someImage})
	case kind == "document":
		b.object("citations").allow("enabled", "false")
		if context := b.text("context"); context != nil {
			r.addText(b, from, context)
		}
		readMessagesSource(r, b.object("source"), part{role: from, media: pdf, name: b.text("title")})
	case kind == "thinking" && from == roleAssistant:
		r.addSealed(b, b.text("signature"), b.text("thinking"))
	case kind == "redacted_thinking":
		b.drop("data")
	case kind == "tool_use" && from == roleAssistant:
		b.object("caller").allow("type", `"direct"`)
		r.addCallWithObject(b, b.text("id"), "input")
	case kind == "tool_result" && from == roleUser:
		r.add(b, part{kind: kindResult, role: roleTool, id: b.text("tool_use_id"), isError: b.boolean("is_error").isTrue()})
		readMessagesContent(r, b, "content", roleTool)
	case kind == "tool_reference":
		r.addText(b, from, toolIsAvailable(b.text("tool_name")))
	case kind == "tool_addition":
		added := b.object("tool")
		added.allow("type", `"tool_reference"`)
		r.addText(b, from, toolIsAvailable(added.text("name")))
	default:
		b.refuseValue("type")
	}
}

// toolIsAvailable stands for a block that loads a deferred tool. The lane has had every tool from the start.
func toolIsAvailable(name text) text {
	return slices.Concat(text("The tool "), name, text(" is available."))
}

func readMessagesSource(r *request, source object, p part) {
	source.refuseStored("file_id")
	switch string(source.text("type")) {
	case "base64":
		p.media, p.text = mediaNamed(source.text("media_type")), source.text("data")
		r.addMedia(source, "", p)
	case "url":
		r.addMediaAt(source, "url", p)
	case "text":
		source.skip("media_type")
		if len(p.name) > 0 {
			r.addText(source, p.role, p.name)
		}
		r.addText(source, p.role, source.text("data"))
	default:
		source.refuseValue("type")
	}
}
