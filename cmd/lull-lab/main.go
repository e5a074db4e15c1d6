// Command lull-lab runs a lab of throwaway Debian hosts on this machine, to try and test Lull.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"lull/lab"
)

// version is set by the linker.
var version = "unknown"

// An exitStatus ends the program with that status, and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() { os.Exit(run()) }

func run() int {
	// Signals stay caught to the end, so that a second Ctrl-C cannot cut the cleaning up short.
	// Nor can the loss of a pipe's reader, which is how Ctrl-C looks under "| tee".
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	root := rootCommand()
	usageIsGood := false
	root.PersistentPreRun = func(*cobra.Command, []string) { usageIsGood = true }
	cmd, err := root.ExecuteContextC(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	if !usageIsGood {
		fmt.Fprintf(os.Stderr, "lull-lab: %v; see \"%s --help\"\n", err, cmd.CommandPath())
		return 2
	}
	fmt.Fprintln(os.Stderr, "lull-lab:", err)
	return 1
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lull-lab",
		Short: "Run throwaway Debian hosts on this machine, to try and test Lull",
		Long: "Run throwaway Debian hosts on this machine, to try and test Lull. It needs root.\n\n" +
			"The hosts are head and desk1 to deskN, and their users are modeller and student.\n" +
			"The lab lives in " + lab.DefaultDir + ", or in $" + lab.DirVariable + ".",
		Version:            version,
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true,
		CompletionOptions:  cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(upCommand(), downCommand(), execCommand(), uiCommand(), consulCommand(), fetchCommand(), demoCommand())
	root.AddCommand(hostCommands()...)
	return root
}
