//go:build linux

package main

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lull/agent/server"
	"lull/model"
)

func agentCommands() []string {
	return []string{
		"submit -- true", "run -- true", "jobs", "show 1", "why 1", "logs 1", "logs -f 1", "wait 1",
		"cancel 1 2", "move 1", "park 1", "resume 1", "hosts", "drain desk1", "undrain desk1",
		"hold 1 2", "release 1", "reserve", "reserve --hosts 1", "reserve cancel r1",
		"roles status", "roles history", "roles rollback", "each --show 1",
	}
}

func TestBadUsageIsOneLine(t *testing.T) {
	sh := newShell(t)
	sh.write("job.sh", "echo\n")
	sh.write("prog", "\x7fELF\x02\x01\x01\x00")
	sh.write("wide.sh", "\xff\xfee\x00")
	must(t, os.Symlink("gone", filepath.Join(sh.dir, "dangling")))
	for line, remedy := range map[string]string{
		"sumbit --ranks 2 job.sh":            `did you mean "submit"`,
		"--bogus":                            `see "lull --help"`,
		"jobs --bogus":                       `see "lull jobs --help"`,
		"roles stauts":                       `did you mean "status"`,
		"roles rollback last":                "not a revision",
		"roles check job.sh":                 "not a directory",
		"converge":                           "roles",
		"each":                               "a command",
		"each --list -- true":                "or else",
		"remove":                             "one host name",
		"backup":                             "one file",
		"join --server lull1_x":              "not a whole token",
		"show":                               "one job id",
		"show abc":                           "not a job id",
		"cancel 1 0":                         "not a job id",
		"hold":                               "one or more job ids",
		"signal 1 USR9":                      "not a signal",
		"alter 1":                            "nothing to alter",
		"alter 1 --mem 4":                    "cannot use --mem",
		"alter 1 --begin 2020-01-01":         "in the past",
		"reserve --time 2h":                  "nothing to reserve",
		"reserve --hosts 0":                  "from 1 up",
		"reserve --hosts 2 --name ../jobs/1": "--name takes",
		"reserve --hosts 2 --every 14:00":    "add a --time",
		"reserve --hosts 2 --every often":    "does not say when",
		"reserve cancel":                     "the name of one reservation",
		"move 1 a b":                         "the host to leave",
		"submit":                             "nothing to run",
		"run --":                             "nothing to run",
		"submit --ranks":                     "needs an argument",
		"submit --ranks two job.sh":          "--ranks",
		"submit --ranks 0 job.sh":            "from 1 to",
		"submit --ranks 2 --hosts 3 job.sh":  "on all hosts together",
		"submit --mem 4 job.sh":              "like 4M or 4G",
		"submit --time soon job.sh":          "HH:MM:SS",
		"submit missing.sh":                  "no such file",
		"submit --dry-run missing.sh":        "no such file",
		"submit .":                           "is a directory",
		"submit env":                         `"-- env"`,
		"submit prog":                        `"-- ./prog"`,
		"submit /dev/zero":                   "binary",
		"submit wide.sh":                     "save it as UTF-8",
		"submit -- no-such-program":          "not on your PATH",
		"submit -- ./model":                  "build it first",
		"submit -- ./job.sh":                 "chmod +x",
		"submit --output no/such/out job.sh": "make it first",
		"submit --output . job.sh":           "not a regular file",
		"submit --output dangling job.sh":    "leads to no file",
		"submit --name " + strings.Repeat("n", 200) + " job.sh": "1 to 128 bytes",
		"submit \x1b[2J.sh": `\x1b[2J.sh`,
	} {
		sh.refuses(line, 2, remedy)
	}
	big := sh
	big.env = []string{"A=" + strings.Repeat("a", 100<<10), "B=" + strings.Repeat("b", 100<<10)}
	big.refuses("submit job.sh", 2, "over the limit of 192K")
	sh.dir = "/"
	sh.refuses("submit -- true", 2, "working directory is /")
}

func TestEveryCommandHasAnExample(t *testing.T) {
	sh := newShell(t)
	for _, cmd := range new(cli).rootCommand().Commands() {
		sh.succeeds(cmd.Name(), "--help").prints("Examples:", "lull "+cmd.Name())
		for _, inner := range cmd.Commands() {
			sh.succeeds(cmd.Name(), inner.Name(), "--help").prints("Examples:", "lull "+cmd.Name()+" "+inner.Name())
		}
	}
	sh.succeeds().prints("Examples:", "submit")
	sh.succeeds("version", "--json").printsJSON(`{"version": "unreleased"}`)
}

func TestDryRunNeedsNoCluster(t *testing.T) {
	sh := newShell(t)
	sh.write("job.sh", "\ufeff#PBS -q express\r\n#SBATCH -n 4\r\necho\r\n")
	sh.refuses("submit --dry-run job.sh", 2, "--dialect torque or --dialect slurm")
	sh.succeeds("submit", "--dry-run", "--dialect", "torque", "job.sh").says("without effect in Lull: #PBS -q express, #SBATCH -n 4").printsJSON(`{
		"name": "job.sh", "ranks": 1, "threads": 1, "time_limit_s": 0, "task_count": 1,
		"groups": [{"hosts": 0, "needs": ""}], "ignored": ["#PBS -q express", "#SBATCH -n 4"]}`)
	line := "submit --dry-run --json --name sea --ranks 8 --threads 2 --hosts 4 --mem 1G --time 1d --output o -- ./model --ranks 3"
	sh.succeeds(strings.Fields(line)...).says("would be refused", "no program ./model").printsJSON(`{
		"name": "sea", "ranks": 8, "threads": 2, "time_limit_s": 86400, "mem_per_rank_bytes": 1073741824,
		"groups": [{"hosts": 4}], "output": "` + sh.dir + `/o", "ignored": []}`)
	sh.write("plain.sh", "echo\n")
	sh.succeeds("submit", "--dry-run", "plain.sh", "--ranks=4").says("--ranks follows plain.sh").printsJSON(`{"ranks": 1}`)
}

func TestADeadAgent(t *testing.T) {
	sh := newShell(t)
	for _, line := range agentCommands() {
		sh.refuses(line, 1, "not running", "systemctl start lull")
	}
	sh.start("doctor").exits(1).prints("failed", "systemctl start lull")
	sh.start("doctor", "--json").exits(1).printsJSON(`[{"name": "agent", "result": "failed"}]`)
}

func TestAHungAgent(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	l, err := net.Listen("unix", sh.socket)
	must(t, err)
	defer l.Close()
	var waiting []*process
	for _, line := range agentCommands() {
		waiting = append(waiting, sh.start(strings.Fields(line)...))
	}
	sh.start("doctor").exits(1).prints("does not answer")
	for _, p := range waiting {
		p.exits(1).says("does not answer", "systemctl restart lull")
	}
}

func TestAMachineThatIsNoMember(t *testing.T) {
	sh := newShell(t)
	checks := make(chan []model.Check, 1)
	sh.serve(server.Config{Host: "desk1", Doctor: func(context.Context) []model.Check { return <-checks }})
	for _, line := range append(agentCommands(), "remove desk2", "signal 1 USR1", "alter 1 --time 1h") {
		sh.refuses(line, 1, "lull init", "lull join")
	}
	checks <- []model.Check{{Name: "swap", Result: model.CheckWarning, Detail: "none", Remedy: "add some"}}
	sh.succeeds("doctor").printsOnly("warning  swap  none; add some\n")
	checks <- []model.Check{{Name: "criu", Result: model.CheckFailed, Remedy: "upgrade it"}}
	sh.start("doctor", "--json").exits(1).printsJSON(`[{"name": "criu", "remedy": "upgrade it"}]`)
}

func TestControlCharactersBecomeEscapes(t *testing.T) {
	if got, want := model.Printable("é 海\t\n\x1b\x7f\u009b\u202e\xff\"\\"), `é 海\t\n\x1b\x7f\u009b\u202e\xff"\`; got != want {
		t.Errorf("got %s; want %s", got, want)
	}
	newShell(t).succeeds("submit", "--dry-run", "--name", "a\x1b\x7f\u009b", "--", "true").prints(`"a\u001b\u007f\u009b"`)
}
