package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"lull/api"
	"lull/model"
)

// targets gives each job that the command line names, once. It reports the names that fit none.
func (p *program) targets(ctx context.Context, line commandLine, o order) (jobs []api.Job, err error) {
	operands, users := line.operands, line.list("u")
	if !slices.ContainsFunc(operands, func(operand string) bool { return strings.Contains(operand, "[") }) {
		operands = items(operands)
	}
	switch {
	case len(line.operands) == 0 && len(users) > 0:
		operands = []string{"all"}
	case len(operands) == 0 || line.has("u") && len(users) == 0:
		return nil, usageErrorf(`no job is named; see "%s --help"`, p.name)
	}
	var tasks model.Array
	if line.has("t") {
		if tasks, err = model.ParseArray(line.value("t")); err != nil {
			return nil, usageErrorf("%w", err)
		}
	}
	for _, operand := range operands {
		found, err := p.find(ctx, operand, users, tasks)
		if api.Temporary(err) {
			return nil, err
		} else if err != nil {
			p.failOn(operand, err, o)
		}
		jobs = append(jobs, found...)
	}
	return p.wholeArrays(ctx, jobs)
}

// find takes only jobs of the given users. With none, a name or "all" means the caller's.
func (p *program) find(ctx context.Context, operand string, users []string, tasks model.Array) (jobs []api.Job, err error) {
	var refs []ref
	all := strings.EqualFold(operand, "all")
	if isName(operand) {
		named, err := p.submitted(ctx, func(job api.Job) bool {
			return !job.Over() && (len(users) > 0 || job.Owner == p.user) && (all || matchesAny([]string{operand}, job.Name))
		})
		if err != nil {
			return nil, err
		}
		for _, job := range named {
			refs = append(refs, ref{id: job.ID})
		}
	} else if r, err := parseRef(operand); err != nil {
		return nil, err
	} else {
		refs = []ref{r}
	}
	for _, r := range refs {
		if r.tasks.Count() == 0 {
			r.tasks = tasks
		}
		found, err := p.resolve(ctx, r)
		if err != nil && !errors.Is(err, errUnknown) {
			return nil, err
		}
		// A range may well have tasks that are done.
		jobs = append(jobs, slices.DeleteFunc(found, func(job api.Job) bool {
			return len(users) > 0 && !matchesAny(users, job.Owner) || r.tasks.Count() > 1 && job.Over()
		})...)
	}
	if len(jobs) == 0 && !all {
		return nil, errUnknown
	}
	return jobs, nil
}

// wholeArrays drops repeats. It puts an array in place of its tasks if those are all that it has
// left and some are not jobs yet, since only the array can take an order for those.
func (p *program) wholeArrays(ctx context.Context, jobs []api.Job) (kept []api.Job, err error) {
	named, whole := map[string]bool{}, map[model.JobID]bool{}
	for _, job := range jobs {
		named[pbsName(job)] = true
	}
	for _, job := range jobs {
		if _, judged := whole[number(job)]; job.ID == 0 && !job.Over() && !judged {
			array, err := p.array(ctx, number(job))
			if err != nil {
				return nil, err
			}
			whole[array.ID] = true
			for task := range array.tasks() {
				whole[array.ID] = whole[array.ID] && (task.Over() || named[pbsName(task)])
			}
		}
	}
	seen := map[string]bool{}
	for _, job := range jobs {
		if whole[number(job)] {
			job = p.fetched[number(job)]
		}
		if !seen[pbsName(job)] {
			seen[pbsName(job)], kept = true, append(kept, job)
		}
	}
	return kept, nil
}
