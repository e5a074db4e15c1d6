package server

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
)

type object = map[string]any

// schemas makes JSON Schemas of Go types, with their comments and constants.
type schemas struct {
	t *testing.T
	// comments are by package.Type and package.Type.Field, and constants by package.Type.
	comments  map[string]string
	constants map[string][]string
	made      object
	types     map[string]reflect.Type
	// taken is set while those of requests are made, in which any field may be left out.
	taken bool
}

func newSchemas(t *testing.T) *schemas {
	s := &schemas{t: t, comments: map[string]string{}, constants: map[string][]string{}, made: object{}, types: map[string]reflect.Type{}}
	for _, dir := range []string{"api", "model"} {
		paths, _ := filepath.Glob("../../" + dir + "/*.go")
		for _, path := range paths {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			for _, declaration := range file.Decls {
				if group, ok := declaration.(*ast.GenDecl); ok {
					s.read(file.Name.Name+".", group)
				}
			}
		}
	}
	return s
}

func (s *schemas) read(prefix string, group *ast.GenDecl) {
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.comments[prefix+spec.Name.Name] = cmp.Or(spec.Doc, group.Doc).Text()
			if fields, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range fields.Fields.List {
					for _, name := range field.Names {
						s.comments[prefix+spec.Name.Name+"."+name.Name] = field.Doc.Text()
					}
				}
			}
		case *ast.ValueSpec:
			kind, named := spec.Type.(*ast.Ident)
			for _, value := range spec.Values {
				if literal, ok := value.(*ast.BasicLit); ok && named && literal.Kind == token.STRING {
					text, _ := strconv.Unquote(literal.Value)
					s.constants[prefix+kind.Name] = append(s.constants[prefix+kind.Name], text)
				}
			}
		}
	}
}

func (s *schemas) of(t reflect.Type) object {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[time.Duration]():
		return object{"type": "integer", "format": "int64", "description": "In nanoseconds."}
	case kind == reflect.Pointer:
		return s.of(t.Elem())
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return object{"type": "string", "contentEncoding": "base64"}
	case kind == reflect.Slice:
		return object{"type": "array", "items": s.of(t.Elem())}
	case kind == reflect.Map:
		return object{"type": "object", "additionalProperties": s.of(t.Elem())}
	case kind == reflect.Interface:
		return object{}
	case kind == reflect.Struct && t.Name() == "":
		return object{"type": "object"}
	case kind == reflect.Struct:
		return s.component(t)
	case kind == reflect.String && s.constants[t.String()] != nil:
		// An enum would break clients when a value is added.
		return object{"type": "string", "examples": s.constants[t.String()]}
	case kind == reflect.String:
		return object{"type": "string"}
	case kind == reflect.Bool:
		return object{"type": "boolean"}
	case kind == reflect.Float64:
		return object{"type": "number"}
	case kind >= reflect.Int && kind <= reflect.Uint32:
		return object{"type": "integer", "format": "int64"}
	case kind == reflect.Uint64:
		return object{"type": "integer", "minimum": 0}
	}
	s.t.Fatalf("there is no schema for %s", t)
	return nil
}

func (s *schemas) component(t reflect.Type) object {
	name := cmp.Or(map[string]string{"model.Event": "HistoryEntry"}[t.String()], t.Name())
	if other := s.types[name]; other == nil {
		s.types[name] = t
		s.made[name] = s.structure(t)
	} else if other != t {
		s.t.Fatalf("%s and %s need different names in the description", t, other)
	}
	return object{"$ref": "#/components/schemas/" + name}
}

func (s *schemas) structure(t reflect.Type) object {
	properties, required := object{}, []string{}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" || !field.IsExported() || name == "-" {
			continue
		}
		owner := t
		if depth := len(field.Index); depth > 1 {
			owner = t.FieldByIndex(field.Index[:depth-1]).Type
		}
		name = cmp.Or(name, field.Name)
		property := s.described(s.of(field.Type), owner.String()+"."+field.Name)
		if properties[name] = property; strings.Contains(options, "omit") {
			continue
		}
		if required = append(required, name); field.Type.Kind() == reflect.Pointer {
			property["type"] = []any{property["type"], "null"}
		}
	}
	schema := s.described(object{"type": "object", "properties": properties}, t.String())
	if !s.taken && len(required) > 0 {
		schema["required"] = required
	}
	return schema
}

func (s *schemas) described(schema object, name string) object {
	if words := strings.Fields(s.comments[name]); len(words) > 0 {
		if more, ok := schema["description"].(string); ok {
			words = append(words, more)
		}
		schema["description"] = strings.Join(words, " ")
	}
	return schema
}
