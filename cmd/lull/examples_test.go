//go:build linux

package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var (
	substitution = regexp.MustCompile(`[$<]\(([^()]*)\)`)
	shellWord    = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\S)+`)
)

// lullCalls gives the arguments of each call of lull in some lines of shell.
func lullCalls(script string) (calls [][]string) {
	script = strings.ReplaceAll(script, "\\\n", " ")
	for _, inner := range substitution.FindAllStringSubmatch(script, -1) {
		calls = append(calls, lullCalls(inner[1])...)
	}
	for line := range strings.Lines(substitution.ReplaceAllString(script, "1")) {
		inCall := false
		for _, word := range shellWord.FindAllString(line, -1) {
			switch {
			case slices.Contains([]string{"|", "&&", "||", "&", "#"}, word) || word[0] == '<' || word[0] == '>':
				inCall = false
			case inCall:
				calls[len(calls)-1] = append(calls[len(calls)-1], strings.Trim(word, `'"`))
			case word == "lull":
				inCall, calls = true, append(calls, nil)
			}
		}
	}
	return calls
}

// parse does all that running a command line would, short of running it.
func parse(args []string) (*cobra.Command, error) {
	cmd, rest, err := new(cli).rootCommand().Find(args)
	if err != nil {
		return cmd, err
	}
	return cmd, cmp.Or(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

func TestEveryHelpFitsAndItsExamplesAreReal(t *testing.T) {
	root := new(cli).rootCommand()
	for _, cmd := range append(commandsUnder(root), root) {
		name := cmd.CommandPath()
		var help strings.Builder
		status := (&cli{stdout: &help, stderr: &help}).execute(append(strings.Fields(name)[1:], "--help"))
		if status != 0 || !strings.Contains(help.String(), "Examples:\n"+cmd.Example) {
			t.Errorf("%s --help gives %d and\n%s", name, status, &help)
		}
		checkFits(t, name+" --help", help.String(), usualWidth)
		shown := false
		for _, args := range lullCalls(cmd.Example) {
			called, err := parse(args)
			if err != nil {
				t.Errorf("%s has the example %q: %v", name, args, err)
			}
			shown = shown || strings.HasPrefix(called.CommandPath()+" ", name+" ")
		}
		if !shown {
			t.Errorf("%s has no example of itself", name)
		}
	}
}

func TestAWrongExampleWouldBeCaught(t *testing.T) {
	for _, example := range []string{"sudo lull drian desk1", "lull jobs --mine | wc", `lull wait "$(lull submit --rank 2 a.sh)"`, "lull show"} {
		if !slices.ContainsFunc(lullCalls(example), func(args []string) bool { _, err := parse(args); return err != nil }) {
			t.Errorf("%s passes", example)
		}
	}
}

func TestHelpOnACommand(t *testing.T) {
	sh := newShell(t)
	sh.succeeds("help", "roles", "push").printsOnly(sh.succeeds("roles", "push", "--help").stdout.String())
	sh.refuses("help sumbit", 2, `did you mean "submit"`)
}
