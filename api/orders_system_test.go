//go:build system

package api_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

func TestOrdersAndOutput(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.checkThatOrdersAreAnsweredAsDescribed()
	s.checkThatOutputIsReadWithItsOwnersRights()
}

// The desks' proxies hold each answer against the description.
func (s *site) checkThatOrdersAreAnsweredAsDescribed() {
	s.store(queued)
	s.store(func(job *model.Job) {
		job.Started, job.RunningSince, job.Request.Ranks = time.Now(), time.Now(), 2
		job.Parts = []model.Part{{Ranks: 2, State: model.PartRunning, Host: model.Place{Name: "desk1"}}}
	})
	for _, line := range []string{
		"200 GET /v1/status", "200 GET /v1/openapi.yaml", "200 GET /v1/jobs/2", "200 GET /v1/jobs/1/watch?revision=0", "200 GET /v1/roles",
		"200 POST /v1/jobs/1/hold", "200 POST /v1/jobs/1/release", `200 POST /v1/jobs/1/alter {"name":"sea"}`, "200 POST /v1/jobs/1/cancel",
		"409 POST /v1/jobs/1/hold", "404 GET /v1/jobs/9", "400 GET /v1/jobs/x", `400 POST /v1/jobs/2/move {"too":"desk2"}`,
		"200 POST /v1/jobs/2/move \ufeff" + `{"to":"desk2"}`, "200 PUT /v1/drains?host=desk2 {}", "200 DELETE /v1/drains?host=desk2", "404 DELETE /v1/drains?host=desk9",
		`200 POST /v1/reservations {"name":"exam"}`, `409 POST /v1/reservations {"name":"exam"}`, "200 DELETE /v1/reservations?name=exam",
		`200 POST /v1/errands {"args":["true"],"time_limit_s":9}`, "200 GET /v1/errands/1", "200 POST /v1/errands/1/cancel", "404 POST /v1/roles/rollback {}",
		"409 DELETE /v1/hosts?host=desk2", "200 GET /v1/tokens", "400 GET /v1/farms/2/summary",
	} {
		words := append(strings.Fields(line), "")
		if status, body := s.ask(s.desk1, words[1], words[2], words[3]); fmt.Sprint(status) != words[0] {
			s.Errorf("%s: got %d %s", line, status, body)
		}
	}
	want := []api.Usage{{Name: "ada", Account: "ada", Weight: 1, HalfLifeSeconds: 7 * 24 * 3600, Cores: 2}}
	usage, err := s.desk1.Usage(s.ctx)
	if len(usage) == 1 {
		want[0].CoreSeconds = usage[0].CoreSeconds // it grows while the job runs
	}
	if !slices.Equal(usage, want) {
		s.Errorf("got %+v, %v; want %+v", usage, err, want)
	}
}
