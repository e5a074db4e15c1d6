package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"lull/lab"
	"lull/lab/demo"
)

const playingHints = `
  sudo bin/lull-lab ui                                       serves Consul's UI, and prints its URL
  sudo bin/lull-lab exec head --user modeller -- lull hosts  runs a command on a host
  sudo bin/lull-lab login desk1 student                      takes a desk; "logout" gives it back
  sudo bin/lull-lab down                                     removes the lab
`

func demoCommand() *cobra.Command {
	var keep bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Boot a lab, and show an MPI job surviving a login",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.Context(), keep) },
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "leave the lab up afterwards")
	return cmd
}

func runDemo(ctx context.Context, keep bool) error {
	l, err := lab.Up(ctx, lab.Options{})
	if err != nil {
		return err
	}
	err = demo.Run(ctx, l, os.Stdout)
	if err != nil && ctx.Err() == nil {
		l.WriteJournals(ctx, os.Stderr, 40)
	}
	if keep && ctx.Err() == nil {
		fmt.Print("\nThe lab is still up:\n", playingHints)
		return err
	}
	if err := errors.Join(err, l.Down()); err != nil {
		return err
	}
	fmt.Print("\nThe lab is gone. To keep one to play with, run \"sudo make demo KEEP=1\". Then:\n", playingHints)
	return nil
}
