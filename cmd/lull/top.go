package main

import "github.com/spf13/cobra"

func (c *cli) topCommand() *cobra.Command {
	return &cobra.Command{Use: "top", Short: "To come", Example: "  lull top"}
}
