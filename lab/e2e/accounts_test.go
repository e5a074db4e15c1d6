//go:build system

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"lull/lab"
	"lull/lab/programs"
	"lull/model"
)

// squashRoot covers /home on every host with a view of it that refuses root.
func (s *story) squashRoot() {
	s.Helper()
	s.must(programs.Squash().Build(s.ctx, s.Workspace))
	for _, host := range s.lab.Hosts() {
		s.root(host, "[ -e /dev/fuse ] || mknod /dev/fuse c 10 229; cp "+s.Path()+"/squash /var/tmp; /var/tmp/squash /home; rm /var/tmp/squash")
		s.undo(host, "umount --lazy /home")
		s.refused(lab.Root, host, "stat "+s.Path(), 1, "Permission denied")
	}
}

func TestAJobMovesInAHomeThatRefusesRoot(t *testing.T) {
	s := begin(t)
	s.lendSoftware()
	s.must(programs.Ocean().Build(s.ctx, s.Workspace))
	s.squashRoot()
	s.equal("mode of the home", s.run("stat", "-c", "%a", ".."), "700")

	ocean := s.experiment("job.sh", `mpirun ./ocean "$@"`, "--ranks", "2", "--hosts", "2")
	ocean.evict(0, 1)
	ocean.stop(2)
	for _, host := range []string{lab.Head, "desk1"} {
		s.equal("logs on "+host, withoutLauncherWarning(s.as(lab.Modeller, host, "lull logs "+ocean.id)+"\n"), ocean.output())
	}
	ocean.matchesAnUndisturbedRun("history.nc", "restart.nc")
}

// serveDirectory starts an LDAP server in which ada belongs to the group reef.
const serveDirectory = `
	mkdir /run/directory; cd /run/directory
	cat >slapd.conf <<-END
		include $schema/core.schema
		include $schema/cosine.schema
		include $schema/nis.schema
		database ldif
		directory /run/directory
		suffix o=lab
	END
	slapadd -f slapd.conf <<-END
		dn: o=lab
		objectClass: organization

		dn: uid=ada,o=lab
		objectClass: account
		objectClass: posixAccount
		cn: Ada
		uidNumber: 20001
		gidNumber: 20100
		homeDirectory: /home/ada
		loginShell: /bin/bash

		dn: cn=science,o=lab
		objectClass: posixGroup
		gidNumber: 20100

		dn: cn=reef,o=lab
		objectClass: posixGroup
		gidNumber: 20200
		memberUid: ada
	END
	systemd-run --quiet --collect --unit directory --service-type forking slapd -f $PWD/slapd.conf -h ldap://$address`

// useDirectory has a host ask that server for accounts, through nslcd's socket.
const useDirectory = `
	printf 'uri ldap://%s\nbase o=lab\n' $address >/etc/nslcd.conf; chmod 600 /etc/nslcd.conf
	sed -i.before -E 's/^(passwd|group):.*/& ldap/' /etc/nsswitch.conf
	systemd-run --quiet --collect --unit accounts --service-type forking --property RuntimeDirectory=nslcd nslcd`

func (s *story) joinDirectory() {
	s.Helper()
	settings := fmt.Sprintf("address=%s schema=%s/etc/ldap/schema", s.lab.Address(lab.Head), s.lendSoftware())
	s.root(lab.Head, settings+serveDirectory)
	s.undo(lab.Head, "systemctl stop directory; rm -r /run/directory")
	for _, host := range s.lab.Hosts() {
		s.root(host, settings+useDirectory)
		s.undo(host, "mv /etc/nsswitch.conf.before /etc/nsswitch.conf; systemctl stop accounts; rm /etc/nslcd.conf")
	}
}

func TestAnAccountFromADirectoryKeepsItsGroupsAndIsNotMistakenForANamesake(t *testing.T) {
	const ada = "ada"
	s := begin(t)
	s.joinDirectory()
	s.undo(lab.Head, "rm -r /home/ada /home/reef")
	s.root(lab.Head, `install -d -m 700 -o ada -g science /home/ada; install -d -m 2770 -g reef /home/reef
		echo depths >/home/reef/survey`)
	s.must(s.lab.WriteFile(s.ctx, lab.Head, ada, "job.sh", strings.NewReader(`
		exec 3>>/home/reef/log; touch /tmp/notes; chgrp reef /tmp/notes
		report() { echo $(id; stat -c %U:%G /tmp/notes; /lull/bin/rsh pod1 cat /home/reef/survey) >&3; }
		report; `+waitToGo+`report`), 0o644))
	survey := job{s, s.as(ada, lab.Head, "lull submit --ranks 2 --hosts 2 job.sh")}
	s.awaitFile("../../ada/lull-"+survey.id+".out", "ready")

	hosts := survey.hosts()
	spares := s.desksBut(hosts...)
	odd := spares[0]
	s.undo(odd, "sed -i /^ada:/d /etc/passwd")
	s.root(odd, "echo ada:x:1500:1500::/home/ada:/bin/sh >>/etc/passwd")
	const namesake = "ada has uid 1500 there, and 20001 where the job was submitted"
	queued := job{s, s.as(ada, lab.Head, `lull submit --needs 'name == "`+odd+`"' -- true`)}
	queued.awaitReason(namesake)
	s.contains(s.as(ada, lab.Head, "lull why "+queued.id), odd+": "+namesake)

	s.as(ada, lab.Head, fmt.Sprintf("lull move %s %s --to %s || :", survey.id, hosts[0], odd))
	s.contains(s.as(ada, lab.Head, "lull show "+survey.id), odd+" could not take part 0: "+namesake)
	s.equal("hosts after the refusal", survey.hosts(), []string{spares[1], hosts[1]})
	s.as(ada, lab.Head, fmt.Sprintf("lull move %s %s --to %s", survey.id, hosts[1], hosts[0]))

	s.as(ada, lab.Head, "touch go; lull cancel "+queued.id)
	s.equal("moves", survey.awaitState(model.JobDone).Moves, 2)
	const report = "uid=20001(ada) gid=20100(science) groups=20100(science),20200(reef) ada:reef depths"
	s.equal("reports", s.root(lab.Head, "cat /home/reef/log"), report+"\n"+report)
}
