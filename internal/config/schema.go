package config

import (
	"encoding"
	"encoding/json"
	"reflect"

	"github.com/spillway-gateway/spillway/internal/billing/money"
)

type schema = map[string]any

// Schema returns the JSON Schema of a configuration file, for editors.
func Schema() ([]byte, error) {
	defined := definitions{"Variable": schema{
		"type": "string", "pattern": `\$\{[A-Za-z_][A-Za-z0-9_]*\}`, "description": "A value from the environment.",
	}}
	top := defined.object(reflect.TypeFor[File]())
	top["$schema"] = "http://json-schema.org/draft-07/schema#"
	top["title"] = "Spillway configuration"
	top["definitions"] = defined
	data, err := json.MarshalIndent(top, "", "  ")
	return append(data, '\n'), err
}

// definitions holds the schema of each named struct.
type definitions map[string]schema

func schemaRef(name string) schema { return schema{"$ref": "#/definitions/" + name} }

func anyOf(options ...schema) schema { return schema{"anyOf": options} }

var scalarSchemas = map[reflect.Type]schema{
	reflect.TypeFor[Duration]():     {"type": "string", "pattern": `^(0|([0-9.]+ ?(ns|us|µs|ms|s|m|h|d) ?)+)$`},
	reflect.TypeFor[Size]():         {"type": []string{"string", "integer"}},
	reflect.TypeFor[money.Amount](): {"type": []string{"number", "string"}, "minimum": 0, "pattern": `^[0-9_.]+$`},
}

func (d definitions) of(t reflect.Type, enum []string) schema {
	v := reflect.New(t).Elem()
	switch {
	case t.Kind() == reflect.Pointer:
		return d.of(t.Elem(), enum)
	case scalarSchemas[t] != nil:
		return anyOf(scalarSchemas[t], schemaRef("Variable"))
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return schema{"type": "string"}
	case t == reflect.TypeFor[Thresholds](), t == reflect.TypeFor[OneOrMore]():
		return anyOf(d.of(t.Elem(), nil), d.of(reflect.SliceOf(t.Elem()), nil))
	case t.Kind() == reflect.Slice:
		return schema{"type": []string{"array", "null"}, "items": d.of(t.Elem(), enum)}
	case t.Kind() == reflect.Map:
		return schema{"type": []string{"object", "null"}, "additionalProperties": d.of(t.Elem(), nil)}
	case t.Kind() == reflect.Struct:
		d[t.Name()] = d.object(t)
		if t == reflect.TypeFor[Target]() {
			return anyOf(schema{"type": "string"}, schemaRef(t.Name()))
		}
		// Draft 7 ignores a description that stands beside a $ref.
		return schema{"allOf": []schema{schemaRef(t.Name())}}
	case len(enum) > 0:
		return anyOf(schema{"enum": enum}, schemaRef("Variable"))
	case t.Kind() == reflect.Bool:
		return anyOf(schema{"type": "boolean"}, schemaRef("Variable"))
	case v.CanInt():
		// Editors that follow YAML 1.2 take 20_000 for a string.
		return anyOf(schema{"type": []string{"integer", "string"}, "minimum": 0, "pattern": `^[0-9_]+$`}, schemaRef("Variable"))
	case v.CanFloat():
		return anyOf(schema{"type": []string{"number", "string"}, "minimum": 0, "pattern": `^[0-9_.]+$`}, schemaRef("Variable"))
	default:
		return schema{"type": "string"}
	}
}

func (d definitions) object(t reflect.Type) schema {
	properties, required := schema{}, []string{}
	for _, f := range fieldsOf(t) {
		property := d.of(f.typ, f.enum)
		property["description"] = f.tag.Get("doc")
		if f.tag.Get("kind") == "callers" {
			property["description"] = f.tag.Get("doc") + " Entries are everyone, user:NAME, service_principal:NAME or group:NAME."
		}
		properties[f.key] = property
		if f.required {
			required = append(required, f.key)
		}
	}
	return schema{"type": "object", "additionalProperties": false, "properties": properties, "required": required}
}
