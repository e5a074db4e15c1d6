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
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{ReplaceAttr: withoutTime})))
	if status, ok := agent.Help(os.Args[1:]); ok {
		os.Exit(status)
	}
	os.Exit(run(strings.Join(os.Args[1:], " ")))
}

func run(command string) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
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
	if err != nil {
		fmt.Fprintln(os.Stderr, "lulld:", err)
		return 1
	}
	return 0
}

// withoutTime leaves the time of each line to the journal.
func withoutTime(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return attr
}
