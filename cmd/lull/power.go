package main

import "github.com/spf13/cobra"

func (c *cli) powerCommand() *cobra.Command { return &cobra.Command{Use: "power"} }
