package main

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"lull/model"
)

// cell makes one word of a user's text, since scripts split a table's rows at blanks.
func cell(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return '_'
		}
		return r
	}, model.Printable(text))
}

func clock(seconds float64) string {
	s := int64(seconds)
	return fmt.Sprintf("%02d:%02d:%02d", s/3600, s/60%60, s%60)
}

func kilobytes(bytes int64) string { return fmt.Sprintf("%dkb", bytes>>10) }

func ctime(t time.Time) string { return t.Local().Format(time.ANSIC) }

func wordFor(truth bool, yes, no string) string {
	if truth {
		return yes
	}
	return no
}
