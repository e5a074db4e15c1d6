package agent

import (
	"context"

	"lull/migrate"
	"lull/migrate/pod"
)

// Freeze freezes every part on this machine. With no agent to watch the desk, none may run.
func Freeze() error { return pod.FreezeAll() }

// Evacuate kills every part on this machine. The agent must be stopped.
func Evacuate(ctx context.Context) error { return new(migrate.Machine).Evacuate(ctx) }

// Help does the work of a process that the agent started to build or save a pod, if args say that
// this is one, and gives its exit status.
func Help(args []string) (status int, isHelper bool) {
	if len(args) != 2 || args[0] != migrate.HelperCommand {
		return 0, false
	}
	return migrate.Help(args[1]), true
}
