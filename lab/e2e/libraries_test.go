//go:build system

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/model"
)

const tideDir = "/usr/local/lib/tide"

// installTide installs the build named by $build of four libraries and two data files, by rename
// as dpkg does. From build to build, libgrown changes size, and libbare has no build id.
// Each build is compiled once for the whole lab.
const installTide = `
	mkdir -p ` + tideDir + `/extra; cd ` + tideDir + `
	library() {
		built=/home/.tide-$2-$build.so
		[ -e $built ] || echo "const char *$2(void) { return \"$build\"; } $3" | gcc -shared -fPIC -x c - -o $built $4
		cp $built $1/new; mv $1/new $1/lib$2.so
	}
	library . grown "const char padding[4096 * $build] = {1};"
	library . same
	library . bare '' -Wl,--build-id=none
	library extra gone
	for file in /etc/tide /opt/tide; do printf $build >$file.new; mv $file.new $file; done`

// tideSource prints the builds of all that it uses, again and again. No byte of those is in memory
// that CRIU saves.
const tideSource = `
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
const char *grown(void), *same(void), *bare(void), *gone(void);
int main(void) {
	int etc = open("/etc/tide", O_RDONLY), opt = open("/opt/tide", O_RDONLY | O_NOFOLLOW);
	do {
		char e = '?', o = '?';
		pread(etc, &e, 1, 0);
		pread(opt, &o, 1, 0);
		printf("%s %s%s%s%s %c%c\n", BUILD, grown(), same(), bare(), gone(), e, o);
		fflush(stdout);
		usleep(20000);
	} while (access("go", F_OK));
}`

// beginWithTide has build 1 on every host, and the program built in the story's directory.
func beginWithTide(t *testing.T) *story {
	s := begin(t)
	for _, host := range s.lab.Hosts() {
		s.undo(host, "rm -rf /etc/tide /opt/tide "+tideDir)
	}
	s.installTide(1, s.lab.Hosts()...)
	s.write("tide.c", tideSource)
	s.buildTide("first", "tide")
	return s
}

func (s *story) installTide(build int, hosts ...string) {
	s.Helper()
	for _, host := range hosts {
		s.root(host, fmt.Sprint("build=", build, installTide))
	}
}

func (s *story) buildTide(build, program string) {
	s.Helper()
	s.run("gcc", `-DBUILD="`+build+`"`, "-o", program, "tide.c", "-L"+tideDir, "-L"+tideDir+"/extra",
		"-Wl,-rpath,"+tideDir+":"+tideDir+"/extra", "-lgrown", "-lsame", "-lbare", "-lgone")
}

// printsOnly waits for two more lines in a log of the program's, and checks every line so far.
func (j job) printsOnly(log, want string) {
	j.Helper()
	target := strings.Count(j.Read(log), "\n") + 2
	j.await("writing to "+log, func(api.Job) bool { return strings.Count(j.Read(log), "\n") >= target })
	lines := strings.Split(j.Read(log), "\n")
	j.equal("lines of "+log, slices.Compact(lines[:len(lines)-1]), []string{want})
}

// copiesInUse lists the files that the program has mapped, and that are not the host's.
func (j job) copiesInUse() []string {
	j.Helper()
	return strings.Fields(j.root(j.hosts()[0], `awk '$7 == "(deleted)" { print $6 }' /proc/$(pgrep -x tide)/maps | sort -u`))
}

func (j job) letGo() api.Job {
	j.Helper()
	j.write("go", "")
	return j.awaitState(model.JobDone)
}

func TestAPartKeepsItsLibrariesOnHostsWithOtherBuildsOrNone(t *testing.T) {
	s := beginWithTide(t)
	tide := s.script("./tide >log")
	tide.printsOnly("log", "first 1111 11")
	source := tide.hosts()[0]
	others := s.desksBut(source)
	s.installTide(2, others[0])
	const sizes = "cd " + tideDir + "; stat -c %s libsame.so libbare.so"
	s.equal("sizes of the newer builds", s.root(others[0], sizes), s.root(source, sizes))
	s.root(others[1], "rm -r /opt/tide "+tideDir+"/extra")

	tide.movePart(0, others[0])
	tide.printsOnly("log", "first 1111 11")
	gone := tideDir + "/extra/libgone.so"
	s.equal("copies", tide.copiesInUse(), []string{gone, tideDir + "/libbare.so", tideDir + "/libgrown.so", tideDir + "/libsame.so"})

	tide.movePart(0, others[1])
	tide.printsOnly("log", "first 1111 11")
	s.equal("copies", tide.copiesInUse(), []string{gone})

	tide.movePart(0, source)
	tide.printsOnly("log", "first 1111 11")
	s.equal("copies", tide.copiesInUse(), []string{})
	s.equal("moves", tide.letGo().Moves, 3)
}

func TestAParkedPartOutlastsAnUpgradeOfItsLibrariesOnEveryHost(t *testing.T) {
	s := beginWithTide(t)
	tide := s.script("exec 3</opt/tide\n./tide >log\n./tide\n{ chmod u+w /dev/fd/3 || echo >/dev/fd/3; } 2>/dev/null || cat <&3")
	tide.printsOnly("log", "first 1111 11")
	holder := tide.hosts()[0]
	s.run("lull", "park", tide.id)
	s.installTide(2, s.lab.Hosts()...)
	s.root(holder, "systemctl restart lull")
	s.must(s.lab.WaitFree(s.ctx))
	s.run("lull", "resume", tide.id)
	s.equal("hosts", tide.hosts(), []string{holder})
	tide.printsOnly("log", "first 1111 11")

	s.run("lull", "park", tide.id)
	s.installTide(3, s.lab.Desks()...)
	s.login(holder)
	s.awaitHost(holder, model.HostInUse, lab.Student)
	s.run("lull", "resume", tide.id)
	tide.awaitRunningWithout(holder)
	tide.printsOnly("log", "first 1111 11")
	s.awaitNoTrace(holder)

	tide.letGo()
	s.equal("a new process's builds, and the copy that the job tried to change", tide.output(), "first 3333 33\n1")
}

func TestAPartMovesWithTwoBuildsOfLibrariesThatWereUpgradedUnderIt(t *testing.T) {
	s := beginWithTide(t)
	tide := s.script("./tide >older &\nuntil [ -e again ]; do sleep 0.1; done\n./tide >newer; wait")
	tide.printsOnly("older", "first 1111 11")
	source := tide.hosts()[0]
	s.installTide(2, source)
	s.write("again", "")
	tide.printsOnly("newer", "first 2222 22")
	s.installTide(3, source)
	// Unlike the others, bash is in the lower layer of a lab's disk, where a deleted file keeps a link.
	s.root(source, "cp -p /usr/bin/bash /usr/bin/new; mv /usr/bin/new /usr/bin/bash")

	for range 2 {
		tide.evict(0)
		tide.printsOnly("older", "first 1111 11")
		tide.printsOnly("newer", "first 2222 22")
	}
	s.equal("moves", tide.letGo().Moves, 2)
}

func TestAJobKeepsItsProgramLikeALibraryWhenItsOwnerRebuildsIt(t *testing.T) {
	s := beginWithTide(t)
	s.run("sh", "-c", "cp tide overwritten; cp tide swapped")
	tide := s.script("./overwritten >overwritten.log & ./swapped >swapped.log & ./tide >tide.log; wait")
	allPrintTheFirstBuild := func() {
		t.Helper()
		for _, program := range []string{"tide", "overwritten", "swapped"} {
			tide.printsOnly(program+".log", "first 1111 11")
		}
	}
	allPrintTheFirstBuild()
	s.buildTide("later", "tide")
	tide.evict(0)
	allPrintTheFirstBuild()

	s.run("lull", "park", tide.id)
	s.run("cp", "tide", "overwritten")
	s.root(lab.Head, "cd "+s.Path()+"; install -D -m 700 tide secret/tide")
	s.run("ln", "-sf", "secret/tide", "swapped")
	s.run("lull", "resume", tide.id)
	allPrintTheFirstBuild()
	tide.letGo()
}

func TestARestoreDuringWhichALibraryIsReplacedIsThrownAway(t *testing.T) {
	s := beginWithTide(t)
	tide := s.script("exec 3>lock; flock 3\n./tide >log")
	tide.printsOnly("log", "first 1111 11")
	// A restore waits to retake the job's lock, so holding that keeps it under way.
	s.run("lull", "park", tide.id)
	unlock := s.inBackground(lab.Modeller, lab.Head, "cd "+s.Path()+"; exec 3<lock; flock 3; echo held >held; exec sleep infinity")
	s.awaitFile("held", "held")
	s.run("lull", "resume", tide.id)
	target := tide.awaitReason("on its way").Parts[0].Host
	s.eventually("the restore to be under way", func() error {
		_, err := os.Stat(tide.cgroup(target, 0, "cgroup.procs"))
		return err
	})
	s.installTide(2, target)
	unlock()

	tide.printsOnly("log", "first 1111 11")
	s.contains(s.run("lull", "show", tide.id), "was replaced during the restore")
	tide.letGo()
}
