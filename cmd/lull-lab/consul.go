package main

import (
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"lull/lab"
)

func uiCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the lab's Consul UI on this machine's 127.0.0.1, until interrupted",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			l, err := lab.Open()
			if err != nil {
				return err
			}
			listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
			if err != nil {
				return fmt.Errorf("cannot serve the UI: %w; choose another --port", err)
			}
			fmt.Printf("http://%s/ui/\n", listener.Addr())
			return l.ServeUI(cmd.Context(), listener)
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on `PORT` (default: any that is free)")
	return cmd
}

func consulCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "consul",
		Short: "Print the path of the Consul program that labs use, fetching it if need be",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path, err := lab.Consul(cmd.Context(), os.Stderr)
			if err != nil {
				return err
			}
			fmt.Println(path)
			return nil
		},
	}
}
