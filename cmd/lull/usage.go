package main

import "github.com/spf13/cobra"

func (c *cli) usageCommand() *cobra.Command {
	return &cobra.Command{Use: "usage", Short: "To come", Example: "  lull usage"}
}
