package main

import (
	"os"

	"github.com/spf13/cobra"

	"lull/lab/supplies"
)

func fetchCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "fetch",
		Short:   "Fill the cache with the hosts' root file system and the packages that the tests use",
		Example: "  sudo lull-lab fetch",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return supplies.Fetch(cmd.Context(), os.Stderr) },
	}
}
