package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"

	"lull/model"
)

const (
	// paneTrim is the lines that a pane has besides its rows: a title and headings.
	paneTrim = 2
	// roomyHeight is that from which a blank line follows each pane.
	roomyHeight = 24
	// backTime is how long the agent's return is news.
	backTime = 10 * time.Second
)

func (v *topView) draw() {
	v.screen.Clear()
	_, height := v.screen.Size()
	top := v.drawContact(height / 3)
	bottom := max(height-1, 1)
	switch {
	case v.opened != nil:
		v.drawOpened(top, bottom)
	case v.seen.listed:
		gap := 0
		if height >= roomyHeight {
			gap = 1
		}
		for i, lines := range v.shareOut(bottom - top - gap*len(v.panes)) {
			v.drawPane(i, top, lines)
			top += lines + gap
		}
	case v.seen.contact.trouble == nil:
		v.drawBar(top, "Asking the agent...", "", tcell.StyleDefault)
	}
	v.drawBar(bottom, v.hint(), v.seen.At.Local().Format(time.TimeOnly), tcell.StyleDefault)
	v.screen.Show()
}

func (v *topView) hint() string {
	switch {
	case v.opened != nil:
		return "q quit  any other key goes back"
	case v.typing:
		return "/" + v.filter + "_"
	case v.filter != "":
		return fmt.Sprintf("q quit  Esc all rows, not only those with %q", v.filter)
	}
	return "q quit  Tab next list  Up/Down choose  Enter whole row  / filter"
}

// drawContact tells of an outage and of its end, and returns how many lines that took.
func (v *topView) drawContact(most int) int {
	var news string
	style := tcell.StyleDefault.Bold(true)
	switch contact := v.seen.contact; {
	case contact.trouble != nil:
		news, style = fmt.Sprintf("No news since %s, still trying: %v", formatRecent(contact.lost, v.seen.At), contact.trouble), v.tint(style, red)
	case v.seen.At.Sub(contact.back) < backTime:
		news = "The agent is back, and this is up to date."
	default:
		return 0
	}
	width, _ := v.screen.Size()
	lines := wrap(model.Printable(news), width)
	lines = lines[:min(len(lines), max(most, 1))]
	for y, line := range lines {
		v.screen.PutStrStyled(0, y, line, style)
	}
	return len(lines)
}

// shareOut deals lines in turn to the panes that want more, two at a time to that in focus.
// On a screen too low for all three, that one has them all.
func (v *topView) shareOut(lines int) (shares [3]int) {
	if lines < len(shares)*(paneTrim+1) {
		shares[v.focus] = lines
		return shares
	}
	for round, dealt := 0, true; dealt; round++ {
		dealt = false
		for i, p := range v.panes {
			wanted, step := len(p.rows)+paneTrim, 1
			if round == 0 {
				step = paneTrim + 1
			} else if i == v.focus {
				step = 2
			}
			step = min(step, wanted-shares[i], lines)
			shares[i], lines, dealt = shares[i]+step, lines-step, dealt || step > 0
		}
	}
	return shares
}

func (v *topView) drawPane(index, y, lines int) {
	if lines <= 0 {
		return
	}
	p, style, place := &v.panes[index], tcell.StyleDefault.Bold(true), ""
	rows := p.scroll(lines - paneTrim)
	switch {
	case len(rows) > 0 && len(rows) < len(p.rows):
		place = fmt.Sprintf("%d-%d of %d", p.first+1, p.first+len(rows), len(p.rows))
	case v.filter != "":
		place = fmt.Sprintf("%d found", len(p.rows))
	}
	if v.drawBar(y, p.title, place, style.Reverse(index == v.focus)); len(rows) == 0 {
		return
	}
	rows = append(table{p.headings}, rows...).printable()
	widths := rows.naturalWidths()
	for i, row := range rows {
		style := tcell.StyleDefault.Underline(i == 0).Reverse(index == v.focus && p.first+i-1 == p.cursor)
		v.drawBar(y+1+i, "", "", style)
		v.drawRow(y+1+i, row, p.headings, widths, style)
	}
}

func (v *topView) drawRow(y int, row, headings []string, widths []int, style tcell.Style) {
	width, _ := v.screen.Size()
	x := 0
	for i, cell := range row {
		if headings[i] == "STATE" {
			v.screen.PutStrStyled(x, y, clip(cell, width-x), v.tint(style, colourOf(cell)))
		} else {
			v.screen.PutStrStyled(x, y, clip(cell, width-x), style)
		}
		x += widths[i] + len(columnGap)
	}
}

// drawBar fills a line. Its right end is left out where that would crowd the left.
func (v *topView) drawBar(y int, left, right string, style tcell.Style) {
	width, _ := v.screen.Size()
	v.screen.PutStrStyled(0, y, strings.Repeat(" ", width), style)
	if right != "" && width >= 3*widthOf(right) {
		v.screen.PutStrStyled(width-widthOf(right), y, right, style)
		width -= widthOf(right) + len(columnGap)
	}
	v.screen.PutStrStyled(0, y, clip(left, width), style)
}

func (v *topView) drawOpened(y, bottom int) {
	var facts table
	for i, heading := range v.panes[v.focus].headings {
		facts = append(facts, []string{heading[:1] + strings.ToLower(heading[1:]) + ":", v.opened[i]})
	}
	width, _ := v.screen.Size()
	for line := range strings.Lines(filled(facts).render(terminal{width: width})) {
		if y < bottom {
			v.screen.PutStr(0, y, strings.TrimSuffix(line, "\n"))
		}
		y++
	}
}

func (v *topView) tint(style tcell.Style, with colour) tcell.Style {
	if !v.colour || with == uncoloured {
		return style
	}
	return style.Foreground(tcell.PaletteColor(int(with)))
}
