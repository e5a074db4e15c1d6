package site

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// mostMistakes keeps the cost of a file that is wrong throughout in bounds.
const mostMistakes = 200

// A Mistake is something wrong in a directory of roles, with its remedy.
type Mistake struct {
	File string `json:"file"`
	// Line is 0 if it concerns the whole file.
	Line int    `json:"line"`
	Text string `json:"text"`
}

func (m Mistake) String() string { return fmt.Sprintf("%s: %s", position{m.File, m.Line}, m.Text) }

// Mistakes is the error for a directory that cannot be used.
type Mistakes []Mistake

// Lines gives a line for each mistake.
func (m Mistakes) Lines() []string {
	lines := make([]string, len(m))
	for i, mistake := range m {
		lines[i] = mistake.String()
	}
	return lines
}

func (m Mistakes) Error() string { return strings.Join(m.Lines(), "\n") }

type position struct {
	file string
	line int
}

func (p position) String() string {
	if p.line == 0 {
		return p.file
	}
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

func (p position) at(node *yaml.Node) position { return position{p.file, node.Line} }

// findings holds each mistake once, however many hosts it concerns.
type findings map[Mistake]bool

func (f findings) note(where position, format string, args ...any) {
	if !f.full() {
		f[Mistake{where.file, where.line, fmt.Sprintf(format, args...)}] = true
	}
}

func (f findings) full() bool { return len(f) >= mostMistakes }

func (f findings) asError() error {
	if len(f) == 0 {
		return nil
	}
	return Mistakes(slices.SortedFunc(maps.Keys(f), func(a, b Mistake) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Text, b.Text))
	}))
}
