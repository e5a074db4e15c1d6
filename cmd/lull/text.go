package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"lull/model"
)

// tell writes one line on standard error. A terminal gets it wrapped, since it would cut words itself.
func (c *cli) tell(format string, args ...any) {
	const prefix = "lull: "
	text := model.Printable(fmt.Sprintf(format, args...))
	if width := terminalOf(c.stderr).width; width > len(prefix) {
		text = strings.Join(wrapWords(text, width-len(prefix)), "\n"+strings.Repeat(" ", len(prefix)))
	}
	_, _ = fmt.Fprintln(c.stderr, prefix+text)
}

// remark tells a person at a terminal what would only be noise to a script.
func (c *cli) remark(format string, args ...any) {
	if !c.json && terminalOf(c.stderr).width > 0 {
		c.tell(format, args...)
	}
}

// printLine prints a line of a file or of a command's output. Its tabs are harmless, and stay.
func (c *cli) printLine(line string) {
	cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
	for i, cell := range cells {
		cells[i] = model.Printable(cell)
	}
	_, _ = fmt.Fprintln(c.stdout, strings.Join(cells, "\t"))
}

// report prints value under --json, and otherwise the line.
func (c *cli) report(value any, line string) error {
	return c.reportTables(value, table{{line}})
}

// reportTables prints value under --json, and otherwise the tables that have rows.
func (c *cli) reportTables(value any, tables ...table) error {
	if c.json {
		return c.printJSON(value)
	}
	var text bytes.Buffer
	to := terminalOf(c.stdout)
	for _, t := range tables {
		if len(t) > 0 && text.Len() > 0 {
			text.WriteString("\n")
		}
		text.WriteString(t.render(to))
	}
	_, err := text.WriteTo(c.stdout)
	return err
}

func (c *cli) printJSON(value any) error {
	var encoded, safe bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// The encoder escapes only the ASCII control characters.
	for _, r := range encoded.String() {
		if r != '\n' && model.SteersTerminal(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := safe.WriteTo(c.stdout)
	return err
}
