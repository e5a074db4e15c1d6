package site

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"lull/converge/resource"
)

// A builder builds one declaration for one host.
type builder struct {
	*compilation
	*declaration
	decoder decoder
	active  bool
	// failed has the fields that could not be decoded, about which no more need be said.
	failed []string
}

func (c *compilation) build(d *declaration, active bool) *built {
	if d.built != nil {
		return d.built
	}
	b := builder{compilation: c, declaration: d, active: active}
	b.decoder = decoder{found: c.found, where: d.position, scope: c.scope, secret: d.has("sensitive")}
	result, blank := &built{}, reflect.New(d.kind.typ).Elem()
	b.setDefaults(blank)
	for _, p := range d.pairs {
		if f, isOwn := d.kind.form[p.name]; isOwn {
			b.fail(p.name, b.decoder.set(blank, f, p))
		} else {
			b.fail(p.name, b.decoder.set(reflect.ValueOf(&result.common).Elem(), c.site.common[p.name], p))
		}
	}
	for _, title := range b.titles() {
		if c.found.full() {
			break
		}
		result.ids = append(result.ids, d.kind.name+":"+title)
		result.resources = append(result.resources, b.complete(blank, title))
	}
	if b.failed != nil {
		result.resources = nil
	} else if !d.varies {
		d.built = result
	}
	return result
}

func (b *builder) setDefaults(blank reflect.Value) {
	for name, f := range b.kind.form {
		if f.enum != nil {
			blank.FieldByIndex(f.Index).SetString(f.enum[0])
		}
		if f.required && !b.has(name) {
			b.fail(name, errors.New(b.kind.name+" needs the field "+name+"; add it"))
		}
	}
}

func (b *builder) titles() []string {
	titles, err := b.decoder.texts(b.kind.form[b.kind.name], b.title.value)
	b.fail(b.kind.name, err)
	for i, title := range titles {
		titles[i] = resource.Canonical(b.kind.name, title)
	}
	return titles
}

// complete makes the resource for one of the titles.
func (b *builder) complete(blank reflect.Value, title string) resource.Resource {
	filled, titleField := reflect.New(b.kind.typ), b.kind.form[b.kind.name]
	filled.Elem().Set(blank)
	if strings.TrimSpace(title) == "" || strings.Contains(title, "\n") {
		b.fail(b.kind.name, errors.New(b.kind.name+" needs a title of one line; give one after the colon"))
	}
	b.fail(b.kind.name, setScalar(filled.Elem().FieldByIndex(titleField.Index), titleField, title))
	r := filled.Interface().(resource.Resource)
	var rendering error
	render := func(text string) (string, error) {
		text, rendering = b.scope.render(text, b.decoder.secret)
		return text, rendering
	}
	for _, flaw := range r.Check(resource.Sources{Files: b.files, Render: render}) {
		err := errors.New(flaw.Text)
		if undefined, ok := errors.AsType[undefinedError](rendering); ok && flaw.Field == "template" {
			err = undefinedError{err, undefined.isVariable}
		} else if _, ok := errors.AsType[assumedError](rendering); ok && flaw.Field == "template" {
			err = assumedError{err}
		}
		b.fail(flaw.Field, err)
	}
	return r
}

// fail notes a field's mistake, unless it may come only of the values that a rehearsal assumes.
func (b *builder) fail(name string, err error) {
	if err == nil || slices.Contains(b.failed, name) && name != b.kind.name {
		return
	}
	b.failed = append(b.failed, name)
	value := b.pair(name).value
	_, isUndefined := errors.AsType[undefinedError](err)
	_, assumed := errors.AsType[assumedError](err)
	assumed = assumed || b.rehearsal && name != "template" && holds(value, func(text string) bool {
		return isTemplate(text) && (!b.active || b.scope.assumes(text))
	})
	if isUndefined && !b.excuses(err) || !isUndefined && !assumed {
		b.found.note(b.positionOf(name), "%v", err)
	}
}
