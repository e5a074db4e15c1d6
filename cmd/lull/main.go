// Command lull is how people use a Lull cluster: flags in, calls to the local agent, text out.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

// version is set by the linker.
var version = "unreleased"

// A cli is what the commands share.
type cli struct {
	agent          *api.Client
	stdout, stderr io.Writer
	json           bool
	// detailedExit leaves the statuses from 2 up to a run that took place.
	detailedExit bool
	// inOutage is set from when watch has told of an outage until its end.
	inOutage bool
}

func main() {
	c := &cli{agent: api.FromEnvironment(), stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(c.execute(os.Args[1:]))
}

// execute runs one command line and returns its exit status.
func (c *cli) execute(args []string) int {
	root := c.rootCommand()
	root.SetArgs(args)
	accepted := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// Cobra itself checks these only after this hook.
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		accepted = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	if err != nil && !accepted {
		err = badInputf(`%w; see "%s --help"`, err, cmd.CommandPath())
	}
	return c.fail(err)
}

func (c *cli) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lull",
		Short: "Run jobs on a lab's idle desktops",
		Long: `Lull runs jobs on a lab's idle desktops, and moves them when someone sits down.
Exit status: 0 done, 1 failed, 2 bad usage or input.`,
		Example:       "  lull submit --ranks 4 job.sh\n  lull jobs\n  lull logs -f 41",
		Version:       version,
		Args:          refuseUnknownCommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	// A mistyped command is the news, and not the options that were meant for the right one.
	root.Flags().SetInterspersed(false)
	root.SetFlagErrorFunc(explainOption)
	root.SetVersionTemplate("lull {{.Version}}\n")
	addGroup(root, "Jobs:",
		c.submitCommand(), c.runCommand(), c.jobsCommand(), c.showCommand(), c.whyCommand(), c.logsCommand(),
		c.waitCommand(), c.cancelCommand(), c.holdCommand(), c.releaseCommand(), c.signalCommand(), c.alterCommand(),
		c.moveCommand(), c.parkCommand(), c.resumeCommand(), c.eventsCommand())
	addGroup(root, "Farms:", c.farmCommand(), c.taskCommand(), c.tasksCommand(), c.retryCommand())
	addGroup(root, "Hosts:", c.hostsCommand(), c.drainCommand(), c.undrainCommand(), c.reserveCommand(), c.powerCommand(), c.doctorCommand())
	addGroup(root, "Watching:", c.topCommand(), c.webCommand(), c.usageCommand())
	addGroup(root, "At a desk:", c.deskCommands()...)
	addGroup(root, "Roles:", c.rolesCommand(), c.convergeCommand(), c.eachCommand())
	addGroup(root, "From outside the cluster:", c.tokenCommand(), c.loginCommand(), c.logoutCommand())
	addGroup(root, "Membership:", append(membershipCommands(), c.removeCommand())...)
	root.AddCommand(c.versionCommand(), manualCommand())
	addHelp(root)
	c.addCompletions(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

func (c *cli) versionCommand() *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "version",
		Short:   "Print Lull's version",
		Example: "  lull version",
		Args:    takes("no arguments", 0, 0),
		RunE: func(*cobra.Command, []string) error {
			return c.report(map[string]string{"version": version}, "lull "+version)
		},
	})
}

// fail prints the error, if there is one, and returns the exit status for it.
func (c *cli) fail(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		for _, line := range refusal.Details {
			_, _ = fmt.Fprintln(c.stderr, model.Printable(line))
		}
	}
	c.tell("%v", err)
	var fault interface{ BadInput() bool }
	if errors.As(err, &fault) && fault.BadInput() && !c.detailedExit {
		return 2
	}
	return 1
}

// An exitStatus ends a command that has already said all that there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

type usageError struct{ error }

func (usageError) BadInput() bool { return true }

func badInputf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
