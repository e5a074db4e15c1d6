package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"lull/model"
)

const ellipsis = "..."

// widthOf counts the columns that printable text takes on a terminal.
func widthOf(text string) int {
	// Nearly all text is ASCII, which needs no tables.
	if !strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		return len(text)
	}
	return uniseg.StringWidth(text)
}

// A splitter cuts text where a line may end. Its pieces add up to the text.
type splitter func(text string) []string

// phrases keeps a quoted command together, so that it can be copied.
func phrases(text string) (pieces []string) {
	quoted := false
	for _, word := range words(text) {
		if quoted {
			pieces[len(pieces)-1] += word
		} else {
			pieces = append(pieces, word)
		}
		quoted = quoted != (strings.Count(word, `"`)%2 == 1)
	}
	return pieces
}

func words(text string) []string { return strings.SplitAfter(text, " ") }

var itemPattern = regexp.MustCompile(`[^, ]+,? *|, *| +`)

// items are words, and the members of a list such as desk1,desk2.
func items(text string) []string { return itemPattern.FindAllString(text, -1) }

func pathElements(text string) []string { return strings.SplitAfter(text, "/") }

func characters(text string) (pieces []string) {
	for clusters := uniseg.NewGraphemes(text); clusters.Next(); {
		pieces = append(pieces, clusters.Str())
	}
	return pieces
}

// widestItem is the least width at which wrap cuts no name and no path.
func widestItem(text string) (width int) {
	for _, item := range items(text) {
		width = max(width, widthOf(strings.TrimRight(item, " ")))
	}
	return width
}

// wrap breaks printable text into lines within the width, and cuts a word only if no line could hold it.
func wrap(text string, width int) []string {
	return fill(text, width, phrases, words, items, pathElements, characters)
}

// wrapWords leaves a long word for the terminal to fold, so that a token or a link can be copied.
func wrapWords(text string, width int) []string { return fill(text, width, phrases, words) }

// fill turns to each splitter only for a piece that the one before has left too wide.
func fill(text string, width int, splitters ...splitter) []string {
	if widthOf(text) <= width {
		return []string{text}
	}
	var lines []string
	line := ""
	for _, piece := range splitToFit(text, width, splitters) {
		if strings.TrimSpace(line) != "" && widthOf(strings.TrimRight(line+piece, " ")) > width {
			lines, line = append(lines, strings.TrimRight(line, " ")), ""
		}
		// An indent gives way to the word that follows it.
		if line += piece; widthOf(strings.TrimRight(line, " ")) > width {
			line = strings.TrimLeft(line, " ")
		}
	}
	return append(lines, strings.TrimRight(line, " "))
}

func splitToFit(text string, width int, splitters []splitter) (pieces []string) {
	if len(splitters) == 0 || widthOf(strings.TrimRight(text, " ")) <= width {
		return []string{text}
	}
	for _, piece := range splitters[0](text) {
		pieces = append(pieces, splitToFit(piece, width, splitters[1:])...)
	}
	return pieces
}

// shorten keeps one user's long text from widening a table for everyone.
func shorten(text string, width int) string { return cut(model.Printable(text), width, characters) }

// clip shortens text between words, so that desk12 never reads as desk1.
func clip(text string, width int) string { return cut(model.Printable(text), width, items) }

func cut(text string, width int, split splitter) string {
	if widthOf(text) <= width {
		return text
	}
	kept := ""
	for _, piece := range split(text) {
		if widthOf(kept+piece+ellipsis) > width {
			break
		}
		kept += piece
	}
	return kept + ellipsis[:min(max(width, 0), len(ellipsis))]
}

// listSome joins as many whole names as the width holds, but at least one, and counts the rest: desk1,desk2,+3.
func listSome(names []string, width int) string {
	list := strings.Join(names, ",")
	for shown := min(len(names)-1, width); shown > 0 && widthOf(list) > width; shown-- {
		list = strings.Join(append(slices.Clone(names[:shown]), fmt.Sprintf("+%d", len(names)-shown)), ",")
	}
	return list
}
