package translate

import (
	"cmp"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

func readResponsesAnswer(a *answer, o object) {
	if !o.has("output") && !o.has("status") {
		a.failUnreadable("it has no output")
	}
	a.start(o.text("model"))
	for item := range o.objects("output") {
		readResponsesOutput(a, item)
	}
	readResponsesStatus(a, o)
}

func readResponsesEvent(a *answer, o object) {
	switch string(o.text("type")) {
	case "response.output_text.delta":
		a.streamed[kindText] = true
		a.addText(o.text("delta"))
	case "response.refusal.delta":
		a.streamed[kindText], a.stop = true, stopFiltered
		a.addText(o.text("delta"))
	case "response.reasoning_summary_text.delta":
		a.streamed[kindReasoning] = true
		a.addReasoning(o.text("delta"), "")
	case "response.reasoning_text.delta", "response.reasoning.delta":
		a.streamed[kindReasoning] = true
		a.addReasoning(o.text("delta"), formReasoningText)
	case "response.reasoning_summary_part.added":
		separateSummaries(a)
	case "response.function_call_arguments.delta":
		call := a.calls[string(o.text("item_id"))]
		a.addArguments(cmp.Or(call, a.unended(kindCall)), o.take("delta"))
	case "response.created":
		a.start(o.object("response").text("model"))
		a.ensureStarted()
	case "response.output_item.added":
		if item := o.object("item"); string(item.text("type")) == "function_call" {
			beginResponsesCall(a, item)
		}
	case "response.output_item.done":
		readResponsesOutput(a, o.object("item"))
	case "response.completed", "response.incomplete", "response.failed":
		readResponsesEnd(a, o.object("response"))
	case "error":
		a.fail(readFailure(o, 0))
	}
}

func readResponsesEnd(a *answer, response object) {
	if len(a.blocks) == 0 {
		for item := range response.objects("output") {
			readResponsesOutput(a, item)
		}
	}
	readResponsesStatus(a, response)
	a.finish()
}

func separateSummaries(a *answer) {
	if a.unended(kindReasoning) != nil {
		a.addReasoning(text(`\n\n`), "")
	}
}

// beginResponsesCall lets the call be found by either of its ids, since servers differ in which they repeat.
func beginResponsesCall(a *answer, item object) *block {
	call := a.beginCall(item.text("id"), item.text("call_id"), item.text("name"))
	a.calls[string(call.id)] = call
	return call
}

// readResponsesOutput reads a whole item. Of a kind that has come in pieces, it takes only what those lack.
func readResponsesOutput(a *answer, item object) {
	switch kind := item.text("type"); string(kind) {
	case "message":
		if !a.streamed[kindText] {
			readResponsesText(a, item)
		}
		a.end(a.unended(kindText))
	case "reasoning":
		if !a.streamed[kindReasoning] {
			readResponsesReasoning(a, item)
		}
		a.sign(seal{id: item.text("id"), signature: item.text("encrypted_content")})
		a.end(a.unended(kindReasoning))
	case "function_call":
		call := a.calls[string(item.text("call_id"))]
		if call == nil || !a.IsStream {
			call = beginResponsesCall(a, item)
		}
		if len(call.content) == 0 {
			a.addArguments(call, item.take("arguments"))
		}
		a.end(call)
	default:
		a.failFor(kind)
	}
}

func readResponsesText(a *answer, item object) {
	for p := range item.objects("content") {
		switch kind := p.text("type"); string(kind) {
		case "output_text":
			a.addText(p.text("text"))
		case "refusal":
			a.addText(p.text("refusal"))
			a.stop = stopFiltered
		default:
			a.failFor(kind)
		}
	}
}

func readResponsesReasoning(a *answer, item object) {
	for p := range item.objects("content") {
		a.addReasoning(p.text("text"), formReasoningText)
	}
	if item.has("content") {
		return
	}
	for p := range item.objects("summary") {
		separateSummaries(a)
		a.addReasoning(p.text("text"), "")
	}
}

func readResponsesStatus(a *answer, response object) {
	switch status := response.text("status"); string(status) {
	case "failed":
		a.fail(readFailure(response, 0))
	case "queued", "in_progress", "cancelled":
		a.failUnreadable("it is " + string(status))
	case "incomplete":
		a.stopFor(stopAtLength)
		if string(response.object("incomplete_details").text("reason")) == "content_filter" {
			a.stopFor(stopFiltered)
		}
	default:
		a.stopFor(stopEnd)
	}
}

func writeResponsesAnswer(a *answer) {
	status := writeResponsesHead(a)
	a.key("output").raw("[")
	for _, b := range a.blocks {
		a.item("")
		writeResponsesItem(a, b)
	}
	a.raw("]")
	if status != "in_progress" {
		a.tierMember("service_tier", "default")
		u := &a.usage
		a.item(`"usage":{"input_tokens":`).int(u.Input).key("output_tokens").int(u.Output).key("total_tokens").int(u.Total())
		a.item(`"input_tokens_details":{"cached_tokens":`).int(u.CachedInput).key("cache_write_tokens").int(u.CacheWrite)
		a.raw(`},"output_tokens_details":{"reasoning_tokens":`).int(u.Reasoning).raw("}}")
	}
	a.raw("}")
}

func responsesStatus(a *answer) (status, reason string) {
	switch {
	case !a.isFinished:
		return "in_progress", ""
	case a.stop == stopAtLength:
		return "incomplete", "max_output_tokens"
	case a.stop == stopFiltered:
		return "incomplete", "content_filter"
	}
	return "completed", ""
}

func writeResponsesHead(a *answer) (status string) {
	status, reason := responsesStatus(a)
	a.raw(`{"id":"resp_` + llmapi.TranslatedID).raw(a.ID).raw(`","object":"response","created_at":`).int(a.Created.Unix())
	a.key("status").word(status).key("model").quoted(a.model).raw(`,"store":false,"error":null,"incomplete_details":`)
	if reason == "" {
		a.raw("null")
	} else {
		a.raw(`{"reason":`).word(reason).raw("}")
	}
	a.key("parallel_tool_calls").bool(!a.expects.oneCallAtMost)
	a.key("tool_choice").bytes(a.expects.toolChoice).key("tools").bytes(a.expects.tools)
	return status
}

var responsesItemPrefixes = [...]string{kindText: "msg_", kindReasoning: "rs_", kindCall: "fc_"}

func writeResponsesItemID(a *answer, b *block) {
	prefix := responsesItemPrefixes[b.kind]
	if a.isCustomCall(b) {
		prefix = "ctc_"
	}
	a.raw(`"`).raw(prefix).raw(llmapi.TranslatedID).raw(a.ID)
	a.raw("_").int(int64(b.index)).raw(`"`)
}

// writeResponsesItem writes a block as it begins, or whole once it is closed.
func writeResponsesItem(a *answer, b *block) {
	a.raw(`{"id":`)
	writeResponsesItemID(a, b)
	status, content := "in_progress", text(nil)
	if b.isClosed {
		status, content = "completed", b.content
	}
	switch b.kind {
	case kindText:
		a.raw(`,"type":"message","role":"assistant","status":`).word(status).key("content").raw("[")
		if b.isClosed {
			writeResponsesPart(a, b, content)
		}
		a.raw("]}")
	case kindReasoning:
		a.raw(`,"type":"reasoning","summary":[`)
		if len(content) > 0 {
			writeResponsesPart(a, b, content)
		}
		a.raw("]")
		if b.isClosed {
			a.key("encrypted_content").envelope(false, b)
		}
		a.raw("}")
	default:
		writeResponsesCall(a, b, content)
		a.key("status").word(status).raw("}")
	}
}

func writeResponsesPart(a *answer, b *block, content text) *writer {
	if b.kind == kindReasoning {
		return a.raw(`{"type":"summary_text","text":`).quoted(content).raw("}")
	}
	return a.raw(`{"type":"output_text","annotations":[],"logprobs":[],"text":`).quoted(content).raw("}")
}
