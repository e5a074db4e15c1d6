//go:build system

package e2e

import (
	"testing"

	"lull/lab"
	"lull/model"
)

func TestAStudentSeesWhatIsHereAndKeepsLullAway(t *testing.T) {
	s := begin(t)
	serial := s.script("lull away 2>&1\n"+waitToGo, "--name", "tides")
	serial.awaitOutput("ready")
	s.contains(serial.output(), "from within a job")
	desk := serial.hosts()[0]
	s.undo(desk, "lull away --end; rm -f /root/reached")
	s.contains(s.as(lab.Student, desk, "lull here"), desk+" is working", "tides", lab.Modeller, "running", "never records what was typed")
	s.refused(lab.Student, desk, "lull away", 1, "not logged in at "+desk+"'s own screen")

	s.root(desk, "lull away")
	serial.awaitRunningWithout(desk)
	s.root(desk, "lull away 1s")
	s.awaitHost(desk, model.HostFree, "")

	s.login(desk)
	s.awaitHost(desk, model.HostInUse, "student is active")
	s.refused(lab.Student, desk, "lull away 2d", 2, "12h", "max_away")
	s.contains(s.as(lab.Student, desk, "lull away 2h"), "Lull keeps off "+desk+" until")
	s.contains(s.as(lab.Student, desk, `printf 'end\n1h\n' | lull here --ask`), "Lull may use "+desk)
	s.logout(desk)
	s.refused(lab.Modeller, desk, "lull away --end", 1, "it is student who keeps it away")

	// With no one logged in, a new agent would find the host free at once.
	s.root(desk, "systemctl restart lull")
	s.awaitHost(desk, model.HostInUse, "student keeps Lull away until")
	id, output := s.each(`--needs 'name == "` + desk + `"' -- touch /root/reached`)
	s.contains(output, "[waiting] student keeps Lull away")
	s.root(desk, "test ! -e /root/reached")
	s.contains(s.as(lab.Student, desk, "lull here"), "as student asked")
	s.contains(s.as(lab.Student, desk, "lull away --end"), "Lull may use "+desk)
	s.contains(s.root(lab.Head, "lull each --wait --show "+id), "1 done")
}
