package agent

import (
	"context"
	"log/slog"

	"lull/agent/rollout"
	"lull/migrate"
	"lull/migrate/pod"
)

// Freeze freezes every part on this machine. With no agent to watch the desk, none may run.
func Freeze() error { return pod.FreezeAll() }

// Evacuate kills every part on this machine. The agent must be stopped.
func Evacuate(ctx context.Context) error { return new(migrate.Machine).Evacuate(ctx) }

// Help does the work of a process that the agent started to build or save a pod or to change the
// machine, if args say that this is one, and gives its exit status.
func Help(args []string) (status int, isHelper bool) {
	if isWorker, err := rollout.Work(args); err != nil {
		slog.Error("a worker failed", "error", err)
		return 1, true
	} else if isWorker {
		return 0, true
	}
	if len(args) != 2 || args[0] != migrate.HelperCommand {
		return 0, false
	}
	return migrate.Help(args[1]), true
}
