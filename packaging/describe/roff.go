package main

import (
	"fmt"
	"strings"
	"unicode"
)

// escape makes one line of text print as it is, so that an example can be pasted into a shell.
func escape(line string) string {
	var out strings.Builder
	if strings.HasPrefix(line, ".") {
		out.WriteString(`\&`)
	}
	for _, r := range line {
		name, special := map[rune]string{'\\': `\e`, '-': `\-`, '\'': `\(aq`, '"': `\(dq`, '`': `\(ga`, '^': `\(ha`, '~': `\(ti`}[r]
		switch {
		case special:
			out.WriteString(name)
		case unicode.IsControl(r):
			out.WriteByte(' ')
		case r > unicode.MaxASCII:
			fmt.Fprintf(&out, `\[u%04X]`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// literal keeps the text's lines and columns.
func literal(text string) string {
	var out strings.Builder
	for line := range strings.SplitSeq(strings.Trim(text, "\n"), "\n") {
		out.WriteString(escape(line) + "\n")
	}
	return ".EX\n" + out.String() + ".EE"
}

// prose fills paragraphs, but for their indented lines.
func prose(text string) string {
	var out []string
	indented := false
	for line := range strings.SplitSeq(strings.Trim(text, "\n"), "\n") {
		if indents := strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t"); indents != indented {
			indented = indents
			out = append(out, map[bool]string{true: ".EX", false: ".EE"}[indented])
		}
		if line == "" {
			out = append(out, ".PP")
		} else {
			out = append(out, escape(strings.ReplaceAll(line, "\t", "  ")))
		}
	}
	if indented {
		out = append(out, ".EE")
	}
	return strings.Join(out, "\n")
}

// lines keeps the text's lines, but folds those that are too long.
func lines(text string) string {
	all := strings.Split(strings.Trim(text, "\n"), "\n")
	for i, line := range all {
		all[i] = escape(line)
	}
	return strings.Join(all, "\n.br\n")
}
