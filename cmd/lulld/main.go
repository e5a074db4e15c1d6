// Command lulld is Lull's agent. systemd runs it on every member.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"lull/agent"
)

var version = "dev"

const usage = `usage: lulld            run the agent; "systemctl start lull" does that
       lulld freeze     freeze every part on this machine
       lulld evacuate   kill every part on this machine
       lulld version`

func main() {
	// Helpers keep to standard error: they change their root and their user, and a parent may be reading it.
	slog.SetDefault(slog.New(lines(os.Stderr)))
	if status, ok := agent.Help(os.Args[1:]); ok {
		os.Exit(status)
	}
	os.Exit(run(strings.Join(os.Args[1:], " ")))
}

func run(command string) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	journal := logToJournal()
	var err error
	switch action := map[string]func() error{
		"":         func() error { return agent.Run(ctx, version) },
		"freeze":   agent.Freeze,
		"evacuate": func() error { return agent.Evacuate(ctx) },
	}[command]; {
	case command == "version" || command == "--version":
		fmt.Println(version)
	case command == "--help" || command == "-h":
		fmt.Println(usage)
	case action == nil:
		fmt.Fprintf(os.Stderr, "lulld: there is no command %q; see \"lulld --help\"\n", command)
		return 2
	case os.Geteuid() != 0:
		err = fmt.Errorf("it needs root; to use the cluster, run %q", "lull")
	default:
		err = action()
	}
	if journal != nil {
		journal.flush()
	}
	if err != nil {
		if journal != nil {
			// The priority of an error. Sent as a record, a dying process's last line may be put down to no unit.
			fmt.Fprint(os.Stderr, "<3>")
		}
		fmt.Fprintln(os.Stderr, "lulld:", err)
		return 1
	}
	return 0
}
