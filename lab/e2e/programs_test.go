//go:build system

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/lab/programs"
	"lull/lab/supplies"
	"lull/model"
)

// software is more of Debian. It is one set for all stories, because each set costs a download of Debian's indexes.
func (s *story) software() (unpacked string) {
	s.Helper()
	unpacked, err := s.lab.Unpack(s.ctx, supplies.Programs()...)
	s.must(err)
	return unpacked
}

// lendSoftware gives that to every host for the length of the story.
func (s *story) lendSoftware() (unpacked string) {
	s.Helper()
	unpacked = s.software()
	for _, host := range s.lab.Hosts() {
		s.root(host, "mount -t overlay -o lowerdir=/usr:"+unpacked+"/usr overlay /usr")
		s.undo(host, "umount --lazy /usr")
	}
	return unpacked
}

// An experiment is a job in which each round builds on the last. Its script goes on until the file
// "stop" exists, or for as many rounds as its argument says.
type experiment struct {
	job
	// submission is the arguments of "lull submit".
	submission []string
}

func (s *story) experiment(name, script string, options ...string) experiment {
	s.Helper()
	s.write(name, script)
	submission := append(options, name)
	e := experiment{s.submit(submission...), submission}
	e.awaitProgress()
	return e
}

func (e experiment) rounds() int { return len(programs.Checksums(e.output())) }

func (e experiment) awaitProgress() {
	e.Helper()
	target := e.rounds() + 2
	e.await("making progress", func(shown api.Job) bool { return !shown.Over() && e.rounds() >= target })
}

// stop ends the experiment, once it has shown that it still works.
func (e experiment) stop(moves int) {
	e.Helper()
	e.awaitProgress()
	e.write("stop", "")
	e.equal("moves", e.awaitState(model.JobDone).Moves, moves)
}

// matchesAnUndisturbedRun runs as many rounds again, and compares the output and the given files.
func (e experiment) matchesAnUndisturbedRun(files ...string) {
	e.Helper()
	for _, file := range files {
		e.run("mv", file, file+".moved")
	}
	calm := e.submit(slices.Concat(e.submission, []string{fmt.Sprint(e.rounds())})...)
	e.equal("moves of the undisturbed run", calm.awaitState(model.JobDone).Moves, 0)
	if e.output() != calm.output() {
		e.Errorf("jobs %s and %s printed different things", e.id, calm.id)
	}
	for _, file := range files {
		e.run("cmp", file, file+".moved")
	}
}

func TestAFortranModelMovesWithItsNetCDFFiles(t *testing.T) {
	s := begin(t)
	s.lendSoftware()
	s.must(programs.Ocean().Build(s.ctx, s.Workspace))
	ocean := s.experiment("job.sh", `mpirun ./ocean "$@"`, "--ranks", "2", "--hosts", "2")
	ocean.moveEveryPart()
	s.equal("HDF5's lock on the history", s.run("sh", "-c", "flock --nonblock --shared history.nc echo free || echo held"), "held")
	ocean.stop(2)
	ocean.matchesAnUndisturbedRun("history.nc", "restart.nc")
}

func (j job) moveEveryPart() {
	j.Helper()
	j.run("lull", "move", j.id)
}

func (j job) movePart(part int, desk string) {
	j.Helper()
	j.run("lull", "move", j.id, j.hosts()[part], "--to", desk)
	j.equal("host after the move", j.hosts()[part], desk)
}

func TestPythonWithMpi4pyAndNumPyMoves(t *testing.T) {
	s := begin(t)
	s.lendSoftware()
	s.must(programs.Ensemble().Build(s.ctx, s.Workspace))
	// The exports do what installing the packages would have: choose a LAPACK, and keep bytecode.
	ensemble := s.experiment("job.sh", `
		export LD_LIBRARY_PATH=/usr/lib/$(gcc -print-multiarch)/lapack PYTHONPYCACHEPREFIX=$PWD/bytecode
		mpirun python3 ensemble.py "$@"`, "--ranks", "2", "--hosts", "2")
	ensemble.moveEveryPart()
	ensemble.stop(2)
	ensemble.matchesAnUndisturbedRun()
}

func TestTwoPVMMachinesOfOneUserShareHostsAndMove(t *testing.T) {
	s := begin(t)
	// PVM starts no daemon elsewhere unless it finds "exec" in /etc/services.
	services := s.lendSoftware() + "/etc/services"
	for _, desk := range s.lab.Desks() {
		s.root(desk, "[ -e /etc/services ] || { cp "+services+" /etc; touch /run/lent-services; }")
		s.undo(desk, "[ ! -e /run/lent-services ] || rm /etc/services /run/lent-services")
	}
	s.must(programs.Relay().Build(s.ctx, s.Workspace))
	// The planner would give each job hosts of its own.
	spares := s.lab.Desks()[2:]
	for _, spare := range spares {
		s.undo(lab.Head, "lull undrain "+spare)
		s.root(lab.Head, "lull drain "+spare)
	}
	var relays []experiment
	for i, start := range []string{
		`echo conf | pvm "$LULL_HOSTFILE" | grep -q "^2 hosts" || { cat /tmp/pvml.*; exit 1; }`,
		"#$ -l qty.eq.2 -par PVM\n#$ -cwd -V -j y -o lull-$JOB_ID.out",
	} {
		script := fmt.Sprintf("%s\n./relay %d \"$@\"", start, i+1)
		relays = append(relays, s.experiment(fmt.Sprintf("job%d.sh", i+1), script, "--ranks", "2", "--hosts", "2", prefer("desk1")))
	}
	shareHosts := func() {
		t.Helper()
		hosts := relays[0].hosts()
		s.equal("hosts of the second job", relays[1].hosts(), hosts)
		s.equal("daemons", s.root(hosts[0], "pgrep -cx pvmd")+" "+s.root(hosts[1], "pgrep -cx pvmd"), "2 2")
		s.equal("masters and workers", s.root(hosts[0], "pgrep -cx relay")+" "+s.root(hosts[1], "pgrep -cx relay"), "2 4")
	}
	shareHosts()
	for part, spare := range spares {
		s.root(lab.Head, "lull undrain "+spare)
		for _, relay := range relays {
			relay.movePart(part, spare)
		}
	}
	shareHosts()

	relays[1].awaitProgress()
	relays[0].stop(2)
	s.equal("moves", relays[1].awaitState(model.JobDone).Moves, 2)
	for _, relay := range relays {
		relay.matchesAnUndisturbedRun()
	}
}

func TestAllThatRanksHoldMovesToHostsWithMoreUptimeAndLess(t *testing.T) {
	s := begin(t)
	s.must(programs.Hoard().Build(s.ctx, s.Workspace))
	hoard := s.experiment("job.sh", `
		until [ -e stop ]; do sleep 1; done &
		mpirun ./hoard "$@" && sort -o appended appended && wait`, "--ranks", "4")
	first := hoard.hosts()
	for part, spare := range s.desksBut(first...) {
		if days := s.daysUp(spare); days == s.daysUp(first[part]) {
			t.Fatalf("%s and %s have both been up for %s days", first[part], spare, days)
		}
		hoard.movePart(part, spare)
		hoard.awaitProgress()
	}
	hoard.movePart(0, first[0])

	for _, lock := range []string{"lock.0", "lock.1", "lock.2", "lock.3"} {
		s.equal(lock, s.run("sh", "-c", "flock --nonblock --fcntl "+lock+" echo free || echo held"), "held")
	}
	hoard.stop(3)
	s.equal("lines that the ranks appended", strings.Count(s.Read("appended"), "\n"), 4*hoard.rounds())
	s.equal("what the restores left", s.run("find", "-name", "deleted*"), "")
	hoard.matchesAnUndisturbedRun("table", "appended")
}

func (s *story) daysUp(host string) string {
	s.Helper()
	return s.root(host, "echo $(($(cut -d. -f1 /proc/uptime) / 86400))")
}

func TestAJobCanOpenNoDeviceThatCouldNotMove(t *testing.T) {
	s := begin(t)
	s.root(lab.Head, "mknod -m 666 "+s.Path()+"/device c 1 3")
	s.run("cat", "device")
	s.equal("output", s.run("lull", "run", "--", "sh", "-c", "echo $(find /dev -type b,c | sort); cat device; :"),
		"/dev/full /dev/null /dev/random /dev/tty /dev/urandom /dev/zero\ncat: device: Permission denied")
}
