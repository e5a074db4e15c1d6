package server

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

func TestTheLinesOfAFarm(t *testing.T) {
	const task = `{"command": "true"}` + "\n"
	for text, want := range map[string]struct {
		tasks   int
		refusal string
	}{
		task + "\r\n" + strings.TrimSpace(task):        {2, ""},
		strings.Repeat(task, 2*maxBodyBytes/len(task)): {2 * maxBodyBytes / len(task), ""},
		"\n":                                {0, "it has no tasks"},
		task + `{"command": "rm -r scratch`: {1, "cannot read task 2: unexpected EOF"},
		task + `{"cmd": "true"}`:            {1, `cannot read task 2: json: unknown field "cmd"`},
		`{"command": "` + strings.Repeat("x", maxBodyBytes) + `"}`: {0, "cannot read task 1: it is over 1M"},
		task + strings.Repeat(" ", 2*maxBodyBytes) + task:          {1, "cannot read task 2: it is over 1M"},
	} {
		tasks, refusal := 0, &api.Error{}
		for _, err := range tasksIn(newValueStream(strings.NewReader(text), maxBodyBytes)) {
			if err == nil {
				tasks++
			} else if !errors.As(err, &refusal) || refusal.Status != http.StatusBadRequest {
				t.Errorf("%.40q: %v is no refusal", text, err)
			}
		}
		if tasks != want.tasks || !strings.Contains(refusal.Message, want.refusal) || want.refusal == "" && refusal.Message != "" {
			t.Errorf("%.40q: got %d tasks and %q, want %v", text, tasks, refusal.Message, want)
		}
	}
}

func TestAFarmCountsItsTasksAndNotItsWorkers(t *testing.T) {
	now := time.Now()
	farm := model.Job{Started: now.Add(-time.Minute), Series: &model.Series{Made: 50, Farm: &model.Farm{
		Keepers: model.Keepers{Writer: model.Place{Name: "head"}}, Progress: model.FarmProgress{Total: 9, Done: 4, Failed: 1, Running: 2},
	}}}
	view := jobView(farm, true, now)
	if tasks := view.Tasks; tasks.Total != 9 || tasks.Done != 4 || tasks.Failed != 1 || *tasks.Running != 2 || view.RunSeconds != 60 || len(view.Farm.Keepers) != 1 {
		t.Errorf("got %+v, with %+v", view, tasks)
	}
	// The writer's last count stays in the record of a farm that is cancelled.
	farm.Ended, farm.Outcome = now, &model.Outcome{State: model.JobCancelled}
	if view = jobView(farm, true, now.Add(time.Hour)); *view.Tasks.Running != 0 || view.RunSeconds != 60 {
		t.Errorf("got %+v, with %d running", view, *view.Tasks.Running)
	}
}
