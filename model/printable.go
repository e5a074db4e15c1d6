package model

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// SteersTerminal reports whether a terminal may act on r instead of showing it.
func SteersTerminal(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Printable turns text into one harmless line, by writing control characters as escapes.
func Printable(text string) string {
	var line strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if SteersTerminal(r) || !utf8.ValidString(char) {
			char = strings.Trim(strconv.QuoteToASCII(char), `"`)
		}
		line.WriteString(char)
		text = text[size:]
	}
	return line.String()
}
