//go:build system

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"lull/api"
	"lull/lab"
	"lull/lab/programs"
	"lull/model"
)

// A job is one that a story has submitted.
type job struct {
	*story
	id string
}

func (s *story) submit(args ...string) job {
	s.Helper()
	j := job{s, s.run(append([]string{"lull", "submit"}, args...)...)}
	s.Cleanup(func() {
		if s.Failed() {
			shown, _ := s.Run(s.ctx, "lull", "show", j.id)
			output := j.output()
			s.Logf("%s\n%s", shown, output[max(len(output)-2000, 0):])
		}
	})
	return j
}

// prefer gives the option that has a job go to that desk if it can.
func prefer(desk string) string { return `--prefers=name == "` + desk + `"` }

// script submits the text as a script.
func (s *story) script(text string, options ...string) job {
	s.Helper()
	s.write("job.sh", text)
	return s.submit(append(options, "job.sh")...)
}

func (j job) output() string { return withoutLauncherWarning(j.Read("lull-" + j.id + ".out")) }

// withoutLauncherWarning drops a harmless line that Open MPI prints, with any launcher, whenever
// its child gets to run before it does.
func withoutLauncherWarning(output string) string {
	return regexp.MustCompile(`(?m)^.*plm:ssh: Warning: setpgid.*\n`).ReplaceAllString(output, "")
}

func (j job) awaitOutput(want string) {
	j.Helper()
	j.awaitFile("lull-"+j.id+".out", want)
}

// await gives the job once it is as wanted. It fails at once if the job ends otherwise.
func (j job) await(what string, wanted func(api.Job) bool) api.Job {
	j.Helper()
	var shown api.Job
	j.eventually("job "+j.id+" to be "+what, func() (err error) {
		if shown, err = j.lab.Show(j.ctx, j.id); err == nil && !wanted(shown) && !shown.Over() {
			err = fmt.Errorf("it is %s: %s", shown.State, shown.Reason)
		}
		return err
	})
	if !wanted(shown) {
		j.Fatalf("job %s is %s, not %s: %s", j.id, shown.State, what, shown.Reason)
	}
	return shown
}

func (j job) awaitState(state model.JobState) api.Job {
	j.Helper()
	return j.await(string(state), func(shown api.Job) bool { return shown.State == state })
}

func (j job) awaitReason(words string) api.Job {
	j.Helper()
	return j.await("waiting for "+words, func(shown api.Job) bool { return strings.Contains(shown.Reason, words) })
}

// hosts gives the host of each part, once the job runs.
func (j job) hosts() []string {
	j.Helper()
	return hostsOf(j.awaitState(model.JobRunning))
}

func hostsOf(shown api.Job) (hosts []string) {
	for _, part := range shown.Parts {
		hosts = append(hosts, part.Host)
	}
	return hosts
}

// evict logs a student in on the hosts of the given parts, and sees those parts go on elsewhere,
// leaving no trace. The students stay.
func (j job) evict(parts ...int) (left []string) {
	j.Helper()
	before := j.hosts()
	for _, part := range parts {
		left = append(left, before[part])
	}
	j.login(left...)
	j.awaitRunningWithout(left...)
	for _, desk := range left {
		j.awaitNoTrace(desk)
	}
	return left
}

func (j job) awaitRunningWithout(desks ...string) api.Job {
	j.Helper()
	return j.await(fmt.Sprint("running without ", desks), func(shown api.Job) bool {
		return shown.State == model.JobRunning && !slices.ContainsFunc(hostsOf(shown), func(host string) bool { return slices.Contains(desks, host) })
	})
}

// cgroup is the path on this machine of a file of a part's cgroup.
func (j job) cgroup(host string, part int, file string) string {
	return filepath.Join(j.lab.CgroupDir(host), "lull.slice", fmt.Sprintf("lull-part-%s-%d.scope", j.id, part), "pod", file)
}

func (j job) awaitFrozen(host string, part int) {
	j.Helper()
	j.eventually(fmt.Sprintf("part %d to freeze on %s", part, host), func() error {
		events, err := os.ReadFile(j.cgroup(host, part, "cgroup.events"))
		if err == nil && !strings.Contains(string(events), "frozen 1") {
			err = fmt.Errorf("its cgroup says %q", events)
		}
		return err
	})
}

// A solver is a job that solves one problem round after round until told to stop, so that it is
// at full speed whenever it is disturbed, and never ends too soon.
type solver struct {
	job
	ranks int
	// want is the checksum of an undisturbed run.
	want string
}

// solve runs a program undisturbed, and then starts it with stopWhen added to its command line.
func (s *story) solve(program programs.Program, command, stopWhen string, ranks int, options ...string) solver {
	s.Helper()
	s.must(program.Build(s.ctx, s.Workspace))
	options = append(options, "--ranks", fmt.Sprint(ranks))
	calm := s.script(command, options...)
	s.equal("moves of the undisturbed run", calm.awaitState(model.JobDone).Moves, 0)
	sums := programs.Checksums(calm.output())
	if len(sums) != 1 {
		s.Fatalf("the undisturbed run printed:\n%s", calm.output())
	}
	s.run("rm", "starts")
	text := "#!/bin/bash\nset -o pipefail\necho script >>starts\n" + command + " " + stopWhen + " | tee log\n"
	running := solver{s.script(text, options...), ranks, sums[0]}
	running.awaitProgress()
	return running
}

// solveWave starts four ranks on two desks.
func (s *story) solveWave() solver {
	s.Helper()
	return s.solve(programs.Wave(), "mpirun ./wave", "-u stop", 4)
}

// awaitProgress returns when the job has finished a round that it began after the call.
func (s solver) awaitProgress() {
	s.Helper()
	target := len(programs.Checksums(s.output())) + 2
	s.await("making progress", func(shown api.Job) bool {
		return !shown.Over() && len(programs.Checksums(s.output())) >= target
	})
}

// finish stops the solver, and checks that every round was there once, with the undisturbed result.
func (s solver) finish() api.Job {
	s.Helper()
	s.awaitProgress()
	s.write("stop", "")
	shown := s.awaitState(model.JobDone)
	round := 0
	for line := range strings.Lines(s.output()) {
		if !strings.HasPrefix(line, "pause ") && !strings.HasPrefix(line, "threads ") {
			round++
			s.equal("output", line, fmt.Sprintf("round %d checksum %s\n", round, s.want))
		}
	}
	s.equal("the log that tee wrote", s.Read("log"), s.output())
	once := []string{"script\n"}
	for rank := range s.ranks {
		once = append(once, fmt.Sprintf("rank %d\n", rank))
	}
	s.equal("starts", slices.Sorted(strings.Lines(s.Read("starts"))), slices.Sorted(slices.Values(once)))
	return shown
}

// inBackground starts a command on a host, and ends it with the story.
func (s *story) inBackground(user, host, script string) (stop func()) {
	s.Helper()
	ctx, cancel := context.WithCancel(s.ctx)
	cmd := s.lab.Command(ctx, host, user, "sh", "-ec", script)
	s.must(cmd.Start())
	stop = func() {
		cancel()
		_ = cmd.Wait() // it was killed
	}
	s.Cleanup(stop)
	return stop
}

// stopConsul stops Consul on every host, until the story ends or the result is called.
func (s *story) stopConsul() (restart func()) {
	restart = func() {
		for _, host := range s.lab.Hosts() {
			s.as(lab.Root, host, "systemctl start lull-consul")
		}
	}
	s.Cleanup(restart)
	for _, host := range s.lab.Hosts() {
		s.root(host, "systemctl stop lull-consul")
	}
	return restart
}
