package main

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"lull/api"
	"lull/model"
)

// A ref names a job, or some tasks of an array.
type ref struct {
	id    model.JobID
	tasks model.Array
	// flavours are those that write an id in this way.
	flavours flavours
}

var (
	gridEngineID = regexp.MustCompile(`^(\d+)(?:\.(\d[-:\d]*))?$`)
	pbsID        = regexp.MustCompile(`^(\d+)(?:\[([-:,\d]*)\])?(?:\.[A-Za-z][-.\w]*|\.)?(?:@[-.\w]+)?$`)
)

func parseRef(text string) (r ref, err error) {
	match := gridEngineID.FindStringSubmatch(text)
	if match == nil {
		match, r.flavours = pbsID.FindStringSubmatch(text), flavoursOf(model.Torque)
	} else if match[2] != "" {
		r.flavours = flavours{model.GridEngine}
	}
	if match == nil {
		return r, fmt.Errorf("illegally formed job identifier %q; write it like 41, 41.lull, 41[3] or 41.3", text)
	}
	if r.id, err = model.ParseJobID(match[1]); err == nil && match[2] != "" {
		r.tasks, err = model.ParseArray(match[2])
	}
	return r, err
}

// isName tells the name of a job or queue from an id, which begins with a digit.
func isName(text string) bool { return text != "" && (text[0] < '0' || text[0] > '9') }

// A recurring job and its runs pass for plain jobs, since the originals have nothing like them.
func isArray(job api.Job) bool { return job.Tasks != nil && len(job.Tasks.Array.Spans) > 0 }
func isTask(job api.Job) bool  { return job.Task != nil && job.Task.Count > 0 }

// number is the id that users know a job by, which for a task is its array's.
func number(job api.Job) model.JobID {
	if isTask(job) {
		return job.Task.Series
	}
	return job.ID
}

func pbsName(job api.Job) string {
	switch {
	case isTask(job):
		return fmt.Sprintf("%d[%d].%s", job.Task.Series, job.Task.Index, server)
	case isArray(job):
		return fmt.Sprintf("%d[].%s", job.ID, server)
	}
	return fmt.Sprintf("%d.%s", job.ID, server)
}

func gridEngineName(job api.Job) string {
	if isTask(job) {
		return fmt.Sprintf("%d.%d", job.Task.Series, job.Task.Index)
	}
	return fmt.Sprint(job.ID)
}

// queueOf gives the queue that a job named. It is only a label.
func queueOf(job api.Job) string { return cmp.Or(beforeAt(job.Queue), server) }

// beforeAt drops the host from a queue or a user.
func beforeAt(text string) string {
	name, _, _ := strings.Cut(text, "@")
	return name
}
