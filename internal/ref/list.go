package ref

import (
	"encoding/json"
	"regexp"
	"strings"
)

// A group's name may hold commas, so a list of names or references in one piece of text has a syntax.
var (
	// quotedEntry is as in CSV, with "" for a quote. Its kind may stand outside the quotes.
	quotedEntry = regexp.MustCompile(`^(\w+:)?"((?:[^"\n]|"")*)"[ \t\r]*(?:[,\n]|$)`)
	// directoryEntry is a distinguished name such as CN=eng,OU=g, which people paste without quotes.
	directoryEntry = regexp.MustCompile(`^(?i)(?:\w+:)?(?:cn|ou)=` + part + `(?:,cn=` + part + `)*(?:,(?:ou|dc|o|l|st|c)=` + part + `)+`)
)

// part is a value in a distinguished name, where a backslash escapes a comma.
const part = `(?:\\.|[^,\\\n])+`

// SplitList reads entries with commas or line breaks between them, or a JSON array. An entry that has
// a comma is in double quotes, unless it is a distinguished name.
func SplitList(text string) (entries []string) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "[") {
		var array []string
		if json.Unmarshal([]byte(text), &array) == nil {
			return array
		}
	}
	for text != "" {
		entry, rest := cutEntry(text)
		if entry != "" {
			entries = append(entries, entry)
		}
		text = strings.TrimSpace(rest)
	}
	return entries
}

func cutEntry(text string) (entry, rest string) {
	end := strings.IndexAny(text, ",\n")
	if end < 0 {
		end = len(text)
	}
	// Most entries need no pattern, and the rate-limit service reads a list for each call.
	if strings.Contains(text[:end], `"`) {
		if m := quotedEntry.FindStringSubmatch(text); m != nil {
			return m[1] + strings.ReplaceAll(m[2], `""`, `"`), text[len(m[0]):]
		}
	}
	if strings.Contains(text[:end], "=") {
		end = max(end, len(directoryEntry.FindString(text)))
	}
	return strings.TrimSpace(text[:end]), text[min(end+1, len(text)):]
}

// JoinList writes entries so that SplitList reads them back. The separator is ", " or a line break.
func JoinList(entries []string, separator string) string {
	written := make([]string, len(entries))
	for i, entry := range entries {
		written[i] = entry
		// In a distinguished name, a last backslash would escape the separator.
		if strings.ContainsAny(entry, `,"`) || strings.HasPrefix(entry, "[") || strings.HasSuffix(entry, `\`) {
			written[i] = `"` + strings.ReplaceAll(entry, `"`, `""`) + `"`
		}
	}
	return strings.Join(written, separator)
}
