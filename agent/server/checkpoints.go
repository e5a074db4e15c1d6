package server

import (
	"context"
	"fmt"
	"path/filepath"

	"lull/model"
)

const (
	putsBack     = "--checkpoint-every puts the whole working directory back after a failure"
	ownDirectory = "give each job a directory of its own"
)

// checkAgainstCheckpoints refuses a job whose files another's checkpoint would put back, or whose own
// checkpoints would put back files that are not its own, or miss its output.
func (s *server) checkAgainstCheckpoints(ctx context.Context, job model.Job) error {
	dir := job.WorkDir.Path
	checkpointed, err := s.Catalog.CheckpointedDirectories(ctx)
	for _, other := range checkpointed {
		if model.Beneath(dir, other.Path) || model.Beneath(job.Output, other.Path) {
			return refuseJob(fmt.Errorf("job %d works in %s, and its %s; %s", other.Job, other.Path, putsBack, ownDirectory))
		}
	}
	if err != nil || job.Request.CheckpointEvery == 0 {
		return err
	}
	home, err := filepath.EvalSymlinks(job.Owner.Home)
	switch {
	case model.Beneath(filepath.Clean(job.Owner.Home), dir) || err == nil && model.Beneath(home, dir):
		return refuseJob(fmt.Errorf("%s, and that holds your whole home; %s", putsBack, ownDirectory))
	case liesElsewhere(job.Output, dir):
		return refuseJob(fmt.Errorf("%s, and --output is outside it; name a file under %s", putsBack, dir))
	}
	others, err := s.Catalog.Jobs(ctx)
	for _, other := range others {
		if model.Beneath(other.WorkDir.Path, dir) || model.Beneath(other.Output, dir) {
			return refuseJob(fmt.Errorf("%s, and job %d works in %s; %s", putsBack, other.ID, other.WorkDir.Path, ownDirectory))
		}
	}
	return err
}
