package llmapi

import (
	"bytes"

	"github.com/spillway-gateway/spillway/internal/llmapi/jsonscan"
)

// The estimate of a prompt follows only the keys that lead to messages and their parts, because only
// there does a provider read media. Everywhere else, as in a tool's schema, arguments or result, a key
// such as image_url is just a name, and what stands under it is text. Servers accept each other's
// parts, so one set of keys serves every API.

// part is what has been seen of one object in a conversation: a message, a content block, or the
// object that holds a file. Its members may come in any order, so it is judged at its end.
type part struct {
	kind []byte // its type, or nil
	role []byte // that of a message, or nil
	// attached is set where its place or one of its keys says that it is media.
	attached bool
	// These say which kinds of media type it gives.
	textFile, imageFile, otherFile bool
	// hasPayload is set by any string that stands where media would, even one that reads as prose.
	hasPayload bool
	// These tell an item from a reference to a stored one. Its type is not more than its id.
	hasID, hasMoreThanID, hasEncrypted bool

	payload int64 // bytes of its strings that may be media or refer to it
	inline  int64 // those of them that are the file itself
}

// content passes a text, a part or a list of them. With attached, each of them stands where an API
// takes an image, a recording or a file.
func (s *scan) content(attached bool) {
	switch first := s.Peek(); {
	case first == '[':
		for more := s.Enter(']'); more; more = s.Next(']') {
			s.content(attached)
		}
	case first == '{':
		p, files := part{attached: attached}, s.bound.files
		for more := s.Enter('}'); more; more = s.Next('}') {
			s.partMember(&p, plainText(s.promptKey()), attached)
		}
		s.endPart(&p, files)
	case first == '"' && attached:
		p := part{attached: true}
		s.payload(&p, false)
		s.endPart(&p, s.bound.files)
	default:
		s.value()
	}
}

func (s *scan) message() { s.content(false) }

func (s *scan) endPart(p *part, filesBefore int64) {
	s.lastRole = p.role
	s.text += p.correction()
	s.bound.addPart(p, filesBefore)
	s.mayHaveState = s.mayHaveState || p.isEncrypted() || string(p.kind) == "thinking"
}

// input passes an element of "input". Servers that embed images take one as a bare data: URL.
func (s *scan) input() {
	isTokenID := jsonscan.StartsNumber(s.Peek())
	if !isTokenID {
		s.inputs++
	}
	isImage := !s.spec.inputIsText && bytes.HasPrefix(s.Body()[s.Pos():], []byte(`"data:image`))
	s.content(isImage)
}

// partMember passes the value of key in p. attached is what content was told of p's place.
func (s *scan) partMember(p *part, key []byte, attached bool) {
	p.hasMoreThanID = p.hasMoreThanID || (string(key) != "id" && string(key) != "type")
	if s.spec.hasConverseBlocks && s.converseBlock(key) {
		return
	}
	switch string(key) {
	case "type":
		p.kind = s.word()
	case "role":
		p.role = s.word()
	case "media_type", "mime_type", "mimeType":
		p.noteMediaType(s.word())
	case "content", "parts", "output", "outputs", "function_response", "functionResponse", "citations",
		"reasoning_details", "thinking_blocks", "tool_calls", "extra_content", "google", "provider_specific_fields":
		s.content(false)
	case "image", "image_url", "image_embeds", "video", "video_url", "input_video",
		"audio", "audio_url", "audio_embeds", "input_audio", "document_url",
		"file", "file_id", "file_url", "file_data", "fileData", "inline_data", "inlineData":
		s.mayHaveState = s.mayHaveState || string(key) == "file_id" || string(key) == "audio"
		if s.Peek() != '"' {
			s.content(true)
			return
		}
		p.attached = true
		s.payload(p, false)
	case "images":
		s.content(true)
	case "source":
		// A search result's source is a text.
		s.content(s.Peek() == '{')
	case "data", "bytes":
		s.payload(p, true)
	case "url", "result":
		s.payload(p, false)
	case "file_uri", "fileUri":
		s.mayHaveState = true
		s.payload(p, false)
	case "id":
		p.hasID = true
		s.mayHaveState = s.mayHaveState || s.spec.hasItems
		if !attached {
			s.value()
			return
		}
		s.payload(p, false) // a recording that the provider keeps
	case "encrypted_content", "encrypted_index", "encrypted_stdout", "fingerprint",
		"signature", "thought_signature", "thoughtSignature":
		s.mayHaveState = true
		var sealed part
		s.payload(&sealed, false)
		s.text += encryptedText(sealed.payload) - sealed.payload
		s.bound.addEncrypted(sealed.payload)
		p.hasEncrypted = p.hasEncrypted || sealed.hasPayload
	case "tools", "tool", "tool_changes":
		s.settings(key)
	default:
		s.noteOtherPartKey(key)
		s.value()
	}
}

// word passes a value as text. It returns a string decoded, nil for null, and anything else as it is written.
func (s *scan) word() []byte {
	value := s.rawValue()
	switch {
	case string(value) == "null":
		return nil
	case len(value) >= len(`""`) && value[0] == '"':
		return plainText(value[1 : len(value)-1])
	}
	return value
}

// plainText decodes what stands between a string's quotes. It copies only one that has an escape.
func plainText(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	return decodeKey(text)
}

// payload passes a value as text, and notes in p how much of it may prove to be something else.
func (s *scan) payload(p *part, inline bool) {
	before := s.text
	value := s.rawValue()
	if len(value) <= len(`""`) || value[0] != '"' {
		return
	}
	p.hasPayload = true
	const enough = 128 // to tell a sentence from base64, and to hold a media type
	head := value[1:min(len(value)-1, enough)]
	dataURL, isDataURL := bytes.CutPrefix(head, []byte("data:"))
	mediaType, _, isBase64 := bytes.Cut(dataURL, []byte(";base64,"))
	switch {
	case isDataURL && isBase64:
		p.noteMediaType(mediaType)
		inline = true
	case isDataURL || isProse(head):
		return
	}
	p.payload += s.text - before
	if inline {
		p.inline += s.text - before
	}
}

// correction returns what to add to the text, in which p's payload has been counted byte for byte.
func (p *part) correction() int64 {
	switch {
	case p.payload == 0:
		return 0
	case p.isEncrypted():
		return encryptedText(p.payload) - p.payload
	case !p.isMedia():
		return 0
	case p.textFile && p.inline > 0:
		return -p.inline / 4 // base64 spends four bytes on three
	default:
		return mediaBytes - p.payload
	}
}

func (p *part) noteMediaType(mediaType []byte) {
	switch {
	case isTextType(mediaType):
		p.textFile = true
	case bytes.HasPrefix(mediaType, []byte("image")):
		p.imageFile = true
	case len(mediaType) > 0:
		p.otherFile = true
	}
}

func (p *part) isEncrypted() bool {
	return string(p.kind) == "redacted_thinking" || string(p.kind) == "reasoning.encrypted"
}

func (p *part) isImage() bool {
	switch string(p.kind) {
	case "image", "image_url", "input_image", "output_image", "computer_screenshot", "image_generation_call":
		return true
	default:
		return false
	}
}

func (p *part) isMedia() bool {
	switch string(p.kind) {
	case "":
		return p.attached
	case "audio", "audio_url", "input_audio", "output_audio", "video", "video_url", "input_video",
		"file", "input_file", "document_url", "base64", "url", "image_embeds", "audio_embeds":
		return true
	default:
		return p.isImage()
	}
}

// encryptedText returns the bytes of text that encrypted reasoning or a signature counts for. It is
// longer than the text that it holds, and providers drop most of it once its turn is over.
func encryptedText(length int64) int64 { return min(length/2, mediaBytes) }

// isProse reports whether a string that begins with head can be neither base64, an id nor a URL.
func isProse(head []byte) bool {
	isURL := bytes.HasPrefix(head, []byte("http:")) || bytes.HasPrefix(head, []byte("https:"))
	hasWords := bytes.ContainsFunc(head, func(c rune) bool { return c == ' ' || c > '~' })
	return !isURL && (hasWords || bytes.Contains(head, []byte(`\u`)))
}

// isTextType reports whether a provider reads a file of this media type as text, whatever its length.
func isTextType(mediaType []byte) bool {
	mediaType, _, _ = bytes.Cut(mediaType, []byte(";"))
	return bytes.HasPrefix(mediaType, []byte("text")) ||
		bytes.HasSuffix(mediaType, []byte("/json")) || bytes.HasSuffix(mediaType, []byte("/xml"))
}
