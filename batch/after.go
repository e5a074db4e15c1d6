package batch

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lull/api"
	"lull/model"
	"lull/model/dialect"
)

// A JobList gives the cluster's jobs. It is called only for a dependency on a name or on a task.
type JobList func() ([]api.Job, error)

// awaited is a dependency as it was written: on an id, on one task of that, or on a name.
type awaited struct {
	when model.Condition
	id   model.JobID
	task *int
	// name is a pattern. ownName stands for the job's own, which may not be known yet.
	name    string
	ownName bool
	// latest takes only the last job of that name, and there must be one.
	latest bool
}

var taskID = regexp.MustCompile(`^(\d+)(?:\[(\d+)\](?:\..*)?|_(\d+))$`)

func (d *draft) awaitID(when model.Condition, text string) (err error) {
	a := awaited{when: when}
	if match := taskID.FindStringSubmatch(text); match != nil {
		index, err := number(match[2]+match[3], 0, 1<<31)
		if err != nil {
			return err
		}
		text, a.task = match[1], &index
	}
	if strings.HasSuffix(text, "]") && !strings.HasSuffix(text, "[]") {
		return refusal("Lull cannot wait for some number of an array's tasks; wait for the whole array")
	}
	a.id, err = dialect.ParseJobID(text)
	d.awaited = append(d.awaited, a)
	return err
}

// awaitList takes dependencies as PBS and Slurm write them: afterok:41:42,afterany:43.
func (d *draft) awaitList(list string) error {
	conditions := map[string]model.Condition{
		"after": model.AfterStart, "afterstart": model.AfterStart, "afterok": model.AfterOK, "afternotok": model.AfterFail, "afterany": model.AfterAny,
	}
	for item := range strings.SplitSeq(list, ",") {
		kind, ids, _ := strings.Cut(item, ":")
		when, known := conditions[strings.TrimSuffix(strings.ToLower(kind), "array")]
		if _, err := strconv.Atoi(kind); err == nil {
			when, known, ids = model.AfterAny, true, item
		}
		switch {
		case kind == "singleton":
			d.awaited = append(d.awaited, awaited{when: model.AfterAny, ownName: true})
			continue
		case !known || strings.ContainsAny(ids, "?+"):
			return errors.New("a job can wait only until all of some earlier jobs have started or ended; use after, afterok, afternotok or afterany")
		}
		for id := range strings.SplitSeq(ids, ":") {
			if err := d.awaitID(when, id); err != nil {
				return err
			}
		}
	}
	return nil
}

// settleAfter turns names and tasks into ids. With no list of jobs it says that it could not.
func (d *draft) settleAfter(list JobList) error {
	if len(d.awaited) > model.MaxDependencies {
		return fmt.Errorf("the job waits for over %d others; make an array of those, and wait for that", model.MaxDependencies)
	}
	var jobs []api.Job
	if list != nil && slices.ContainsFunc(d.awaited, awaited.needsList) {
		var err error
		if jobs, err = list(); err != nil {
			return fmt.Errorf("cannot look up the jobs to wait for: %w", err)
		}
	}
	seen := map[model.Dependency]bool{}
	for _, a := range d.awaited {
		if a.needsList() && list == nil {
			d.warn("jobs that are awaited by name or as tasks are looked up only on submission")
			continue
		}
		ids, err := a.find(jobs, d.from.User, d.Name)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if dependency := (model.Dependency{Job: id, When: a.when}); !seen[dependency] {
				seen[dependency], d.After = true, append(d.After, dependency)
			}
		}
	}
	return nil
}

func (a awaited) needsList() bool { return a.id == 0 || a.task != nil }

func (a awaited) find(jobs []api.Job, owner, ownName string) (ids []model.JobID, err error) {
	if !a.needsList() {
		return []model.JobID{a.id}, nil
	}
	for _, job := range jobs {
		if a.matches(job, owner, ownName) {
			ids = append(ids, job.ID)
		}
	}
	switch {
	case len(ids) == 0 && a.task != nil:
		return nil, fmt.Errorf("task %d of job %d is not a job yet, or no longer; wait for the whole array", *a.task, a.id)
	case len(ids) == 0 && a.latest:
		return nil, fmt.Errorf("you have no job named %q to wait for; submit that first", a.name)
	case a.latest && !strings.Contains(a.name, "*"):
		return []model.JobID{slices.Max(ids)}, nil
	}
	return ids, nil
}

func (a awaited) matches(job api.Job, owner, ownName string) bool {
	if a.task != nil {
		return job.Task != nil && job.Task.Series == a.id && job.Task.Index == *a.task
	}
	// An array stands for its tasks. A recurring job never ends, and so its runs stand for it.
	if job.Owner != owner || job.Task != nil && job.Task.Count > 0 || job.Tasks != nil && job.Tasks.Every.Text != "" || job.Over() && !a.latest {
		return false
	}
	if a.ownName {
		return job.Name == ownName
	}
	matched, _ := path.Match(a.name, job.Name) // What is no pattern is a plain name.
	return matched || a.name == job.Name
}
