//go:build system

package server

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/catalog"
	"lull/model"
)

// newScraper returns once the token is known.
func (g gateway) newScraper(uid int) (made api.NewToken) {
	g.Helper()
	if answer := g.ask(uid, "POST /v1/tokens", `{"metrics": true}`); json.Unmarshal([]byte(strings.TrimPrefix(answer, "200 ")), &made) != nil {
		g.Fatal(answer)
	}
	token, err := api.ParseToken(made.Token)
	g.must(err)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if _, known := g.index.userOf(catalog.MetricsHash(token.Hash())); known {
			break
		}
	}
	return made
}

func (g gateway) expectMetrics(who any, lines ...string) {
	g.Helper()
	got := g.ask(who, metricsPattern, "")
	for _, line := range lines {
		if !strings.Contains(got, "\n"+line) {
			g.Errorf("no %q in %s", line, got)
		}
	}
	if strings.Contains(got, "ocean") {
		g.Errorf("a job's name is in %s", got)
	}
}

func TestAScraperReadsOnlyMetricsAndGoesOnWithoutConsul(t *testing.T) {
	g := newGateway(t)
	g.expect(daemonUID, "POST /v1/tokens", `{"metrics": true, "admin": true}`, 400, "leave out --admin")
	scraper, revoked := g.newScraper(0), g.newScraper(daemonUID)
	unaware := g
	g.remote = g.forScrapers(g.index, g.local, g.remote)
	for _, route := range g.allRoutes() {
		if route.pattern != metricsPattern {
			g.expect(scraper.Token, route.pattern, "{}", 403, "can only read")
		}
	}
	unaware.expect(revoked.Token, "GET /v1/jobs", "", 401, "")
	g.expect(daemonUID, "GET /v1/tokens", "", 200, `"metrics":true`)
	g.expectMetrics(revoked.Token, "lull_consul_up 1", "lull_planner_elected 0")
	g.expect(daemonUID, "DELETE /v1/tokens/"+revoked.ID, "", 200, "revoked")
	g.expect(revoked.Token, metricsPattern, "", 401, "revoked")

	g.expectMetrics(scraper.Token, "lull_consul_up 1")
	g.consul.Stop()
	g.expectMetrics(scraper.Token, "lull_consul_up 0", `lull_agent_info{host="head"`)
	if got := g.ask(scraper.Token, metricsPattern, ""); strings.Contains(got, "lull_hosts") {
		t.Errorf("the lab is given as empty: %s", got)
	}
}

func TestCountersMissNoJobAndNeverFall(t *testing.T) {
	g := newGateway(t)
	create := func(job model.Job) model.JobID {
		job.Name, job.Request = "ocean", model.Request{Ranks: 2, Threads: 2}
		made, err := g.Catalog.CreateJob(t.Context(), job.Numbered, model.Launch{})
		g.must(err)
		return made.ID
	}
	progress := func(id model.JobID, seconds time.Duration, moves int, end model.JobState) {
		_, err := g.Catalog.UpdateJob(t.Context(), id, func(job *model.Job) error {
			if job.RanFor, job.Moves = seconds*time.Second, moves; end != "" {
				job.Ended, job.Outcome = time.Now(), &model.Outcome{State: end}
			}
			return nil
		})
		g.must(err)
	}
	progress(create(model.Job{}), 1000, 9, model.JobDone)
	long := create(model.Job{Submitted: time.Now().Add(-2000 * time.Second), RanFor: 100 * time.Second, Moves: 1})
	create(model.Job{Submitted: time.Unix(1, 0), Held: "held by ann"})
	g.expectMetrics(0, "lull_core_seconds_total 0\n", "lull_moves_total 0\n", `lull_jobs{state="queued"} 1`, `lull_jobs{state="held"} 1`, "lull_longest_wait_seconds 2")

	progress(long, 110, 2, "")
	progress(create(model.Job{}), 5, 1, model.JobFailed)
	g.expectMetrics(0, "lull_core_seconds_total 60\n", "lull_moves_total 2\n", `lull_jobs_ended_total{state="failed"} 1`)
	progress(long, 0, 2, "") // It starts again.
	g.expectMetrics(0, "lull_core_seconds_total 60\n")
	progress(long, 10, 2, model.JobDone)
	for range 2 {
		g.expectMetrics(0, "lull_core_seconds_total 100\n", "lull_moves_total 2\n", `lull_jobs_ended_total{state="done"} 1`, "lull_longest_wait_seconds 0\n")
	}
}
