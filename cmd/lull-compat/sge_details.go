package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lull/api"
)

// findUnfinished gives the jobs of an id, or of a name that may have wildcards.
func (p *program) findUnfinished(ctx context.Context, text string) ([]api.Job, error) {
	if isName(text) {
		return p.submitted(ctx, func(job api.Job) bool { return !job.Over() && matchesAny([]string{text}, job.Name) })
	}
	ref, err := parseRef(text)
	if err != nil {
		return nil, err
	}
	jobs, err := p.resolve(ctx, ref)
	if errors.Is(err, errUnknown) {
		return nil, nil
	}
	return slices.DeleteFunc(jobs, api.Job.Over), err
}

// gridEngineDetails fails only if none of the jobs exists, and as XML not even then.
func (p *program) gridEngineDetails(ctx context.Context, line commandLine) error {
	var jobs []api.Job
	for _, text := range line.list("j") {
		found, err := p.findUnfinished(ctx, text)
		if err != nil {
			return err
		}
		jobs = append(jobs, found...)
	}
	var elements []element
	switch {
	case len(jobs) == 0 && line.has("xml"):
		for _, text := range line.list("j") {
			elements = append(elements, leaf("ST_name", text))
		}
		p.printGridEngineXML(branch("unknown_jobs", elements...), `"`)
	case len(jobs) == 0:
		p.status = 1
		p.tell("Following jobs do not exist: ")
		p.tell("%s", strings.Join(line.list("j"), ", "))
	case line.has("xml"):
		for _, job := range jobs {
			elements = append(elements, detailsElement(job))
		}
		p.printGridEngineXML(branch("detailed_job_info", branch("djob_info", elements...)), `"`)
	default:
		for _, job := range jobs {
			p.printf("%s\n", strings.Repeat("=", 62))
			for _, a := range details(job).attributes {
				p.printf("%-27s %s\n", a.name+":", a.text())
			}
		}
	}
	return nil
}

func resources(job api.Job) (list []attribute) {
	if job.Request.TimeLimitSeconds > 0 {
		list = append(list, attribute{"h_rt", int64(job.Request.TimeLimitSeconds)})
	}
	if job.Request.MemPerRank > 0 {
		list = append(list, attribute{"h_vmem", job.Request.MemPerRank / int64(max(job.Request.Threads, 1))})
	}
	return list
}

func resourceList(job api.Job) string {
	var list []string
	for _, resource := range resources(job) {
		list = append(list, resource.name+"="+resource.text())
	}
	return strings.Join(list, ",")
}

func details(job api.Job) (r record) {
	r.add("job_number", number(job))
	r.add("submission_time", job.Submitted)
	r.add("owner", job.Owner)
	r.add("sge_o_workdir", job.WorkDir)
	r.add("execution_time", job.Begin)
	if job.ErrorOutput == "" {
		r.add("merge", "y")
	} else {
		r.add("stderr_path_list", "NONE:NONE:"+job.ErrorOutput)
	}
	r.add("hard resource_list", resourceList(job))
	r.add("job_name", job.Name)
	r.add("stdout_path_list", "NONE:NONE:"+job.Output)
	r.add("priority", job.Request.Priority)
	r.add("hard_queue_list", job.Queue)
	var predecessors []string
	for _, d := range job.After {
		predecessors = append(predecessors, fmt.Sprint(d.Job))
	}
	r.add("jid_predecessor_list", strings.Join(predecessors, ","))
	if isArray(job) {
		r.add("job-array tasks", submittedRange(job.Tasks.Array))
	} else if !job.Started.IsZero() {
		r.add("usage         1", fmt.Sprintf("wallclock=%s, maxvmem=%s", clock(job.RunSeconds), gridEngineSize(job.PeakBytes)))
	}
	r.add("scheduling info", job.Reason)
	return r
}

func detailsElement(job api.Job) element {
	path := func(name, path string) element { return branch(name, branch("path_list", leaf("PN_path", path))) }
	var requests []element
	for _, resource := range resources(job) {
		requests = append(requests, branch("qstat_l_requests", leaf("CE_name", resource.name), leaf("CE_stringval", resource.value)))
	}
	fields := []element{
		leaf("JB_job_number", number(job)), leaf("JB_submission_time", job.Submitted.Unix()), leaf("JB_owner", job.Owner),
		leaf("JB_merge_stderr", job.ErrorOutput == ""), leaf("JB_job_name", job.Name), path("JB_stdout_path_list", job.Output),
		branch("JB_hard_resource_list", requests...), leaf("JB_cwd", job.WorkDir), leaf("JB_priority", 1024+job.Request.Priority),
	}
	if job.ErrorOutput != "" {
		fields = append(fields, path("JB_stderr_path_list", job.ErrorOutput))
	}
	if isArray(job) {
		var ranges []element
		for _, span := range job.Tasks.Array.Spans {
			ranges = append(ranges, branch("task_id_range", leaf("RN_min", span.First), leaf("RN_max", span.Last), leaf("RN_step", span.Step)))
		}
		fields = append(fields, branch("JB_ja_structure", ranges...))
	}
	return branch("element", fields...)
}
