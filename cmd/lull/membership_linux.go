package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"lull/cluster"
	"lull/model"
)

// membershipCommands change this machine's place in a cluster. They need root, and no agent.
func membershipCommands() []*cobra.Command {
	return []*cobra.Command{initCommand(), inviteCommand(), joinCommand(), leaveCommand(), backupCommand(), restoreCommand(), notRemovedCommand()}
}

func initCommand() *cobra.Command {
	var consul, address string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Make a cluster, with this machine as its server",
		Long: `Make a cluster, with this machine as its server.
Choose a machine that is always on and keeps its address.`,
		Example: "  sudo lull init\n  sudo lull init --consul ./consul --address 192.168.1.10",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignalled(cmd)
			defer stop()
			member, err := cluster.Init(ctx, consul, address)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s (%s) is the server of a new cluster. To add machines, run \"sudo lull invite\".\n", member.Name, member.Address)
			return nil
		},
	}
	cmd.Flags().StringVar(&consul, "consul", "", "take Consul from this `FILE` (default: the one on PATH)")
	cmd.Flags().StringVar(&address, "address", "", "the `IP` at which members reach this machine (default: that of its default route)")
	return cmd
}

func inviteCommand() *cobra.Command {
	var valid string
	var server bool
	cmd := &cobra.Command{
		Use:     "invite",
		Short:   "Print a token with which machines can join",
		Example: "  sudo lull invite --valid 2h\n  sudo lull invite | ssh root@desk1 lull join -\n  sudo lull invite --server --valid 10m",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			length, err := model.ParseTime(valid)
			if err != nil {
				return badInputf("cannot invite: --valid %w", err)
			}
			token, err := cluster.Invite(length, server)
			if err != nil {
				return err
			}
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), token); err != nil {
				return err
			}
			join := "sudo lull join -"
			if server {
				join = "sudo lull join --server -"
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "On each machine, run %q and paste this token. It lasts %s. Guard it like root's password.\n", join, valid)
			return nil
		},
	}
	cmd.Flags().StringVar(&valid, "valid", "24h", "the `TIME` for which the token lasts")
	cmd.Flags().BoolVar(&server, "server", false, "invite further servers: three survive the loss of one")
	return cmd
}

func joinCommand() *cobra.Command {
	var address string
	var server bool
	cmd := &cobra.Command{
		Use:   "join TOKEN",
		Short: "Make this machine a member of a cluster",
		Long: `Make this machine a member of the cluster on which "lull invite" printed TOKEN.
With - for TOKEN, it is read from standard input, where other users cannot see it.`,
		Example: "  sudo lull join -\n  sudo lull join --address 192.168.1.21 - < token.txt\n  sudo lull join --server -",
		Args:    takes(`the token that "lull invite" printed`, 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			token := args[0]
			if token == "-" {
				token = readToken(cmd.InOrStdin())
			}
			ctx, stop := untilSignalled(cmd)
			defer stop()
			member, err := cluster.Join(ctx, token, address, server)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s (%s) has joined the cluster. \"lull doctor\" checks that it can take jobs.\n", member.Name, member.Address)
			if server && len(member.Servers()) == 2 {
				warn(cmd, "with two servers, the loss of either stops the cluster; add a third")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&server, "server", false, `join as a server, with a token from "lull invite --server"; the machine must stay on and keep its address`)
	cmd.Flags().StringVar(&address, "address", "", "the `IP` at which members reach this machine (default: the one that leads to the server)")
	return cmd
}

func leaveCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "leave",
		Short:   "Take this machine out of its cluster",
		Example: "  sudo lull drain desk1\n  sudo lull leave",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignalled(cmd)
			defer stop()
			warning, err := cluster.Leave(ctx, force)
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "This machine has left the cluster.")
			warn(cmd, warning)
			return nil
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "leave even if jobs lose their parts, other members lose their server, or no server can be told")
	return cmd
}

// notRemovedCommand is the condition on which lull-consul.service starts.
func notRemovedCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "not-removed",
		Short:   "Fail if this is a server that has been removed from its cluster",
		Example: "  sudo lull not-removed",
		Hidden:  true,
		Args:    takes("no arguments", 0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return cluster.CheckNotRemoved(cmd.Context()) },
	}
}

// warn prints nothing for an empty warning.
func warn(cmd *cobra.Command, warning string) {
	if warning != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "lull: warning:", warning)
	}
}

// readToken takes the first line that is not blank, so that a paste needs only Enter after it.
func readToken(input io.Reader) string {
	lines := bufio.NewScanner(io.LimitReader(input, bufio.MaxScanTokenSize))
	for lines.Scan() {
		if line := strings.Trim(lines.Text(), "\ufeff \t"); line != "" {
			return line
		}
	}
	return ""
}

// untilSignalled lets a command that is interrupted, or loses its terminal, put the machine in order first.
func untilSignalled(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}
