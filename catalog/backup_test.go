//go:build system

package catalog_test

import (
	"errors"
	"testing"

	"lull/catalog"
	"lull/catalog/consultest"
	"lull/model"
)

func TestARestoredCatalogLearnsFromTheHostsAndReusesNoID(t *testing.T) {
	t.Parallel()
	server := consultest.Start(t)
	cat, ctx := server.Catalog("desk1"), t.Context()
	old := submit(t, cat)
	errand := must(cat.CreateErrand(ctx, model.Errand{ID: 1}))
	backup := must(cat.Export(ctx))
	moved := must(cat.UpdateJob(ctx, old.ID, offerTo("desk7")))
	unsaved, forgotten := submit(t, cat), submit(t, cat)
	ended := must(cat.CreateJob(ctx, model.Job{OnEnd: &model.EndCommand{State: model.JobQueued}}.Numbered, model.Launch{}))
	ended = must(cat.UpdateJob(ctx, ended.ID, finish))

	check(t, cat.Import(ctx, backup))

	if job := must(cat.Job(ctx, old.ID)); job.Recovery == nil || len(job.Parts) > 0 || !job.NewerThan(moved) {
		t.Errorf("the job is %+v", job)
	}
	if _, err := cat.Job(ctx, forgotten.ID); !errors.Is(err, catalog.ErrNotFound) || catalog.Forgotten(err) {
		t.Errorf("a host would kill a job that the backup lacks: %v", err)
	}
	for _, known := range []model.Job{moved, old, unsaved, ended} {
		check(t, cat.Witness(ctx, known, nil))
	}
	jobs := must(cat.Jobs(ctx))
	if len(jobs) != 2 || len(jobs[0].Parts) != 1 || jobs[0].Recovery == nil || jobs[1].ID != unsaved.ID || jobs[1].Recovery == nil {
		t.Errorf("the jobs are %+v", jobs)
	}
	if due := must(cat.DueCommands(ctx)); len(due) != 1 || due[0].Job != ended.ID {
		t.Errorf("nothing would settle the ended job's command: %+v are due", due)
	}
	if next := submit(t, cat); next.ID <= forgotten.ID {
		t.Errorf("id %d is given again", next.ID)
	}
	if !must(cat.Errand(ctx, errand.ID)).Cancelled {
		t.Error("a command may run twice")
	}
}
