// Package manual reads the project's docs, so that tests can hold them to what they show.
package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// A Page is one Markdown file.
type Page struct {
	// Path is from the top of the checkout.
	Path string
	Text string
}

// Read gives the README and the pages under docs, from the top of a checkout.
func Read(checkout string) ([]Page, error) {
	paths, err := filepath.Glob(filepath.Join(checkout, "docs", "*.md"))
	if err != nil || len(paths) == 0 {
		return nil, fmt.Errorf("cannot find the docs in %s", checkout)
	}
	var pages []Page
	for _, path := range append(paths, filepath.Join(checkout, "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		pages = append(pages, Page{Path: strings.TrimPrefix(path, filepath.Clean(checkout)+"/"), Text: string(text)})
	}
	return pages, nil
}

// A Command is something that a page has its reader type.
type Command struct {
	Text string
	// Shown is the output that the page gives for it, if any.
	Shown string
}

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// Commands lists those of the blocks marked sh or console. A block that begins with #! or #LULL is a file, and has none.
func (p Page) Commands() (commands []Command) {
	for _, block := range fenced.FindAllStringSubmatch(p.Text, -1) {
		language, body := block[1], block[2]
		if language != "sh" && language != "console" || strings.HasPrefix(body, "#!") || strings.HasPrefix(body, "#LULL") {
			continue
		}
		for line := range strings.Lines(body) {
			last := len(commands) - 1
			typed, prompted := strings.CutPrefix(line, "$ ")
			switch {
			case last >= 0 && unfinished(commands[last].Text):
				commands[last].Text += line
			case language == "console" && !prompted:
				commands[last].Shown += line
			case strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#"):
				commands = append(commands, Command{Text: typed})
			}
		}
	}
	return commands
}

var comment = regexp.MustCompile(`(?m) +# .*$`)

// Bare is the command without its comments.
func (c Command) Bare() string { return strings.TrimSpace(comment.ReplaceAllString(c.Text, "")) }

// unfinished reports whether a shell would ask for another line.
func unfinished(text string) bool {
	text = Command{Text: text}.Bare()
	return strings.HasSuffix(text, `\`) || strings.HasSuffix(text, "|") || strings.Count(text, "'")%2 == 1
}

// Prose is the page without its fenced blocks.
func (p Page) Prose() string { return fenced.ReplaceAllString(p.Text, "") }
