package main

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"time"
)

//go:embed pages
var pages embed.FS

// A manual is a directory of pages, laid out as /usr/share/man is.
type manual struct {
	dir, version string
	date         time.Time
}

// write makes a page from one of the templates in pages/.
func (m manual) write(name, section, from string, data any) error {
	page, err := template.New(from).Funcs(template.FuncMap{"escape": escape, "lines": lines, "literal": literal, "prose": prose}).ParseFS(pages, "pages/"+from)
	if err != nil {
		return err
	}
	// Options and paths must not be hyphenated, and without that, justified lines have gaps.
	text := bytes.NewBufferString(fmt.Sprintf(".TH %s %s %s \"Lull %s\" \"Lull Manual\"\n.nh\n.ad l\n.ds AD l\n.nr HY 0\n",
		escape(strings.ToUpper(name)), section, m.date.Format(time.DateOnly), escape(m.version)))
	dir := filepath.Join(m.dir, "man"+section)
	if err := errors.Join(page.Execute(text, data), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name+"."+section), text.Bytes(), 0o644)
}

// A command is what "lull manual" says of one.
type command struct {
	Path, Usage, Short, Long, Example, Group string
	Groups                                   []string
	Options                                  []option
	Commands                                 []command
	Parent                                   *command
}

func (c command) Page() string { return strings.ReplaceAll(c.Path, " ", "-") }

// A group is some subcommands under a heading.
type group struct {
	Heading  string
	Commands []command
}

// Grouped sorts the subcommands as the help does.
func (c command) Grouped() (groups []group) {
	for _, name := range append(slices.Clone(c.Groups), "") {
		members := slices.DeleteFunc(slices.Clone(c.Commands), func(inner command) bool { return inner.Group != name })
		if len(members) > 0 {
			groups = append(groups, group{cmp.Or(strings.TrimSuffix(name, ":"), "Others"), members})
		}
	}
	return groups
}

type option struct{ Name, Letter, Value, Usage, Default string }

func (o option) HasDefault() bool {
	return !slices.Contains([]string{"", "0", "0s", "false", "[]"}, o.Default)
}

func (m manual) writeLull(program string) error {
	described, err := output(program, "manual")
	if err != nil {
		return err
	}
	var root command
	if err := json.Unmarshal(described, &root); err != nil {
		return fmt.Errorf("cannot read the output of %q: %w", "lull manual", err)
	}
	settings, err := os.ReadFile("packaging/lull.yaml")
	if err != nil {
		return err
	}
	return errors.Join(m.writeCommand(root), m.write("lulld", "8", "lulld.roff", nil),
		m.write("lull.yaml", "5", "settings.roff", readSettings(string(settings))))
}

func (m manual) writeCommand(c command) error {
	err := m.write(c.Page(), "1", "command.roff", c)
	for _, inner := range c.Commands {
		inner.Parent = &c
		err = errors.Join(err, m.writeCommand(inner))
	}
	return err
}

// A passage is a paragraph of lull.yaml's comments, and the settings that it explains, if any.
type passage struct {
	Text     string
	Settings []string
}

// readSettings takes "# Text" for a comment, and "#key: value" for a setting.
func readSettings(file string) (passages []passage) {
	for block := range strings.SplitSeq(file, "\n\n") {
		var p passage
		for line := range strings.SplitSeq(strings.TrimSpace(block), "\n") {
			if line = strings.TrimPrefix(line, "#"); line == "" || line[0] == ' ' {
				p.Text += strings.TrimPrefix(line, " ") + "\n"
			} else {
				p.Settings = append(p.Settings, line)
			}
		}
		passages = append(passages, p)
	}
	return passages
}

type compatCommand struct{ Name, Short, Example, Usage string }

// writeCompat's pages also tell packaging/build which links to make.
func (m manual) writeCompat(program string) error {
	for _, c := range []compatCommand{
		{Name: "qsub", Short: "submit a job", Example: "qsub ocean.pbs\nqsub -W depend=afterok:41.lull plots.pbs\nqsub -cwd -b y ./sweep"},
		{Name: "qstat", Short: "show jobs and queues", Example: "qstat\nqstat -f 41.lull"},
		{Name: "qdel", Short: "cancel jobs", Example: "qdel 41.lull"},
		{Name: "qhold", Short: "hold jobs", Example: "qhold 41.lull"},
		{Name: "qrls", Short: "release held jobs", Example: "qrls 41.lull"},
		{Name: "qsig", Short: "send a signal to jobs", Example: "qsig -s USR1 41.lull"},
		{Name: "qalter", Short: "change jobs", Example: "qalter -l walltime=48:00:00 41.lull"},
		{Name: "pbsnodes", Short: "show and drain hosts", Example: "pbsnodes -a\npbsnodes -o -N 'new disk' desk3"},
		{Name: "qhost", Short: "show hosts and their jobs", Example: "qhost -j"},
	} {
		usage, err := output(program, c.Name, "--help")
		c.Usage = string(usage)
		if err := cmp.Or(err, m.write(c.Name, "1", "compat.roff", c)); err != nil {
			return err
		}
	}
	return nil
}
