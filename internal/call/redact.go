package call

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/bypass/abridge"
	"github.com/spillway-gateway/spillway/internal/llmapi/eventstream"
)

// redactor takes a lane's secrets out of a response, however that is cut into chunks. It reads every
// response, since errors that quote a key also come with status 200: in a stream, or from an MCP server.
// The zero value changes nothing.
type redactor struct {
	secrets [][]byte
	// tail is the end of the body so far, where that could be the start of a secret.
	tail []byte
}

// shortestSecret leaves alone the placeholders of servers that check no key, which are ordinary words. It
// is also how much of each secret the bypass looks for.
const shortestSecret = abridge.StartSize

// llamaPlaceholder is the longer one that llama.cpp's examples use, and that a model may write in an answer.
const llamaPlaceholder = "sk-no-key-required"

var redacted = []byte("[redacted]")

func newRedactor(secrets []string) (r redactor) {
	add := func(secret string) {
		if len(secret) >= shortestSecret && secret != llamaPlaceholder {
			r.secrets = append(r.secrets, []byte(secret))
		}
	}
	for _, secret := range secrets {
		add(secret)
		// JSON and URL encoders each have their own ways to write some characters, but none for those between.
		if strings.ContainsFunc(secret, mayBeEscaped) {
			for part := range strings.FieldsFuncSeq(secret, mayBeEscaped) {
				add(part)
			}
		}
	}
	return r
}

func mayBeEscaped(c rune) bool {
	letter := ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z')
	digit := '0' <= c && c <= '9'
	return !letter && !digit && c != '-' && c != '_' && c != '.'
}

func (r *redactor) finds(text []byte) bool {
	return slices.ContainsFunc(r.secrets, func(secret []byte) bool { return bytes.Contains(text, secret) })
}

// redact takes a chunk as the client would get it. end says that it is the last.
func (a *Answer) redact(chunk []byte, end bool) (out []byte, changed bool) {
	if a.sendsFrames() {
		return a.redactor.redactFrames(chunk)
	}
	return a.redactor.redact(chunk, end || a.screening.replaced)
}

// sendsFrames reports whether the client gets AWS's binary stream, which comes here in whole frames.
func (a *Answer) sendsFrames() bool {
	streams := a.stream && a.meter != nil && a.head.Status < http.StatusMultipleChoices
	if a.translator != nil {
		streams = a.translator.IsStream()
	}
	return streams && a.request.API.StreamsFrames()
}

// redactFrames writes the frames anew if they have a secret, since each has a length and a checksum.
func (r *redactor) redactFrames(frames []byte) (out []byte, changed bool) {
	if !r.finds(frames) {
		return frames, false
	}
	var reader eventstream.Reader
	reader.Write(frames, func(event eventstream.Event) {
		payload, _ := r.redact(event.Payload, true)
		if event.IsError {
			out = eventstream.AppendException(out, string(event.Name), payload)
		} else {
			out = eventstream.AppendEvent(out, string(event.Name), payload)
		}
	})
	return out, true
}

// redact returns what the client gets in place of chunk, and whether that differs.
func (r *redactor) redact(chunk []byte, end bool) (out []byte, changed bool) {
	out = chunk
	if len(r.tail) > 0 {
		out, changed = slices.Concat(r.tail, chunk), true
	}
	// What is held back comes off first, so that a part of a secret is not replaced while the whole may follow.
	kept := len(out)
	if !end {
		kept = r.tailStart(out)
	}
	r.tail = append(r.tail[:0], out[kept:]...)
	out, changed = out[:kept], changed || kept < len(out)
	for _, secret := range r.secrets {
		if bytes.Contains(out, secret) {
			out, changed = bytes.ReplaceAll(out, secret, redacted), true
		}
	}
	return out, changed
}

// tailStart returns where to cut text so that no secret spans the cut, whatever follows.
func (r *redactor) tailStart(text []byte) int {
	cut := len(text)
	for moved := true; moved && cut > 0; {
		moved = false
		for _, secret := range r.secrets {
			if start := startOfSpanning(text, cut, secret); start < cut {
				cut, moved = start, true
			}
		}
	}
	return cut
}

// startOfSpanning returns the earliest start of a secret that may span the cut, or else the cut.
func startOfSpanning(text []byte, cut int, secret []byte) int {
	// Nearly every chunk ends in a line feed or a brace, which no key has.
	if cut == 0 || bytes.IndexByte(secret, text[cut-1]) < 0 {
		return cut
	}
	for start := max(0, cut-len(secret)+1); start < cut; start++ {
		if bytes.HasPrefix(secret, text[start:min(len(text), start+len(secret))]) {
			return start
		}
	}
	return cut
}
