package main

import "github.com/spf13/cobra"

func (c *cli) deskCommands() []*cobra.Command { return nil }
