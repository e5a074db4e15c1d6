package resource

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Line is one line, or one marked block, in a file that Lull does not own.
type Line struct {
	Name string `field:"line" doc:"A line or block in a file that Lull does not own, by a name of your choice."`
	Presence
	Path     string `field:"path,path,required" doc:"The file."`
	Text     string `field:"text" doc:"The line."`
	Match    string `field:"match" doc:"A regular expression. The line replaces all that match."`
	Block    string `field:"block" doc:"Several lines, kept between two comments that bear the name."`
	Comment  string `field:"comment" doc:"What begins those comments. By default #."`
	Create   bool   `field:"create" doc:"Make the file if there is none."`
	Validate string `field:"validate" doc:"A command that must accept the new content first. %s is its path."`
	Secrecy
}

func (l *Line) Check(Sources) []Flaw {
	var found flaws
	l.Text = strings.TrimSuffix(l.Text, "\n")
	found.unless(!strings.Contains(l.Text, "\n"), "text", `text has several lines; use "block" for those`)
	found.unless(l.Block == "" || l.Text+l.Match == "", "block", "a block takes neither text nor match; remove one")
	found.unless(l.Text+l.Block != "" || l.isAbsent(), "text", "a line needs text or a block; give one")
	found.unlessOneLine("comment", l.Comment)
	_, err := regexp.Compile(l.Match)
	found.unless(err == nil, "match", "%v; write a regular expression such as '^#?PermitRootLogin '", err)
	return found
}

func (l *Line) Footprints() []Footprint { return []Footprint{l.footprint(l.Path, EditsPart)} }

func (l *Line) Diff(_ context.Context, h *Host) ([]Change, error) {
	file := wantedFile{path: l.Path, rights: asTheyAre(), validate: l.Validate, sensitive: l.Sensitive}
	if l.Sensitive {
		file.usual = 0o600
	}
	t, err := readText(file)
	switch {
	case err != nil:
		return nil, err
	case l.isAbsent():
	case t.info == nil && !l.Create:
		return postponed("add the line", missingError{fmt.Errorf(`there is no %s; require what makes it, or say "create: true"`, l.Path)})
	case t.info != nil && l.Sensitive && t.info.Mode()&0o004 != 0:
		return nil, fmt.Errorf(`any user can read %s, so it takes no sensitive line; declare it as a file with "mode: 0600"`, l.Path)
	}
	lines, err := l.edit(t.lines)
	if err != nil {
		return nil, err
	}
	return h.diffLines(t, lines)
}

func (l *Line) edit(lines []string) ([]string, error) {
	if l.Text+l.Match == "" {
		return l.withBlock(lines)
	}
	wanted, matches := l.Text, func(line string) bool { return line == l.Text }
	if l.Match != "" {
		matches = regexp.MustCompile(l.Match).MatchString
	} else if !l.isAbsent() && slices.Contains(lines, wanted) {
		return lines, nil // a line such as "}" may well stand twice
	}
	if l.isAbsent() {
		wanted = ""
	}
	return withLine(lines, matches, wanted), nil
}

func (l *Line) withBlock(lines []string) ([]string, error) {
	comment := cmp.Or(l.Comment, "#")
	begin, end := comment+" BEGIN lull: "+l.Name, comment+" END lull: "+l.Name
	block := slices.Concat([]string{begin}, strings.Split(strings.TrimSuffix(l.Block, "\n"), "\n"), []string{end})
	if l.isAbsent() {
		block = nil
	}
	first, last := slices.Index(lines, begin), slices.Index(lines, end)
	switch {
	case first < 0 && last < 0:
		return slices.Concat(lines, block), nil
	case first < 0 || last < first:
		return nil, fmt.Errorf("%s has only half of the block's markers; put back %q and %q, or remove both", l.Path, begin, end)
	}
	return slices.Concat(lines[:first], block, lines[last+1:]), nil
}
