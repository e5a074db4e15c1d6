package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lull/lab"
)

func upCommand() *cobra.Command {
	var opts lab.Options
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Build this checkout's packages, boot a lab with them, and wait until all desks are free",
		Args: cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error {
			if opts.Desks < 1 || opts.Desks > lab.MaxDesks {
				return fmt.Errorf("--hosts must be from 1 to %d", lab.MaxDesks)
			}
			return nil
		}),
		RunE: func(cmd *cobra.Command, _ []string) error {
			l, err := lab.Up(cmd.Context(), opts)
			if err != nil {
				return err
			}
			fmt.Println("The lab is up:", strings.Join(l.Hosts(), ", "))
			return nil
		},
	}
	cmd.Flags().IntVar(&opts.Desks, "hosts", lab.DefaultDesks, "boot `N` desks, besides head")
	cmd.Flags().StringVar(&opts.Deb, "deb", "", "install the package in `FILE`, and any lull-compat beside it, instead of building them")
	cmd.Flags().BoolVar(&opts.Bare, "bare", false, "install neither Lull nor Consul")
	return cmd
}

func downCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Remove every trace of the lab",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return lab.Down() },
	}
}
