//go:build system

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"lull/catalog"
)

// This test changes the umask, and so runs alone.
func TestAJobTakesItsSubmittersSurroundings(t *testing.T) {
	r := newRoom(t)
	groups := make([]uint32, 100)
	for i := range groups {
		groups[i] = uint32(5000 + i)
	}
	sh := r.as(nobodyID, groups...)
	sh.write("job.sh", "echo \"$@\"\r\n")
	sh.dir = filepath.Join(r.dir, "../link")
	must(t, os.Symlink(r.dir, sh.dir))
	const odd = "ODD=a,'b'\n\xff() {"
	sh.env = []string{odd, "DISPLAY=:0", "PWD=" + sh.dir}
	umask := unix.Umask(0o027)
	sh.succeeds("submit", "job.sh", "", "\xe9").printsOnly("1\n")
	unix.Umask(umask)
	must(t, os.Remove(filepath.Join(r.dir, "job.sh")))

	job := r.job(1)
	if job.Owner.Name != "nobody" || job.Owner.GID != nobodyID || !slices.Equal(job.Owner.Groups, groups) || job.Owner.Home == "" {
		t.Errorf("the owner is %+v", job.Owner)
	}
	if job.WorkDir.Path != r.dir || job.Output != r.dir+"/lull-1.out" || job.Submitted.IsZero() || job.History[0].Text != "submitted by nobody on desk1" {
		t.Errorf("the job is %+v", job)
	}
	launch, err := r.catalog.Launch(t.Context(), 1)
	var stack unix.Rlimit
	must(t, err, unix.Getrlimit(unix.RLIMIT_STACK, &stack))
	env := string(bytes.Join(launch.Env, []byte("|")))
	if string(launch.Script) != "#!/bin/bash\necho \"$@\"\n" || fmt.Sprintf("%q", launch.Args) != `["" "\xe9"]` ||
		!strings.Contains(env, "|"+odd+"|") || strings.Contains(env, "DISPLAY") ||
		launch.Umask != 0o027 || launch.StackLimit != stack.Cur || len(launch.Secret) != 32 || bytes.Equal(launch.Secret, make([]byte, 32)) {
		t.Errorf("the launch is %+v", launch)
	}
}

func TestDirectivesReachTheQueue(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.write("prep.sh", "#SBATCH -J prep -N 2 -o 5%%-%j.log -e err\ndate\n")
	r.write("next.sh", "#$ -cwd -hold_jid prep -sync y -m e\ndate\n")
	r.succeeds("submit", "--on-evict", "signal:term", "--grace", "20s", "prep.sh").printsOnly("1\n")
	r.succeeds("show", "1", "--json").printsJSON(`{"name": "prep", "dialect": "slurm", "output": "` + r.dir + `/5%-1.log",
		"error_output": "` + r.dir + `/err", "request": {"hosts": 2, "on_evict": "signal:TERM", "grace_s": 20}}`)
	waiting := r.start("submit", "next.sh")
	r.awaitText(&waiting.stdout, "2\n")
	r.succeeds("show", "2", "--json").printsJSON(`{"after": [{"job": 1, "when": "any"}], "output": "` + r.dir + `/next.sh.o2"}`)
	r.succeeds("cancel", "2.lull")
	waiting.exits(1)
	r.awaitText(&waiting.stderr, "without effect in Lull: #$ -m e\nlull: job 2 is cancelled")
}

func TestSubmitSaysAtOnceWhatWillNotWork(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.stopHost["desk3"]()
	r.succeeds("drain", "desk2")
	r.refuses("submit --ranks 7 -- true", 2, "could never run", "nearest fit is 6 on 3 hosts")
	r.refuses("submit --mem 3G -- true", 2, "nearest host, desk1, offers 2 cores and 2G")
	r.refuses("submit --output ../out -- true", 2, "cannot reach --output", "your home")
	r.succeeds("submit", "--ranks", "6", "--", "true").printsOnly("1\n").says("no other host could take a part")
	r.mkdir(r.config.SharedDirs[0], 0o755)
	for _, output := range []string{"../shared/out", "/dev/null", "out"} {
		r.succeeds("submit", "--json", "--ranks", "4", "--output", output, "--", "true").printsJSON(`{"warnings": []}`)
	}
	r.mkdir(filepath.Join(r.config.SharedDirs[0], "local"), 0o755)
	r.refuses("submit --output ../shared/local/out -- true", 2, "could not write --output after a move")
	r.refuses("submit --needs cores>99 -- true", 2, "no host that takes jobs meets --needs")
	r.refuses(`submit --needs name=="desk1" --ranks 3 -- true`, 2, "nearest fit is 2 on 1 host")

	local := r.shell
	local.dir = filepath.Join(r.dir, "local")
	r.mkdir(local.dir, 0o755)
	local.refuses("submit --ranks 3 -- true", 2, "not shared", "does not fit on desk1 alone")
	local.succeeds("submit", "--", "true").printsOnly("5\n").says("can run only on desk1")
	r.succeeds("show", "--json", "5").printsJSON(`{"only_host": "desk1"}`)
	local.refuses(`submit --needs name=="desk2" -- true`, 2, "desk1 does not meet --needs")
	r.succeeds("submit", "--needs", `"ocean" in roles`, "--", "true").says("too few hosts meet --needs now")
	r.stopAgent()
	r.config.Host = "desk2"
	r.serve(r.config)
	r.refuses("logs 5", 1, "is only on desk1")

	local.user = r.as(nobodyID).user
	local.refuses("submit -- true", 2, "cannot write the job's output")
	r.as(54321).refuses("submit -- true", 1, "user id 54321 has no account")
}

func TestAJobFromQueueToEnd(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.succeeds("jobs", "--json").printsOnly("[]\n")
	r.refuses("show 1", 2, "no job 1")
	r.succeeds("submit", "--ranks", "4", "--time", "2h", "--name", "sea\x1b[2J", "--", "true")
	r.succeeds("show", "1", "--json").printsJSON(`{"id": 1, "name": "sea\u001b[2J", "owner": "root", "state": "queued",
		"exit_code": null, "moves": 0, "parts": []}`)
	r.succeeds("why", "1").prints("job 1 is queued: no planner is elected")
	r.refuses("logs 1", 1, "has not started")
	elected := make(chan struct{}, 1)
	r.background(func(ctx context.Context) {
		r.catalog.Lead(ctx, func(ctx context.Context, _ *catalog.Leader) {
			elected <- struct{}{}
			<-ctx.Done()
		})
	})
	<-elected
	r.succeeds("why", "1").prints("it needs 4 cores", "Place in the queue:  1")

	waiting := r.start("wait", "1")
	r.startOn(1, "desk2", "desk3")
	r.appendOutput(1, "step 1\n")
	r.succeeds("why", "1").prints("is running", "desk2, desk3")
	r.succeeds("jobs").prints(`sea\x1b[2J`, "running", "desk2,desk3")
	r.succeeds("show", "1").prints(`sea\x1b[2J`, "4 ranks of 1 core, for up to 02:00:00", r.dir+"/lull-1.out", "200M", "part 1 started on desk3")
	r.succeeds("show", "--json", "1").printsJSON(`{"reason": "", "parts": [{"host": "desk2", "state": "running", "ranks": 2}, {"host": "desk3"}]}`)
	r.succeeds("logs", "1").printsOnly("step 1\n")
	r.as(nobodyID).refuses("logs 1", 1, "you may not read it")

	r.end(1, 7)
	waiting.exits(7).printsOnly("")
	r.start("wait", "--json", "1").exits(7).printsJSON(`{"state": "failed", "exit_code": 7}`)
	r.succeeds("why", "1").prints("has failed: exited with status 7")
	r.succeeds("submit", "--", "true")
	r.succeeds("jobs", "--json").printsJSON(`[{"id": 2}]`)
	r.succeeds("jobs", "--all", "--json").printsJSON(`[{"id": 1}, {"id": 2}]`)
	r.start("cancel", "1", "2").exits(1).says("job 1: it has already ended").printsOnly("cancelled job 2\n")
	r.refuses("wait 2", 1, "cancelled by root")
	r.refuses("logs -f 2", 1, "never started")
	must(t, os.Remove(r.job(1).Output))
	r.refuses("logs 1", 1, "it is not there", "desk2")
}
