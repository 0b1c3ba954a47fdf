package config

import (
	"reflect"
	"strings"
)

// Setting is what the tags say of one key of the configuration. The package's comment explains the tags.
type Setting struct {
	Name string
	// Doc is the doc tag without its last sentence on the default. Default is the rest of that sentence, or empty.
	Doc, Default string
	Kind, See    string
	Values       []string
	Required     bool
	Type         reflect.Type
}

// SettingsOf describes the keys of one of the configuration's structs, in the order of its fields.
func SettingsOf(t reflect.Type) []Setting {
	var settings []Setting
	for _, f := range fieldsOf(t) {
		doc, absent, _ := strings.Cut(f.tag.Get("doc"), " Default: ")
		settings = append(settings, Setting{
			Name: f.key, Doc: doc, Default: strings.TrimSuffix(absent, "."),
			Kind: f.tag.Get("kind"), See: f.tag.Get("see"),
			Values: f.enum, Required: f.required, Type: f.typ,
		})
	}
	return settings
}

// Block returns the struct whose keys stand under s, alone or in each entry of a list or a map.
// It is nil if s holds plain values.
func (s Setting) Block() reflect.Type {
	t := s.Type
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || scalarSchemas[t] != nil || t == reflect.TypeFor[Date]() {
		return nil
	}
	return t
}
