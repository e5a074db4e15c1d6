//go:build system

package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"lull/api"
)

func TestRetriesMakeOneJob(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	submission := s.submission("run-7")
	submission.Launch.Env = [][]byte{[]byte("SEA=north")}
	submission.WorkDir = filepath.Join(s.dir, "work")
	s.must(os.Mkdir(submission.WorkDir, 0o755))
	submit := func(d *desk, submission api.Submission, want int) {
		t.Helper()
		if receipt, err := d.Submit(s.ctx, submission); err != nil || int(receipt.ID) != want {
			t.Errorf("got %+v, %v; want job %d", receipt, err, want)
		}
	}
	var retries sync.WaitGroup
	for i := range 8 {
		retries.Go(func() { submit([]*desk{s.desk1, s.desk2}[i%2], submission, 1) })
	}
	retries.Wait()

	s.change(1, ended)
	s.must(os.Remove(submission.WorkDir))
	submit(s.desk2, submission, 1)
	inAnotherShell, later := submission, submission
	inAnotherShell.Launch.Env, later.Begin = [][]byte{[]byte("SEA=north"), []byte("SHLVL=2")}, time.Now().Add(time.Hour)
	inAnotherShell.Inherited = []string{"SHLVL"}
	for _, repeat := range []api.Submission{inAnotherShell, later} {
		if receipt, err := s.desk2.Submit(s.ctx, repeat); err != nil || receipt.ID != 1 || !strings.Contains(fmt.Sprint(receipt.Warnings), "no new job") {
			t.Errorf("got %+v, %v; want job 1, with a warning", receipt, err)
		}
	}
	another := submission
	another.Launch.Env = [][]byte{[]byte("SEA=south")}
	_, err := s.desk1.Submit(s.ctx, another)
	s.refused(err, http.StatusUnprocessableEntity, "used for job 1")
	submission.Key = ""
	_, err = s.desk1.Submit(s.ctx, submission)
	s.refused(err, http.StatusBadRequest, "cannot enter")

	body, _ := json.Marshal(submission)
	for _, key := range []string{"run-7", `"run-7"`} {
		if status, answer := s.ask(s.desk1, "POST", "/v1/jobs", string(body), api.KeyHeader, key); status != http.StatusOK || !strings.Contains(answer, `"id":1,`) {
			t.Errorf("with the header %s: got %d %s", key, status, answer)
		}
	}
	_, err = s.desk1.Submit(s.ctx, s.submission("run-7"))
	s.refused(err, http.StatusUnprocessableEntity, "used for job 1")
	for _, key := range []string{"two words", strings.Repeat("k", api.MaxKeyBytes+1)} {
		_, err = s.desk1.Submit(s.ctx, s.submission(key))
		s.refused(err, http.StatusBadRequest, "--key will not do")
	}

	s.desk1.answersToLose.Store(1)
	submit(s.desk1, s.submission(""), 2)
	submit(s.desk1, s.submission(""), 3)
	body, _ = json.Marshal(s.submission(""))
	for id := 4; id <= 5; id++ {
		if _, answer := s.ask(s.desk1, "POST", "/v1/jobs", string(body)); !strings.Contains(answer, fmt.Sprintf(`"id":%d,`, id)) {
			t.Errorf("with no key: got %s; want job %d", answer, id)
		}
	}
}
