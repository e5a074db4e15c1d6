package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"lull/model"
)

const (
	columnGap = "  "
	// wrappedWidth is the narrowest column in which wrapped text reads well. It holds a date and time.
	wrappedWidth = 20
)

// A table is rows of cells, printed in aligned columns. A first row in capitals is its headings.
// A row of one cell is a sentence, and belongs to no column.
type table [][]string

// String is the table for a pipe: plain, with one line for each row however long that is.
func (t table) String() string { return t.render(terminal{}) }

// render fits the table to a terminal, and leaves nothing out.
func (t table) render(to terminal) string {
	t = t.printable()
	l := layout{terminal: to, headings: t.headings(), widths: t.naturalWidths()}
	if to.width > 0 {
		l.narrow(t)
	}
	var text strings.Builder
	for i, row := range t {
		for _, line := range l.lines(row, i == 0 && l.headings != nil) {
			text.WriteString(strings.TrimRight(line, " ") + "\n")
		}
	}
	return text.String()
}

func (t table) printable() table {
	safe := make(table, len(t))
	for i, row := range t {
		for _, cell := range row {
			safe[i] = append(safe[i], model.Printable(cell))
		}
	}
	return safe
}

func (t table) headings() []string {
	if len(t) == 0 || len(t[0]) < 2 || strings.ContainsFunc(strings.Join(t[0], ""), unicode.IsLower) {
		return nil
	}
	return t[0]
}

func (t table) naturalWidths() []int { return t.widest(widthOf) }

// widest gives the greatest measure of a cell in each column.
func (t table) widest(measure func(string) int) (widths []int) {
	for _, row := range t {
		for i := 0; i < len(row) && len(row) > 1; i++ {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], measure(row[i]))
		}
	}
	return widths
}

// filled leaves out the rows that have no value.
func filled(rows table) table {
	return slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" })
}

// A layout places a table's cells. Those of the columns that have no width go beneath their row.
type layout struct {
	terminal
	headings []string
	widths   []int
}

func span(widths []int) int {
	total := len(columnGap) * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	return total
}

// narrow takes from the widest columns that can wrap, and gives up the last ones if that is not enough.
func (l *layout) narrow(t table) {
	if span(l.widths) <= l.width {
		return
	}
	least, last := t.widest(widestItem), len(l.widths)-1
	for i, natural := range l.widths {
		l.widths[i] = min(natural, l.width)
		least[i] = min(max(least[i], min(natural, wrappedWidth)), l.width)
	}
	// A last cell that is too wide goes beneath by itself, so that column needs room only for its heading.
	if least[last] = 1; last < len(l.headings) {
		least[last] = widthOf(l.headings[last])
	}
	for len(least) > 1 && span(least) > l.width {
		least = least[:len(least)-1]
	}
	for l.widths = l.widths[:len(least)]; span(l.widths) > l.width; {
		widest := -1
		for i, width := range l.widths {
			if width > least[i] && (widest < 0 || width > l.widths[widest]) {
				widest = i
			}
		}
		l.widths[widest]--
	}
}

func (l layout) lines(row []string, isHeading bool) []string {
	if len(row) == 1 && l.width > 0 {
		return wrapWords(row[0], l.width)
	} else if len(row) <= 1 {
		return []string{strings.Join(row, "")}
	}
	var lines, beneath []string
	// ends has the width of each line so far, which its colours do not add to.
	var ends []int
	indent := 0
	for i, cell := range row {
		if !l.holds(i, cell) {
			if !isHeading {
				beneath = append(beneath, l.beneath(i, cell)...)
			}
			continue
		}
		for n, part := range wrap(cell, l.widths[i]) {
			if n == len(lines) {
				lines, ends = append(lines, ""), append(ends, 0)
			}
			lines[n] += strings.Repeat(" ", max(indent-ends[n], 0)) + l.paint(row, i, part, isHeading)
			ends[n] = indent + widthOf(part)
		}
		indent += l.widths[i] + len(columnGap)
	}
	return append(lines, beneath...)
}

func (l layout) holds(column int, cell string) bool {
	if column >= len(l.widths) {
		return false
	}
	width := l.widths[column]
	return column == 0 || widthOf(cell) <= width || width >= wrappedWidth && widestItem(cell) <= width
}

// beneath gives the lines of a cell that is out of its column, and so needs its heading again.
func (l layout) beneath(column int, cell string) (lines []string) {
	if cell == "" || cell == "-" {
		return nil
	}
	if column < len(l.headings) {
		cell = strings.ToLower(l.headings[column]) + ": " + cell
	}
	for _, line := range wrap(cell, l.width-len(columnGap)) {
		lines = append(lines, columnGap+line)
	}
	return lines
}

// paint goes by a cell's place, so that a job that is named "failed" does not look it.
func (l layout) paint(row []string, column int, text string, isHeading bool) string {
	isState := column < len(l.headings) && l.headings[column] == "STATE" || l.headings == nil && (column == 0 || row[0] == "State:")
	switch {
	case l.colour && isHeading:
		return "\x1b[1m" + text + "\x1b[0m"
	case l.colour && isState && colourOf(text) != uncoloured:
		return fmt.Sprintf("\x1b[3%dm%s\x1b[0m", colourOf(text), text)
	}
	return text
}
