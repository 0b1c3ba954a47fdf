package extproc

import (
	"fmt"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// This file reads the x-spillway headers that a client may send.

func badHeader(name, format string, args ...any) *llmapi.Error {
	return &llmapi.Error{
		Status: http.StatusBadRequest, Code: "invalid_header", Header: name,
		Message: name + ": " + fmt.Sprintf(format, args...),
	}
}

const headerCapacity = "x-spillway-capacity"

func readChoice(m *message) (admission.Choice, *llmapi.Error) {
	switch strings.ToLower(string(m.get(headerCapacity))) {
	case "", "any":
		return admission.AnyCapacity, nil
	case "reserved-only":
		return admission.ReservedOnly, nil
	case "never-reserved":
		return admission.NeverReserved, nil
	}
	return 0, badHeader(headerCapacity, "write reserved-only, never-reserved or any.")
}

const headerTags = "x-spillway-tags"

// readTags reads "team=search, env=prod", from one header or several.
func readTags(m *message) (tags map[string]string, err *llmapi.Error) {
	for _, h := range m.headers {
		if string(h.name) != headerTags {
			continue
		}
		for pair := range strings.SplitSeq(string(h.value), ",") {
			pair = strings.TrimSpace(pair)
			if pair == "" {
				continue
			}
			key, value, ok := strings.Cut(pair, "=")
			key, value = strings.TrimSpace(key), strings.TrimSpace(value)
			_, twice := tags[key]
			switch {
			case !ok || key == "" || !utf8.ValidString(pair) || strings.ContainsFunc(pair, unicode.IsControl):
				return nil, badHeader(headerTags, "write key=value pairs of UTF-8 text with commas between, such as team=search,env=prod.")
			case len(tags) == catalog.MostTags || len(pair) > catalog.LongestTag:
				return nil, badHeader(headerTags, "a call may have %d tags of %d bytes each.",
					catalog.MostTags, catalog.LongestTag)
			case twice:
				return nil, badHeader(headerTags, "the key %q is there twice.", key)
			case tags == nil:
				tags = map[string]string{}
			}
			tags[key] = value
		}
	}
	return tags, nil
}
