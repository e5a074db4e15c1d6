package planner

import (
	"context"
	"time"

	"lull/catalog"
	"lull/model"
	"lull/schedule"
)

// readEnded gives Snapshot.Ended, and reads only what the last one lacks. What it cannot read within
// a tick is left for the next plan.
func readEnded(ctx context.Context, cat *catalog.Catalog, jobs []model.Job, last map[model.JobID]model.Job) map[model.JobID]model.Job {
	ended, began := map[model.JobID]model.Job{}, time.Now()
	for _, id := range schedule.Awaited(jobs) {
		job, known := last[id]
		// A farm may have been opened again, and have another outcome by now.
		if known && job.Farm() != nil {
			job, known = model.Job{}, false
		}
		if !known && time.Since(began) < tick {
			var err error
			// Nothing may count on the success of a job whose record is gone.
			if job, err = cat.Job(ctx, id); catalog.Forgotten(err) {
				job = model.Job{ID: id, Ended: began, Outcome: &model.Outcome{State: model.JobFailed}}
			}
		}
		if job.Over() {
			ended[id] = job
		}
	}
	return ended
}
