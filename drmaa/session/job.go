package session

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/batch"
)

const (
	homeMark  = "$drmaa_hd_ph$"
	workMark  = "$drmaa_wd_ph$"
	indexMark = "$drmaa_incr_ph$"
)

var hostPrefix = regexp.MustCompile(`^[\w.-]*:`)

// submission makes one job of a template. index is empty unless that is one of a bulk.
func (a attributes) submission(from batch.Submitter, index string, jobs batch.JobList) (api.Submission, error) {
	if err := a.checkComplete(from, index); err != nil {
		return api.Submission{}, err
	}
	expand := func(text string) string {
		return strings.NewReplacer(homeMark, from.Home, workMark, from.Dir, indexMark, index).Replace(text)
	}
	path := func(name string) string { return expand(hostPrefix.ReplaceAllString(a.one(name), "")) }
	from.Dir = under(from.Dir, expand(a.one(workDir)))
	t := batch.Template{
		Input: path(inputPath), Output: path(outputPath), Error: path(errorPath), Joined: a.one(joinFiles) == "y",
		Env: map[string]string{}, Options: a.options(from.Now, expand),
	}
	for _, variable := range a[variables] {
		name, value, _ := strings.Cut(variable, "=")
		t.Env[name] = value
	}
	if index != "" {
		t.Env["LULL_TASK_ID"] = index
	}
	program, err := findProgram(expand(a.one(command)), from, cmp.Or(t.Env["PATH"], from.Env["PATH"], "/usr/bin:/bin"))
	if err != nil {
		return api.Submission{}, err
	}
	t.Args = []string{program}
	for _, arg := range a[arguments] {
		t.Args = append(t.Args, expand(arg))
	}
	job, err := t.Prepare(from, jobs)
	if err != nil {
		return api.Submission{}, InvalidValue.Errorf("cannot submit the job: %w", err)
	}
	if job.Queue = a.one(category); job.Key != "" && index != "" {
		job.Key += "." + index
	}
	if api.Temporary(job.Obstacle) {
		return api.Submission{}, job.Obstacle
	} else if err := cmp.Or(job.Obstacle, job.ValidateTerms()); err != nil {
		return api.Submission{}, Denied.Errorf("cannot submit the job: %w", err)
	}
	return job.Submission, nil
}

func (a attributes) checkComplete(from batch.Submitter, index string) error {
	if a.one(command) == "" {
		return InvalidValue.Errorf("cannot submit the job: there is nothing to run; set %s", command)
	}
	for _, name := range []string{command, arguments, jobName, workDir, inputPath, outputPath, errorPath} {
		switch value := a.one(name); {
		case index == "" && strings.Contains(value, indexMark):
			return InvalidValue.Errorf("cannot submit the job: %s has %s, and a single job has no index; use drmaa_run_bulk_jobs", name, indexMark)
		case from.Home == "" && strings.Contains(value, homeMark):
			return InvalidValue.Errorf("cannot submit the job: %s has %s, and your home is unknown; set HOME", name, homeMark)
		}
	}
	return nil
}

// options gives those of "lull submit" for attributes that Set has checked. The native ones come last, and so count most.
func (a attributes) options(now time.Time, expand func(string) string) []batch.Option {
	options := []batch.Option{{Name: "name", Value: expand(a.one(jobName))}}
	if a.one(initialState) == "drmaa_hold" {
		options = append(options, batch.Option{Name: "hold", Value: "true"})
	}
	if start, _ := parseStart(a.one(startTime), now); start.After(now) {
		options = append(options, batch.Option{Name: "begin", Value: start.Format(time.RFC3339)})
	}
	var limits []time.Duration
	for _, text := range slices.Concat(a[clockLimit], a[durationLimit]) {
		limit, _ := parseLimit(text)
		limits = append(limits, limit)
	}
	if limits != nil {
		options = append(options, batch.Option{Name: "time", Value: fmt.Sprintf("%.0fs", slices.Min(limits).Seconds())})
	}
	given, _ := nativeOptions(a.one(native))
	return append(options, given...)
}

// findProgram goes by the job's PATH and directory, which need not be this process's. Grid Engine
// takes a bare name for a file in that directory, so programs written for it do too.
func findProgram(name string, from batch.Submitter, searchPath string) (string, error) {
	dir := from.Dir
	if strings.Contains(name, "/") {
		return under(dir, name), nil
	} else if from.Resolve != nil {
		return name, nil // This machine's programs are not the cluster's.
	}
	for _, place := range append(filepath.SplitList(searchPath), dir) {
		if program, err := exec.LookPath(under(under(dir, place), name)); err == nil {
			return program, nil
		}
	}
	return "", Denied.Errorf("cannot submit the job: no program %.200q is on its PATH or in %s; give its path in %s, and its arguments in %s",
		name, dir, command, arguments)
}

// under does not clean the path, which would cancel a ".." against a name that may be a link.
func under(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(dir+"/"+path, "/")
}
