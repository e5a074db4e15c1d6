//go:build system

package e2e

import (
	"strings"
	"testing"

	"lull/lab"
	"lull/model"
)

// each gives the command's id and output.
func (s *story) each(arguments string) (id, output string) {
	s.Helper()
	output = s.root(lab.Head, "lull each "+arguments+" 2>&1 || echo status $?")
	return strings.Fields(output)[2], output
}

func TestEachReachesHostsThatAreInUseOrOff(t *testing.T) {
	s := begin(t)
	s.login("desk2")
	s.awaitHost("desk2", model.HostInUse, lab.Student)
	s.must(s.lab.Shutdown(s.ctx, "desk3"))
	s.awaitHost("desk3", model.HostDown, "")

	id, output := s.each(`-- sh -c 'echo >>/root/runs; printf "%s \033[2J\n" "$1"; [ $(hostname) != desk4 ]' sh '$HOME; a b'`)
	s.contains(output, `desk1: $HOME; a b \x1b[2J`, "desk4: [failed] exit status 1", "desk2: [waiting] student is active", "desk3: [waiting] it is down",
		"2 done, 1 failed, 2 waiting", "status 1")
	dropped, _ := s.each("--needs 'name == \"desk2\"' -- touch /root/dropped")
	s.contains(s.root(lab.Head, "lull each --cancel "+dropped), "1 cancelled")
	_, output = s.each("--now --needs 'name == \"desk2\"' -- 'ls /root/runs 2>&1 | wc -l; test ! -e /root/runs'")
	s.contains(output, "desk2: 1\n1 done")

	s.logout("desk2")
	s.must(s.lab.Boot(s.ctx, "desk3"))
	s.contains(s.root(lab.Head, "lull each --wait --show "+id+" || :"), "desk2: $HOME", "desk3: $HOME", "4 done, 1 failed")
	_, output = s.each("-- 'systemctl restart lull; cat /root/runs | wc -l; rm /root/runs; test ! -e /root/dropped'")
	s.contains(output, "head: 1", "desk1: 1", "desk2: 1", "desk3: 1", "desk4: 1", "5 done")
	s.contains(s.root(lab.Head, "lull each --list"), "4 done, 1 failed", "touch /root/dropped")
}

func TestEachBoundsACommandAndNeverRunsItTwice(t *testing.T) {
	s := begin(t)
	const desk, only = "desk1", `--needs 'name == "desk1"' `
	_, output := s.each(only + "--time 1s -- 'seq 100000; sleep 600'")
	s.contains(output, "only in /var/lib/lull/each/", "desk1: 100000", "killed after 1s")
	_, output = s.each(only + "-- no-such-program argument")
	s.contains(output, "not found", "exit status 127")

	s.undo(desk, "rm /root/begun")
	s.inBackground(lab.Root, lab.Head, "lull each "+only+"-- 'echo once >>/root/begun; sleep 600'")
	s.awaitOn(desk, "test -s /root/begun")
	s.must(s.lab.Crash(desk))
	s.must(s.lab.Boot(s.ctx, desk))
	id := s.root(lab.Head, "lull each --list | tail -1 | cut -d' ' -f1")
	s.contains(s.root(lab.Head, "lull each --wait --show "+id+" || :"), "it was cut off", "1 failed")
	s.equal("runs", s.root(desk, "cat /root/begun"), "once")
}

func TestEachHeedsACancelThatAHostMissedAndSurvivesAReinstall(t *testing.T) {
	s := begin(t)
	const desk, only = "desk2", `--needs 'name == "desk2"' `
	s.undo(desk, "rm /root/noted")
	s.each(only + "-- 'echo first >>/root/noted'")
	s.root(desk, "systemctl stop lull; rm -r /var/lib/lull/each; systemctl start lull")

	s.login(desk)
	s.awaitHost(desk, model.HostInUse, lab.Student)
	id, _ := s.each(only + "-- 'echo cancelled >>/root/noted'")
	s.Cleanup(func() { s.must(s.lab.Heal(desk)) })
	s.must(s.lab.Cut(desk))
	s.root(lab.Head, "lull each --cancel "+id)
	s.logout(desk)
	s.awaitHost(desk, model.HostDown, "")
	s.must(s.lab.Heal(desk))
	s.each(only + "--wait -- 'echo last >>/root/noted'")
	s.equal("what ran", s.root(desk, "cat /root/noted"), "first\nlast")
}
