//go:build system

package e2e

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/lab/programs"
	"lull/model"
)

// An oldScript is one from another batch system, for two ranks on two hosts. It prints where it
// starts, has each host print its name, warns, and then solves until the file "stop" exists.
type oldScript struct {
	name, text string
	// output and errors are relative to the directory of submission, with ID for the job's.
	output, errors string
	startsAtHome   bool
}

func oldScripts() []oldScript {
	return []oldScript{{
		name: "torque", output: "tide.oID", errors: "tide.eID", startsAtHome: true, text: `#!/bin/bash
#PBS -N tide
#PBS -l nodes=2:ppn=1,walltime=2:00:00  # two hours
#PBS -q express
#PBS -m abe
#PBS -V
pwd
cd $PBS_O_WORKDIR
pbsdsh -u hostname
ssh -x $(tail -1 $PBS_NODEFILE) 'greet "$AWKWARD"' >greeting
echo warning >&2
NP=$(wc -l <$PBS_NODEFILE)
mpirun -np $NP -machinefile $PBS_NODEFILE ../wave -m 1 -s 20 -u stop
`}, {
		name: "pbspro", output: "tide.oID", errors: "tide.oID", startsAtHome: true, text: `#!/bin/bash -l
#PBS -N tide
#PBS -l select=2:ncpus=1:mpiprocs=1
#PBS -l place=scatter
#PBS -l walltime=02:00:00
#PBS -j oe
pwd
cd "$PBS_O_WORKDIR"
pbsdsh -- hostname
echo warning >&2
mpiexec.mpich ../wave.mpich -m 1 -s 20 -u stop
`}, {
		name: "sge", output: "tide.oID", errors: "tide.eID", text: `#!/bin/sh
#$ -S /bin/bash
#$ -N tide
#$ -cwd
#$ -pe mpi 2
#$ -l h_rt=2:00:00
pwd
while read host slots rest; do ssh -n -o BatchMode=yes $host hostname; done <$PE_HOSTFILE
[[ $NHOSTS == 2 ]] && echo warning >&2
mpirun -np $NSLOTS -machinefile $TMPDIR/machines ../wave -m 1 -s 20 -u stop
`}, {
		name: "dqs", output: "tide.oID", errors: "tide.oID", text: `#!/bin/sh
#$ -l qty.eq.2,mem.gt.128
#$ -N tide
#$ -cwd
#$ -j y
pwd
for host in $(cat $HOSTS_FILE); do rsh $host -n hostname; done
echo warning >&2
mpirun.mpich -np $NUM_HOSTS -machinefile $HOSTS_FILE ../wave.mpich -m 1 -s 20 -u stop
`}, {
		name: "lsf", output: "tide.ID.out", errors: "tide.ID.err", text: `#!/bin/bash
#BSUB -J tide
#BSUB -n 2
#BSUB -R "span[ptile=1]"
#BSUB -W 2:00
#BSUB -o tide.%J.out
#BSUB -e tide.%J.err
pwd
blaunch -z "$LSB_HOSTS" hostname
echo warning >&2
mpiexec -n $LSB_DJOB_NUMPROC ../wave -m 1 -s 20 -u stop
`}, {
		name: "slurm", output: "slurm-ID.out", errors: "slurm-ID.out", text: `#!/bin/bash
#SBATCH --job-name=tide
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --time=2:00:00
pwd
echo warning >&2
# Under MPICH and behind a wrapper, until one of its ranks is killed.
mkdir side
srun --overlap -D side -o rounds -e errors sh -c 'echo $$ >pid$SLURM_PROCID; exec ../../wave.mpich -m 1 -s 20 -u never' 2>side/report &
side=$!
# This step waits through the move for the cores of the next.
(until [ -e starts ]; do sleep 0.1; done; srun --exclusive sh -c 'test -e stop && hostname') &
srun --mpi=pmix --cpu-bind=none ../wave -m 1 -s 20 -u stop
before=$(wc -l <side/rounds)
until [ $(wc -l <side/rounds) -gt $before ]; do sleep 0.05; done
ssh pod1 kill -KILL $(cat side/pid1)
! wait $side && wait
`}}
}

const awkward = "a,b='c' \"d\"\n$e"

// An oldJob is an oldScript that has been submitted, from a directory of its name.
type oldJob struct {
	job
	oldScript
}

func (s *story) submitOld(script oldScript) oldJob {
	s.Helper()
	s.run("mkdir", script.name)
	s.write(script.name+"/job.sh", script.text)
	// A Grid Engine script leaves the number of hosts to the site.
	options := map[string]string{"sge": "--hosts 2"}[script.name]
	id := s.run("env", "--chdir", script.name, "AWKWARD="+awkward, `BASH_FUNC_greet%%=() { printf '%s: %s' "$(hostname)" "$1"; }`,
		"bash", "-c", "lull submit "+options+" job.sh 2>notes || { cat notes >&2; exit 1; }; echo 'exit 9' >job.sh")
	j := oldJob{job{s, id}, script}
	s.Cleanup(func() {
		if s.Failed() {
			s.Logf("%s:\n%.1500s\n%.1500s", script.name, j.file(script.output), j.file(script.errors))
		}
	})
	return j
}

func (j oldJob) file(pattern string) string {
	return withoutLauncherWarning(j.Read(path.Join(j.name, strings.ReplaceAll(pattern, "ID", j.id))))
}

func (j oldJob) awaitProgress() {
	j.Helper()
	rounds := func() int { return len(programs.Checksums(j.file(j.oldScript.output))) }
	target := rounds() + 2
	j.await("making progress", func(shown api.Job) bool { return !shown.Over() && rounds() >= target })
}

// check holds a job that has moved to the result of an undisturbed one, and to its dialect's habits.
func (j oldJob) check(checksum string) {
	j.Helper()
	j.equal(j.name+": moves", j.awaitState(model.JobDone).Moves, 2)
	want := []string{path.Join(j.Path(), j.name), "pod0", "pod1"}
	if j.startsAtHome {
		want[0] = "/home/" + lab.Modeller
	}
	if j.errors == j.oldScript.output {
		want = append(want, "warning")
	} else {
		j.equal(j.name+": errors", j.file(j.errors), "warning\n")
	}
	var others []string
	round := 0
	for line := range strings.Lines(j.file(j.oldScript.output)) {
		if strings.HasPrefix(line, "round ") {
			round++
			j.equal(j.name+": output", line, fmt.Sprintf("round %d checksum %s\n", round, checksum))
		} else if !strings.HasPrefix(line, "pause ") {
			others = append(others, strings.TrimSpace(line))
		}
	}
	j.equal(j.name+": other output", slices.Sorted(slices.Values(others)), want)
	j.equal(j.name+": starts", slices.Sorted(strings.Lines(j.file("starts"))), []string{"rank 0\n", "rank 1\n"})
}

func TestAScriptInEachDialectRunsUnchangedThroughAMove(t *testing.T) {
	s := begin(t)
	s.must(programs.WaveForMPICH().Build(s.ctx, s.Workspace))
	s.run("mv", "wave", "wave.mpich")
	s.must(programs.Wave().Build(s.ctx, s.Workspace))
	calm := programs.Checksums(s.run("mpirun", "--oversubscribe", "-n", "2", "./wave", "-m", "1", "-s", "20") + "\n")
	if len(calm) != 1 {
		t.Fatalf("the undisturbed run gave %q", calm)
	}
	// Two jobs at a time fill one half of the room, and move to the other.
	here, there := s.lab.Desks()[:2], s.lab.Desks()[2:]
	s.login(there...)
	for _, desk := range there {
		s.awaitHost(desk, model.HostInUse, "")
	}
	var all []oldJob
	for pair := range slices.Chunk(oldScripts(), 2) {
		var jobs []oldJob
		for _, script := range pair {
			jobs = append(jobs, s.submitOld(script))
		}
		for _, j := range jobs {
			j.hosts()
		}
		s.logout(there...)
		for _, j := range jobs {
			j.awaitProgress()
		}
		for _, desk := range there {
			s.awaitHost(desk, model.HostFree, "")
		}
		s.login(here...)
		for _, j := range jobs {
			j.awaitRunningWithout(here...)
		}
		for _, j := range jobs {
			j.awaitProgress()
			s.write(j.name+"/stop", "")
		}
		all, here, there = append(all, jobs...), there, here
	}
	for _, j := range all {
		j.check(calm[0])
	}
	s.equal("checksums of srun under MPICH", slices.Compact(programs.Checksums(s.Read("slurm/side/rounds"))), calm)
	s.equal("its ranks", slices.Sorted(strings.Lines(s.Read("slurm/side/starts"))), []string{"rank 0\n", "rank 1\n"})
	s.contains(s.Read("slurm/side/report"), "pod1: task 1: Exited with exit code 137")
	s.equal("what -V passed on", s.Read("torque/greeting"), "pod1: "+awkward)
}

// unreadCall sends a submission to the agent, and reads the answer only after the move.
const unreadCall = `
use IO::Socket::UNIX;
my $agent = IO::Socket::UNIX->new(Peer => "/run/lull/agent.sock") or die $!;
my $job = qq({"name":"unread","request":{"ranks":1,"threads":1},"work_dir":"$ENV{PWD}","launch":{"args":["dHJ1ZQ=="],"stack_limit":8388608}});
print $agent "POST /v1/jobs HTTP/1.1\r\nHost: agent\r\nContent-Length: " . length($job) . "\r\n\r\n$job";
open my $sent, ">", "sent";
select undef, undef, undef, 0.05 until -e "moved";
print <$agent>;
`

func TestAJobChainsItsSuccessorAfterAMoveAndARestartOfTheAgent(t *testing.T) {
	s := begin(t)
	s.write("unread.pl", unreadCall)
	s.write("leg.sh", `#!/bin/bash
#PBS -N leg
#PBS -l nodes=1
#PBS -j oe
#PBS -V
set -e
cd $PBS_O_WORKDIR
echo "leg ${LEG:=1} is job $PBS_JOBID of $(id -un), with $(ls /run/lull)" >>legs
[ $LEG = 1 ] || exit 0
other=$(lull submit -- sh -c 'until [ -e moved ]; do sleep 0.05; done; exit 7')
(lull wait $other || echo $? >waited) &
perl unread.pl >answer
wait
lull drain desk1 2>refusal || :
LEG=2 qsub leg.sh >successor
`)
	first := s.submit("leg.sh")
	first.await("calling its agent", func(api.Job) bool { _, err := os.Stat(s.File("sent")); return err == nil })
	first.evict(0)
	s.root(first.hosts()[0], "systemctl restart lull")
	s.write("moved", "")
	if shown := first.awaitState(model.JobDone); shown.Moves != 1 {
		t.Errorf("it moved %d times", shown.Moves)
	}
	id, _, _ := strings.Cut(strings.TrimSpace(s.Read("successor")), ".")
	job{s, id}.awaitState(model.JobDone)
	s.equal("legs", s.Read("legs"), fmt.Sprintf("leg 1 is job %s.lull of modeller, with agent.sock\nleg 2 is job %s.lull of modeller, with agent.sock\n", first.id, id))
	s.equal("the status that lull wait gave", s.Read("waited"), "7\n")
	s.contains(s.Read("answer"), "200 OK", `"id":`)
	s.contains(s.Read("refusal"), "for admins")
	outputs, _ := filepath.Glob(s.File("lull-*.out"))
	s.equal("jobs besides the legs", len(outputs), 2)
}

func TestAJobGoesOnAppendingToAFileThatAnotherGrewWhileItWasParked(t *testing.T) {
	s := begin(t)
	s.write("input", "one\ntwo\n")
	s.write("all.log", "earlier\n")
	s.write("task.sh", `#!/bin/bash
#SBATCH -i input -o all.log --open-mode=append
read -r word; echo $word
until [ -e go ]; do sleep 0.05; done
cat
`)
	parked := s.submit("task.sh")
	s.awaitFile("all.log", "one\n")
	s.run("lull", "park", parked.id)
	s.write("go", "")
	s.submit("task.sh").awaitState(model.JobDone)
	s.run("lull", "resume", parked.id)
	parked.awaitState(model.JobDone)
	s.equal("the log", s.Read("all.log"), "earlier\none\none\ntwo\ntwo\n")
}
