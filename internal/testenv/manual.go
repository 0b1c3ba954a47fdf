package testenv

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var inBackticks = regexp.MustCompile("`([a-z0-9_]+)`")

// ListedOnPage fails unless the tables of a Markdown page have a row for each of names, and for nothing else.
// A row is for the names that its first cell has in backticks.
func ListedOnPage(tb testing.TB, page string, names []string) {
	tb.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		tb.Fatal(err)
	}
	listed := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		row, isRow := strings.CutPrefix(line, "|")
		if !isRow {
			continue
		}
		firstCell, _, _ := strings.Cut(row, "|")
		for _, match := range inBackticks.FindAllStringSubmatch(firstCell, -1) {
			listed[match[1]] = true
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if !listed[name] {
			tb.Errorf("%s has no row for %s", page, name)
		}
		delete(listed, name)
	}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		tb.Errorf("%s has a row for %s, which the code does not have", page, name)
	}
}
