//go:build system

package e2e

import (
	"os"
	"testing"

	"lull/lab"
	"lull/lab/supplies"
	"lull/model"
)

const oceanPage = "docs/ocean.md"

// The commands are the page's, and must print what it shows. What its prose tells of happens in between.
func TestTheOceanExampleRunsFromRoleToResult(t *testing.T) {
	s := begin(t)
	s.allowSudo()
	s.offerTheShippedRolesPackages(s.lab.Hosts()...)
	page, r := s.page(oceanPage), s.newReader()
	role, err := os.ReadFile("../../roles/ocean.yaml")
	s.must(err)
	s.contains(page.Text, string(role))

	for _, command := range page.Commands() {
		out, err := r.attempt(command)
		s.must(err)
		if command.Bare() == "lull submit gyre.pbs" {
			gyre := job{s, r.ids[exampleID]}
			s.awaitFile("ocean/gyre.o"+gyre.id, "year 1")
			s.login(gyre.hosts()[0])
			continue
		}
		s.contains(withoutLauncherWarning(out), command.Shown)
	}

	s.equal("moves", job{s, r.ids[exampleID]}.awaitState(model.JobDone).Moves, 1)
	s.run("sh", "-ec", "cd ocean; mv gyre.nc moved.nc; lull run -- ./gyre 5; cmp gyre.nc moved.nc")
}

// offerTheShippedRolesPackages also takes away, at the story's end, those roles and the settings that they make.
func (s *story) offerTheShippedRolesPackages(hosts ...string) {
	s.Helper()
	mirror, err := s.lab.Mirror(s.ctx, supplies.Roles()...)
	s.must(err)
	s.withoutSources()
	for _, host := range hosts {
		s.as(lab.Root, host, "echo 'deb [trusted=yes] "+mirror+" ./' >/etc/apt/sources.list; echo 'APT::Install-Recommends no;' >/etc/apt/apt.conf.d/lean")
		s.undo(host, "rm -f /etc/lull/conf.d/[56]0-* /root/.ssh/authorized_keys; systemctl restart lull")
	}
	// The roles go first, or each new agent would put the settings back.
	s.Cleanup(s.withdrawRoles)
}
