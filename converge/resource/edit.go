package resource

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"lull/model"
)

const maxEditedBytes = 16 << 20

// A text is a file that Lull does not own, in lines without their ends.
type text struct {
	wantedFile
	// info is nil if there is no such file.
	info  fs.FileInfo
	lines []string
	// crlf is set if all its lines end so.
	crlf bool
}

func readText(file wantedFile) (text, error) {
	info, content, err := read(file.path, file.as, maxEditedBytes)
	switch {
	case err != nil:
		return text{}, err
	case info != nil && !info.Mode().IsRegular():
		return text{}, fmt.Errorf("%s is %s, and not a file; remove it, or edit the real path", file.path, describe(info))
	case info != nil && content == nil:
		return text{}, fmt.Errorf("%s is over %s; edit it with an exec", file.path, model.FormatSize(maxEditedBytes))
	}
	whole := string(content)
	ends := strings.Count(whole, "\n")
	t := text{wantedFile: file, info: info, crlf: ends > 0 && ends == strings.Count(whole, "\r\n")}
	// The lines around an edit would show in its diff, and may be secrets.
	t.private = info != nil && info.Mode()&0o004 == 0
	for line := range strings.Lines(whole) {
		t.lines = append(t.lines, strings.TrimSuffix(line, t.lineEnd()))
	}
	return t, nil
}

func (t text) lineEnd() string {
	if t.crlf {
		return "\r\n"
	}
	return "\n"
}

// diffLines is the change that gives the text these lines.
func (h *Host) diffLines(t text, lines []string) ([]Change, error) {
	if slices.Equal(lines, t.lines) {
		return nil, nil
	}
	t.content = []byte{}
	for _, line := range lines {
		t.content = append(append(t.content, line...), t.lineEnd()...)
	}
	return h.diffFile(t.wantedFile)
}

// withLine leaves wanted as the only line that matches: where it is, or in place of the first
// that matches, or else at the end. With no wanted line, it leaves none that matches.
func withLine(lines []string, matches func(string) bool, wanted string) []string {
	if wanted == "" {
		return slices.DeleteFunc(slices.Clone(lines), matches)
	}
	place := slices.Index(lines, wanted)
	if place < 0 {
		place = slices.IndexFunc(lines, matches)
	}
	if place < 0 {
		return append(slices.Clone(lines), wanted)
	}
	return slices.Concat(withLine(lines[:place], matches, ""), []string{wanted}, withLine(lines[place+1:], matches, ""))
}
