package page

import (
	"cmp"
	"fmt"
	"html/template"
	"strings"
	"time"

	"lull/model"
)

// mostChars is longer than any reason that Lull gives.
const mostChars = 400

func functions(now time.Time) template.FuncMap {
	return template.FuncMap{
		"text":     text,
		"count":    model.Count,
		"size":     model.FormatSize,
		"join":     strings.Join,
		"sections": sectionNames,
		"glyph":    glyph,
		"length":   length,
		"seconds":  func(s float64) string { return length(time.Duration(s * float64(time.Second))) },
		"moment":   func(t time.Time) string { return moment(t, now) },
		"percent":  func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
		"across":   func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) },
	}
}

// text is for all that a user or a host chose. The template sees to markup, and this to what would
// hide or reorder the text around it.
func text(value any) string {
	chars := []rune(model.Printable(fmt.Sprint(value)))
	if len(chars) > mostChars {
		chars = append(chars[:mostChars], '…')
	}
	return string(chars)
}

// glyph gives each state of a host, a job or a host's roles a shape, for those to whom its colour says nothing.
func glyph(state any) string {
	switch fmt.Sprint(state) {
	case "free":
		return "●"
	case "working", "running":
		return "►"
	case "in-use":
		return "◆"
	case "converging":
		return "◐"
	case "moving":
		return "⇄"
	case "drained", "held", "cancelled":
		return "⊘"
	case "asleep", "parked", "suspended":
		return "☾"
	case "down", "failed":
		return "✕"
	case "done", "current":
		return "✓"
	}
	return "○"
}

// length gives the two largest units.
func length(d time.Duration) string {
	switch s := int(d.Round(time.Second).Seconds()); {
	case d > 0 && d < 9950*time.Millisecond:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case s < 60:
		return fmt.Sprintf("%d s", max(s, 0))
	case s < 3600:
		return fmt.Sprintf("%d min", s/60)
	case s < 24*3600:
		return fmt.Sprintf("%d h %d min", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%d d %d h", s/(24*3600), s/3600%24)
	}
}

// moment says no more than tells a time apart from now, in whose zone it is.
func moment(t, now time.Time) string {
	switch t = t.In(now.Location()); {
	case t.Format(time.DateOnly) == now.Format(time.DateOnly):
		return t.Format(time.TimeOnly)
	case now.Sub(t).Abs() < 6*24*time.Hour:
		return t.Format("Mon 15:04")
	}
	return t.Format("2006-01-02 15:04")
}

// share is 0 of nothing.
func share[N int | float64 | time.Duration](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return min(max(float64(part)/float64(whole), 0), 1)
}

// byName puts desk2 before desk10.
func byName(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(strings.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)), len(a)-len(b), strings.Compare(a, b))
}
