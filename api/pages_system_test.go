//go:build system

package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"lull/api"
	"lull/model"
)

// walk follows a list's cursors, and gives each item's id or name.
func (s *site) walk(path string, limit int) (names []string) {
	s.Helper()
	for cursor := ""; ; {
		status, body := s.ask(s.desk1, "GET", fmt.Sprintf("%s&limit=%d&cursor=%s", path, limit, cursor), "")
		var page api.Page[struct {
			ID   *int
			Name string
		}]
		if s.must(json.Unmarshal([]byte(body), &page)); status != http.StatusOK || len(page.Items) > limit {
			s.Fatalf("%s: got %d %s", path, status, body)
		}
		for _, item := range page.Items {
			if item.ID != nil {
				item.Name = fmt.Sprint(*item.ID)
			}
			names = append(names, item.Name)
		}
		if cursor = page.Next; cursor == "" {
			return names
		}
	}
}

func TestListsComeWholeInPagesOfAnySize(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.store(ended)
	s.store(queued)
	s.store(func(job *model.Job) { job.Owner.Name, job.Held = "bob", "held by bob" })
	s.store(func(job *model.Job) {
		job.Series = &model.Series{Array: model.Array{Spans: []model.Span{{First: 0, Last: 40, Step: 10}}}, Made: 3, Open: []model.OpenTask{{Job: 8, Index: 20}}}
	})
	task := func(index int, change func(*model.Job)) {
		s.store(func(job *model.Job) {
			change(job)
			job.Task = &model.Task{Series: 4, Index: index}
		})
	}
	task(0, ended)
	s.store(func(job *model.Job) { job.Task = &model.Task{Series: 2, Index: 1, Worker: true} })
	task(10, ended)
	task(20, queued)
	for _, name := range []string{"lab", "exam", "class"} {
		_, err := s.desk1.Reserve(s.ctx, api.Booking{Name: name, Count: 1})
		s.must(err)
		_, err = s.desk1.GiveErrand(s.ctx, api.ErrandOrder{Args: []string{"true"}, LimitSeconds: 60})
		s.must(err)
	}
	for path, want := range map[string]string{
		"/v1/jobs?": "2 3 4 8", "/v1/jobs?ended=all": "1 2 3 4 5 7 8", "/v1/jobs?ended=recent": "1 2 3 4 5 7 8",
		"/v1/jobs?owner=bob": "3", "/v1/jobs?state=Done,held": "1 3 5 7", "/v1/jobs?state=done&state=held&owner=ada": "1 5 7",
		"/v1/jobs/4/tasks?": "5 7 8", "/v1/jobs/4/tasks?from=1": "7 8", "/v1/jobs/4/tasks?from=20": "8", "/v1/jobs/4/tasks?from=21": "", "/v1/jobs/1/tasks?": "",
		"/v1/hosts?": "desk1 desk2", "/v1/reservations?": "class exam lab", "/v1/errands?": "1 2 3", "/v1/usage?": "ada bob", "/v1/roles/revisions?": "",
	} {
		for _, limit := range []int{1, 2, api.MaxPageSize} {
			if got := strings.Join(s.walk(path, limit), " "); got != want {
				t.Errorf("%s in pages of %d: got %q; want %q", path, limit, got, want)
			}
		}
	}
	for _, query := range []string{"limit=0", "limit=1001", "limit=many", "cursor=x", "cursor=-1", "state=busy", "ended=some"} {
		if status, body := s.ask(s.desk1, "GET", "/v1/jobs?"+query, ""); status != http.StatusBadRequest {
			t.Errorf("%s: got %d %s", query, status, body)
		}
	}

	for range 101 {
		s.store(ended)
	}
	if recent, err := s.desk1.Jobs(s.ctx, true); err != nil || len(recent) != 104 || recent[4].ID != 10 {
		t.Errorf("got %d jobs, %v; want the 4 unfinished and those from 10 on", len(recent), err)
	}
	if all := s.walk("/v1/jobs?ended=all", 50); len(all) != 108 {
		t.Errorf("got %d of 108 jobs", len(all))
	}
}
