//go:build system && slow

package dialects

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"lull/batch"
	"lull/lab"
	"lull/model"
	"lull/model/dialect"
)

// An original is a batch system, and how to ask it what it made of a script.
type original struct {
	prefix string
	// start starts it, submit takes a script's name, and idle succeeds when no job is left. All are shell.
	start, submit, idle, logs string
	// inTurn runs one job at a time, so that each has the choice of every host.
	inTurn bool
	// probe runs in a job, and prints its id, array, index, hosts, cores, seconds and bytes as variables.
	probe string
	// samples are directives without their prefix, where RUN is the working directory.
	// The original must refuse just those that Lull refuses.
	samples []string
	// own matches its variables. Lull may lack those that match lacking, and the original those that match extra.
	own, lacking, extra *regexp.Regexp
}

// report is the body of every sample. It writes down what the job sees.
const report = `
{
	env
	echo "start=$(pwd -P)"
	echo "output=$(readlink /proc/$$/fd/8)"
	echo "error=$(readlink /proc/$$/fd/9)"
	echo "input=$(readlink /proc/$$/fd/0)"
	echo "kept=$(cat "$(readlink /proc/$$/fd/8)")"
	echo "shell=$(basename "$(readlink /proc/$$/exe)")"
	PROBE
} 8>&1 9>&2 >"$(mktemp REPORTS/XXXXXX)"
`

func (o original) compare(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	run := filepath.Join(home, "run")
	must(t, os.MkdirAll(run+"/logs", 0o755), os.WriteFile(run+"/in", nil, 0o644))
	for _, old := range []string{"old1", "old2"} {
		must(t, os.WriteFile(filepath.Join(run, old), []byte("earlier"), 0o644))
	}
	script := o.start
	for i, sample := range o.samples {
		reports := fmt.Sprintf("%s/reports/%d", home, i)
		text := "#!/bin/sh\n" + o.prefix + " " + strings.ReplaceAll(sample, "RUN", run) + "\n" + strings.NewReplacer("PROBE", o.probe, "REPORTS", reports).Replace(report)
		must(t, os.MkdirAll(reports, 0o755), os.WriteFile(fmt.Sprintf("%s/job%d.sh", run, i), []byte(text), 0o644))
		script += fmt.Sprintf("\nas_user '%s job%d.sh >%s.answer 2>&1' || true", o.submit, i, reports)
		if o.inTurn || i == len(o.samples)-1 {
			script += "\nuntil_ok '" + o.idle + "'"
		}
	}
	runOnMachine(t, home, "trap 'tail -n 30 "+o.logs+"' EXIT\n"+script)
	from := batch.Submitter{
		User: lab.Modeller, Home: home, Host: "alpha", Dir: run, Now: time.Now(),
		Env: map[string]string{"SEA": "north", "HOME": home, "LOGNAME": lab.Modeller, "SHELL": "/bin/bash", "MAIL": "/var/mail/modeller", "PATH": path},
	}
	for i, sample := range o.samples {
		t.Run(sample, func(t *testing.T) {
			job, refusal := batch.Prepare(batch.Order{Args: []string{fmt.Sprintf("%s/job%d.sh", run, i)}}, from)
			reports, _ := filepath.Glob(fmt.Sprintf("%s/reports/%d/*", home, i))
			tasks := max(job.Array.Count(), 1)
			if refusal = cmp.Or(refusal, job.Obstacle); refusal != nil {
				tasks = 0
			}
			if len(reports) != tasks {
				answer, _ := os.ReadFile(fmt.Sprintf("%s/reports/%d.answer", home, i))
				t.Fatalf("it ran %d tasks and said %q; Lull would run %d and says %v", len(reports), answer, tasks, refusal)
			}
			for _, file := range reports {
				theirs := readVariables(t, file)
				o.compareTask(t, theirs, lullsView(t, job, home, theirs))
			}
		})
	}
}

func (o original) compareTask(t *testing.T, theirs, ours map[string]string) {
	names := slices.Concat(slices.Collect(maps.Keys(theirs)), slices.Collect(maps.Keys(ours)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		_, known := ours[name]
		compared := o.own.MatchString(name) || slices.Contains([]string{"SEA", "A", "B"}, name) || known && name == strings.ToLower(name)
		excused := !known && o.lacking.MatchString(name) || theirs[name] == "" && o.extra.MatchString(name)
		if compared && !excused && theirs[name] != ours[name] {
			t.Errorf("%s is %q there, and %q in Lull", name, theirs[name], ours[name])
		}
	}
}

// lullsView gives what the same task would report under Lull, with the same ids and on three such hosts.
func lullsView(t *testing.T, submitted batch.Job, home string, theirs map[string]string) map[string]string {
	number := func(name string) int {
		n, _ := strconv.Atoi(theirs[name])
		return n
	}
	request := submitted.Request.Model()
	job := model.Job{
		Name: submitted.Name, Dialect: submitted.Dialect, Queue: submitted.Queue, Request: request, Output: submitted.Output, ErrorOutput: submitted.ErrorOutput,
		Owner: model.Owner{Name: lab.Modeller, UID: 1000, GID: 1000, Home: home}, WorkDir: model.Directory{Path: submitted.WorkDir},
	}
	if array := submitted.Array; array.Count() > 0 {
		span := model.Span{First: array.Index(0), Last: array.Index(array.Count() - 1), Step: array.Spans[0].Step}
		job.Task = &model.Task{Series: model.JobID(number("array")), Index: number("index"), Of: span, Count: array.Count()}
	}
	if !submitted.Numbered {
		job.Output, job.ErrorOutput = model.Literal(job.Output), model.Literal(job.ErrorOutput)
	}
	job = job.Numbered(model.JobID(number("id")))
	fit := request.RanksThatFit(model.Room{Cores: 8, MemBytes: 1 << 40})
	for _, ranks := range request.Split([]int{fit, fit, fit}) {
		job.Parts = append(job.Parts, model.Part{Ranks: ranks})
	}
	hosts := strings.Fields(theirs["hosts"])
	if len(hosts) != len(job.Parts) {
		t.Fatalf("it has the hosts %q there, and %d in Lull", hosts, len(job.Parts))
	}
	interpreter, _, _ := strings.Cut(string(submitted.Launch.Script), "\n")
	view := map[string]string{
		"start": cmp.Or(submitted.Launch.StartDir, submitted.WorkDir), "input": cmp.Or(submitted.Launch.Input, os.DevNull),
		"output": job.Output, "error": cmp.Or(job.ErrorOutput, job.Output), "kept": "",
		"shell":   map[string]string{"#!/bin/sh": "dash", "#!/bin/bash": "bash"}[interpreter],
		"seconds": fmt.Sprint(int(request.TimeLimit.Seconds())), "cores": fmt.Sprint(request.Cores()),
		"bytes": fmt.Sprint(request.MemPerRank * int64(request.Ranks)),
	}
	if submitted.Append && strings.HasPrefix(filepath.Base(job.Output), "old") {
		view["kept"] = "earlier"
	}
	for _, variable := range submitted.Launch.Env {
		name, value, _ := strings.Cut(string(variable), "=")
		view[name] = value
	}
	variables, files := dialect.Surroundings(job, hosts)
	maps.Copy(view, variables)
	if theirs["PE"] != "" {
		view["hostfile"] = strings.TrimSpace(string(files[view["PE_HOSTFILE"]]))
	}
	return view
}

func readVariables(t *testing.T, file string) map[string]string {
	text, err := os.ReadFile(file)
	must(t, err)
	variables := map[string]string{}
	for line := range strings.SplitSeq(string(text), "\n") {
		name, value, _ := strings.Cut(line, "=")
		variables[name] = value
	}
	return variables
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := cmp.Or(errs...); err != nil {
		t.Fatal(err)
	}
}
