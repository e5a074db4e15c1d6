//go:build system

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"lull/api"
	"lull/lab"
	"lull/model"
)

func TestTheLabRemembersAJobThatMoved(t *testing.T) {
	s := begin(t)
	before, since := s.coreSecondsAtRest(), time.Now().Format(time.RFC3339Nano)
	j := s.script("until [ -e stop ]; do sleep 0.1; done", "--ranks", "2")
	left := j.evict(0)[0]
	arrived := j.hosts()[0]
	s.eventually("the availability of "+left, func() error {
		var page api.Page[api.Availability]
		s.must(json.Unmarshal([]byte(s.as(lab.Student, lab.Head, "curl -sSf --unix-socket "+api.SocketPath+" http://lull/v1/availability")), &page))
		for _, host := range page.Items {
			inUse := func(hour api.Hour) bool { return hour.Seconds[model.HostInUse] > 0 }
			if host.Host == left && slices.ContainsFunc(host.Hours, inUse) {
				return nil
			}
		}
		return fmt.Errorf("got %+v", page)
	})
	s.write("stop", "")
	shown := j.awaitState(model.JobDone)

	if stays := shown.Stays; len(stays) != 2 || stays[0].Host != left || stays[1].Host != arrived || stays[1].From.Before(stays[0].Until) || stays[1].Until.IsZero() {
		s.Fatalf("the stays are %+v", stays)
	}
	s.contains(s.run("lull", "show", j.id), "frozen on "+left+": "+shown.Stays[0].Left)
	s.equal("which stays give a reason", []bool{shown.Stays[0].Left != "", shown.Stays[1].Left != ""}, []bool{true, false})

	var report api.UsageReport
	s.must(s.report(&report, "usage", "--since", since, "--user", lab.Modeller))
	s.equal("jobs and moves", []int{report.Total.Jobs, report.Total.Moves}, []int{1, 1})
	if used := s.coreSecondsAtRest() - before; math.Abs(used-2*shown.RunSeconds) > 0.01 || report.IdleCoreHours <= 0 {
		s.Errorf("%g s on two cores came to %g core-seconds, and the report is %+v", shown.RunSeconds, used, report)
	}
	s.contains(s.run("lull", "usage", "--shares"), lab.Modeller)
	s.Log(s.run("lull", "usage", "--by", "day"))
}

// coreSecondsAtRest gives all that the modeller has had, once no job is left. A report of just one story's time
// would have a share of earlier jobs too, if the ledger has those under the same quarter of an hour.
func (s *story) coreSecondsAtRest() float64 {
	s.Helper()
	s.eventually("every job to end", func() (err error) {
		var jobs []api.Job
		if err = s.report(&jobs, "jobs"); err == nil && len(jobs) > 0 {
			err = fmt.Errorf("job %d is %s", jobs[0].ID, jobs[0].State)
		}
		return err
	})
	var report api.UsageReport
	s.must(s.report(&report, "usage", "--user", lab.Modeller))
	return report.Total.CoreHours * 3600
}
