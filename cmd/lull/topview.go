package main

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gdamore/tcell/v2"
)

// A topView is what the user of "lull top" has chosen to look at.
type topView struct {
	screen tcell.Screen
	colour bool
	seen   overview
	lists  [3]topList
	panes  [3]pane
	focus  int
	filter string
	// typing is set while keys go to the filter.
	typing bool
	// opened is the row that fills the screen, if one does.
	opened []string
}

// A pane is a window on those rows of a list that pass the filter.
type pane struct {
	topList
	cursor, first int
	// shown is how many rows it had room for when it was last drawn.
	shown int
}

func (v *topView) update(seen overview) {
	v.seen, v.lists = seen, seen.lists()
	v.applyFilter()
	if p := v.panes[v.focus]; v.opened != nil && p.find(v.opened) >= 0 {
		v.opened = p.rows[p.find(v.opened)]
	}
	v.draw()
}

func (v *topView) applyFilter() {
	wanted := strings.ToLower(v.filter)
	for i, list := range v.lists {
		if wanted != "" {
			list.rows = slices.DeleteFunc(slices.Clone(list.rows), func(row []string) bool {
				return !strings.Contains(strings.ToLower(strings.Join(row, " ")), wanted)
			})
		}
		v.panes[i].show(list)
	}
}

// show keeps the cursor on its row as others come and go. At the top it stays there, where the news is.
func (p *pane) show(list topList) {
	before := p.topList
	if p.topList = list; p.cursor > 0 {
		if at := p.find(before.rows[p.cursor]); at >= 0 {
			p.first, p.cursor = p.first+at-p.cursor, at
		}
	}
	p.move(0)
}

func (p *pane) find(row []string) int {
	return slices.IndexFunc(p.rows, func(other []string) bool { return slices.Equal(other[:p.keyCells], row[:p.keyCells]) })
}

func (p *pane) move(by int) { p.cursor = max(min(p.cursor+by, len(p.rows)-1), 0) }

// scroll gives the rows that there is room for, with the cursor's among them.
func (p *pane) scroll(room int) table {
	p.shown = min(max(room, 0), len(p.rows))
	p.first = max(min(p.first, p.cursor, len(p.rows)-p.shown), p.cursor-max(p.shown, 1)+1, 0)
	return p.rows[p.first : p.first+p.shown]
}

// handle reports whether the user wants to go on.
func (v *topView) handle(event tcell.Event) bool {
	switch event := event.(type) {
	case *tcell.EventError:
		return false
	case *tcell.EventResize:
		v.screen.Sync()
	case *tcell.EventKey:
		switch {
		case event.Key() == tcell.KeyCtrlC, !v.typing && letterOf(event) == 'q':
			return false
		case event.Key() == tcell.KeyCtrlL:
			v.screen.Sync()
		case v.opened != nil:
			v.opened = nil
		case v.typing:
			v.editFilter(event)
		default:
			v.steer(event)
		}
	}
	v.draw()
	return true
}

func letterOf(key *tcell.EventKey) rune {
	if key.Key() != tcell.KeyRune {
		return 0
	}
	return key.Rune()
}

func (v *topView) editFilter(key *tcell.EventKey) {
	switch key.Key() {
	case tcell.KeyRune:
		v.filter += string(key.Rune())
	case tcell.KeyBackspace, tcell.KeyBackspace2:
		_, size := utf8.DecodeLastRuneInString(v.filter)
		v.filter = v.filter[:len(v.filter)-size]
	case tcell.KeyEscape:
		v.filter, v.typing = "", false
	case tcell.KeyEnter:
		v.typing = false
	}
	v.applyFilter()
}

func (v *topView) steer(event *tcell.EventKey) {
	p := &v.panes[v.focus]
	switch key, letter := event.Key(), letterOf(event); {
	case key == tcell.KeyTab:
		v.focus = (v.focus + 1) % len(v.panes)
	case key == tcell.KeyBacktab:
		v.focus = (v.focus + len(v.panes) - 1) % len(v.panes)
	case key == tcell.KeyDown, letter == 'j':
		p.move(1)
	case key == tcell.KeyUp, letter == 'k':
		p.move(-1)
	case key == tcell.KeyPgDn, letter == ' ':
		p.move(p.shown)
	case key == tcell.KeyPgUp:
		p.move(-p.shown)
	case key == tcell.KeyEnd, letter == 'G':
		p.move(len(p.rows))
	case key == tcell.KeyHome, letter == 'g':
		p.move(-len(p.rows))
	case key == tcell.KeyEnter && len(p.rows) > 0:
		v.opened = p.rows[p.cursor]
	case letter == '/':
		v.typing = true
	case key == tcell.KeyEscape:
		v.editFilter(event)
	}
}
