package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lull/lab"
)

func hostCommands() []*cobra.Command {
	return []*cobra.Command{
		hostCommand("login HOST USER", "Open a logind session that stays active until logout",
			func(ctx context.Context, l *lab.Lab, args []string) error {
				_, err := l.Login(ctx, args[0], args[1])
				return err
			}),
		hostCommand("logout HOST USER", "Close that session",
			func(ctx context.Context, l *lab.Lab, args []string) error { return l.Logout(ctx, args[0], args[1]) }),
		hostCommand("crash HOST", "Cut a host's power",
			func(_ context.Context, l *lab.Lab, args []string) error { return l.Crash(args[0]) }),
		hostCommand("shutdown HOST", "Shut a host down in good order",
			func(ctx context.Context, l *lab.Lab, args []string) error { return l.Shutdown(ctx, args[0]) }),
		hostCommand("boot HOST", "Start a host again, with its disk",
			func(ctx context.Context, l *lab.Lab, args []string) error { return l.Boot(ctx, args[0]) }),
		hostCommand("cut HOST", "Unplug a host's network; /home stays writable",
			func(_ context.Context, l *lab.Lab, args []string) error { return l.Cut(args[0]) }),
		hostCommand("heal HOST", "Plug a host's network in again",
			func(_ context.Context, l *lab.Lab, args []string) error { return l.Heal(args[0]) }),
	}
}

// hostCommand makes a command that acts on the running lab, with the operands named in use.
func hostCommand(use, short string, act func(context.Context, *lab.Lab, []string) error) *cobra.Command {
	operands := strings.Fields(use)[1:]
	return &cobra.Command{
		Use:   use,
		Short: short,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != len(operands) {
				return fmt.Errorf("%s takes %s", cmd.Name(), strings.Join(operands, " and "))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			l, err := lab.Open()
			if err != nil {
				return err
			}
			return act(cmd.Context(), l, args)
		},
	}
}
