// Package manual writes the two pages of the manual that come from the code: the reference of the
// configuration, from the tags of package config, and that of the command line, from its commands.
//
// Only the tests of cmd/spillway import it, so it is not in the binary. They compare the pages with those
// under docs/reference, and `go generate ./cmd/spillway` has them write the pages.
package manual

import (
	"regexp"
	"strings"
)

// quoted finds code in a doc tag or a help text, neither of which can hold a backtick. The opening quote
// follows no letter, which tells it from an apostrophe. A flag needs no quotes.
var quoted = regexp.MustCompile(`\B'([^']+)'\B|\B(--[a-z][a-z-]*)`)

// markdown returns text with its code in backticks.
func markdown(text string) string { return quoted.ReplaceAllString(text, "`$1$2`") }

func code(text string) string { return "`" + text + "`" }

func link(text, target string) string { return "[" + text + "](" + target + ")" }

var notInAnchor = regexp.MustCompile(`[^a-z0-9_ -]`)

// anchor returns the fragment that GitHub gives a heading, with its #.
func anchor(heading string) string {
	words := notInAnchor.ReplaceAllString(strings.ToLower(heading), "")
	return "#" + strings.ReplaceAll(strings.TrimSpace(words), " ", "-")
}

// table returns rows in Markdown. The first is the header.
func table(rows [][]string) string {
	var b strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			b.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		b.WriteString("|\n")
		if i == 0 {
			b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return b.String()
}
