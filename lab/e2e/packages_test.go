//go:build system

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"lull/lab"
	"lull/model"
)

func beginPackages(t *testing.T) (solo, repository) {
	s := beginSolo(t)
	s.undo(s.desk, `dpkg-query -Wf '${binary:Package}\n' 'lt*' | xargs -r dpkg --purge --force-all; dpkg --remove-architecture i386 2>/dev/null`)
	return s, s.newRepository()
}

func (s solo) aptRuns() string { return s.sh("grep -c '^Commandline' /var/log/apt/history.log") }

func TestPackageNamesAreLiteralAndNeighboursShareARun(t *testing.T) {
	s, repository := beginPackages(t)
	for _, name := range []string{"lt", "lt++", "lt++6", "lt-one", "lt-two"} {
		repository.add(name, "1", "")
	}
	repository.add("lt-provider", "1", "Provides: lt-virtual, lt-two")
	repository.add("lt-foreign", "1", "Architecture: i386\nMulti-Arch: same")
	repository.add("lt-broken", "1", "", "DEBIAN/postinst", "#!/bin/sh\necho cannot be configured; exit 1\n")
	source := repository.publish()

	role := source + "- package: [lt++, lt++6, lt-virtual]\n- package: lt-foreign:i386\n"
	s.equal("a dry run", states(s.try(role, "--dry-run")), "changed changed changed changed changed")
	s.sh(": >/var/log/apt/history.log")
	s.converge(role)
	s.equal("installed", s.installed(s.desk, "'lt*'"), "lt++:ii 1 lt++6:ii 1 lt-foreign:ii 1 lt-provider:ii 1")
	s.equal("runs of apt", s.aptRuns(), 1)

	s.contains(s.sh(s.command("- package: lt++-\n")+" 2>&1 || echo status $?"), "lab.yaml:2", "is not a package name", "status 1")
	s.fails("- package: lt+", "apt knows no package lt+")
	s.fails("- package: lt.one", "apt knows no package lt.one")
	run := s.try("- package: [lt-one, lt-typo, lt-broken, lt-two]\n- {exec: 'true', require: 'package:lt-typo'}\n")
	s.equal("beside packages that fail", states(run), "changed failed failed changed skipped")
	s.contains(run.Resources[2].Reason, "cannot be configured")
	s.converge("- {package: lt-broken, state: absent}")
	s.equal("installed", s.installed(s.desk, "'lt*'"), "lt++:ii 1 lt++6:ii 1 lt-foreign:ii 1 lt-one:ii 1 lt-provider:ii 1 lt-two:ii 1")
}

func TestVersionsHoldsConfigurationAndAnswers(t *testing.T) {
	s, repository := beginPackages(t)
	for _, version := range []string{"1.1-1", "1.10-1", "1.11-1"} {
		repository.add("lt-a", version, "", "etc/lt-a.conf", version, "DEBIAN/conffiles", "/etc/lt-a.conf\n")
	}
	repository.add("lt-asks", "1", "", "DEBIAN/templates", "Template: lt-asks/colour\nType: string\nDescription: Colour\n",
		"DEBIAN/postinst", "#!/bin/sh\n. /usr/share/debconf/confmodule\ndb_get lt-asks/colour\necho \"$RET\" >/run/colour\n[ ! -e /run/stubborn ] || db_set lt-asks/colour grey\n")
	is := func(want string) {
		s.Helper()
		s.equal("lt-a", s.installed(s.desk, "lt-a"), want)
	}
	s.converge(repository.publish() + "- {package: lt-a, version: 1.10}")
	is("lt-a:ii 1.10-1")
	s.fails("- {package: lt-a, version: 2}", "no version 2 of lt-a", "1.11-1, 1.10-1, 1.1-1")

	s.sh("apt-mark hold lt-a; echo edited >/etc/lt-a.conf")
	s.fails("- {package: lt-a, version: 1.11}", "held at version 1.10-1")
	s.fails("- {package: lt-a, state: absent}", "held at version 1.10-1")
	s.contains(fmt.Sprint(s.try("- {package: lt-a, state: latest}").Warnings), "held at version 1.10-1")
	is("lt-a:hi 1.10-1")
	s.converge("- {package: lt-a, version: 1.1, hold: true}")
	is("lt-a:hi 1.1-1")
	repository.shell("mv lt-a_1.11-1_all.deb away")
	s.fails("- {package: lt-a, version: 1.11, hold: true}", "lt-a_1.11-1_all.deb")
	is("lt-a:hi 1.1-1")
	repository.shell("mv away lt-a_1.11-1_all.deb")
	s.converge("- {package: lt-a, state: latest, hold: false}")
	is("lt-a:ii 1.11-1")
	s.equal("the admin's own configuration", s.sh("cat /etc/lt-a.conf"), "edited")

	s.converge("- {package: lt-a, state: absent}")
	is("lt-a:rc 1.11-1")
	s.equal("with its configuration left", states(s.try("- package: lt-a", "--dry-run")), "changed")
	s.converge("- {package: lt-a, state: absent, purge: true}")
	is("")

	for _, colour := range []string{"deep blue", "green"} {
		run := s.converge("- {package: lt-asks, debconf: lt-asks/colour string " + colour + "}")
		s.equal("the answer, and whether it shows", []any{s.sh("cat /run/colour"), strings.Contains(fmt.Sprint(run), colour)}, []any{colour, false})
	}
	s.sh("touch /run/stubborn")
	s.fails("- {package: lt-asks, debconf: lt-asks/colour string red}", "from its own configuration")
}

func TestARemovalTakesNothingWithIt(t *testing.T) {
	s, repository := beginPackages(t)
	repository.add("lt-library", "1", "")
	repository.add("lt-desktop", "1", "Depends: lt-library\nRecommends: lt-nag")
	repository.add("lt-enemy", "1", "Conflicts: lt-library")
	for _, name := range []string{"lt-clock", "lt-better-clock"} {
		repository.add(name, "1", "Provides: lt-time\nConflicts: lt-time")
	}
	repository.add("lt-nag", "1", "")
	s.converge(repository.publish() + "- package: [lt-desktop, lt-clock]\n- {package: lt-nag, state: absent}")
	s.fails("- {package: lt-library, state: absent}", "would also remove lt-desktop")
	s.contains(s.try("- {package: lt-library, state: absent}", "--dry-run").Resources[0].Reason, "would also remove lt-desktop")
	s.fails("- package: lt-enemy", "would also remove lt-desktop")
	s.fails("- {package: criu, state: absent}", "would remove lull", "no role may remove Lull")
	s.fails("- package: [lt-clock, lt-better-clock]", "would also remove lt-clock")
	s.equal("installed", s.installed(s.desk, "'lt*'"), "lt-clock:ii 1 lt-desktop:ii 1 lt-library:ii 1")
	s.converge("- package: lt-better-clock\n- {package: [lt-library, lt-desktop], state: absent}")
	s.equal("installed", s.installed(s.desk, "'lt*'"), "lt-better-clock:ii 1")
}

func TestASourceThatIsOutOfReachOrUnsigned(t *testing.T) {
	s, repository := beginPackages(t)
	repository.add("lt-here", "1", "")
	source := repository.publish()
	const dead = "- {apt_source: dead, uri: 'http://127.0.0.1:9/debian', suites: stable}\n"
	s.sh("echo 'Acquire::Retries 0;' >/etc/apt/apt.conf.d/99zz-impatient")
	s.undo(s.desk, "rm /etc/apt/apt.conf.d/99zz-impatient")
	run := s.fails(source+dead+"- package: [lt-here, lt-there]", "lt-there; a source could not be read", "127.0.0.1:9")
	s.equal("states", []any{states(run), run.Roles, len(run.Warnings)}, "[changed changed changed failed map[lab:failed] 1]")
	s.sh("apt-get update >/dev/null 2>&1") // it exits 0
	s.equal("the latest from another source", states(s.try("- {package: lt-here, state: latest}")), "unchanged")
	s.converge("- {apt_source: dead, state: absent}")

	s.fails("- {apt_source: twin, uri: '"+repository.uri+"', suites: ./, trusted: true}", "validate rejected", "Conflicting values")
	repository.add("lt-here", "2", "")
	repository.shell("apt-ftparchive packages . >Packages; sed -i 's/^Date: /Date:  /' InRelease")
	s.fails("- {package: lt-here, state: latest}", "cannot tell whether it is the latest")
	s.equal("installed", s.installed(s.desk, "'lt*'"), "lt-here:ii 1")
}

// slowPostinst holds dpkg, and so its lock, for as long as /run/slow exists.
const slowPostinst = "#!/bin/sh\ntouch /run/configuring\nwhile [ -e /run/slow ]; do sleep 0.1; done\nrm /run/configuring\n"

func (s *story) awaitOn(host, condition string) {
	s.Helper()
	s.eventually(condition+" on "+host, func() error {
		_, err := s.lab.Run(s.ctx, host, lab.Root, "sh", "-ec", condition)
		return err
	})
}

func TestARunWaitsForAnotherAptAndMendsOneThatWasCutOff(t *testing.T) {
	s, repository := beginPackages(t)
	for _, name := range []string{"lt-slow", "lt-cut"} {
		repository.add(name, "1", "", "DEBIAN/postinst", slowPostinst)
	}
	repository.add("lt-a", "1", "")
	repository.add("lt-b", "1", "")
	s.converge(repository.publish())

	s.inBackground(lab.Root, s.desk, "touch /run/slow; apt-get -qy install lt-slow")
	s.awaitOn(s.desk, "test -e /run/configuring")
	s.contains(s.try("- package: lt-a", "--apt-wait 1s").Resources[0].Reason, "cannot get apt's lock", "(apt-get) has held it for 1s")
	waiting := s.lab.Command(context.Background(), s.desk, lab.Root, "sh", "-c", s.command("- package: lt-a"))
	s.must(waiting.Start())
	s.awaitOn(s.desk, "! flock -n /var/lib/solo/lock true")
	s.sh("rm /run/slow")
	_ = waiting.Wait() // its status is not 0
	s.equal("after the wait", []any{waiting.ProcessState.ExitCode(), s.installed(s.desk, "'lt*'")}, "[2 lt-a:ii 1 lt-slow:ii 1]")

	s.inBackground(lab.Root, s.desk, "touch /run/slow; "+s.command("- package: lt-cut"))
	s.awaitOn(s.desk, "test -e /run/configuring")
	s.must(s.lab.Crash(s.desk))
	s.must(s.lab.Boot(s.ctx, s.desk))
	s.contains(s.sh("apt-get -qy install lt-b 2>&1 || :"), "dpkg was interrupted")
	s.equal("the next run", states(s.converge("- package: [lt-cut, lt-b]")), "changed unchanged changed")
	s.equal("installed", s.installed(s.desk, "lt-b lt-cut"), "lt-b:ii 1 lt-cut:ii 1")
	s.awaitHost(s.desk, model.HostFree, "")
}
