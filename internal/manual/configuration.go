package manual

import (
	"cmp"
	_ "embed"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/config"
)

// outline has the headings and the prose of the page. A line such as {{Endpoint}} stands for the table of
// that struct's keys.
//
//go:embed configuration.md.in
var outline string

var placeholder = regexp.MustCompile(`\{\{\w+\}\}`)

func placeholderOf(block reflect.Type) string { return "{{" + block.Name() + "}}" }

// Configuration returns docs/reference/configuration.md. It fails if a key has no description, or if the
// outline lacks one of the configuration's structs or names another.
func Configuration() (string, error) {
	page := outline
	for blocks := []reflect.Type{reflect.TypeFor[config.File]()}; len(blocks) > 0; blocks = blocks[1:] {
		block := blocks[0]
		if !strings.Contains(outline, placeholderOf(block)) {
			return "", fmt.Errorf("internal/manual/configuration.md.in needs a section with %s", placeholderOf(block))
		}
		rows := [][]string{{"Key", "Type", "Default", "Meaning"}}
		for _, s := range config.SettingsOf(block) {
			if !strings.HasSuffix(s.Doc, ".") {
				return "", fmt.Errorf("the key %s of %s needs a doc tag in whole sentences", s.Name, block)
			}
			rows = append(rows, []string{code(s.Name), typeOf(s), defaultOf(s), meaningOf(s)})
			if inner := s.Block(); inner != nil {
				blocks = append(blocks, inner)
			}
		}
		page = strings.Replace(page, placeholderOf(block)+"\n", table(rows), 1)
	}
	if left := placeholder.FindString(page); left != "" {
		return "", fmt.Errorf("internal/manual/configuration.md.in has %s, which no key leads to", left)
	}
	return page, nil
}

// sectionOf returns the anchor of the last heading before a block's table.
func sectionOf(block reflect.Type) string {
	before, _, _ := strings.Cut(outline, placeholderOf(block))
	heading, _, _ := strings.Cut(before[strings.LastIndex(before, "\n#")+1:], "\n")
	return anchor(heading)
}

// typeNames are the words of the page's table of values, for the types whose kind does not tell.
var typeNames = map[reflect.Type]string{
	reflect.TypeFor[config.Duration]():  "duration",
	reflect.TypeFor[config.Size]():      "size",
	reflect.TypeFor[config.Date]():      "date",
	reflect.TypeFor[money.Amount]():     "decimal",
	reflect.TypeFor[config.OneOrMore](): "text or list",
	reflect.TypeFor[string]():           "text",
	reflect.TypeFor[bool]():             "boolean",
	reflect.TypeFor[int]():              "integer",
	reflect.TypeFor[int64]():            "integer",
	reflect.TypeFor[float64]():          "number",
}

func typeOf(s config.Setting) string {
	if s.Kind == "path" || s.Kind == "callers" {
		return link(s.Kind, "#values")
	}
	if block := s.Block(); block != nil {
		return link(typeName(s.Type), sectionOf(block))
	}
	return typeName(s.Type)
}

func typeName(t reflect.Type) string {
	switch {
	case typeNames[t] != "":
		return typeNames[t]
	case t.Kind() == reflect.Pointer:
		return typeName(t.Elem())
	case t == reflect.TypeFor[config.Thresholds]():
		return "block or list"
	case t.Kind() == reflect.Slice:
		return "list"
	case t.Kind() == reflect.Map:
		return "map"
	}
	return "block"
}

func defaultOf(s config.Setting) string {
	if s.Required {
		return "**required**"
	}
	return cmp.Or(markdown(s.Default), "none")
}

func meaningOf(s config.Setting) string {
	text := markdown(s.Doc)
	if len(s.Values) > 0 {
		var values []string
		for _, value := range s.Values {
			values = append(values, code(value))
		}
		text += " The values are " + english.WordSeries(values, "and") + "."
	}
	if s.See != "" {
		text += " See " + linkToPage(s.See) + "."
	}
	return text
}

// linkToPage links from the reference to a page under docs/, in the words of its anchor or else of its name.
func linkToPage(target string) string {
	page, section, _ := strings.Cut(target, "#")
	words := cmp.Or(section, strings.TrimSuffix(path.Base(page), ".md"))
	return link(strings.ReplaceAll(words, "-", " "), strings.TrimPrefix("../"+target, "../reference/"))
}
