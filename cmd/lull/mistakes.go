package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lull/model"
)

// otherNames has, for a command or an option, what those who know another batch system try first.
func otherNames() map[string]string {
	return map[string]string{
		"submit": "qsub sbatch bsub", "run": "srun exec", "cancel": "kill stop delete rm qdel scancel bkill",
		"jobs": "status queue ps ls list qstat squeue bjobs", "show": "info describe", "logs": "output tail cat",
		"hosts": "nodes N machines sinfo pbsnodes qhost", "usage": "sacct qacct",

		"ranks": "n np ntasks procs", "threads": "c cpus cores cpus-per-task", "time": "t walltime", "mem": "memory",
		"name": "J job-name", "output": "o", "error": "e", "after": "depend dependency", "needs": "constraint requirements",
		"user": "owner", "owner": "user",
	}
}

// meant gives the known name that a user is likely to have had in mind, if there is one.
func meant(typed string, known []string) string {
	others := otherNames()
	for _, name := range known {
		if slices.Contains(strings.Fields(others[name]), typed) {
			return name
		}
	}
	if i := slices.IndexFunc(known, func(name string) bool { return len(typed) > 1 && strings.HasPrefix(name, typed) }); i >= 0 {
		return known[i]
	}
	return model.Nearest(typed, known)
}

func refuseUnknownCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var known []string
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			known = append(known, cmd.Name())
		}
	}
	if name := meant(args[0], known); name != "" {
		return fmt.Errorf("there is no command %q (did you mean %q?)", args[0], name)
	}
	return fmt.Errorf("there is no command %q", args[0])
}

// explainOption puts an error of the option parser in Lull's words.
func explainOption(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && strings.HasPrefix(invalid.GetFlag().Value.Type(), "int") {
		return fmt.Errorf("--%s takes a whole number, not %.40q", invalid.GetFlag().Name, invalid.GetValue())
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var known []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			known = append(known, flag.Name)
		}
	})
	dashes, letters := "--", unknown.GetSpecifiedShortnames()
	if letters != "" {
		dashes = "-"
	}
	typed, _, _ := strings.Cut(cmp.Or(letters, unknown.GetSpecifiedName()), "=")
	if name := meant(typed, known); name != "" {
		return fmt.Errorf("there is no option %s%s (did you mean --%s?)", dashes, typed, name)
	}
	return fmt.Errorf("there is no option %s%s", dashes, typed)
}
