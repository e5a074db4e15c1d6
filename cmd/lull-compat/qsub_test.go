package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"lull/api"
	"lull/model"
)

func newSubmitter(t *testing.T) *site {
	s := newSite(t)
	t.Chdir(s.dir)
	t.Setenv("HOME", s.dir)
	for name, text := range map[string]string{"pbs.sh": "#PBS -N tide\ntrue\n", "sge.sh": "#$ -N tide\ntrue\n", "plain.sh": "true\n"} {
		s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
	}
	s.stdin = "true\n"
	return s
}

func TestQsubAnswersAsTheOriginalOfItsScript(t *testing.T) {
	s := newSubmitter(t)
	for line, want := range map[string]string{
		"qsub pbs.sh":            "50.lull",
		"sge: qsub pbs.sh":       "50.lull",
		"qsub plain.sh":          "50.lull",
		"qsub -t 1-4 pbs.sh":     "50[].lull",
		"qsub -J 1-4 plain.sh":   "50[].lull",
		"qsub -z pbs.sh":         "",
		"qsub sge.sh":            `Your job 50 ("tide") has been submitted`,
		"sge: qsub":              `Your job 50 ("STDIN") has been submitted`,
		"qsub -cwd -b y sleep 1": `Your job 50 ("sleep") has been submitted`,
		"qsub -t 1-9:2 sge.sh":   `Your job-array 50.1-9:2 ("tide") has been submitted`,
		"qsub -terse plain.sh":   "50",
		"qsub -terse -t 3 -cwd":  "50.3-3:1",
	} {
		s.prints(line, want)
	}
	s.output("qsub -W depend=afterany:41.lull:45[].lull:45[7].lull pbs.sh")
	if after := s.submitted.After; fmt.Sprint(after) != "[job 41 to end job 45 to end job 49 to end]" {
		t.Errorf("the job waits for %v", after)
	}
	s.submitted = api.Submission{}
	if s.mentions("qsub -verify sge.sh", "verification"); s.submitted.Name != "" {
		t.Error("-verify queued the job")
	}
	s.fails("qsub missing.sh", 2, "missing.sh")
}

func TestQsubWaitsAndExitsAsTheJob(t *testing.T) {
	s := newSubmitter(t)
	s.jobs = []api.Job{queued(50, "tide", ended(model.JobDone, new(0)))}
	s.prints("qsub -sync y sge.sh", "Your job 50 (\"tide\") has been submitted\nJob 50 exited with exit code 0.")
	s.prints("qsub -terse -sync y sge.sh", "50")
	s.jobs = []api.Job{queued(50, "tide", ended(model.JobFailed, new(7)))}
	s.fails("qsub -sync y sge.sh", 7, "Job 50 exited with exit code 7.")
	s.fails("qsub -W block=true pbs.sh", 7, "50.lull")
	s.jobs = []api.Job{queued(50, "tide", ended(model.JobCancelled, nil))}
	s.fails("qsub -sync y sge.sh", 1, "job 50 is cancelled")
	s.fails("qsub -W block=true pbs.sh", 3, "job 50 is cancelled")
	s.jobs = []api.Job{queued(50, "tide", ended(model.JobFailed, nil), func(j *api.Job) {
		j.Tasks = &api.Tasks{Array: model.Array{Spans: []model.Span{{First: 1, Last: 3, Step: 1}}}, Failures: []model.OpenTask{{Job: 47, Index: 3}}}
	})}
	s.fails("qsub -sync y -t 1-3 sge.sh", 9, "exited with exit code 9.")
}

func TestInterruptingQsubCancelsTheJob(t *testing.T) {
	s := newSubmitter(t)
	s.jobs = []api.Job{queued(50, "tide")}
	s.ctx, s.watched = context.WithCancel(t.Context())
	s.fails("qsub -sync y sge.sh", 1, "job 50 is cancelled")
	s.ordered("cancel 50")
}

func TestQalter(t *testing.T) {
	s := newSubmitter(t)
	t.Chdir("/")
	s.prints("qalter -l walltime=3:00:00,mem=4gb -N wave 41.lull", "")
	s.ordered(`alter 41 {"name":"wave","time_limit_s":10800,"mem_per_rank_bytes":1073741824}`)
	s.prints("qalter -l h_vmem=1G -p -5 41", "modified job 41")
	s.ordered(`alter 41 {"mem_per_rank_bytes":1073741824,"priority":-5}`)
	s.fails("qalter -l nodes=2 41", 2, `not "nodes"`)
	s.fails("qalter -l walltime=soon 41", 2, "soon")
	s.fails("qalter 41", 2, "no change")
	s.ordered()
}
