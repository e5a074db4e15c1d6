//go:build linux

package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"lull/lab/manual"
)

// The lab types most of the manual's commands too, but not those that would change its members.
func TestTheManualNamesOnlyRealCommandsAndOptions(t *testing.T) {
	pages, err := manual.Read("../..")
	must(t, err)
	for _, page := range pages {
		for _, command := range page.Commands() {
			for _, args := range lullCalls(strings.ReplaceAll(command.Bare(), "journalctl -u lull", "journalctl")) {
				if _, err := parse(args); err != nil {
					t.Errorf("%s: %s: %v", page.Path, command.Bare(), err)
				}
			}
		}
		for _, mention := range regexp.MustCompile("`(?:sudo )?lull ([a-z][^`]*)`").FindAllStringSubmatch(page.Prose(), -1) {
			if unknown := unknownIn(strings.Fields(mention[1])); unknown != "" {
				t.Errorf("%s: %s: there is no %s", page.Path, mention[0], unknown)
			}
		}
	}
}

// unknownIn is for prose, which may leave out a command's arguments and its options' values.
func unknownIn(words []string) string {
	cmd, rest, err := new(cli).rootCommand().Find(words)
	if err != nil || !cmd.HasParent() {
		return words[0]
	}
	cmd.InitDefaultHelpFlag()
	if end := slices.Index(rest, "--"); end >= 0 {
		rest = rest[:end]
	}
	for _, option := range regexp.MustCompile(`--([a-z-]+)`).FindAllStringSubmatch(strings.Join(rest, " "), -1) {
		if cmd.Flag(option[1]) == nil {
			return option[0]
		}
	}
	return ""
}
