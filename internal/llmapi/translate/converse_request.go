package translate

import (
	"cmp"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

var converseCodec = codec{
	api:          llmapi.Converse,
	carries:      []feature{stopSequences, prefill},
	readRequest:  readConverseRequest,
	writeRequest: writeConverseRequest,
	readAnswer:   readConverseAnswer,
	readFrame:    readConverseEvent,
	writeAnswer:  writeConverseAnswer,
	newStream:    func(a *answer) stream { return &converseStream{answer: a} },
	countField:   "inputTokens",
	countOpening: "{",
}

func readConverseRequest(r *request, o object) {
	if r.counts && o.has("input") {
		o = o.object("input").object("converse")
	}
	o.skip("serviceTier", "performanceConfig")
	o.drop("requestMetadata", "additionalModelResponseFieldPaths")
	inference := o.object("inferenceConfig")
	r.maxTokens = inference.number("maxTokens")
	r.temperature, r.topP = inference.number("temperature"), inference.number("topP")
	r.setStop(inference, "stopSequences")

	output := o.object("outputConfig")
	r.reasoning.setEffort(output, "effort")
	readConverseFormat(r, output.object("textFormat"))
	readModelSettings(r, o.object("additionalModelRequestFields"))
	readConverseTools(r, o.object("toolConfig"))
	r.expects.textFirst = !r.reasoning.isOn && len(r.tools) == 0

	readConverseContent(r, o, "system", roleSystem)
	for m := range o.objects("messages") {
		r.beginMessage()
		readConverseContent(r, m, "content", readSpeaker(m))
	}
	if r.endsWithModelText() {
		r.use(prefill, o, "messages")
	}
}

// readModelSettings reads those that Bedrock hands to the model as they are, in the words of its maker.
func readModelSettings(r *request, o object) {
	o.drop("anthropic_beta")
	r.topK = o.number("top_k")
	r.reasoning.setEffort(o, "reasoning_effort")
	r.reasoning.setEffort(o.object("output_config"), "effort")
	readThinking(r, o.object("thinking"))
}

func readConverseFormat(r *request, o object) {
	if !o.exists {
		return
	}
	o.allow("type", `"json_schema"`)
	described := o.object("structure").object("jsonSchema")
	r.format = format{
		isJSON: true, name: described.text("name"), description: described.text("description"),
		schema: schema{value: objectIn(described.text("schema"), new([]byte)), isStrict: true},
	}
	if r.format.schema.value == nil {
		described.refuse("schema", "is not a JSON object in a string")
	}
}

func readConverseTools(r *request, config object) {
	for t := range config.objects("tools") {
		if spec := t.object("toolSpec"); spec.exists {
			r.addTool(spec, tool{
				name: spec.text("name"), description: spec.text("description"),
				schema: schema{value: spec.object("inputSchema").whole("json"), isStrict: spec.boolean("strict").isTrue()},
			})
		}
		if mark := readCachePoint(t); mark != noCache && len(r.tools) > 0 {
			r.tools[len(r.tools)-1].cache = mark
		}
	}
	choice := config.object("toolChoice")
	switch {
	case choice.object("auto").exists:
		r.toolChoice = chooseFreely
	case choice.object("any").exists:
		r.toolChoice = chooseAny
	case choice.has("tool"):
		r.toolChoice, r.chosenTool = chooseNamed, choice.object("tool").text("name")
	}
}

func readCachePoint(o object) cacheMark {
	point := o.object("cachePoint")
	point.skip("type")
	switch {
	case !point.exists:
		return noCache
	case string(point.text("ttl")) == "1h":
		return longCache
	}
	return shortCache
}

// readConverseContent reads a list of blocks. Each has one member, which is left as an obstacle if it is unknown.
func readConverseContent(r *request, o object, key string, from role) {
	for b := range o.objects(key) {
		switch {
		case b.has("text"):
			r.addText(b, from, b.text("text"))
		case b.has("json") && from == roleTool:
			readConverseJSON(r, b)
		case b.has("toolUse") && from == roleAssistant:
			call := b.object("toolUse")
			call.allow("type", `"tool_use"`)
			r.addCallWithObject(call, call.text("toolUseId"), "input")
		case b.has("toolResult") && from == roleUser:
			result := b.object("toolResult")
			isError := string(result.text("status")) == "error"
			r.add(result, part{kind: kindResult, role: roleTool, id: result.text("toolUseId"), isError: isError})
			readConverseContent(r, result, "content", roleTool)
		case b.has("reasoningContent") && from == roleAssistant:
			reasoning := b.object("reasoningContent")
			reasoning.drop("redactedContent")
			shown := reasoning.object("reasoningText")
			r.addSealed(b, shown.text("signature"), shown.text("text"))
		case b.has("cachePoint"):
			r.markLast(readCachePoint(b))
		default:
			readConverseMedia(r, b, from)
		}
	}
}

// readConverseJSON reads a tool's result that is any JSON value.
func readConverseJSON(r *request, b object) {
	v := b.take("json")
	if v.isObject() {
		r.add(b, part{kind: kindText, role: roleTool, text: text(v), isJSON: true})
		return
	}
	r.add(b, part{kind: kindText, role: roleTool, text: appendEscaped(nil, appendCompact(nil, v)), isDecoded: true})
}

// converseMediaTypes has the media type of each format for which that is not its kind and its name.
var converseMediaTypes = map[string]string{
	"pdf": "application/pdf", "txt": "text/plain", "md": "text/markdown", "csv": "text/csv", "html": "text/html",
	"doc": "application/msword", "xls": "application/vnd.ms-excel",
	"docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
	"xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

func readConverseMedia(r *request, b object, from role) {
	for _, kind := range [...]string{"image", "document", "audio", "video"} {
		file := b.object(kind)
		if !file.exists {
			continue
		}
		file.object("citations").allow("enabled", "false")
		if context := file.text("context"); context != nil {
			r.addText(file, from, context)
		}
		source, format := file.object("source"), string(file.text("format"))
		source.refuseStored("s3Location")
		p := part{role: from, name: file.text("name"), text: source.text("bytes")}
		if source.has("text") {
			r.addText(source, from, p.name)
			r.addText(source, from, source.text("text"))
			return
		}
		p.media = mediaNamed(text(cmp.Or(converseMediaTypes[format], kind+"/"+format)))
		r.addMedia(file, "", p)
		return
	}
}
