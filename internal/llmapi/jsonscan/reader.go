package jsonscan

import (
	"errors"
	"strconv"
)

// MaxDepth is how deep a Reader lets objects and arrays nest.
const MaxDepth = 200

// ErrTooDeep is the error of a body that nests deeper than MaxDepth.
var ErrTooDeep = errors.New("nested too deeply")

// SyntaxError gives only a position, since what stands there may be part of a prompt.
type SyntaxError struct {
	Expected       string
	Offset, Length int
}

func (e *SyntaxError) Error() string {
	return "expected " + e.Expected + " at byte " + strconv.Itoa(e.Offset) + " of " + strconv.Itoa(e.Length)
}

// Reader walks a whole body once, checking its syntax strictly. The caller drives it by recursive descent:
//
//	for more := r.Enter('}'); more; more = r.Next('}') {
//		key := r.Key()
//		// pass the value
//	}
//
// After the first error it stands at the end, so every loop stops and the caller checks Err only once.
type Reader struct {
	body  []byte
	pos   int
	depth int
	err   error
}

// NewReader returns a Reader that stands at the start of body.
func NewReader(body []byte) Reader { return Reader{body: body} }

// Body returns all that r reads.
func (r *Reader) Body() []byte { return r.body }

// Pos returns the offset of the next byte.
func (r *Reader) Pos() int { return r.pos }

// SkipTo passes the value that ends at pos, which an earlier walk has checked.
func (r *Reader) SkipTo(pos int) { r.pos = pos }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Fail ends the walk with err, unless it has failed already.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.pos = len(r.body)
}

// Expected ends the walk with a SyntaxError, unless it has failed already.
func (r *Reader) Expected(what string) {
	if r.err == nil {
		r.Fail(&SyntaxError{Expected: what, Offset: r.pos, Length: len(r.body)})
	}
}

// Peek skips white space and returns the next byte, or 0 at the end.
func (r *Reader) Peek() byte {
	for ; r.pos < len(r.body); r.pos++ {
		c := r.body[r.pos]
		if c > ' ' || (c != ' ' && c != '\n' && c != '\t' && c != '\r') {
			return c
		}
	}
	return 0
}

// End checks that nothing but white space is left.
func (r *Reader) End() {
	r.Peek()
	if r.pos < len(r.body) {
		r.Expected("nothing more")
	}
}

func (r *Reader) accept(c byte) bool {
	if r.pos < len(r.body) && r.body[r.pos] == c {
		r.pos++
		return true
	}
	return false
}

// Accept passes text if it comes next.
func (r *Reader) Accept(text string) bool {
	rest := r.body[r.pos:]
	if len(rest) < len(text) || string(rest[:len(text)]) != text {
		return false
	}
	r.pos += len(text)
	return true
}

// Enter steps into the object or array that Peek has found, and reports whether it has a first item.
func (r *Reader) Enter(closer byte) bool {
	r.pos++
	r.Peek()
	if r.accept(closer) {
		return false
	}
	r.depth++
	if r.depth > MaxDepth {
		r.Fail(ErrTooDeep)
	}
	return r.err == nil
}

// Next steps to the following item, or out of the object or array when there is none.
func (r *Reader) Next(closer byte) bool {
	r.Peek()
	if r.accept(',') {
		r.Peek()
		return true
	}
	r.depth--
	if !r.accept(closer) {
		r.Expected("a comma or " + string(closer))
	}
	return false
}

// Key passes a member's name and its colon, and returns the name as it is written.
func (r *Reader) Key() []byte {
	from := r.pos + 1
	if r.Peek() != '"' {
		r.Expected("a field name in double quotes")
	}
	r.Quoted()
	to := r.pos - 1
	r.Peek()
	if !r.accept(':') {
		r.Expected("a colon")
		return nil
	}
	r.Peek()
	return r.body[from:to]
}

// Quoted passes the string that Peek has found, and returns about how long it is once decoded.
func (r *Reader) Quoted() int {
	const shortEscape, unicodeEscape = len(`\n`), len(`\uXXXX`)
	b, from := r.body, r.pos+1
	saved := 0 // by decoding the escapes
	for i := from; ; {
		i = PlainEnd(b, i)
		switch {
		case i < len(b) && b[i] == '"':
			r.pos = i + 1
			return i - from - saved
		case i+1 < len(b) && b[i] == '\\' && ShortEscapes[b[i+1]] != 0:
			i += shortEscape
			saved += shortEscape - 1
		case i+5 < len(b) && b[i] == '\\' && b[i+1] == 'u' && isHex(b[i+2:i+6]):
			i += unicodeEscape
			saved += unicodeEscape - escapedRuneBytes
		default:
			r.pos = min(i, len(b))
			r.Expected(`a closing quote, or an escape such as \n`)
			return 0
		}
	}
}

// ShortEscapes has the meaning of each letter that may follow a backslash, but for u.
var ShortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// Keyword passes true, false or null.
func (r *Reader) Keyword() {
	if !r.Accept("true") && !r.Accept("false") && !r.Accept("null") {
		r.Expected("a value")
	}
}

// Number passes the number that Peek has found, and returns its length.
func (r *Reader) Number() int {
	from := r.pos
	r.accept('-')
	if !r.accept('0') {
		r.digits()
	}
	if r.accept('.') {
		r.digits()
	}
	if r.accept('e') || r.accept('E') {
		if !r.accept('+') {
			r.accept('-')
		}
		r.digits()
	}
	return r.pos - from
}

func (r *Reader) digits() {
	from := r.pos
	for r.pos < len(r.body) && isDigit(r.body[r.pos]) {
		r.pos++
	}
	if r.pos == from {
		r.Expected("a digit")
	}
}

// StartsNumber reports whether a value that begins with c is a number.
func StartsNumber(c byte) bool { return c == '-' || isDigit(c) }

func isDigit(c byte) bool { return c-'0' < 10 }

func isHex(digits []byte) bool {
	for _, c := range digits {
		isLetter := (c|0x20)-'a' < 6
		if !isDigit(c) && !isLetter {
			return false
		}
	}
	return true
}
