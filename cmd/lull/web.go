package main

import "github.com/spf13/cobra"

func (c *cli) webCommand() *cobra.Command {
	return &cobra.Command{Use: "web", Short: "To come", Example: "  lull web"}
}
