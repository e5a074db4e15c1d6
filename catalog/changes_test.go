//go:build system

package catalog_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/catalog"
	"lull/catalog/consultest"
	"lull/model"
)

// archive stores ended jobs under the given ids, which ascend, far faster than ending each would.
func archive(t testing.TB, cat *catalog.Catalog, ids ...model.JobID) {
	for batch := range slices.Chunk(ids, 63) {
		ops := api.KVTxnOps{{Verb: api.KVSet, Key: "lull/last-job", Value: must(json.Marshal(ids[len(ids)-1]))}}
		for _, id := range batch {
			job := model.Job{ID: id}
			_ = finish(&job)
			ops = append(ops, &api.KVTxnOp{Verb: api.KVSet, Key: fmt.Sprintf("lull/ended/%012d", id), Value: must(json.Marshal(job))})
		}
		if ok, _, _, err := cat.Consul().KV().Txn(ops, nil); !ok {
			t.Fatal(err)
		}
	}
}

func span(first, last model.JobID) (ids []model.JobID) {
	for id := first; id <= last; id++ {
		ids = append(ids, id)
	}
	return ids
}

func TestJobsAndTheirChangesAreFoundAcrossBlocksAndGaps(t *testing.T) {
	t.Parallel()
	ctx, cat := t.Context(), consultest.Start(t).Catalog("desk1")
	old := submit(t, cat).ID
	kept := slices.Concat(span(880, 1150), []model.JobID{9999, 10_000, 2_000_000})
	archive(t, cat, kept...)
	young := submit(t, cat).ID
	all := slices.Concat([]model.JobID{old}, kept, []model.JobID{young})
	listed := func(after model.JobID, ended bool) (ids []model.JobID) {
		for job, err := range cat.JobsAfter(ctx, after, ended) {
			ids = append(ids, must(job, err).ID)
		}
		return ids
	}
	for _, after := range []model.JobID{0, 1, 998, 999, 1000, 1150, 9999, 10_000, young, young + 5} {
		if got, want := listed(after, true), slices.DeleteFunc(slices.Clone(all), func(id model.JobID) bool { return id <= after }); !slices.Equal(got, want) {
			t.Errorf("after %d: got %v; want %v", after, got, want)
		}
	}
	if got := listed(0, false); !slices.Equal(got, []model.JobID{old, young}) {
		t.Errorf("the unfinished are %v", got)
	}

	var throughout []model.JobID
	for job, err := range cat.JobsAfter(ctx, 999, true) {
		if throughout = append(throughout, must(job, err).ID); job.ID == 1000 {
			check(t, cat.Reopen(ctx, must(cat.Job(ctx, 1149))))
		}
	}
	if !slices.Contains(throughout, 1149) {
		t.Error("a job that was opened again during the listing is not in it")
	}

	before := must(cat.AwaitChange(ctx, 0)).Index
	must(cat.UpdateJob(ctx, 1100, func(job *model.Job) error { job.Name = "sea"; return nil }))
	must(cat.UpdateJob(ctx, old, finish))
	middle := must(cat.AwaitChange(ctx, before)).Index
	after := must(cat.UpdateJob(ctx, young, finish)).Revision
	if got := idsOf(must(cat.JobsChanged(ctx, before, middle, 2))); !slices.Equal(got, []model.JobID{1100, old}) {
		t.Errorf("at first %v changed", got)
	}
	if _, err := cat.JobsChanged(ctx, before, after, 2); !errors.Is(err, catalog.ErrTooOld) {
		t.Errorf("with three changes of at most two: got %v", err)
	}
	check(t, cat.Prune(ctx, 1))
	if _, err := cat.JobsChanged(ctx, before, after, 10); !errors.Is(err, catalog.ErrTooOld) {
		t.Errorf("with an ending forgotten: got %v", err)
	}
	if got := idsOf(must(cat.JobsChanged(ctx, middle, after, 10))); !slices.Equal(got, []model.JobID{young}) {
		t.Errorf("at last %v changed", got)
	}
}

func TestKeysAreEachUsersOwnAndArePruned(t *testing.T) {
	t.Parallel()
	ctx, cat, now := t.Context(), consultest.Start(t).Catalog("desk1"), time.Now()
	keys := []catalog.Key{{UID: 1, Text: "a"}, {UID: 1, Text: "b"}, {UID: 1, Text: "../2/a"}, {UID: 2, Text: "a"}, {UID: 2, Text: "old"}}
	for _, key := range slices.Concat(keys, keys) {
		at := now
		if key.Text == "old" {
			at = now.Add(-2 * time.Hour)
		}
		must(cat.CreateJobs(ctx, key, catalog.Receipt{}, []model.Job{{Submitted: at}}, []model.Launch{{}}))
	}
	check(t, cat.PruneReceipts(ctx, now.Add(-time.Hour), 2))
	var jobs []model.JobID
	for _, key := range keys {
		jobs = append(jobs, must(cat.Receipt(ctx, key)).Job)
	}
	if made := len(must(cat.Jobs(ctx))); made != len(keys) || !slices.Equal(jobs, []model.JobID{0, 2, 3, 4, 0}) {
		t.Errorf("%d jobs were made, and the keys now give %v", made, jobs)
	}
}

func BenchmarkFullArchive(b *testing.B) {
	ctx, cat := b.Context(), consultest.Start(b).Catalog("desk1")
	archive(b, cat, span(1, 9999)...)
	before := must(cat.AwaitChange(ctx, 0)).Index
	archive(b, cat, 10_000)
	b.Run("one change", func(b *testing.B) {
		for b.Loop() {
			must(cat.JobsChanged(ctx, before, before+100, 10))
		}
	})
	for _, after := range []model.JobID{0, 9800} {
		b.Run(fmt.Sprint("100 jobs after ", after), func(b *testing.B) {
			for b.Loop() {
				for job, err := range cat.JobsAfter(ctx, after, true) {
					if must(job, err).ID > after+100 {
						break
					}
				}
			}
		})
	}
}
