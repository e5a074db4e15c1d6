//go:build !linux

package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func membershipCommands() []*cobra.Command {
	return []*cobra.Command{
		onlyOnLinux("init"), onlyOnLinux("invite"), onlyOnLinux("join"), onlyOnLinux("leave"), onlyOnLinux("reclaim"),
		onlyOnLinux("backup"), onlyOnLinux("restore"), onlyOnLinux("consul-policy"),
	}
}

func (*cli) convergeCommand() *cobra.Command { return onlyOnLinux("converge") }

func (*cli) directoryCommands() []*cobra.Command {
	return []*cobra.Command{onlyOnLinux("check"), onlyOnLinux("plan"), onlyOnLinux("push"), onlyOnLinux("schema")}
}

// onlyOnLinux is known only so that its refusal can give the remedy.
func onlyOnLinux(name string) *cobra.Command {
	return &cobra.Command{Use: name, Hidden: true, DisableFlagParsing: true, RunE: func(cmd *cobra.Command, _ []string) error {
		return usageError{errors.New(cmd.CommandPath() + " needs Linux; run it on one of the cluster's machines")}
	}}
}
