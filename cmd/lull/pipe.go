package main

import "slices"

// A pipe gets one line for each row, so a list fits it only by saying less. That is for the lists
// whose whole text is a command away.

// wholeOrBrief gives a list's brief form if the output is a pipe, and the whole is too wide for one.
func (c *cli) wholeOrBrief(whole, brief table) table {
	if terminalOf(c.stdout).width > 0 || whole.fitsPipe() {
		return whole
	}
	return brief
}

func (t table) fitsPipe() bool { return span(t.printable().naturalWidths()) <= usualWidth }

// cutToPipe clips the last column to the room that the others leave, but to no less than least.
func (t table) cutToPipe(least int) (cut table) {
	widths := t.printable().naturalWidths()
	last := len(widths) - 1
	room := max(widths[last]+usualWidth-span(widths), least)
	for _, row := range t {
		cut = append(cut, append(slices.Clone(row[:last]), clip(row[last], room)))
	}
	return cut
}
