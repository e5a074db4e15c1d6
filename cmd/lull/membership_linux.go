package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"lull/cluster"
	"lull/model"
)

// membershipCommands change this machine's place in a cluster. They need root, and no agent.
func membershipCommands() []*cobra.Command {
	return []*cobra.Command{
		initCommand(), inviteCommand(), joinCommand(), leaveCommand(), reclaimCommand(),
		backupCommand(), restoreCommand(), consulPolicyCommand(), notRemovedCommand(),
	}
}

func initCommand() *cobra.Command {
	var setup cluster.Setup
	var fetch, onSite bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Make a cluster, with this machine as its server",
		Long: `Make a cluster, with this machine as its server. Choose one that is always on
and keeps its address. At a terminal, this also prints a token for the others,
and offers to download Consul if there is none.`,
		Example: "  sudo lull init\n  sudo lull init --consul ./consul --address 192.168.1.10\n  sudo lull init --site-consul --consul-token-file /root/lull.token",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignalled(cmd)
			defer stop()
			setup.MayFetch = mayFetch(ctx, cmd, fetch)
			member, err := cluster.Init(ctx, setup, onSite)
			if err != nil {
				return err
			}
			return welcome(cmd.OutOrStdout(), member)
		},
	}
	cmd.Flags().StringVar(&setup.Consul, "consul", "", "take Consul from this `FILE`, the program or its zip archive (default: the one on PATH)")
	cmd.Flags().BoolVar(&fetch, "fetch-consul", false, "download Consul from HashiCorp without asking, if there is none")
	cmd.Flags().StringVar(&setup.Address, "address", "", "the `IP` at which members reach this machine (default: that of its default route)")
	cmd.Flags().BoolVar(&onSite, "site-consul", false, "use the Consul that the site already runs, and start none")
	addSiteFlags(cmd, &setup.Site)
	cmd.MarkFlagsMutuallyExclusive("consul", "fetch-consul", "site-consul")
	return cmd
}

// welcome keeps the token out of pipes and logs.
func welcome(out io.Writer, server *cluster.Member) error {
	fmt.Fprintf(out, "%s (%s) is the server of a new cluster.\n", server.Name, server.Address)
	if !onTerminal(out) {
		fmt.Fprintln(out, `To add machines, run "sudo lull invite".`)
		return nil
	}
	token, err := cluster.Invite(24*time.Hour, false)
	if err != nil {
		return err
	}
	join := "sudo lull join"
	if !server.OwnsConsul() {
		join += " --consul-token-file FILE"
	}
	fmt.Fprintf(out, `
On each other machine, install the package, run
  %s
and paste this token:

%s

It lasts 24h; "sudo lull invite" makes another. Guard it like root's password.
Then "lull hosts" lists the machines, and "sudo lull doctor --all" checks them.
`, join, token)
	return nil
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
			join := "sudo lull join"
			if server {
				join = "sudo lull join --server"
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
	var setup cluster.Setup
	var server, image, unattended bool
	cmd := &cobra.Command{
		Use:   "join [TOKEN]",
		Short: "Make this machine a member of a cluster",
		Long: `Make this machine a member of the cluster on which "lull init" or "lull invite"
printed TOKEN. Without TOKEN, or with -, it is read from standard input, where
other users cannot see it. A machine that has a token in ` + cluster.TokenFile + `
joins by itself when it boots.`,
		Example: "  sudo lull join\n  sudo lull join --address 192.168.1.21 < token.txt\n  sudo lull join --server\n  sudo lull join --image",
		Args:    takes(`the token that "lull invite" printed`, 0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch notRoot := cluster.RequireRoot(); {
			case unattended && (len(args) > 0 || cmd.Flags().NFlag() > 1):
				return badInputf("cannot join: --unattended takes nothing else; put the token in %s", cluster.TokenFile)
			case image && cmd.Flags().NFlag() > 1:
				return badInputf("cannot prepare an image: --image takes no other option; leave those out")
			case len(args) == 0 && notRoot != nil:
				// Say so before asking for the token.
				return fmt.Errorf("cannot join: %w", notRoot)
			case unattended:
				ctx, stop := untilSignalled(cmd)
				defer stop()
				return cluster.JoinUnattended(ctx, func(line string) { fmt.Fprintln(cmd.OutOrStdout(), line) })
			}
			token, err := tokenFrom(cmd, args)
			switch {
			case err != nil:
				return err
			case image:
				return prepareImage(cmd, token)
			}
			return join(cmd, token, setup, server)
		},
	}
	cmd.Flags().BoolVar(&server, "server", false, `join as a server, with a token from "lull invite --server"; the machine must stay on and keep its address`)
	cmd.Flags().StringVar(&setup.Address, "address", "", "the `IP` at which members reach this machine (default: the one that leads to the server)")
	cmd.Flags().BoolVar(&image, "image", false, "only store the token, so that copies of this disk join by themselves and this machine does not")
	cmd.Flags().BoolVar(&unattended, "unattended", false, "keep trying the token in "+cluster.TokenFile+", as lull-join.service does")
	addSiteFlags(cmd, &setup.Site)
	return cmd
}

func join(cmd *cobra.Command, token string, setup cluster.Setup, server bool) error {
	ctx, stop := untilSignalled(cmd)
	defer stop()
	member, err := cluster.Join(ctx, token, setup, server)
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s (%s) has joined the cluster. \"lull doctor\" checks that it can take jobs.\n", member.Name, member.Address)
	if server && len(member.Servers()) == 2 && member.OwnsConsul() {
		warn(cmd, "with two servers, the loss of either stops the cluster; add a third")
	}
	return nil
}

func prepareImage(cmd *cobra.Command, token string) error {
	expires, err := cluster.PrepareImage(token)
	if err == nil {
		fmt.Fprintf(cmd.OutOrStdout(), "Until %s, a copy of this disk joins once it has a host name of its own.\nGuard the image like root's password.\n", expires.Format("2006-01-02 15:04"))
	}
	return err
}

func leaveCommand() *cobra.Command {
	var how cluster.Parting
	cmd := &cobra.Command{
		Use:     "leave",
		Short:   "Take this machine out of its cluster",
		Example: "  sudo lull drain desk1\n  sudo lull leave",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignalled(cmd)
			defer stop()
			warning, err := cluster.Leave(ctx, how)
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "This machine has left the cluster.")
			warn(cmd, warning)
			return nil
		},
	}
	cmd.Flags().BoolVar(&how.Copy, "copy", false, "this machine is a copy of a member's disk: tell no one, so that the member stays")
	cmd.Flags().BoolVar(&how.Force, "force", false, "leave even if jobs lose their parts, other members lose their server, or no server can be told")
	return cmd
}

func reclaimCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reclaim",
		Short: "Go on as the same member after a change of hardware",
		Long: `Say that this machine is the member whose disk it has, and no copy of it.
"lull doctor" asks for this where Lull cannot tell. It refuses while the member
runs elsewhere.`,
		Example: "  sudo lull reclaim",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			member, err := cluster.Reclaim(cmd.Context())
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "This machine goes on as %s.\n", member.Name)
			}
			return err
		},
	}
}

// notRemovedCommand is the condition on which lull-consul.service starts.
func notRemovedCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "not-removed",
		Short:   "Fail on a server that has been removed, and on a copy of a member",
		Example: "  sudo lull not-removed",
		Hidden:  true,
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cluster.CheckNotRemoved(cmd.Context()); err != nil {
				warn(cmd, "Consul does not start: "+err.Error())
				// The unit takes 1 for success, from its condition as from Consul.
				return exitStatus(3)
			}
			return nil
		},
	}
}

// warn prints nothing for an empty warning.
func warn(cmd *cobra.Command, warning string) {
	if warning != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "lull: warning:", warning)
	}
}

// untilSignalled lets a command that is interrupted, or loses its terminal, put the machine in order first.
func untilSignalled(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}
