package config

import (
	"cmp"
	"reflect"
	"strings"
	"sync"

	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// field is a struct field as its tags describe it.
type field struct {
	key              string
	tag              reflect.StructTag
	index            []int
	typ              reflect.Type
	enum             []string
	required, isPath bool
}

var fieldCache sync.Map // reflect.Type to []field

// fieldsOf returns the fields of a struct under the keys that encoding/json gives them.
func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	for f := range t.Fields() {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Anonymous && key == "" && f.Type.Kind() == reflect.Struct:
			for _, inner := range fieldsOf(f.Type) {
				inner.index = append([]int{f.Index[0]}, inner.index...)
				fields = append(fields, inner)
			}
		case f.IsExported() && key != "-":
			fields = append(fields, field{
				key:      cmp.Or(key, f.Name),
				tag:      f.Tag,
				index:    f.Index,
				typ:      f.Type,
				enum:     enumOf(f.Tag),
				required: !strings.Contains(options, "omit"),
				isPath:   f.Tag.Get("kind") == "path",
			})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func enumOf(tag reflect.StructTag) []string {
	switch tag.Get("kind") {
	case "provider":
		return provider.Names()
	case "api":
		return APINames()
	}
	return strings.FieldsFunc(tag.Get("enum"), func(r rune) bool { return r == ',' })
}

// APINames returns the values that an endpoint's apis may have.
func APINames() (names []string) {
	for _, api := range llmapi.APIs() {
		if !api.IsTokenless() {
			names = append(names, string(api))
		}
	}
	return names
}
