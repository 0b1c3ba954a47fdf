package jsonscan

// MaxToken is how much a Pusher keeps of a key, a string or a literal that arrives in pieces. Every key
// and word of interest must be shorter, so that one that was cut short matches nothing.
const MaxToken = 31

// MaxLongString is how much a Pusher keeps of a string at a node with ReadLong.
const MaxLongString = 512

// maxFollowed is how deep a Pusher follows its tree, arrays included.
const maxFollowed = 10

// state is what a Pusher is in the middle of.
type state uint8

const (
	betweenTokens state = iota
	inString
	afterBackslash
	inLiteral
	inLongString
	afterLongBackslash
)

// Pusher scans JSON that it is fed in pieces of any size. It follows only the nodes of a tree and merely
// counts brackets elsewhere, so its size is fixed. It does not check syntax: it watches bytes that go on
// to their reader whatever they are. Call Reset before the first Write.
type Pusher struct {
	handler Handler

	open    [maxFollowed]*Node // the objects and arrays that are followed
	isArray [maxFollowed]bool
	depth   int // how many of them are open
	skipped int // the depth inside an object or array that is not followed

	next     *Node // of the coming value; nil if it is of no interest
	measured *Node // that the current string's length is reported for, if any

	state     state
	wantKey   bool
	needsText bool // the current string is a key or is to be read
	token     token
	long      []byte // the start of the current string, for ReadLong
}

// token is the start of a text that arrives in pieces.
type token struct {
	bytes  [MaxToken]byte
	length uint8
}

func (t *token) reset()       { t.length = 0 }
func (t *token) add(b []byte) { t.length += uint8(copy(t.bytes[t.length:], b)) }
func (t *token) text() []byte { return t.bytes[:t.length] }

// Reset begins a new document, whose top value stands at root.
func (p *Pusher) Reset(root *Node, handler Handler) { *p = Pusher{next: root, handler: handler} }

// Depth returns how many of the objects and arrays that p follows are open.
func (p *Pusher) Depth() int { return p.depth }

// IsSkipping reports whether the bytes that follow, up to FlatEnd, change nothing for p and its handler.
func (p *Pusher) IsSkipping() bool {
	skipsString := p.state == inString && !p.needsText
	skipsItems := p.state == betweenTokens && p.skipped > 0
	return (skipsString || skipsItems) && p.measured == nil
}

// Write scans the next piece.
func (p *Pusher) Write(b []byte) {
	for i := 0; i < len(b); {
		switch p.state {
		case betweenTokens:
			i = p.structure(b, i)
		case inString:
			i = p.continueString(b, i)
		case afterBackslash:
			p.escaped(b[i])
			i++
		case inLiteral:
			i = p.continueLiteral(b, i)
		case inLongString, afterLongBackslash:
			p.continueLongString(b[i])
			i++
		}
	}
}

// structure scans until the piece ends or a token is left unfinished. Like the other methods that take
// an index, it returns the index at which to go on.
func (p *Pusher) structure(b []byte, i int) int {
	for i < len(b) && p.state == betweenTokens {
		c := b[i]
		i++
		switch c {
		case '"':
			i = p.beginString(b, i)
		case ':', ' ', '\n', '\r', '\t':
			continue
		case ',':
			if p.skipped == 0 {
				p.beginItem()
			}
		case '{', '[':
			p.beginContainer(c == '[')
		case '}', ']':
			p.endContainer()
		default:
			if p.skipped > 0 || p.next == nil {
				i = skipLiteral(b, i)
				continue
			}
			p.state = inLiteral
			p.token.reset()
			i = p.continueLiteral(b, i-1)
		}
	}
	return i
}

// beginItem prepares for a member or an element of the innermost followed value.
func (p *Pusher) beginItem() {
	if p.depth > 0 && p.isArray[p.depth-1] {
		p.next, p.wantKey = p.open[p.depth-1], false
		return
	}
	p.next, p.wantKey = nil, p.depth > 0
}

func (p *Pusher) beginContainer(isArray bool) {
	switch {
	case p.skipped > 0:
		p.skipped++
	case p.next == nil || p.depth == maxFollowed:
		p.skipped, p.measured = 1, nil
	case p.next.Children == nil:
		p.skipped, p.measured = 1, ifMeasured(p.next)
		p.handler.Open(p.next, isArray)
	default:
		p.handler.Open(p.next, isArray)
		p.open[p.depth], p.isArray[p.depth] = p.next, isArray
		p.depth++
		p.beginItem()
	}
}

func (p *Pusher) endContainer() {
	switch {
	case p.skipped > 0:
		p.skipped--
	case p.depth > 0:
		p.depth--
		p.next, p.wantKey = nil, false
		p.handler.Close(p.open[p.depth], p.isArray[p.depth])
	}
}

func ifMeasured(n *Node) *Node {
	if n != nil && n.Strings == Measure {
		return n
	}
	return nil
}

func (p *Pusher) measure(bytes int) {
	if p.measured != nil && bytes != 0 {
		p.handler.Length(p.measured, bytes)
	}
}

func (p *Pusher) beginString(b []byte, i int) int {
	p.needsText = false
	if p.skipped == 0 {
		if p.next != nil && p.next.Strings == ReadLong {
			p.state, p.long = inLongString, p.long[:0]
			return i
		}
		p.measured = ifMeasured(p.next)
		p.needsText = p.wantKey || (p.next != nil && p.next.Strings == Read)
	}
	end := PlainEnd(b, i)
	p.measure(end - i)
	// Most strings are whole and have no escape, and need no copy.
	if end < len(b) && b[end] == '"' {
		if p.needsText {
			p.endString(b[i:end])
		}
		return end + 1
	}
	p.state = inString
	p.token.reset()
	p.token.add(b[i:end])
	return end
}

func (p *Pusher) continueString(b []byte, i int) int {
	end := PlainEnd(b, i)
	p.measure(end - i)
	if p.needsText {
		p.token.add(b[i:end])
	}
	if end == len(b) {
		return end
	}
	if b[end] == '"' {
		p.state = betweenTokens
		if p.needsText {
			p.endString(p.token.text())
		}
		return end + 1
	}
	if b[end] == '\\' {
		p.state = afterBackslash
	}
	p.token.add(b[end : end+1]) // so that the token matches nothing
	return end + 1
}

func (p *Pusher) continueLongString(c byte) {
	isEscaped := p.state == afterLongBackslash
	switch {
	case c == '"' && !isEscaped:
		p.state = betweenTokens
		p.handler.String(p.next, p.long)
		return
	case c == '\\' && !isEscaped:
		p.state = afterLongBackslash
	default:
		p.state = inLongString
	}
	if len(p.long) < MaxLongString {
		p.long = append(p.long, c)
	}
}

// escaped takes the byte after a backslash.
func (p *Pusher) escaped(c byte) {
	p.state = inString
	bytes := 1
	if c == 'u' {
		bytes = escapedRuneBytes - len("XXXX") // the digits will be measured as text
	}
	p.measure(bytes)
}

func (p *Pusher) endString(text []byte) {
	if p.wantKey {
		p.next, p.wantKey = p.open[p.depth-1].child(text), false
		return
	}
	p.handler.String(p.next, text)
}

var (
	isStructural = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true, ',': true}
	endsLiteral  = [256]bool{
		'"': true, '{': true, '}': true, '[': true, ']': true, ',': true,
		' ': true, '\n': true, '\r': true, '\t': true,
	}
)

func skipLiteral(b []byte, i int) int {
	for i < len(b) && !isStructural[b[i]] {
		i++
	}
	return i
}

func (p *Pusher) continueLiteral(b []byte, i int) int {
	end := i
	for end < len(b) && !endsLiteral[b[end]] {
		end++
	}
	p.token.add(b[i:end])
	if end < len(b) {
		p.state = betweenTokens
		p.handler.Literal(p.next, p.token.text())
	}
	return end
}
