package translate

// responsesStream writes the events of a response.
type responsesStream struct {
	*answer
	sequence int64
	// hasPart is set once the open block's one part has been announced.
	hasPart bool
}

func newResponsesStream(a *answer) stream {
	a.keepsText = true // The last events repeat it all.
	return &responsesStream{answer: a}
}

// responsesEvents are the names in the events of each kind of block.
var responsesEvents = [...]struct{ partAdded, delta, done, partDone, index, field string }{
	kindText: {
		"response.content_part.added", "response.output_text.delta",
		"response.output_text.done", "response.content_part.done", "content_index", "text",
	},
	kindReasoning: {
		"response.reasoning_summary_part.added", "response.reasoning_summary_text.delta",
		"response.reasoning_summary_text.done", "response.reasoning_summary_part.done", "summary_index", "text",
	},
	kindCall: {
		delta: "response.function_call_arguments.delta", done: "response.function_call_arguments.done", field: "arguments",
	},
}

func (s *responsesStream) numbered(name string) *writer {
	s.sequence++
	return s.event(name).key("sequence_number").int(s.sequence - 1)
}

func (s *responsesStream) responseEvent(name string) {
	s.numbered(name).key("response")
	writeResponsesAnswer(s.answer)
	s.endEvent()
}

func (s *responsesStream) itemEvent(name string, b *block) {
	s.numbered(name).key("output_index").int(int64(b.index)).key("item")
	writeResponsesItem(s.answer, b)
	s.endEvent()
}

// within begins an event about the inside of an item.
func (s *responsesStream) within(name string, b *block) *writer {
	s.numbered(name).key("output_index").int(int64(b.index)).key("item_id")
	writeResponsesItemID(s.answer, b)
	if index := responsesEvents[b.kind].index; index != "" {
		s.key(index).int(0)
	}
	return &s.writer
}

func (s *responsesStream) partEvent(name string, b *block, content text) {
	if name != "" {
		s.within(name, b).key("part")
		writeResponsesPart(s.answer, b, content).endEvent()
	}
}

func (s *responsesStream) textEvent(name string, b *block, field string, content text) {
	s.within(name, b).key(field).quoted(content)
	if b.kind == kindText {
		s.item(`"logprobs":[]`)
	}
	if b.kind == kindCall && b.isClosed {
		s.key("name").quoted(s.calledName(b))
	}
	s.endEvent()
}

func (s *responsesStream) start() {
	s.responseEvent("response.created")
	s.responseEvent("response.in_progress")
}

func (s *responsesStream) open(b *block) {
	s.itemEvent("response.output_item.added", b)
	s.hasPart = false
}

func (s *responsesStream) add(b *block, piece text) {
	// Its text can be told from the arguments only once they are whole.
	if s.isCustomCall(b) {
		return
	}
	names := &responsesEvents[b.kind]
	if !s.hasPart {
		s.partEvent(names.partAdded, b, nil)
		s.hasPart = true
	}
	s.textEvent(names.delta, b, "delta", piece)
}

func (s *responsesStream) close(b *block) {
	if s.isCustomCall(b) {
		input := s.customInput(b.content)
		s.within("response.custom_tool_call_input.delta", b).key("delta").quoted(input).endEvent()
		s.within("response.custom_tool_call_input.done", b).key("input").quoted(input).endEvent()
	}
	if names := &responsesEvents[b.kind]; s.hasPart {
		s.textEvent(names.done, b, names.field, b.content)
		s.partEvent(names.partDone, b, b.content)
	}
	s.itemEvent("response.output_item.done", b)
}

func (s *responsesStream) finish() {
	status, _ := responsesStatus(s.answer)
	s.responseEvent("response." + status)
}
