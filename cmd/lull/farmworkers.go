package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"lull/api"
	"lull/model"
)

// farmTable says what kind of farm a job is, and where it stands.
func farmTable(job api.Job) table {
	terms := "no task starts twice"
	if job.Farm.Repeatable {
		terms = fmt.Sprintf("repeatable; a task is tried up to %s", model.Count(cmp.Or(job.Farm.Tries, model.DefaultTries), "time"))
		if job.Farm.NoBackups {
			terms += ", with no backups"
		}
	}
	if job.Farm.MaxWorkers > 0 {
		terms += fmt.Sprintf("; at most %d at once", job.Farm.MaxWorkers)
	}
	return filled(table{{"Farm:", terms}, {"Tasks:", progress(job)}, {"Journal on:", strings.Join(job.Farm.Keepers, ", with a copy on ")}})
}

func workersTable(farm api.Job) table {
	if len(farm.Tasks.Open) == 0 {
		return nil
	}
	placed := map[model.JobID]api.Part{}
	for _, part := range farm.Parts {
		placed[part.Worker] = part
	}
	rows := table{{"WORKER", "JOB", "HOST", "STATE"}}
	for _, worker := range farm.Tasks.Open {
		part := placed[worker.Job]
		rows = append(rows, []string{fmt.Sprint(worker.Index), fmt.Sprint(worker.Job), cmp.Or(part.Host, "-"), cmp.Or(string(part.State), "without a host")})
	}
	return rows
}

func (c *cli) awaitWorkersParked(ctx context.Context, farm api.Job) error {
	for _, part := range farm.Parts {
		worker, err := c.awaitWorker(ctx, part, func(worker api.Job) bool { return offItsHosts(worker) || !worker.KeptParked })
		if err != nil {
			return err
		}
		if !worker.Over() && !offItsHosts(worker) {
			return fmt.Errorf("job %d was not wholly parked: its worker, job %d, stays on %s: %s", farm.ID, worker.ID, part.Host, lastEvent(worker))
		}
	}
	return nil
}

func (c *cli) awaitWorkersMoved(ctx context.Context, farm api.Job, move api.Move) error {
	for _, part := range farm.Parts {
		if move.From != "" && move.From != part.Host || move.To == part.Host || !part.MoveAsked && part.State == model.PartWaiting {
			continue
		}
		worker, err := c.awaitWorker(ctx, part, moveIsSettled)
		if err != nil {
			return err
		}
		if !worker.Over() && worker.Parts[0].Host == part.Host {
			return fmt.Errorf("job %d, a worker of job %d, stayed on %s: %s", worker.ID, farm.ID, part.Host, whyItStayed(worker, 0))
		}
	}
	farm, err := c.agent.Job(ctx, farm.ID)
	if err != nil {
		return err
	}
	return c.report(farm, strings.TrimSuffix(fmt.Sprintf("job %d moved, and is %s on %s", farm.ID, farm.State, strings.Join(hostsOf(farm), ", ")), " on "))
}

func (c *cli) awaitWorker(ctx context.Context, part api.Part, settled func(api.Job) bool) (api.Job, error) {
	return c.awaitOrder(ctx, api.Job{ID: part.Worker}, func(worker api.Job) bool { return worker.Revision > 0 && settled(worker) })
}
