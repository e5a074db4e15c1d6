//go:build system && slow

package vm

import (
	"fmt"
	"slices"

	"lull/api"
	"lull/lab"
	"lull/model"
)

// A job is one that a story has submitted, from a new directory in the modeller's home.
type job struct {
	story
	id, dir string
}

// submit runs prepare in the directory, and then "lull submit" with the arguments.
func (s story) submit(dir, prepare, arguments string) job {
	s.Helper()
	id := s.as(lab.Modeller, s.server, fmt.Sprintf("mkdir ~/%s; cd ~/%[1]s\n%s\nlull submit --output output %s", dir, prepare, arguments))
	j := job{s, id, dir}
	s.Cleanup(func() {
		if s.Failed() {
			s.Log(j.onServer("lull show " + id + "; tail -n 20 output || :"))
		}
		s.root(s.server, "lull cancel "+id+" || :") // most have ended
	})
	return j
}

// onServer has root run a script in the server's own copy of the job's directory.
func (j job) onServer(script string) string {
	j.Helper()
	return j.root(j.server, fmt.Sprintf("cd %s/modeller/%s; %s", exported, j.dir, script))
}

// await gives the job once it is as wanted. It fails at once if the job ends or parks instead.
func (j job) await(what string, wanted func(api.Job) bool) (shown api.Job) {
	j.Helper()
	j.eventually("job "+j.id+" to be "+what, func() error {
		shown = api.Job{}
		if err := j.report(&shown, "show "+j.id); err != nil || wanted(shown) {
			return err
		}
		err := fmt.Errorf("job %s is %s, not %s: %s", j.id, shown.State, what, shown.Reason)
		if shown.Over() || shown.KeptParked || shown.State == model.JobSuspended {
			j.Fatal(err)
		}
		return err
	})
	return shown
}

func (j job) awaitState(state model.JobState) api.Job {
	j.Helper()
	return j.await(string(state), func(shown api.Job) bool { return shown.State == state })
}

// host gives the desk of a part, once the job runs.
func (j job) host(part int) *machine {
	j.Helper()
	name := j.awaitState(model.JobRunning).Parts[part].Host
	return j.desks[slices.IndexFunc(j.desks, func(m *machine) bool { return m.name == name })]
}

// evict logs a student in on a part's desk, until the part runs on another.
func (j job) evict(part int) {
	j.Helper()
	desk := j.host(part)
	logout := j.login(desk)
	j.await("running without "+desk.name, func(shown api.Job) bool {
		return shown.State == model.JobRunning && shown.Parts[part].Host != desk.name
	})
	logout()
}
