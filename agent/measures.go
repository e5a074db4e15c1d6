package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/google/renameio/v2"

	"lull/host/facts"
	"lull/migrate"
	"lull/migrate/pod"
	"lull/model/clock"
)

const (
	measureEvery         = time.Minute
	memoryUnit, diskUnit = 256 << 20, 1 << 30
)

// measures are the facts that change.
type measures struct {
	memory, disk int64
	link, speed  int
}

// keepMeasured looks at what changes unannounced, the agent's own size included, until ctx ends.
func (a *agent) keepMeasured(ctx context.Context) {
	for clock.Sleep(ctx, measureEvery) {
		a.measure()
		a.shrink()
	}
}

func (a *agent) measure() {
	available, memoryErr := facts.AvailableMemory()
	var held int64
	for _, p := range pod.All() {
		size, _ := p.MemoryBytes() // it may have just ended
		held += size
	}
	// Less is available if a job has grown meanwhile, and more if it has ended. Neither may count against it.
	again, _ := facts.AvailableMemory()
	disk, diskErr := facts.DiskFor(migrate.ImagesDir)
	if err := errors.Join(memoryErr, diskErr); err != nil {
		slog.Warn("cannot measure this host", "error", err)
		return
	}
	link, found := facts.LinkAt(a.machine.Place.Address)
	mbit := link.Mbit()
	a.status.change(func(s *conditions) {
		// The runner sends a part away once the desk has less than half of its reserve.
		s.memory = memoryForJobs(s.memory, max(available, again)-a.config.MemoryReserve/2, held)
		s.disk, s.link = facts.Coarse(s.disk, disk, diskUnit), cmp.Or(mbit, s.link)
		if found {
			s.card = link
		}
	})
}

// memoryForJobs counts what jobs hold as theirs to have. They also cost the kernel memory that is not
// measured, so a fall that this could explain is not shown: a job must not fail the test that placed it.
func memoryForJobs(shown, available, held int64) int64 {
	measured := available + held
	if held > 0 && measured < shown && shown-measured <= memoryUnit+held/8 {
		return shown
	}
	return facts.Coarse(shown, measured, memoryUnit)
}

// storeJSON is for what the agent can work out again.
func storeJSON(path string, value any) {
	text, err := json.Marshal(value)
	if err == nil {
		err = renameio.WriteFile(path, text, 0o600)
	}
	if err != nil {
		slog.Warn("cannot store a file", "path", path, "error", err)
	}
}
