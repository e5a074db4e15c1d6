package main

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lull/api"
	"lull/model"
)

func TestTheFlavourFollowsTheFirstHintThatSettlesIt(t *testing.T) {
	const torque, pro, gridEngine = "Job ID  ", "Job id  ", "job-ID  "
	s := newSite(t)
	siteSays := func(text string) { s.must(os.WriteFile(filepath.Join(s.dir, "compat"), []byte(text), 0o600)) }
	s.mentions("qstat", torque)
	siteSays("\ufeffSGE\r\n\r\n")
	s.mentions("qstat", gridEngine)
	s.mentions("qstat 41", torque)
	siteSays("pbspro")
	s.mentions("pbs: qstat", pro)
	s.jobs[0].Dialect = model.GridEngine
	s.mentions("qstat", gridEngine)
	s.mentions("qstat -q long", gridEngine)
	s.jobs[1].Dialect, s.jobs[4].Dialect = model.Torque, model.GridEngine
	s.mentions("qstat", pro)
	s.mentions("torque: qstat", torque)
	s.env["LULL_COMPAT"] = "sge"
	s.mentions("qstat", gridEngine)
	s.prints("qhold 41", "")
	s.mentions("qhold 42", "modified hold")
	s.env["PBS_JOBID"] = "41.lull"
	s.mentions("qstat", pro)
	s.mentions("qstat -s r", gridEngine)

	s.fails("slurm: qstat", 2, `LULL_COMPAT says "slurm"`)
	siteSays("lsf")
	s.fails("qstat", 2, "compat says")
}

func TestBadUsageIsOneClearLine(t *testing.T) {
	s := newSite(t)
	for line, want := range map[string]string{
		"qstat -zork":     `qstat: the option -zork is unknown here; see "qstat --help"`,
		"qstat -xml -ext": "-ext is unknown",
		"qstat -xml -a":   "-a is unknown",
		"qstat -xml 41":   `"41" belongs to no option`,
		"qstat -u":        "-u lacks its value",
		"qstat -g x":      "-g takes c, d or t",
		"qstat -f -F dsv": "-F takes only json",
		"qdel -y 41":      "-y is unknown",
		"qhost -F":        "-F is unknown",
		"pbsnodes -z":     "-z is unknown",
		"qsub -Y 1":       "-Y",
		"lull-compat":     "one of pbsnodes, qalter",
	} {
		if got := s.run(line); got.status != 2 || got.stdout != "" || strings.Count(got.stderr, "\n") != 1 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
	for name := range commands() {
		s.mentions("/usr/bin/lull-compat "+name+" --help", name+" [")
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "a b\u00a0<c>&'\"\x1b[2J\n9\u202e\uffff"
	s := newSite(t)
	s.jobs = []api.Job{queued(1, text, on(model.JobRunning, "desk1"), func(j *api.Job) { j.Queue, j.Reason, j.Output, j.WorkDir = text, text, text, text })}
	s.hosts = []api.Host{host("desk1", model.HostDrained, text)}
	for _, line := range []string{
		"qstat", "qstat -ans", "qstat -f", "qstat -x", "qstat -f -F json", "qstat -q", "qstat -Q", "qstat -Qf", "sge: qstat -r", "sge: qstat -f", "qstat -xml -r",
		"qstat -j 1", "qstat -j 1 -xml", "qhost -j", "qhost -j -xml", "pbsnodes", "pbsnodes -ln", "pbsnodes -x", "pbsnodes -F json",
	} {
		out := s.output(line)
		if strings.ContainsAny(out, "\x1b\u202e") || strings.Contains(out, "\n9") {
			t.Errorf("%s prints %q", line, out)
		}
		if strings.HasPrefix(out, "<") {
			s.must(xml.Unmarshal([]byte(out), new(struct{})))
		} else if strings.HasPrefix(out, "{") {
			s.must(json.Unmarshal([]byte(out), new(any)))
		}
	}
	s.columns("qstat", "R", 4)
	s.columns("qstat -a", "R", 9)
	s.columns("sge: qstat", "r 1", 4, 8)
	s.mentions("qstat -xml", `<JB_name>a b`+"\u00a0"+`&lt;c&gt;&amp;'"\x1b[2J\n9\u202e`)
}

func FuzzCommandLine(f *testing.F) {
	f.Add("-fu ada 41[3].lull -- 41.1-9:2 41[1,5-7]")
	f.Fuzz(func(t *testing.T, text string) {
		args := strings.Split(text, " ")
		for _, clustered := range []bool{true, false} {
			line, understood, err := grammar{options: "f xml u:", clustered: clustered}.parse(args)
			if err == nil && understood != len(args) || slices.ContainsFunc(line.operands, func(word string) bool { return !slices.Contains(args, word) }) {
				t.Errorf("got %+v of %d words", line, understood)
			}
		}
		for _, arg := range args {
			r, err := parseRef(arg)
			if err != nil || r.tasks.Count() > 1000 {
				continue
			}
			for nth, index := range indices(r.tasks) {
				if r.id < 1 || r.tasks.Position(index) != nth || r.tasks.Index(nth) != index {
					t.Errorf("%q: task %d of job %d is not number %d", arg, index, r.id, nth)
				}
			}
		}
	})
}
