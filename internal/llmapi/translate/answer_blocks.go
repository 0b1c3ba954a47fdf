package translate

// block is a text, a piece of reasoning or a tool call.
type block struct {
	kind  kind
	index int
	// content is the text, or the arguments.
	content  text
	id, name text
	seal     seal
	// hasEnded is set once the lane will add no more, and isClosed once the client has been told so.
	hasEnded, isClosed bool
}

// unended returns the last block if more of kind k belongs to it.
func (a *answer) unended(k kind) *block {
	if len(a.blocks) == 0 {
		return nil
	}
	last := a.blocks[len(a.blocks)-1]
	if last.kind != k || last.hasEnded {
		return nil
	}
	return last
}

// current returns the block that more of kind k belongs to.
func (a *answer) current(k kind) *block {
	if b := a.unended(k); b != nil {
		return b
	}
	return a.begin(&block{kind: k, seal: seal{api: a.API}})
}

func (a *answer) begin(b *block) *block {
	const blockSize = 256
	a.keep(blockSize)
	a.ensureStarted()
	if len(a.blocks) > 0 {
		last := a.blocks[len(a.blocks)-1]
		last.hasEnded = last.hasEnded || last.kind != kindCall || objectIn(last.content, &a.scratch) != nil
	}
	b.index = len(a.blocks)
	a.blocks = append(a.blocks, b)
	a.advance()
	return b
}

func (a *answer) extend(b *block, piece text) {
	isOpen := b.index < a.sent
	if a.keepsText || b.kind != kindText || !isOpen {
		a.keep(len(piece))
		b.content = append(b.content, piece...)
	}
	if isOpen && a.stream != nil && a.failure == nil {
		a.stream.add(b, piece)
	}
}

// end says that the lane will add no more to b, which may be nil.
func (a *answer) end(b *block) {
	if b != nil {
		b.hasEnded = true
		a.advance()
	}
}

func (a *answer) endLast() {
	if len(a.blocks) > 0 {
		a.end(a.blocks[len(a.blocks)-1])
	}
}

// endAt ends the block that the lane knows by index.
func (a *answer) endAt(index value) {
	if call := a.calls[string(index)]; call != nil {
		a.end(call)
	} else if a.unended(kindCall) == nil {
		a.endLast()
	}
}

// advance closes the open block if it has ended, and opens those that have waited.
func (a *answer) advance() {
	for a.failure == nil {
		if a.sent > 0 {
			open := a.blocks[a.sent-1]
			if !open.hasEnded {
				return
			}
			a.close(open)
		}
		if a.sent == len(a.blocks) {
			return
		}
		next := a.blocks[a.sent]
		a.sent++
		if a.stream != nil {
			a.stream.open(next)
		}
		if a.stream != nil && len(next.content) > 0 {
			a.stream.add(next, next.content)
		}
	}
}

func (a *answer) close(b *block) {
	if b.isClosed {
		return
	}
	// Clients parse the arguments even of a tool that takes none.
	if b.kind == kindCall && len(b.content) == 0 && a.stop != stopAtLength {
		a.extend(b, noArguments)
	}
	b.isClosed = true
	if a.stream != nil {
		a.stream.close(b)
	}
}
