package server

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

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
		if worksIn(job, other.Path) {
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
	case job.Series != nil && job.Series.Array.Count() > 1 && job.Series.Array.Limit != 1:
		return refuseJob(fmt.Errorf("%s, and the tasks of an array share theirs; run one at a time, with %%1 after the range, or %s", putsBack, ownDirectory))
	}
	for _, place := range placesOf(job, "") {
		if !model.Beneath(place.path, dir) {
			return refuseJob(fmt.Errorf("%s, and %s is outside it; name a file under %s", putsBack, place.what, dir))
		}
	}
	others, err := s.Catalog.Jobs(ctx)
	for _, other := range others {
		if worksIn(other, dir) {
			return refuseJob(fmt.Errorf("%s, and job %d works in %s; %s", putsBack, other.ID, other.WorkDir.Path, ownDirectory))
		}
	}
	return err
}

func worksIn(job model.Job, dir string) bool {
	return model.Beneath(job.WorkDir.Path, dir) || slices.ContainsFunc(placesOf(job, ""), func(p place) bool { return model.Beneath(p.path, dir) })
}
