//go:build system

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"lull/api"
	"lull/lab/programs"
	"lull/model"
)

// A jobKind is what a job's owner allows after a loss.
type jobKind string

const (
	plainJob        jobKind = "plain"
	rerunJob        jobKind = "--rerun"
	checkpointedJob jobKind = "--checkpoint-every=2s"
)

// A soakJob is a solver in a directory of its own, and what the soak has done to it.
type soakJob struct {
	job
	kind       jobKind
	dir        string
	faultsLeft int
	stopped    bool
	// crashed lists the desks that lost their power while they had a pod of it.
	crashed    []string
	mayRestart int

	shown         api.Job
	hadCheckpoint bool
	rounds        int
}

func (k *soak) submitNext() *soakJob {
	kinds := []jobKind{plainJob, rerunJob, checkpointedJob}
	j := &soakJob{kind: kinds[len(k.jobs)%len(kinds)], dir: fmt.Sprint("job", len(k.jobs)), faultsLeft: 2 + k.random.IntN(20)}
	if len(k.jobs) == 0 {
		j.faultsLeft = 2 // so that the shortest soak gets to the third kind
	}
	// The file that stops it is outside its directory, where going back to a checkpoint leaves it alone.
	k.write(j.dir+"/job.sh", fmt.Sprintf("echo \"attempt ${LULL_ATTEMPT-1}\"; echo script >>starts\nmpirun ../%s -u ../%s.stop\n", smallWave, j.dir))
	submit := []string{"env", "--chdir", j.dir, "lull", "submit", "--output", "out", "--ranks", "2", "--hosts", "2"}
	if j.kind != plainJob {
		submit = append(submit, string(j.kind))
	}
	j.job = job{k.story, k.run(append(submit, "job.sh")...)}
	k.Cleanup(func() {
		if k.Failed() && slices.Contains(k.going, j) && !j.shown.Over() {
			k.Log(j.account())
		}
	})
	return j
}

func (j *soakJob) read(name string) string { return j.Read(j.dir + "/" + name) }

func (j *soakJob) account() string {
	shown, _ := j.Run(j.ctx, "lull", "show", j.id) // what is being explained may have broken this too
	output := j.read("out")
	return fmt.Sprintf("%s\ncrashed under it: %v\n%s", shown, j.crashed, output[max(len(output)-1000, 0):])
}

func (j *soakJob) stop() {
	j.write(j.dir+".stop", "")
	j.stopped = true
}

func (j *soakJob) hasPodOn(desk string) bool {
	return slices.ContainsFunc([]int{0, 1}, func(part int) bool {
		_, err := os.Stat(j.cgroup(desk, part, "cgroup.procs"))
		return err == nil
	})
}

// awaitWorkOrEnd wants new rounds too, since a record may say "running" of a part that is gone.
func (k *soak) awaitWorkOrEnd(j *soakJob) {
	k.Helper()
	before := -1
	j.shown = j.await(fmt.Sprint("over, or at work without ", k.occupied), func(shown api.Job) bool {
		if strings.Contains(shown.Reason, string(model.HostDrained)) {
			k.forgive()
		}
		// By the job's end, its history may not reach back that far.
		j.hadCheckpoint = j.hadCheckpoint || slices.ContainsFunc(shown.History, func(e model.Event) bool { return strings.HasPrefix(e.Text, "checkpoint taken") })
		rounds := strings.Count(j.read("out"), " checksum ")
		inTheWay := slices.ContainsFunc(hostsOf(shown), func(host string) bool { return slices.Contains(k.occupied, host) })
		if j.stopped || shown.State != model.JobRunning || inTheWay || before < 0 || rounds < before {
			before = rounds
		}
		return shown.Over() || rounds >= before+2
	})
}

// check holds a job that has ended to the promises.
func (j *soakJob) check(want string) {
	output := withoutLauncherWarning(j.read("out"))
	j.rounds = len(programs.Checksums(output))
	for _, err := range []error{j.checkEnd(), j.checkStarts(), j.checkOutput(output, want), j.checkDirectory()} {
		if err != nil {
			j.Errorf("job %s (%s): %v\n%s", j.id, j.kind, err, j.account())
		}
	}
}

func (j *soakJob) checkEnd() error {
	lost := regexp.MustCompile(`^part [01] was lost on (\w+): the machine restarted`).FindStringSubmatch(j.shown.Reason)
	switch {
	case j.shown.Restarts > j.mayRestart:
		return fmt.Errorf("it began again %d times, and had cause to %d times", j.shown.Restarts, j.mayRestart)
	case j.shown.State == model.JobDone && !j.stopped:
		return fmt.Errorf("it is done after %d rounds, and no one told it to stop", j.rounds)
	case j.shown.State == model.JobDone:
		return nil
	case j.shown.State != model.JobFailed || lost == nil || !slices.Contains(j.crashed, lost[1]):
		return fmt.Errorf("it is %s, and no crash explains that: %s", j.shown.State, j.shown.Reason)
	case j.kind == rerunJob || j.hadCheckpoint:
		return fmt.Errorf("it failed, though it could have begun again: %s", j.shown.Reason)
	}
	return nil
}

// attempts is how often the script may have begun. Going back to a checkpoint must leave no sign.
func (j *soakJob) attempts() int {
	if j.kind == rerunJob {
		return j.shown.Restarts + 1
	}
	return 1
}

func (j *soakJob) checkStarts() error {
	starts := j.read("starts")
	for _, who := range []string{"script\n", "rank 0\n", "rank 1\n"} {
		if n := strings.Count(starts, who); n > j.attempts() || n == 0 && j.shown.State == model.JobDone {
			return fmt.Errorf("in %d attempts, these started: %q", j.attempts(), starts)
		}
	}
	return nil
}

// checkOutput wants each attempt's rounds in order, so an attempt that outlived the start of the next would show.
func (j *soakJob) checkOutput(output, want string) error {
	attempt, round := 0, 0
	for line := range strings.Lines(output) {
		var next int
		_, err := fmt.Sscanf(line, "attempt %d\n", &next)
		// mpirun may complain in an attempt that loses a part.
		whole := j.shown.State == model.JobDone && attempt == j.attempts()
		switch {
		case err == nil && next > attempt && next <= j.attempts():
			attempt, round = next, 0
		case line == fmt.Sprintf("round %d checksum %s\n", round+1, want):
			round++
		case strings.HasPrefix(line, "pause "):
		case whole || err == nil || strings.Contains(line, "checksum"):
			return fmt.Errorf("after round %d of attempt %d, with checksum %s, it printed %q", round, attempt, want, line)
		}
	}
	if j.shown.State == model.JobDone && (attempt != j.attempts() || round == 0) {
		return fmt.Errorf("its output ends at round %d of attempt %d, of %d attempts", round, attempt, j.attempts())
	}
	return nil
}

func (j *soakJob) checkDirectory() error {
	files, err := os.ReadDir(j.File(j.dir))
	for _, file := range files {
		aside := j.kind == checkpointedJob && j.shown.Restarts > 0 && strings.HasPrefix(file.Name(), "lull-aside-")
		if !aside && !slices.Contains([]string{"job.sh", "out", "starts"}, file.Name()) {
			return fmt.Errorf("%s was left in its directory", file.Name())
		}
	}
	return err
}
