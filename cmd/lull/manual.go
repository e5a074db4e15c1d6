package main

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// manualCommand feeds packaging/describe, so that nothing that writes manual pages is shipped.
func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "manual",
		Short:   "Print the help of every command as JSON, to make manual pages from",
		Example: "  lull manual",
		Hidden:  true,
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(manualOf(cmd.Root()))
		},
	}
}

type manualEntry struct {
	Path, Usage, Short, Long, Example, Group string
	Groups                                   []string
	Options                                  []manualOption
	Commands                                 []manualEntry
}

type manualOption struct{ Name, Letter, Value, Usage, Default string }

func manualOf(cmd *cobra.Command) manualEntry {
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	// Further forms of a command are indented, to line up in its help.
	usage := strings.ReplaceAll(cmd.UseLine(), "\n  ", "\n")
	entry := manualEntry{Path: cmd.CommandPath(), Usage: usage, Short: cmd.Short, Long: cmd.Long, Example: cmd.Example, Group: cmd.GroupID}
	describe := func(flag *pflag.Flag) {
		if !flag.Hidden {
			value, meaning := pflag.UnquoteUsage(flag)
			entry.Options = append(entry.Options, manualOption{flag.Name, flag.Shorthand, value, meaning, flag.DefValue})
		}
	}
	cmd.LocalFlags().VisitAll(describe)
	cmd.InheritedFlags().VisitAll(describe)
	for _, group := range cmd.Groups() {
		entry.Groups = append(entry.Groups, group.ID)
	}
	for _, inner := range cmd.Commands() {
		if inner.IsAvailableCommand() {
			entry.Commands = append(entry.Commands, manualOf(inner))
		}
	}
	return entry
}
