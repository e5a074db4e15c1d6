//go:build system

package catalog_test

import (
	"fmt"
	"slices"
	"testing"

	"lull/api"
	"lull/catalog"
	"lull/catalog/consultest"
	"lull/model"
)

func TestTheLargestBulkIsStoredOnceUnderIDsThatFollowEachOther(t *testing.T) {
	t.Parallel()
	const count = api.MaxBulkJobs
	ctx, cat := t.Context(), consultest.Start(t).Catalog("desk1")
	jobs := slices.Repeat([]model.Job{{Output: "/out-%j"}}, count)
	launches := slices.Repeat([]model.Launch{{Script: make([]byte, api.MaxBulkBytes/count*3/4)}}, count)
	var firsts []model.JobID
	for _, key := range []string{"a", "a", ""} {
		firsts = append(firsts, must(cat.CreateJobs(ctx, catalog.Key{Text: key}, catalog.Receipt{}, jobs, launches)).Job)
	}
	stored := must(cat.Jobs(ctx))
	if !slices.Equal(firsts, []model.JobID{1, 1, count + 1}) || len(stored) != 2*count {
		t.Fatalf("the bulks begin at %v, and there are %d jobs", firsts, len(stored))
	}
	for i, job := range stored {
		if job.ID != model.JobID(i+1) || job.Output != fmt.Sprint("/out-", job.ID) {
			t.Errorf("job %d, the next after %d, writes %s", job.ID, i, job.Output)
		}
	}
}
