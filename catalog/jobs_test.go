//go:build system

package catalog_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/consul/api"

	"lull/catalog"
	"lull/catalog/consultest"
	"lull/model"
)

func TestConcurrentWritersLoseNothing(t *testing.T) {
	t.Parallel()
	consul := consultest.Start(t)
	var writers sync.WaitGroup
	first := submit(t, consul.Catalog("head"))
	for host := range 4 {
		cat := consul.Catalog(fmt.Sprint("desk", host))
		for range 6 {
			writers.Go(func() {
				submit(t, cat)
				must(cat.UpdateJob(t.Context(), first.ID, func(job *model.Job) error { job.Moves++; return nil }))
			})
		}
	}
	writers.Wait()
	jobs := must(consul.Catalog("head").Jobs(t.Context()))
	if len(jobs) != 25 || jobs[24].ID != 25 || !slices.IsSorted(idsOf(jobs)) || jobs[0].Moves != 24 {
		t.Errorf("got the jobs %v, the first with %d moves", idsOf(jobs), jobs[0].Moves)
	}
}

func TestJobFromSubmissionToArchive(t *testing.T) {
	t.Parallel()
	cat, ctx := consultest.Start(t).Catalog("desk1"), t.Context()
	job := submit(t, cat)
	ended := make(chan error, 1)
	seen := watching(t, func(ctx context.Context, changed func(model.Job)) { ended <- cat.WatchJob(ctx, job.ID, changed) })
	if got := next(t, seen); got.Revision != job.Revision {
		t.Errorf("submitted at revision %d, watched at %d", job.Revision, got.Revision)
	}

	if same := must(cat.UpdateJob(ctx, job.ID, func(*model.Job) error { return nil })); same.Revision != job.Revision {
		t.Error("an unchanged job was written")
	}
	refused := fmt.Errorf("not now: %w", catalog.ErrConflict)
	if _, err := cat.UpdateJob(ctx, job.ID, func(job *model.Job) error { job.Moves++; return refused }); !errors.Is(err, refused) {
		t.Errorf("a refused change gave %v", err)
	}
	imaged := must(cat.UpdateJob(ctx, job.ID, func(job *model.Job) error {
		job.Parts = []model.Part{{Host: model.Place{Name: "desk1"}, Image: &model.Image{}}}
		return nil
	}))
	if got := next(t, seen); got.Revision != imaged.Revision || got.Moves != 0 {
		t.Errorf("watched %+v after storing %+v", got, imaged)
	}
	deep := must(cat.UpdateJob(ctx, job.ID, func(job *model.Job) error { job.Parts[0].Image.Bytes = 7; return nil }))
	if got := next(t, seen); got.Parts[0].Image.Bytes != 7 {
		t.Error("a change behind a pointer was not stored")
	}

	over := must(cat.UpdateJob(ctx, job.ID, finish))
	if got := next(t, seen); !got.Over() || got.Revision != over.Revision || over.Revision <= deep.Revision {
		t.Errorf("watched %+v after archiving at revision %d", got, over.Revision)
	}
	check(t, next(t, ended))
	if _, err := cat.Launch(ctx, job.ID); !errors.Is(err, catalog.ErrNotFound) {
		t.Errorf("the launch of an ended job gave %v", err)
	}
	if active := must(cat.Jobs(ctx)); len(active) > 0 || !must(cat.Job(ctx, job.ID)).Over() {
		t.Errorf("the job was not archived: %v", active)
	}
	if err := cat.WatchJob(ctx, 99, func(model.Job) {}); !errors.Is(err, catalog.ErrNotFound) {
		t.Errorf("watching no job gave %v", err)
	}
}

func TestLargestLaunchFitsAndLargerIsRefused(t *testing.T) {
	t.Parallel()
	cat := consultest.Start(t).Catalog("desk1")
	build := func(model.JobID) model.Job { return model.Job{} }
	for _, size := range []int{model.MaxLaunchBytes, 284 << 10} {
		script := bytes.Repeat([]byte{0xff}, size)
		job := must(cat.CreateJob(t.Context(), build, model.Launch{Script: script}))
		if !bytes.Equal(must(cat.Launch(t.Context(), job.ID)).Script, script) {
			t.Errorf("a script of %d bytes changed", size)
		}
	}
	_, err := cat.CreateJob(t.Context(), build, model.Launch{Script: make([]byte, 290<<10)})
	if err == nil || errors.Is(err, catalog.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestAssignmentOutlivesAStaleUnassign(t *testing.T) {
	t.Parallel()
	consul, ctx := consultest.Start(t), t.Context()
	desk1, desk10 := consul.Catalog("desk1"), consul.Catalog("desk10")
	seen := watching(t, desk1.WatchAssignments)
	expect := func(want ...model.JobID) {
		t.Helper()
		if got := next(t, seen); !slices.Equal(got, want) {
			t.Fatalf("assigned %v, want %v", got, want)
		}
	}
	expect()
	must(desk10.UpdateJob(ctx, submit(t, desk10).ID, offerTo("desk10")))
	job := must(desk1.UpdateJob(ctx, submit(t, desk1).ID, offerTo("desk1")))
	expect(job.ID)

	away := must(desk1.UpdateJob(ctx, job.ID, offerTo("desk10")))
	must(desk1.UpdateJob(ctx, job.ID, offerTo("desk1")))
	if err := desk1.Unassign(ctx, away); !errors.Is(err, catalog.ErrConflict) {
		t.Errorf("unassigning a job that came back gave %v", err)
	}
	check(t, desk1.Unassign(ctx, must(desk1.UpdateJob(ctx, job.ID, offerTo("desk10")))))
	expect()

	must(desk1.UpdateJob(ctx, job.ID, finish))
	check(t, desk10.Unassign(ctx, away))
	if got := next(t, watching(t, desk10.WatchAssignments)); !slices.Equal(got, []model.JobID{1}) {
		t.Errorf("desk10 is assigned %v", got)
	}
}

func TestArchiveKeepsTheNewestAndWhatEndedLately(t *testing.T) {
	t.Parallel()
	cat, ctx := consultest.Start(t).Catalog("desk1"), t.Context()
	long := submit(t, cat)
	for range 140 {
		must(cat.UpdateJob(ctx, submit(t, cat).ID, finish))
	}
	must(cat.UpdateJob(ctx, long.ID, finish))
	if got := idsOf(must(cat.EndedJobs(ctx, 100))); len(got) != 100 || got[0] != 42 || !slices.IsSorted(got) {
		t.Errorf("the newest 100 are %v", got)
	}
	check(t, cat.Prune(ctx, 2))
	if got := idsOf(must(cat.EndedJobs(ctx, 100))); !slices.Equal(got, []model.JobID{1, 140, 141}) {
		t.Errorf("kept %v", got)
	}
}

func TestNewerRecordIsRefusedAndHidesNoOther(t *testing.T) {
	t.Parallel()
	cat, ctx := consultest.Start(t).Catalog("desk1"), t.Context()
	submit(t, cat)
	submit(t, cat)
	for _, key := range []string{"lull/jobs/000000000001", "lull/hosts/desk9"} {
		must(cat.Consul().KV().Put(&api.KVPair{Key: key, Flags: model.Format + 1, Value: []byte("?")}, nil))
	}
	if _, err := cat.UpdateJob(ctx, 1, finish); err == nil || !strings.Contains(err.Error(), "lull/jobs/000000000001: it has format 2") {
		t.Errorf("got %v", err)
	}
	if got := idsOf(must(cat.Jobs(ctx))); !slices.Equal(got, []model.JobID{2}) {
		t.Errorf("listed %v", got)
	}
	if host := must(cat.Hosts(ctx))[0]; host.Name != "desk9" || host.TakesJobs() || !strings.Contains(host.Reason, "upgrade") {
		t.Errorf("listed %+v", host)
	}
}
