package main

import (
	"testing"

	"lull/api"
	"lull/model"
)

func TestAFarmIsOneJobWithItsWorkersCores(t *testing.T) {
	s := newSite(t)
	farm := func(j *api.Job) { j.Farm, j.Tasks, j.Request.Threads = &api.Farm{}, &api.Tasks{Total: 100}, 2 }
	s.jobs = []api.Job{
		queued(50, "busy", farm, on(model.JobRunning), func(j *api.Job) {
			j.Parts = []api.Part{{Host: "desk1", Ranks: 1}, {Host: "desk2", Ranks: 1}, {Host: "desk1", Ranks: 1}}
		}),
		queued(54, "next", farm),
	}
	s.columns("sge: qstat", "50 r 6, 54 qw 2", 0, 4, -1)
	s.columns("torque: qstat", "busy R, next Q", 1, 4)
	s.mentions("torque: qstat -f 50", "Resource_List.ncpus = 6", "Resource_List.nodect = 2")
}
