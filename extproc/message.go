package extproc

import (
	"slices"
	"strconv"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

// phase is the part of a call that a message carries, by its field number in ProcessingRequest.
type phase protowire.Number

const (
	requestHeaders phase = iota + 2
	responseHeaders
	requestBody
	responseBody
	requestTrailers
)

// metadataContext is the one other field of ProcessingRequest that Spillway reads.
const metadataContext = 8

// message is a ProcessingRequest read in place. Its bytes are valid until release.
type message struct {
	phase   phase
	headers []header
	body    []byte
	end     bool
	// metadata is the encoded metadata_context.
	metadata []byte
	buffer   mem.Buffer
}

type header struct{ name, value []byte }

// get returns the first value of a header, whose name Envoy gives in lower case.
func (m *message) get(name string) []byte {
	for i := range m.headers {
		if string(m.headers[i].name) == name {
			return m.headers[i].value
		}
	}
	return nil
}

// text is get as a string.
func (m *message) text(name string) string { return string(m.get(name)) }

// number reads a header that holds a whole number; it is 0 when absent or malformed.
func (m *message) number(name string) int {
	n, _ := strconv.Atoi(string(m.get(name)))
	return n
}

// has reports whether a header is there, even with no value.
func (m *message) has(name string) bool {
	return slices.ContainsFunc(m.headers, func(h header) bool { return string(h.name) == name })
}

func (m *message) release() {
	if m.buffer != nil {
		m.buffer.Free()
	}
	clear(m.headers)
	*m = message{headers: m.headers[:0]}
}

func (m *message) decode(data []byte) error {
	return fields(data, func(number protowire.Number, part []byte) error {
		switch phase(number) {
		case requestHeaders, responseHeaders:
			m.phase = phase(number)
			return m.decodeHeaders(part)
		case requestBody, responseBody:
			m.phase = phase(number)
			return m.decodeBody(part)
		case requestTrailers:
			m.phase = requestTrailers
		case metadataContext:
			m.metadata = part
		}
		return nil
	})
}

// decodeHeaders reads HttpHeaders{1: HeaderMap{1: HeaderValue...}, 3: end_of_stream}.
func (m *message) decodeHeaders(data []byte) error {
	if m.headers == nil {
		m.headers = make([]header, 0, 24)
	}
	return fields(data, func(number protowire.Number, value []byte) error {
		switch number {
		case 1:
			return fields(value, m.decodeHeader)
		case 3:
			m.end = isTrue(value)
		}
		return nil
	})
}

// decodeHeader reads HeaderValue{1: key, 2: value, 3: raw_value}.
func (m *message) decodeHeader(_ protowire.Number, data []byte) error {
	var h header
	err := fields(data, func(number protowire.Number, value []byte) error {
		switch number {
		case 1:
			h.name = value
		case 2, 3:
			h.value = value
		}
		return nil
	})
	m.headers = append(m.headers, h)
	return err
}

// decodeBody reads HttpBody{1: body, 2: end_of_stream}.
func (m *message) decodeBody(data []byte) error {
	return fields(data, func(number protowire.Number, value []byte) error {
		switch number {
		case 1:
			m.body = value
		case 2:
			m.end = isTrue(value)
		}
		return nil
	})
}

func isTrue(varint []byte) bool { return len(varint) > 0 && varint[0] != 0 }

// fields visits each field of a protobuf message with its payload.
func fields(data []byte, visit func(protowire.Number, []byte) error) error {
	for len(data) > 0 {
		number, kind, n := protowire.ConsumeTag(data)
		if n < 0 {
			return protowire.ParseError(n)
		}
		data = data[n:]
		var value []byte
		if kind == protowire.BytesType {
			value, n = protowire.ConsumeBytes(data)
		} else if n = protowire.ConsumeFieldValue(number, kind, data); n >= 0 {
			value = data[:n]
		}
		if n < 0 {
			return protowire.ParseError(n)
		}
		if err := visit(number, value); err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}
