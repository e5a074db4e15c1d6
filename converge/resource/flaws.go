package resource

import (
	"fmt"
	"strings"
)

// A Flaw is a mistake in one field of a declaration.
type Flaw struct{ Field, Text string }

type flaws []Flaw

func (f *flaws) unless(sound bool, field, format string, args ...any) {
	if !sound {
		*f = append(*f, Flaw{field, fmt.Sprintf(format, args...)})
	}
}

func (f *flaws) add(field string, err error) { f.unless(err == nil, field, "%v", err) }

func (f *flaws) unlessOneLine(field string, texts ...string) {
	f.unless(!strings.ContainsAny(strings.Join(texts, ""), "\r\n"), field, "%s has a line break; keep it to one line", field)
}
