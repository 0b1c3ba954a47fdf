package translate

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

var geminiCodec = codec{
	api: llmapi.Gemini,
	carries: []feature{
		stopSequences, anyJSON, prefill, documentURL, otherDocument, commonAudio, otherMedia, imageURL,
	},
	foldsNames:   true,
	readRequest:  readGeminiRequest,
	writeRequest: writeGeminiRequest,
	readAnswer:   readGeminiAnswer,
	readEvent:    readGeminiEvent,
	writeAnswer:  writeGeminiAnswer,
	newStream:    func(a *answer) stream { return &geminiStream{answer: a} },
	countField:   "totalTokens",
	countOpening: "{",
}

// geminiReader reads a request.
type geminiReader struct {
	*request
	// unanswered has, by the tool's name, the ids of the last turn's calls that have no result yet.
	// Gemini needs no ids, and then pairs calls and results in order.
	unanswered map[string][]text
	// sealed is how many parts there were after the last signature. None of them moves again.
	sealed int
}

func readGeminiRequest(r *request, o object) {
	if r.counts && o.has("generateContentRequest") {
		o.skip("model", "contents")
		o = o.object("generateContentRequest")
	}
	o.refuseStored("cachedContent")
	o.skip("model", "serviceTier")
	o.drop("labels")
	for setting := range o.objects("safetySettings") {
		setting.drop("category", "method")
		if threshold := string(setting.text("threshold")); threshold != "BLOCK_NONE" && threshold != "OFF" {
			setting.refuseValue("threshold")
		}
	}
	readGeminiConfig(r, o.object("generationConfig"))
	readGeminiTools(r, o)

	g := geminiReader{request: r}
	system := o.object("systemInstruction")
	system.skip("role")
	g.readParts(system, roleSystem)
	for content := range o.objects("contents") {
		r.beginMessage()
		switch string(content.text("role")) {
		case "", "user", "function", "tool":
			g.readParts(content, roleUser)
		case "model":
			g.readParts(content, roleAssistant)
		default:
			content.refuseValue("role")
		}
	}
	if r.endsWithModelText() {
		r.use(prefill, o, "contents")
	}
}

func readGeminiConfig(r *request, o object) {
	o.drop("mediaResolution")
	o.allow("candidateCount", "1")
	o.allow("responseLogprobs", "false")
	for modality := range o.texts("responseModalities").elements() {
		if !strings.EqualFold(string(modality.text()), "text") {
			o.refuseValue("responseModalities")
		}
	}
	r.maxTokens, r.seed = o.number("maxOutputTokens"), o.number("seed")
	r.temperature, r.topP = o.number("temperature"), o.number("topP")
	if topK := o.number("topK"); topK != nil {
		// Google's SDKs write it as 40.0.
		r.topK = strconv.AppendInt(nil, int64(min(topK.float(), 1<<30)), 10)
	}
	r.presencePenalty, r.frequencyPenalty = o.number("presencePenalty"), o.number("frequencyPenalty")
	r.setStop(o, "stopSequences")

	thinking := o.object("thinkingConfig")
	r.reasoning.setBudget(thinking.number("thinkingBudget"))
	r.reasoning.setEffort(thinking, "thinkingLevel")
	r.reasoning.wantsSummary = thinking.boolean("includeThoughts").isTrue()
	r.expects.noThoughts = !r.reasoning.wantsSummary

	switch string(o.text("responseMimeType")) {
	case "", "text/plain":
		return
	case "application/json":
		r.format = format{isJSON: true, schema: readGeminiSchema(o, "responseSchema", "responseJsonSchema")}
		r.format.schema.isStrict = true
		if r.format.schema.value == nil {
			r.use(anyJSON, o, "responseMimeType")
		}
	default:
		o.refuseValue("responseMimeType")
	}
}

func readGeminiSchema(o object, openAPIKey, jsonSchemaKey string) schema {
	if o.has(openAPIKey) {
		return schema{value: o.whole(openAPIKey), isOpenAPI: true}
	}
	return schema{value: o.whole(jsonSchemaKey)}
}

func readGeminiTools(r *request, o object) {
	for group := range o.objects("tools") {
		for f := range group.objects("functionDeclarations") {
			f.drop("response", "responseJsonSchema")
			r.addTool(f, tool{
				name: f.text("name"), description: f.text("description"),
				schema: readGeminiSchema(f, "parameters", "parametersJsonSchema"),
			})
		}
	}
	config := o.object("toolConfig")
	config.skip("includeServerSideToolInvocations") // Hosted tools are refused.
	calling := config.object("functionCallingConfig")
	switch strings.ToUpper(string(calling.text("mode"))) {
	case "", "MODE_UNSPECIFIED":
		r.toolChoice = chooseUnstated
	case "AUTO":
		r.toolChoice = chooseFreely
	case "VALIDATED":
		r.toolChoice = chooseFreely
		for i := range r.tools {
			r.tools[i].schema.isStrict = true
		}
	case "NONE":
		r.toolChoice = chooseNone
	case "ANY":
		r.toolChoice = chooseAny
	default:
		calling.refuseValue("mode")
	}

	allowed := calling.texts("allowedFunctionNames")
	if allowed == nil {
		return
	}
	names := map[string]bool{}
	var last text
	for name := range allowed.elements() {
		last = name.text()
		names[string(last)] = true
	}
	if len(names) == 1 && r.toolChoice == chooseAny {
		r.toolChoice, r.chosenTool = chooseNamed, last
	} else {
		r.keepTools(names)
	}
}

func (g *geminiReader) readParts(content object, from role) {
	beginsTurn := from == roleAssistant && len(g.parts) > 0 && g.parts[len(g.parts)-1].role != roleAssistant
	if beginsTurn {
		g.unanswered = nil
	}
	for p := range content.objects("parts") {
		p.drop("mediaResolution")
		if signature := p.text("thoughtSignature"); from == roleAssistant {
			g.readSignature(p, signature)
		}
		switch {
		case p.boolean("thought").isTrue():
			p.drop("text")
		case p.has("functionCall") && from == roleAssistant:
			g.readCall(p.object("functionCall"))
		case p.has("functionResponse") && from == roleUser:
			g.readResult(p.object("functionResponse"))
		case p.has("text"):
			// An empty text only carries a signature.
			if t := p.text("text"); len(t) > 0 || from != roleAssistant {
				g.addText(p, from, t)
			}
		default:
			g.readMedia(p, from)
		}
	}
}

// readSignature puts reasoning before the text that it led to, since its envelope came only with a later part.
func (g *geminiReader) readSignature(p object, signature text) {
	added := len(g.parts)
	g.addSealed(p, signature, nil)
	if added == len(g.parts) {
		return
	}
	first := added
	for first > g.sealed && g.parts[first-1].role == roleAssistant && g.parts[first-1].kind == kindText {
		first--
	}
	turn := g.parts[first:]
	opens := turn[0].opens
	turn[0].opens = false
	copy(turn, slices.Concat(g.parts[added:], g.parts[first:added]))
	turn[0].opens, g.sealed = opens, len(g.parts)
}

func (g *geminiReader) readMedia(p object, from role) {
	if inline := p.object("inlineData"); inline.exists {
		media := mediaNamed(inline.text("mimeType"))
		g.addMedia(p, "inlineData", part{role: from, media: media, name: inline.text("displayName"), text: inline.text("data")})
	}
	if file := p.object("fileData"); file.exists {
		media := mediaOfFile(file.peek("fileUri").text(), &mediaType{class: classOther})
		if file.has("mimeType") {
			media = mediaNamed(file.text("mimeType"))
		}
		g.addMediaAt(file, "fileUri", part{role: from, media: media, name: file.text("displayName")})
	}
}

func (g *geminiReader) readCall(call object) {
	id := call.text("id")
	if len(id) == 0 {
		id = strconv.AppendInt(text("call_"), int64(len(g.parts)), 10)
	}
	if g.unanswered == nil {
		g.unanswered = map[string][]text{}
	}
	name := string(call.peek("name").text())
	g.unanswered[name] = append(g.unanswered[name], id)
	g.addCallWithObject(call, id, "args")
}

func (g *geminiReader) readResult(o object) {
	result := part{kind: kindResult, role: roleTool, id: o.text("id"), name: o.text("name")}
	if waiting := g.unanswered[string(result.name)]; len(waiting) > 0 {
		// A client may make up an id for the result of a call that had none.
		at := max(0, indexOfID(waiting, result.id))
		result.id = waiting[at]
		copy(waiting[1:], waiting[:at])
		g.unanswered[string(result.name)] = waiting[1:]
	}

	response := o.whole("response")
	content := part{kind: kindText, role: roleTool, text: text(response), isJSON: response != nil}
	if key, only := onlyMember(response); only.isString() && (key == "output" || key == "error") {
		content.text, content.isJSON, result.isError = only.text(), false, key == "error"
	}
	g.add(o, result)
	g.add(o, content)
	for p := range o.objects("parts") {
		g.readMedia(p, roleTool)
	}
}

// indexOfID searches no further than any real turn has calls, so that a false one cannot take quadratic time.
func indexOfID(ids []text, id text) int {
	const mostSearched = 256
	return slices.IndexFunc(ids[:min(len(ids), mostSearched)], func(other text) bool { return bytes.Equal(other, id) })
}

// onlyMember returns the member of an object that has exactly one.
func onlyMember(v value) (string, value) {
	if v == nil || v.isEmpty() {
		return "", nil
	}
	key, member, next := memberAt(v, skipSpace(v, 1))
	if v[next] != '}' {
		return "", nil
	}
	return string(key), member
}
