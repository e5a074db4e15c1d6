package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/model"
)

// A row is a line of Grid Engine's tables: a job, a task, or the waiting tasks of an array.
type row struct {
	*api.Job
	state string
	tasks string
	// host is where its slots are, or some of them, if it has any.
	host  string
	slots int
	// master is set on the row of the part that runs the script.
	master bool
}

func gridEngineState(job api.Job) string {
	switch {
	case job.Over():
		return "z"
	case job.State == model.JobRunning, job.State == model.JobMoving:
		return "r"
	case job.State == model.JobParked && job.KeptParked:
		return "s"
	case job.State == model.JobSuspended, job.State == model.JobParked:
		return "S"
	case job.Held != "", len(job.After) > 0:
		return "hqw"
	}
	return "qw"
}

func newRow(job api.Job) row {
	if job.Tasks != nil && job.Farm == nil && !job.Over() {
		job.State = model.JobQueued // what runs of a series has rows of its own
	}
	r := row{Job: &job, state: gridEngineState(job), slots: cores(job), master: true}
	if isTask(job) {
		r.tasks = fmt.Sprint(job.Task.Index)
	} else if isArray(job) {
		r.tasks = gridEngineRanges(job.Tasks.Array)
	}
	if placed(job) && len(job.Parts) > 0 {
		r.host = job.Parts[0].Host
	}
	return r
}

func (r row) pending() bool { return strings.HasSuffix(r.state, "qw") }

// time is that of the start, or until then of the submission.
func (r row) time() time.Time {
	if r.pending() || r.Started.IsZero() {
		return r.Submitted.Local()
	}
	return r.Started.Local()
}

// priority maps the job's onto the range from 0 to 1.
func (r row) priority() float64 { return 0.5 + float64(r.Request.Priority)/(2*model.MaxPriority) }

func (r row) queue() string {
	if r.host == "" {
		return ""
	}
	return queueOf(*r.Job) + "@" + r.host
}

// lead gives the columns that all tables begin with.
func (r row) lead() string {
	return fmt.Sprintf("%7d %.5f %-10.10s %-12.12s %-5s %s", number(*r.Job), r.priority(), cell(r.Name), cell(r.Owner), r.state, r.time().Format("01/02/2006 15:04:05"))
}

func (r row) role() string { return wordFor(r.master, "MASTER", "SLAVE") }

// parts gives a row for each host of the job, or the row itself if it has none.
func (r row) parts() (rows []row) {
	if r.host == "" {
		return []row{r}
	}
	for i, part := range r.Parts {
		r.host, r.slots, r.master = part.Host, part.Ranks*r.Request.Threads, i == 0
		rows = append(rows, r)
	}
	return rows
}

func gridEngineRanges(a model.Array) string {
	var ranges []string
	for _, span := range a.Spans {
		switch span.Last {
		case span.First:
			ranges = append(ranges, fmt.Sprint(span.First))
		case span.First + span.Step:
			ranges = append(ranges, fmt.Sprintf("%d,%d", span.First, span.Last))
		default:
			ranges = append(ranges, fmt.Sprintf("%d-%d:%d", span.First, span.Last, span.Step))
		}
	}
	return strings.Join(ranges, ",")
}

// rows gives those of the jobs, with what has started first.
func (p *program) rows(ctx context.Context, jobs []api.Job, eachTask bool) (rows []row, err error) {
	for _, job := range jobs {
		if !isArray(job) || job.Over() {
			rows = append(rows, newRow(job))
			continue
		}
		array, err := p.array(ctx, job.ID)
		if err != nil {
			return nil, err
		}
		rows = append(rows, array.rows(eachTask)...)
	}
	waiting := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.pending() })
	return append(slices.DeleteFunc(rows, row.pending), waiting...), nil
}

func (a array) rows(eachTask bool) (rows []row) {
	rest := newRow(a.Job)
	var waiting model.Array
	for nth, index := range indices(a.Tasks.Array) {
		switch task := a.task(nth, index); {
		case task.Over():
		case gridEngineState(task) != rest.state:
			rows = append(rows, newRow(task))
		case eachTask:
			rest.tasks = fmt.Sprint(index)
			rows = append(rows, rest)
		default:
			waiting = extend(waiting, index)
		}
	}
	// An array whose last task has just ended is not over yet.
	if len(waiting.Spans) > 0 || len(rows) == 0 {
		rest.tasks = gridEngineRanges(waiting)
		rows = append(rows, rest)
	}
	return rows
}
