package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"lull/api"
	"lull/model"
)

// PBS's commands exit with the low byte of the server's error code.
const (
	pbsUnknownJob   = 15001 % 256
	pbsUnauthorized = 15007 % 256
	proBadState     = 15016 % 256
	torqueBadState  = 15018 % 256
	proFinishedJob  = 15139 % 256
)

// pbsError words a failure on one job as PBS does. Torque forgets a job that has finished.
func (p *program) pbsError(err error, id string) error {
	switch {
	case errors.Is(err, errFinished) && p.pro():
		return statusError{fmt.Errorf(`%s Job has finished, use "qstat -x" to see how`, id), proFinishedJob}
	case errors.Is(err, errFinished), errors.Is(err, errUnknown):
		return statusError{fmt.Errorf("%s %s", p.either("Unknown Job Id Error", "Unknown Job Id"), id), pbsUnknownJob}
	case refusedWith(err, http.StatusForbidden):
		return statusError{fmt.Errorf("%s %s: %w", "Unauthorized Request", id, err), pbsUnauthorized}
	case refusedWith(err, http.StatusConflict):
		status := torqueBadState
		if p.pro() {
			status = proBadState
		}
		return statusError{fmt.Errorf("%s %s: %w", "Request invalid for state of job", id, err), status}
	}
	return err
}

func (p *program) pro() bool { return p.flavour == model.PBSPro }

// either picks the word of this flavour of PBS.
func (p *program) either(torque, pro string) string { return wordFor(p.pro(), pro, torque) }

func (p *program) pbsState(job api.Job) string {
	switch {
	case job.Over() && isTask(job):
		return p.either("C", "X")
	case job.Over():
		return p.either("C", "F")
	case job.Held != "" && !placed(job), len(job.After) > 0:
		return "H"
	case isArray(job) && !job.Started.IsZero():
		return p.either("R", "B")
	case job.State == model.JobRunning, job.State == model.JobMoving:
		return "R"
	case job.State == model.JobSuspended, job.State == model.JobParked:
		return "S"
	case !job.Begin.IsZero(), job.Tasks != nil && job.Tasks.Every.Text != "":
		return "W"
	}
	return "Q"
}

// pbsExitStatus is never 0 for a job that did not succeed. PBS gives 271 for one that it killed,
// and less than 0 for one that it could not run.
func pbsExitStatus(job api.Job) int {
	switch {
	case job.State == model.JobCancelled:
		return 271
	case job.ExitCode != nil && (*job.ExitCode != 0 || job.State == model.JobDone):
		return *job.ExitCode
	case job.State == model.JobDone && isArray(job):
		return 0
	case isArray(job):
		return 1
	}
	return -1
}

func hostCount(job api.Job) int {
	if job.Farm == nil {
		return cmp.Or(len(job.Parts), job.Request.Hosts, 1)
	}
	hosts := map[string]bool{}
	for _, worker := range job.Parts {
		hosts[worker.Host] = true
	}
	return max(len(hosts), 1)
}

func (p *program) execHost(job api.Job) string {
	if !placed(job) && !job.Over() {
		return ""
	}
	var hosts []string
	for _, part := range job.Parts {
		switch count := part.Ranks * job.Request.Threads; {
		case part.Host == "":
		case count == 1:
			hosts = append(hosts, part.Host+"/0")
		default:
			hosts = append(hosts, part.Host+p.either(fmt.Sprintf("/0-%d", count-1), fmt.Sprintf("/0*%d", count)))
		}
	}
	return strings.Join(hosts, "+")
}

func (p *program) jobRecord(job api.Job) record {
	r := record{name: pbsName(job)}
	r.add("Job_Name", job.Name)
	r.add("Job_Owner", job.Owner+"@"+server)
	if !job.Started.IsZero() {
		r.add("resources_used.mem", kilobytes(job.PeakBytes))
		r.add("resources_used.walltime", clock(job.RunSeconds))
	}
	r.add("job_state", p.pbsState(job))
	r.add("queue", queueOf(job))
	r.add("server", server)
	r.add("ctime", job.Submitted)
	r.add("depend", depend(job))
	r.add("Error_Path", server+":"+cmp.Or(job.ErrorOutput, job.Output))
	r.add("exec_host", p.execHost(job))
	r.add("Execution_Time", job.Begin)
	r.add("Hold_Types", holdTypes(job))
	r.add("Join_Path", wordFor(job.ErrorOutput == "", "oe", "n"))
	r.add("Output_Path", server+":"+job.Output)
	r.add("Priority", job.Request.Priority)
	r.add("qtime", job.Submitted)
	r.add("Rerunable", wordFor(job.Request.Rerun, "True", "False"))
	if job.Request.MemPerRank > 0 {
		r.add("Resource_List.mem", kilobytes(job.Request.MemPerRank*int64(job.Request.Ranks)))
	}
	r.add("Resource_List.ncpus", cores(job))
	r.add("Resource_List.nodect", hostCount(job))
	if job.Request.TimeLimitSeconds > 0 {
		r.add("Resource_List.walltime", clock(job.Request.TimeLimitSeconds))
	}
	r.add("Variable_List", "PBS_O_WORKDIR="+job.WorkDir)
	r.add("euser", job.Owner)
	r.add("comment", job.Reason)
	r.add(p.either("start_time", "stime"), job.Started)
	if job.Over() {
		r.add(p.either("exit_status", "Exit_status"), pbsExitStatus(job))
		if job.ID != 0 {
			r.add(p.either("comp_time", "obittime"), job.Ended)
		}
	}
	if isArray(job) {
		r.add(p.either("job_array_request", "array_indices_submitted"), job.Tasks.Array.String())
	} else if isTask(job) {
		r.add(p.either("job_array_id", "array_index"), job.Task.Index)
	}
	return r
}

func depend(job api.Job) string {
	kinds := map[model.Condition]string{model.AfterOK: "afterok", model.AfterFail: "afternotok", model.AfterAny: "afterany", model.AfterStart: "after"}
	var list []string
	for _, d := range job.After {
		list = append(list, fmt.Sprintf("%s:%d.%s", kinds[d.When], d.Job, server))
	}
	return strings.Join(list, ",")
}

func holdTypes(job api.Job) (types string) {
	if job.Held != "" {
		types = "u"
	}
	if len(job.After) > 0 {
		types += "s"
	}
	return cmp.Or(types, "n")
}
