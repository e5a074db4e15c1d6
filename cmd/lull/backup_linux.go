package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lull/cluster"
	"lull/model"
)

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the cluster's secrets, members, jobs and roles (on a server)",
		Long: `Save the cluster's secrets, members, jobs and roles to FILE, for "lull restore".
Whoever can read FILE can be root on every member.`,
		Example: "  sudo lull backup /var/backups/lull",
		Args:    takes("one file", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := untilSignalled(cmd)
			defer stop()
			warning, err := cluster.Backup(ctx, args[0])
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "The backup is in %s. Keep a copy on another machine, and guard it like root's password.\n", model.Printable(args[0]))
			warn(cmd, warning)
			return nil
		},
	}
}

func restoreCommand() *cobra.Command {
	var options cluster.RestoreOptions
	var fetch bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make this machine the server of the cluster in a backup",
		Long: `Make this machine the only server of the cluster that "lull backup" saved to FILE.
The other members need no change, and their jobs go on.`,
		Example: "  sudo lull restore /var/backups/lull",
		Args:    takes("one file", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := untilSignalled(cmd)
			defer stop()
			options.MayFetch = mayFetch(ctx, cmd, fetch)
			restored, err := cluster.Restore(ctx, args[0], options)
			if err == nil {
				describeRestored(cmd, restored)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&options.Consul, "consul", "", "take Consul from this `FILE` (default: the one that Lull has here, or else the one on PATH)")
	cmd.Flags().StringVar(&options.Address, "address", "", "the `IP` at which members reach this machine (default: a former server's, or else that of the default route)")
	cmd.Flags().BoolVar(&options.Force, "force", false, "restore even though this machine is still a member")
	cmd.Flags().BoolVar(&fetch, "fetch-consul", false, "download Consul from HashiCorp without asking, if there is none")
	addSiteFlags(cmd, &options.Site)
	return cmd
}

func describeRestored(cmd *cobra.Command, restored cluster.Restored) {
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "%s (%s) is the server of the cluster that was saved %s.\n", restored.Server.Name, restored.Server.Address, formatMoment(restored.Made))
	if restored.Kept {
		fmt.Fprintln(out, "The site's Consul still had the cluster's records, and they are kept.")
	} else {
		fmt.Fprintln(out, `Any tokens from "lull token create" are void, and their users need new ones.`)
	}
	if names := strings.Join(restored.Removed, ", "); names != "" {
		fmt.Fprintf(out, "These were removed since, and stay out: %s.\n", names)
	}
	if names := strings.Join(restored.Retired, ", "); names != "" {
		fmt.Fprintf(out, "These servers are no longer members, and need \"sudo lull join --server\": %s.\n", names)
	}
	if names := strings.Join(restored.Unheard, ", "); names != "" {
		warn(cmd, fmt.Sprintf(`no member answered, so all in the backup are members again (%s); run "sudo lull remove" for any that was removed since`, names))
	}
}
