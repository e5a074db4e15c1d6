package main

import "github.com/spf13/cobra"

func manualCommand() *cobra.Command {
	return &cobra.Command{Use: "manual", Hidden: true, Example: "  lull manual"}
}
