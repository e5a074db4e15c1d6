package cluster

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"lull/catalog"
	"lull/model/clock"
)

const askAroundEvery = time.Minute

// giveUp ends this machine's parts, whose jobs have failed or run elsewhere, and erases the
// cluster's secrets. Leaving stops the agent, so it runs in a unit of its own.
func (m *Member) giveUp(ctx context.Context) {
	slog.Warn("this machine has been removed from the cluster, and is leaving it")
	err := m.machine.run(ctx, "systemd-run", "--collect", "--unit=lull-leave", commandProgram, "leave", "--force")
	if err != nil && ctx.Err() == nil {
		slog.Error("cannot leave", "error", err)
	}
}

// CheckNotRemoved fails where Consul must not start. The leader would take a server that has been
// removed back as a peer, or it would serve old records; and a copy's Consul would pose as the original's.
func CheckNotRemoved(ctx context.Context) error { return thisMachine().checkNotRemoved(ctx) }

func (m machine) checkNotRemoved(ctx context.Context) error {
	switch member, err := m.loadVetted(ctx); {
	case err != nil:
	case member.suspect != nil:
		return member.suspect
	case member.isServer() && member.hearsOfRemoval(ctx):
		return errRemoved
	}
	return nil
}

// mindRemoval is for a server that a restore has replaced, of which its own Consul knows nothing.
func (m *Member) mindRemoval(ctx context.Context) {
	for ctx.Err() == nil {
		if m.hearsOfRemoval(ctx) {
			m.giveUp(ctx)
		}
		clock.Sleep(ctx, askAroundEvery)
	}
}

// hearsOfRemoval asks every member, and believes only the authority's proof.
func (m *Member) hearsOfRemoval(ctx context.Context) bool {
	known, key := m.roster.get(), m.enrolment().Key
	_, failures := m.canvass(ctx, without(known.Current(), m.Name))
	var heard catalog.Roster
	for _, err := range failures {
		if refused, ok := errors.AsType[*refusal](err); ok {
			m.stored.Authority.takeOver(&heard, map[string]string{key: refused.proof})
		}
	}
	return known.Revokes(key) || heard.Revokes(key)
}
