//go:build system

package api_test

import (
	"net/http"
	"slices"
	"testing"

	"lull/api"
)

func TestABulkIsQueuedOnceOrNotAtAll(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	jobs := slices.Repeat([]api.Submission{s.submission("")}, api.MaxBulkJobs+1)
	_, err := s.desk1.SubmitBulk(s.ctx, api.Bulk{Jobs: jobs})
	s.refused(err, http.StatusBadRequest, "give 1 to 25")
	jobs[0].Name = " "
	_, err = s.desk1.SubmitBulk(s.ctx, api.Bulk{Jobs: []api.Submission{jobs[1], jobs[0]}})
	s.refused(err, http.StatusBadRequest, "name")

	s.desk1.answersToLose.Store(1)
	receipt, err := s.desk1.SubmitBulk(s.ctx, api.Bulk{Jobs: jobs[1:]})
	s.must(err)
	if queued, err := s.desk2.Jobs(s.ctx, true); err != nil || receipt.ID != 1 || len(queued) != api.MaxBulkJobs {
		t.Errorf("the bulk begins at job %d, and there are %d jobs (%v)", receipt.ID, len(queued), err)
	}
}
