package site

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"lull/converge/resource"
)

const schemaDialect = "http://json-schema.org/draft-07/schema#"

// A Schema is a JSON Schema, or a part of one.
type Schema = map[string]any

// RoleSchema describes a role's file to an editor.
func RoleSchema() Schema {
	var alternatives []Schema
	all := kinds()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		fields := formOf(new(common))
		maps.Copy(fields, all[name].form)
		title := fields[name]
		title.required = true
		fields[name] = title
		alternatives = append(alternatives, objectSchema(fields, Schema{name: oneOrMore()}))
	}
	schema := objectSchema(formOf(new(roleFile)), Schema{
		"include": oneOrMore(), "vars": Schema{"type": "object"},
		"resources": Schema{"type": []string{"array", "null"}, "items": Schema{"anyOf": alternatives}},
	})
	schema["$schema"], schema["title"] = schemaDialect, "A Lull role"
	return schema
}

// EntriesSchema describes site.yaml to an editor.
func EntriesSchema() Schema {
	entry := objectSchema(formOf(new(siteEntry)), Schema{"roles": oneOrMore(), "vars": Schema{"type": "object"}})
	return Schema{"$schema": schemaDialect, "title": "Lull's site.yaml", "type": "array", "items": entry}
}

// objectSchema goes by each field's type, except for the special ones.
func objectSchema(fields form, special Schema) Schema {
	properties, required := Schema{}, []string{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		property, isSpecial := special[name].(Schema)
		if !isSpecial {
			property = fieldSchema(fields[name])
		}
		property["description"], properties[name] = fields[name].doc, property
		if fields[name].required {
			required = append(required, name)
		}
	}
	return Schema{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}

// scalar is any value that can be taken as it was written.
func scalar() Schema { return Schema{"type": []string{"string", "number", "boolean"}} }

func oneOrMore() Schema {
	return Schema{"anyOf": []Schema{scalar(), {"type": "array", "items": scalar()}}}
}

func fieldSchema(f field) Schema {
	orTemplate := func(choices ...Schema) Schema {
		return Schema{"anyOf": append(choices, Schema{"type": "string", "pattern": `\{\{`})}
	}
	if f.enum != nil {
		return orTemplate(Schema{"enum": f.choices()})
	}
	switch reflect.Zero(f.Type).Interface().(type) {
	case bool, *bool:
		return orTemplate(Schema{"enum": []any{true, false, "yes", "no"}})
	case *int:
		return orTemplate(Schema{"type": "integer", "minimum": 0})
	case *resource.Mode:
		return orTemplate(Schema{"type": "integer"}, Schema{"type": "string", "pattern": "^(0o)?[0-7]{1,5}$"})
	case time.Duration:
		return Schema{"type": []string{"string", "integer"}}
	case []string:
		return oneOrMore()
	case map[string]string:
		return Schema{"type": "object", "additionalProperties": scalar()}
	}
	return scalar()
}
