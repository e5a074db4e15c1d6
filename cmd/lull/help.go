package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// addHelp replaces cobra's layout, which wraps nothing, and describes the commands that cobra makes.
func addHelp(root *cobra.Command) {
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { _, _ = fmt.Fprint(cmd.OutOrStdout(), helpOf(cmd)) })
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"}) // It has just been added.
	help.Use, help.Short, help.Long, help.Example = "help [COMMAND]", "Describe a command", "", "  lull help submit"
	help.Run, help.RunE = nil, func(_ *cobra.Command, args []string) error {
		cmd, rest, _ := root.Find(args) // What it cannot find is in rest.
		if err := refuseUnknownCommand(cmd, rest); err != nil {
			return badInputf(`%w; see "%s --help"`, err, cmd.CommandPath())
		}
		cmd.InitDefaultHelpFlag()
		return cmd.Help()
	}
}

func helpOf(cmd *cobra.Command) string {
	about := cmd.Long
	if about == "" {
		about = cmd.Short + "."
	}
	sections := []string{reflow(about), "Usage:\n" + usageOf(cmd)}
	if len(cmd.Aliases) > 0 {
		sections = append(sections, "Aliases:\n  "+cmd.NameAndAliases()+"\n")
	}
	sections = append(sections, "Examples:\n"+cmd.Example+"\n")
	for _, group := range append(cmd.Groups(), &cobra.Group{Title: "Commands:"}) {
		if list := commandList(cmd, group.ID); list != "" {
			sections = append(sections, group.Title+"\n"+list)
		}
	}
	sections = append(sections, "Options:\n"+cmd.Flags().FlagUsagesWrapped(usualWidth))
	if cmd.HasAvailableSubCommands() {
		sections = append(sections, fmt.Sprintf("\"%s COMMAND --help\" describes each command.\n", cmd.CommandPath()))
	}
	return strings.Join(sections, "\n")
}

func usageOf(cmd *cobra.Command) string {
	own, ofOthers := "  "+strings.Replace(cmd.UseLine(), "[flags]", "[OPTIONS]", 1)+"\n", "  "+cmd.CommandPath()+" COMMAND\n"
	switch {
	case !cmd.HasAvailableSubCommands():
		return own
	case cmd.Flags().Lookup("json") == nil: // It reports nothing of its own.
		return ofOthers
	}
	return own + ofOthers
}

func commandList(parent *cobra.Command, group string) string {
	var rows table
	for _, cmd := range parent.Commands() {
		if cmd.GroupID == group && cmd.IsAvailableCommand() {
			rows = append(rows, []string{fmt.Sprintf("  %-*s", cmd.NamePadding()-1, cmd.Name()), cmd.Short})
		}
	}
	return rows.render(terminal{width: usualWidth})
}

// reflow fills each paragraph anew, unless it has indented lines, which are laid out by hand.
func reflow(text string) string {
	paragraphs := strings.Split(strings.TrimSpace(text), "\n\n")
	for i, paragraph := range paragraphs {
		if !strings.Contains("\n"+paragraph, "\n ") {
			paragraph = strings.ReplaceAll(paragraph, "\n", " ")
		}
		var lines []string
		for line := range strings.SplitSeq(paragraph, "\n") {
			lines = append(lines, wrapWords(line, usualWidth)...)
		}
		paragraphs[i] = strings.Join(lines, "\n") + "\n"
	}
	return strings.Join(paragraphs, "\n")
}
