package session

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"lull/api"
	"lull/model"
)

func TestATemplateBecomesJobs(t *testing.T) {
	s, c := begin(t)
	home, _ := os.Getwd()
	for _, dir := range []string{"case3", "case5"} {
		expect(t, "mkdir", os.Mkdir(dir, 0o700), Success)
		expect(t, "writing", os.WriteFile(dir+"/solve", nil, 0o700), Success)
	}
	made := template(t, command, "solve", workDir, homeMark+"/case"+indexMark, inputPath, "desk1:"+workMark+"/in", outputPath, ":100%."+indexMark,
		errorPath, homeMark+"/errors", jobName, "sweep", initialState, "drmaa_hold", clockLimit, "1:00:00", durationLimit, "90:00",
		startTime, time.Now().Add(48*time.Hour).Format("2006/01/02 15:04 -07:00"), native, `--threads=2 --rerun --needs 'mem >= 1G'`, category, "long")
	expect(t, "arguments", made.SetVector(arguments, []string{"a b", "", indexMark}), Success)
	expect(t, "variables", made.SetVector(variables, []string{"A=x=y", "DISPLAY=:1"}), Success)
	ids, err := s.RunBulk(made, map[string]string{"HOME": home, "A": "old", "SSH_TTY": "1", "LULL_JOB_ID": "9"}, 3, 6, 2)
	expect(t, "submitting", err, Success)

	job := c.submitted[number(ids[1])-1]
	text := strings.ReplaceAll(fmt.Sprintf("%s %s %s %s %q %s", job.WorkDir, job.Launch.Input, job.Output, job.ErrorOutput, job.Launch.Args, job.Launch.Env), home, "~")
	equal(t, "the second job", text, `~/case5 ~/case5/in ~/case5/100%.5 ~/errors ["~/case5/solve" "a b" "" "5"] [A=x=y DISPLAY=:1 HOME=~ LULL_TASK_ID=5]`)
	r := job.Request
	equal(t, "its terms", []any{len(ids), job.Name, job.Queue, job.Hold, job.Append, job.Begin.IsZero(), r.TimeLimitSeconds, r.Threads, r.Rerun, r.Needs},
		"[2 sweep long true true false 3600 2 true mem >= 1G]")
}

func TestOutputFiles(t *testing.T) {
	for want, pairs := range map[string][]string{
		"|":                          {},
		"out|lull-7.err":             {outputPath, ":out"},
		"out|":                       {outputPath, ":out", errorPath, ":err", joinFiles, "y"},
		"|err":                       {errorPath, ":err"},
		"same|":                      {outputPath, ":same", errorPath, ":same"},
		"lull-7.out|lull-7.err":      {outputPath, ":.", errorPath, ":" + workMark},
		"a:b|/dev/null":              {outputPath, ":a:b", errorPath, ":/dev/null"},
		"native|the template's own%": {outputPath, ":out", errorPath, "the template's own%", native, "--output native"},
	} {
		s, c := begin(t)
		runBulk(t, s, 1, pairs...)
		job := model.Job{Output: c.submitted[0].Output, ErrorOutput: c.submitted[0].ErrorOutput}
		if c.submitted[0].Numbered {
			job = job.Numbered(7)
		}
		equal(t, fmt.Sprint(pairs), strings.ReplaceAll(job.Output+"|"+job.ErrorOutput, c.submitted[0].WorkDir+"/", ""), want)
	}
}

func TestBadAttributesAreRefusedAndLeaveTheOldValue(t *testing.T) {
	for _, c := range []struct {
		name, value, says string
		code              Code
	}{
		{"drmaa_jobname", "x", "drmaa_job_name", InvalidArgument},
		{"drmaa_transfer_files", "o", "shared directory", InvalidArgument},
		{"drmaa_wct_slimit", "1", clockLimit, InvalidArgument},
		{arguments, "x", "vector", InvalidArgument},
		{joinFiles, "yes", "y or n", InvalidValue},
		{jobName, strings.Repeat("x", api.MaxNameBytes+1), "too long", InvalidValue},
		{clockLimit, "", "python3-drmaa", InvalidFormat},
		{clockLimit, "2h", "SECONDS", InvalidFormat},
		{clockLimit, "999999:00:00", "ten years", InvalidFormat},
		{startTime, "2027/02/30 10:00", "hh:mm", InvalidFormat},
		{native, "--thread-s 2", "--threads", InvalidValue},
		{native, "-l h_vmem=1G", "lull submit", InvalidValue},
		{native, "--needs mem > 1G", "quotes", InvalidValue},
		{native, "--array 1-3", "bulk", InvalidValue},
	} {
		made := new(Template)
		err := made.Set(c.name, c.value)
		expect(t, c.name+"="+c.value, err, c.code)
		if kept, _ := made.Get(c.name); kept != "" || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s=%s: kept %q, and said: %v", c.name, c.value, kept, err)
		}
	}
	expect(t, "a variable", new(Template).SetVector(variables, []string{"A"}), InvalidFormat)
}

func TestAFailedCallLeavesNoJob(t *testing.T) {
	s, c := begin(t)
	for code, pairs := range map[Code][][]string{
		InvalidValue: {{command, ""}, {outputPath, ":" + indexMark}, {native, "--mem lots"}},
		Denied:       {{command, "no-such-program"}, {command, "./none"}, {workDir, "none"}, {outputPath, ":none/out"}},
	} {
		for _, pair := range pairs {
			_, err := s.Run(template(t, pair...), env())
			expect(t, fmt.Sprint(pair), err, code)
		}
	}
	for span, code := range map[[3]int]Code{{0, 1, 1}: InvalidArgument, {2, 1, 1}: InvalidArgument, {1, 2, 0}: InvalidArgument, {1, 1<<31 - 1, 1}: Denied} {
		_, err := s.RunBulk(template(t), env(), span[0], span[1], span[2])
		expect(t, fmt.Sprint(span), err, code)
	}
	equal(t, "jobs", len(c.jobs), 0)
	c.room = 2 * api.MaxBulkJobs
	_, err := s.RunBulk(template(t), env(), 1, 4*api.MaxBulkJobs, 1)
	expect(t, "a bulk that fails midway", err, Denied)
	left, _ := c.Jobs(t.Context(), false)
	equal(t, "jobs submitted, and left", []int{len(c.jobs), len(left)}, []int{c.room, 0})
}

func TestStartTimes(t *testing.T) {
	now := time.Date(2027, 3, 30, 12, 0, 30, 0, time.UTC)
	for text, want := range map[string]string{
		"13:00": "2027-03-30 13:00:00", "12:00": "2027-03-30 12:00:00", "12:00:10": "2027-03-31 12:00:10", "29 08:00": "2027-04-29 08:00:00",
		"02/29 08:00": "2028-02-29 08:00:00", "26/12/31 23:59": "2026-12-31 23:59:00", "2030/09/03 16:47:27 -07:30": "2030-09-04 00:17:27",
		"13:00 +02:00": "2027-03-31 11:00:00", "24:00": "", "13/01 10:00": "", "2027/02/29 10:00": "", "noon": "",
	} {
		got := ""
		if start, err := parseStart(text, now); err == nil {
			got = start.UTC().Format(time.DateTime)
		}
		equal(t, text, got, want)
	}
}

func FuzzAttributes(f *testing.F) {
	for _, seed := range []string{"27/01/02 03:04:05 +06:00", "1:2:3", `--name "a é" --hold=0`} {
		f.Add(seed, uint8(10))
	}
	f.Fuzz(func(t *testing.T, value string, size uint8) {
		for _, name := range Attributes() {
			made := new(Template)
			err := made.Set(name, value)
			if got, _ := made.Get(name); err == nil && got != value || !slices.Contains([]Code{Success, InvalidFormat, InvalidValue}, CodeOf(err)) {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
		}
		if cut := Cut(value, int(size)); len(cut) > int(size) || !strings.HasPrefix(value, cut) || utf8.ValidString(value) && !utf8.ValidString(cut) {
			t.Errorf("cut to %d bytes: %q", size, cut)
		}
	})
}
