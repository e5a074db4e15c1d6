package main

import (
	"fmt"
	"slices"
	"strings"

	"lull/model"
)

// An element is one of XML. Scripts grep the originals' XML, and encoding/xml cannot match their
// quotes and line breaks.
type element struct {
	name string
	// attributes alternates names and values.
	attributes []string
	// An element with no text has its children on lines between its tags, even if there are none.
	text     *string
	children []element
}

func leaf(name string, value any, attributes ...string) element {
	return element{name: name, attributes: attributes, text: new(fmt.Sprint(value))}
}

func branch(name string, children ...element) element { return element{name: name, children: children} }

func (e element) with(attributes ...string) element {
	e.attributes = attributes
	return e
}

// An xmlStyle is how one of the originals lays its XML out.
type xmlStyle struct{ quote, indent, newline string }

func (p *program) printXML(root element, style xmlStyle) {
	escapes := []string{"&", "&amp;", "<", "&lt;", ">", "&gt;", "\ufffe", "\ufffd", "\uffff", "\ufffd"}
	text := strings.NewReplacer(escapes...)
	quoted := strings.NewReplacer(append(escapes, `"`, "&quot;", "'", "&apos;")...)
	var write func(e element, margin string)
	write = func(e element, margin string) {
		p.printf("%s<%s", margin, e.name)
		for pair := range slices.Chunk(e.attributes, 2) {
			p.printf(" %s=%s%s%[2]s", pair[0], style.quote, quoted.Replace(model.Printable(pair[1])))
		}
		if e.text != nil {
			p.printf(">%s</%s>%s", text.Replace(model.Printable(*e.text)), e.name, style.newline)
			return
		}
		p.printf(">%s", style.newline)
		for _, child := range e.children {
			write(child, margin+style.indent)
		}
		p.printf("%s</%s>%s", margin, e.name, style.newline)
	}
	write(root, "")
}

func (p *program) printTorqueXML(children []element) {
	p.printXML(branch("Data", children...), xmlStyle{quote: `"`})
	p.printf("\n")
}

func (p *program) printGridEngineXML(root element, quote string) {
	p.printf("<?xml version='1.0'?>\n")
	p.printXML(root, xmlStyle{quote: quote, indent: "  ", newline: "\n"})
}
