package llmapi

import (
	"bytes"
	"slices"
)

// Patch is the changes to a body, in order. A large body can be patched piece by piece, and most of
// its pieces need no change.
type Patch []replacement

// replacement puts three texts in place of a range of the body, which saves joining them first.
type replacement struct {
	span
	prefix, text, suffix string
}

func (r *replacement) size() int { return len(r.prefix) + len(r.text) + len(r.suffix) }

// newPatch copies changes, so that they can be collected on the stack.
func newPatch(changes []replacement) Patch {
	slices.SortStableFunc(changes, func(a, b replacement) int { return a.from - b.from })
	return append(Patch(nil), changes...)
}

// Growth is the change in the body's length.
func (p Patch) Growth() (bytes int) {
	for i := range p {
		bytes += p[i].size() - (p[i].to - p[i].from)
	}
	return bytes
}

// Apply returns the patched body, or nil if no byte of it changes.
func (p Patch) Apply(body []byte) []byte { return p.ApplyTo(body, 0, len(body)) }

// Result returns the patched body, which is body itself if no byte of it changes.
func (p Patch) Result(body []byte) []byte {
	if patched := p.Apply(body); patched != nil {
		return patched
	}
	return body
}

// ApplyTo returns what stands in place of body[from:to], or nil if no byte of that changes. New text
// goes in the piece where its replacement begins; none begins at the end, since a body ends in a brace.
func (p Patch) ApplyTo(body []byte, from, to int) (out []byte) {
	done := from
	for i := range p {
		r := &p[i]
		beginsHere := from <= r.from && r.from < to
		reachesHere := r.from < from && from < r.to
		if !beginsHere && !reachesHere {
			continue
		}
		if out == nil {
			out = make([]byte, 0, to-from+p.textSize())
		}
		if beginsHere {
			out = append(out, body[done:r.from]...)
			out = append(out, r.prefix...)
			out = append(out, r.text...)
			out = append(out, r.suffix...)
		}
		done = min(r.to, to)
	}
	if out == nil {
		return nil
	}
	return append(out, body[done:to]...)
}

func (p Patch) textSize() (bytes int) {
	for i := range p {
		bytes += p[i].size()
	}
	return bytes
}

// withComma widens a member or an element that is to be removed by the comma before it. If there is none
// after done, which is where the last change ends, it takes the one after it.
func withComma(body []byte, item span, done int) span {
	const space = " \t\r\n"
	before, hasBefore := bytes.CutSuffix(bytes.TrimRight(body[done:item.from], space), []byte(","))
	if hasBefore {
		return span{done + len(bytes.TrimRight(before, space)), item.to}
	}
	after, hasAfter := bytes.CutPrefix(bytes.TrimLeft(body[item.to:], space), []byte(","))
	if hasAfter {
		return span{item.from, len(body) - len(bytes.TrimLeft(after, space))}
	}
	return item
}
