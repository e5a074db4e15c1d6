package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/model"
)

// keepCompleted is how long Torque's qstat -f shows a finished job, with its exit status.
const keepCompleted = 5 * time.Minute

func checkPBSQstat(line commandLine) error {
	// These would pass for PBS's, but no one means them so.
	if line.has("s") && len(line.operands) == 1 && stateList.MatchString(line.operands[0]) || slices.Contains(line.list("u"), "*") {
		return errors.New("-s STATES and -u '*' are Grid Engine's, and the other options are not")
	}
	return checkJSONFormat(line)
}

func (p *program) pbsQstat(ctx context.Context, line commandLine) error {
	var chosen []api.Job
	operands := line.operands
	if len(operands) == 0 {
		operands = []string{"@" + server}
	}
	for _, operand := range operands {
		jobs, err := p.pbsSelect(ctx, line, operand)
		if api.Temporary(err) {
			return err
		}
		p.fail(p.pbsError(err, operand))
		chosen = append(chosen, jobs...)
	}
	jobs, err := p.pbsExpand(ctx, line, chosen)
	switch {
	case err != nil || len(chosen) == 0 && p.status != 0:
		return err
	case line.has("F"):
		var records []record
		for job := range jobs {
			records = append(records, p.jobRecord(job))
		}
		return p.printJSON("Jobs", records)
	case line.has("x") && !p.pro():
		var elements []element
		for job := range jobs {
			elements = append(elements, p.jobRecord(job).xml("Job", "Job_Id"))
		}
		p.printf("<?xml version=\"1.0\"?>\n")
		p.printTorqueXML(elements)
	case line.has("f"):
		for job := range jobs {
			p.printRecord(p.jobRecord(job), "Job Id: ", "    ")
		}
	case line.has("a", "i", "r", "n", "s", "u", "H"):
		p.printWideTable(jobs, line)
	default:
		p.printTable(jobs)
	}
	return nil
}

// pbsSelect gives the jobs of an id or a queue.
func (p *program) pbsSelect(ctx context.Context, line commandLine, operand string) ([]api.Job, error) {
	if isName(operand) {
		queue, users := beforeAt(operand), line.list("u")
		return p.submitted(ctx, func(job api.Job) bool {
			return p.pbsShows(line, job) && (queue == "" || queue == queueOf(job)) && (len(users) == 0 || matchesAny(users, job.Owner))
		})
	}
	ref, err := parseRef(operand)
	if err != nil {
		return nil, err
	}
	jobs, err := p.resolve(ctx, ref)
	if jobs = slices.DeleteFunc(jobs, func(job api.Job) bool { return !p.pbsShows(line, job) }); err == nil && len(jobs) == 0 {
		err = errFinished
	}
	return jobs, err
}

// pbsShows reports whether the job is unfinished, or the options ask for such a finished one.
func (p *program) pbsShows(line commandLine, job api.Job) bool {
	return !job.Over() || line.has("x", "H") || line.has("f") && !p.pro() && time.Since(job.Ended) < keepCompleted
}

// pbsExpand adds tasks under -t, and keeps the states that are asked for. An array may be too
// long to hold a record of each task.
func (p *program) pbsExpand(ctx context.Context, line commandLine, chosen []api.Job) (iter.Seq[api.Job], error) {
	arrays := map[model.JobID]array{}
	for _, job := range chosen {
		if isArray(job) && line.has("t") {
			var err error
			if arrays[job.ID], err = p.array(ctx, job.ID); err != nil {
				return nil, err
			}
		}
	}
	return func(yield func(api.Job) bool) {
		offer := func(job api.Job) bool { return !p.pbsWanted(line, job) || yield(job) }
		for _, job := range chosen {
			array, expanded := arrays[job.ID]
			if (!expanded || p.pro()) && !offer(job) {
				return
			} else if !expanded {
				continue
			}
			for task := range array.tasks() {
				if (p.pro() || p.pbsShows(line, task)) && !offer(task) {
					return
				}
			}
		}
	}, nil
}

func (p *program) pbsWanted(line commandLine, job api.Job) bool {
	switch state := p.pbsState(job); {
	case line.has("J") && !isArray(job) && !isTask(job):
		return false
	case line.has("H"):
		return job.Over()
	case line.has("i"):
		return strings.Contains("QHW", state)
	case line.has("r"):
		return strings.Contains("RBS", state)
	}
	return true
}

func (p *program) printTable(jobs iter.Seq[api.Job]) {
	heading := p.either(`Job ID                    Name             User            Time Use S Queue
------------------------- ---------------- --------------- -------- - -----
`, `Job id            Name             User              Time Use S Queue
----------------  ---------------- ----------------  -------- - -----
`)
	row := p.either("%s%-25s %-16.16s %-15.15s %8s %s %s\n", "%s%-17s %-16.16s %-17.16s %8s %s %s\n")
	for job := range jobs {
		used := "0"
		if !job.Started.IsZero() {
			used = clock(job.RunSeconds)
		}
		p.printf(row, heading, pbsName(job), cell(job.Name), cell(job.Owner), used, p.pbsState(job), cell(queueOf(job)))
		heading = ""
	}
}

func (p *program) printWideTable(jobs iter.Seq[api.Job], line commandLine) {
	heading := "\n" + server + `: 
                                                                                  Req'd       Req'd       Elap
Job ID                  Username    Queue    Jobname          SessID  NDS   TSK   Memory      Time    S   Time
----------------------- ----------- -------- ---------------- ------ ----- ------ --------- --------- - ---------
`
	for job := range jobs {
		memory, limit, elapsed := "--", "--", "--"
		if job.Request.MemPerRank > 0 {
			memory = fmt.Sprintf("%dmb", job.Request.MemPerRank*int64(job.Request.Ranks)>>20)
		}
		if job.Request.TimeLimitSeconds > 0 {
			limit = clock(job.Request.TimeLimitSeconds)
		}
		if !job.Started.IsZero() {
			elapsed = clock(job.RunSeconds)
		}
		p.printf("%s%-23s %-11.11s %-8.8s %-16.16s %6s %5d %6d %9s %9s %s %9s", heading, pbsName(job), cell(job.Owner), cell(queueOf(job)),
			cell(job.Name), "--", hostCount(job), cores(job), memory, limit, p.pbsState(job), elapsed)
		heading = ""
		margin := "\n   "
		if line.has("1") {
			margin = "   "
		}
		if line.has("n") {
			p.printf("%s%s", margin, cmp.Or(cell(p.execHost(job)), "--"))
		}
		if line.has("s") {
			p.printf("%s%s", margin, cmp.Or(model.Printable(job.Reason), "--"))
		}
		p.printf("\n")
	}
}
