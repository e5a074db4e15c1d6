package batch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"lull/api"
)

// expand reads a body as curl would send it, for ann, whose home has run/logs and a link to run.
func (d desk) expand(body string) (Job, error) {
	var s api.Submission
	if err := json.Unmarshal([]byte(body), &s); err != nil {
		return Job{}, err
	}
	return Expand(s, false, api.Account{User: "ann", Home: d.from.Home, Shell: "/bin/zsh"},
		func(q api.PathQuestion) (api.PathAnswer, error) { return ResolveHere(q), nil }, queue)
}

func TestAPlainSubmissionIsThatOfALoginAtHome(t *testing.T) {
	d := newDesk(t)
	if err := os.Symlink("run", d.from.Home+"/link"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SEA", "the server's")
	for body, want := range map[string]string{
		`{"command": ["sim", "-n"]}`: `sim ~  1x1 [] "" [HOME=~ LANG=C.UTF-8 LOGNAME=ann PATH=/usr/local/bin:/usr/bin:/bin SHELL=/bin/zsh USER=ann] 022`,
		`{"command": ["sim"], "work_dir": "link", "output": "logs/x", "env": {"A": "1,'2'", "LULL_TOKEN": "x"}}`:           `sim ~/run ~/run/logs/x 1x1 [] "" [A=1,'2' HOME=~ LANG=C.UTF-8 LOGNAME=ann PATH`,
		`{"script": "#SBATCH -n 4 -c 2 -D /\r\ntrue\r\n", "options": {"--Chdir": "~/run", "threads": 3, "after": [4, 5]}}`: `script ~/run ~/run/slurm-%j.out 4x3 [job 4 to succeed job 5 to succeed] "#!/bin/bash\n#SBATCH -n 4 -c 2 -D /\ntrue\n"`,
		`{"name": "x", "script": "#$ -hold_jid prep -o run/logs\ntrue"}`:                                                   `x ~ ~/run/logs/x.o%j 1x1 [job 4 to end]`,
		`{}`: `there is nothing to run`,
		`{"command": ["./sim"], "work_dir": "run"}`:                   `there is no program ./sim`,
		`{"command": ["sim"], "work_dir": "walk"}`:                    `the job cannot start in ~/walk`,
		`{"command": ["sim"], "options": {"rank": 2}}`:                `there is no option "rank"; did you mean "ranks"?`,
		`{"command": ["sim"], "options": {"ranks": {}}}`:              `cannot use the option ranks`,
		`{"command": ["sim"], "options": {"env": "SEA"}}`:             `cannot use --env: SEA is not set here`,
		`{"command": ["sim"], "options": {"chdir": ["run", "logs"]}}`: `the option chdir takes one value`,
		`{"command": ["sim"], "name": "a", "options": {"name": "b"}}`: `the option name is given twice`,
		`{"command": ["sim"], "request": {"ranks": 2}}`:               `it mixes the plain form with the full one`,
	} {
		job, err := d.expand(body)
		got := fmt.Sprintf("%s %s %s %dx%d %v %q [%s] %#o", job.Name, job.WorkDir, job.Output, job.Request.Ranks, job.Request.Threads,
			job.After, job.Launch.Script, bytes.Join(job.Launch.Env, []byte(" ")), job.Launch.Umask)
		if err != nil {
			got = err.Error()
		}
		if got = strings.ReplaceAll(got, d.from.Home, "~"); !strings.HasPrefix(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", body, got, want)
		}
	}
}

func TestChdirIsAsIfSubmittedFromThereAndATokenStaysBehind(t *testing.T) {
	d := newDesk(t)
	d.from.Env[api.TokenVariable] = "secret"
	job, err := d.submit("#PBS -V -v LULL_TOKEN -o out\ntrue\n", "chdir=logs", "env=SEA")
	env, logs := string(bytes.Join(job.Launch.Env, []byte("\n"))), d.from.Dir+"/logs"
	if err != nil || job.Obstacle != nil || job.WorkDir != logs || job.Launch.StartDir != "" || job.Output != logs+"/out" ||
		!strings.Contains(env, "PBS_O_WORKDIR="+logs) || strings.Contains(env, "secret") {
		t.Errorf("got %+v, %v, with\n%s", job, err, env)
	}
}

func FuzzExpand(f *testing.F) {
	f.Add(`{"script": "#PBS -o a\ntrue", "args": ["x"], "env": {"A": "b"}, "options": {"ranks": 2, "group": ["1x2"], "chdir": "~/a"}}`)
	f.Fuzz(func(t *testing.T, body string) {
		var s api.Submission
		if json.Unmarshal([]byte(body), &s) != nil {
			return
		}
		job, err := Expand(s, false, api.Account{User: "ann", Home: "/home/ann"}, Anywhere().Resolve, queue)
		if err == nil && job.Validate() != nil {
			t.Errorf("it made a job that is not valid: %v", job.Validate())
		}
	})
}
