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
	"lull/model"
)

// beginRollout leaves every host with no roles at the story's end.
func beginRollout(t *testing.T) *story {
	s := begin(t)
	t.Cleanup(s.withdrawRoles)
	return s
}

func (s *story) withdrawRoles() {
	s.logout(s.lab.Desks()...)
	s.write("none/site.yaml", "[]")
	s.root(lab.Head, "lull roles push "+s.Path()+"/none")
	s.awaitCurrent(s.lab.Hosts()...)
}

func (s *story) push(resources string) {
	s.Helper()
	s.contains(s.root(lab.Head, "lull roles push "+s.declare(resources)), "published revision")
}

func (s *story) awaitRoles(what string, wanted func(api.RolesStatus) bool) (status api.RolesStatus) {
	s.Helper()
	s.eventually(what, func() error {
		status = api.RolesStatus{}
		if err := s.report(&status, "roles", "status"); err != nil || wanted(status) {
			return err
		}
		return fmt.Errorf("the status is %+v", status)
	})
	return status
}

// awaitStanding waits until a host is in the state, for a reason that has the given words.
func (s *story) awaitStanding(host string, state model.RolesState, reason string) (standing model.Standing) {
	s.Helper()
	s.awaitRoles(fmt.Sprintf("%s to be %s (%s)", host, state, reason), func(status api.RolesStatus) bool {
		standing = status.Hosts[slices.IndexFunc(status.Hosts, func(h model.Standing) bool { return h.Host == host })]
		return standing.State == state && strings.Contains(standing.Reason, reason)
	})
	return standing
}

func (s *story) awaitCurrent(hosts ...string) {
	s.Helper()
	for _, host := range hosts {
		s.awaitStanding(host, model.RolesCurrent, "")
	}
}

// everywhere gives a script's output on each desk in turn, with spaces between.
func (s *story) everywhere(script string) string {
	s.Helper()
	var outputs []string
	for _, desk := range s.lab.Desks() {
		outputs = append(outputs, s.root(desk, script))
	}
	return strings.Join(outputs, " ")
}

func TestAPushReachesFreeHostsAndTheOthersLater(t *testing.T) {
	s := beginRollout(t)
	s.configure("converge_every: 1s", "desk1")
	repository := s.newRepository()
	repository.add("lt-tool", "1", "")
	role := repository.publish() + echoService + `
- package: lt-tool
- {file: /etc/echo.conf, template: "{{ .facts.name }}", notify: "service:echo", reboot: true}
- service: echo`
	for _, host := range s.lab.Hosts() {
		s.undo(host, removeEchoService+"; rm -f /run/reboot-required; dpkg --purge lt-tool")
	}
	s.Cleanup(func() { s.push(""); s.awaitCurrent("desk1") })
	const loaded = "cat /run/echo.loaded 2>/dev/null || echo nothing"
	s.login("desk2")
	s.awaitHost("desk2", model.HostInUse, lab.Student)
	s.must(s.lab.Shutdown(s.ctx, "desk3"))
	s.awaitHost("desk3", model.HostDown, "")

	s.contains(s.root("desk4", "lull roles plan "+s.declare(role)), "desk2:\n", "+desk2", "would change package:lt-tool: install", "desk3:\n  not asked: it is down")
	s.equal("after the plan", s.root("desk2", "ls /etc/echo.conf /etc/apt/sources.list.d 2>/dev/null || :"), "/etc/apt/sources.list.d:")
	s.root("desk4", "lull roles push "+s.declare(role))
	needy := s.script(waitToGo, "--needs", `"lab" in roles && name == "desk2"`)
	s.awaitCurrent(lab.Head, "desk1", "desk4")
	s.awaitStanding("desk2", model.RolesWaiting, "student is active")
	s.awaitStanding("desk3", model.RolesWaiting, "it is down")
	s.equal("hosts", s.root("desk1", loaded)+s.root("desk2", loaded)+s.installed("desk2", "lt-tool"), "desk1nothing")
	s.contains(s.run("lull", "roles", "status"), "it needs a reboot")
	s.equal("hosts with the role", s.run("sh", "-c", `lull hosts --needs '"lab" in roles' | cut -d' ' -f1 | xargs`), "NAME desk1 desk4 head")
	needy.awaitReason("does not meet its needs")

	// Runs against drift change nothing until there is some.
	const runs = "journalctl -u lull --since=-5min -o cat | grep 'msg=converged' | tail -2 | grep -c '0 changed, 5 unchanged' | grep -x 2"
	s.awaitOn("desk1", runs)
	process := s.root("desk1", "systemctl show -P MainPID echo")
	s.root("desk1", "echo drifted >/etc/echo.conf")
	s.awaitOn("desk1", "grep -qx desk1 /etc/echo.conf; [ $(systemctl show -P MainPID echo) != "+process+" ]")

	s.logout("desk2")
	s.must(s.lab.Boot(s.ctx, "desk3"))
	s.awaitCurrent(s.lab.Hosts()...)
	s.equal("in the end", s.everywhere(loaded), "desk1 desk2 desk3 desk4")
	s.equal("the host of the job that waited for it", needy.hosts(), "[desk2]")
}

func TestABadRevisionStopsAtTheFirstHostAndIsRolledBack(t *testing.T) {
	s := beginRollout(t)
	const version = "cat /etc/version"
	s.push("- {file: /etc/version, content: good}")
	s.awaitCurrent(s.lab.Hosts()...)
	s.push("- {file: /etc/version, content: bad}\n- {exec: boom, command: 'echo the cause; false'}")
	status := s.awaitRoles("every host to know of the halt", func(status api.RolesStatus) bool {
		return status.Halted != "" && !slices.ContainsFunc(status.Hosts, func(h model.Standing) bool { return h.Reason != status.Halted && h.State != model.RolesFailed })
	})
	versions := s.everywhere(version) + " " + s.root(lab.Head, version)
	s.equal("hosts with each version", []int{strings.Count(versions, "bad"), strings.Count(versions, "good")}, "[1 4]")
	s.contains(status.Halted, "exec:boom failed on")
	s.contains(s.root(lab.Head, "lull roles status"), "is halted", "exec:boom: exit status 1: the cause")
	if shown := s.run("lull", "roles", "status", "--json"); strings.Contains(shown, "the cause") {
		t.Errorf("a user sees the output of root's commands: %s", shown)
	}

	s.contains(s.root(lab.Head, "lull roles rollback"), fmt.Sprint("rollback to revision ", status.Revision-1))
	s.awaitCurrent(s.lab.Hosts()...)
	s.equal("after the rollback", s.everywhere(version), "good good good good")
	s.contains(s.run("lull", "roles", "history"), fmt.Sprint(status.Revision, " (bad)"))

	// Only the cluster knows that there is a desk3.
	s.write("roles/files/head", "")
	s.contains(s.root(lab.Head, "lull roles push "+s.declare("- {file: /a, source: '{{ .facts.name }}'}")+" 2>&1 || echo status $?"),
		"lab.yaml:2: on desk3: there is no files/desk3", "status 2")
	s.awaitRoles("no new revision", func(now api.RolesStatus) bool { return now.Revision == status.Revision+1 })
}

func TestOnlyAdminsPushAndSecretsStayWithRoot(t *testing.T) {
	s := beginRollout(t)
	dir := s.declare("- {file: /etc/secret, content: hunter2, sensitive: true}\n- {exec: leak, command: 'echo hunter2', unless: 'true', sensitive: true}")
	for _, command := range []string{"roles push " + dir, "roles plan " + dir, "roles rollback", "each -- true", "each --list"} {
		s.refused(lab.Modeller, "desk1", "lull "+command, 1, "that is for admins")
	}
	s.undo("desk1", "gpasswd -d modeller lull-admin")
	s.root("desk1", "gpasswd -a modeller lull-admin")
	said := s.as(lab.Modeller, "desk1", "lull roles plan --json "+dir+"; lull roles push "+dir)
	s.awaitCurrent(s.lab.Hosts()...)
	for _, host := range []string{lab.Head, "desk2"} {
		said += s.root(host, "journalctl -o cat; lull roles status --json; grep -rl hunter2 /var/lib/lull-consul || :")
		said += s.as(lab.Student, host, "grep -rs hunter2 /etc /run /tmp /var/lib/lull /var/log /var/tmp || :")
		s.equal("the secret", s.root(host, "cat /etc/secret; rm /etc/secret"), "hunter2")
	}
	s.equal("the secret shows", strings.Contains(said, "hunter2") || strings.Contains(said, "/var/lib/lull-consul/data"), false)
}

func TestARunYieldsToAPersonAndOutlivesTheAgent(t *testing.T) {
	s := beginRollout(t)
	const desk = "desk1"
	repository := s.newRepository()
	repository.add("lt-slow", "1", "", "DEBIAN/postinst", slowPostinst)
	s.undo(desk, "rm -f /run/slow /etc/afterwards /run/restarts; dpkg --purge lt-slow")
	s.root(desk, "touch /run/slow")
	s.declare(repository.publish() + `
- {package: lt-slow, notify: "exec:restart"}
- {exec: restart, command: "systemctl restart lull; echo done >>/run/restarts", refreshonly: true}
- file: /etc/afterwards`)
	s.write("roles/site.yaml", "- {hosts: name == 'desk1', roles: [lab]}")
	s.root(lab.Head, "lull roles push "+s.Path()+"/roles")
	s.awaitOn(desk, "test -e /run/configuring")
	s.awaitHost(desk, model.HostConverging, "closed to jobs")

	s.root(desk, "systemctl restart lull")
	s.awaitHost(desk, model.HostConverging, "finishing a change of packages")
	s.login(desk)
	s.awaitHost(desk, model.HostInUse, lab.Student)
	s.root(desk, "rm /run/slow")
	s.awaitStanding(desk, model.RolesWaiting, "student is active")
	s.equal("beside the student", s.installed(desk, "lt-slow")+s.root(desk, "ls /etc/afterwards /run/restarts 2>/dev/null || :"), "lt-slow:ii 1")

	s.logout(desk)
	s.awaitCurrent(desk)
	s.equal("afterwards", s.root(desk, "cat /etc/afterwards /run/restarts"), "done")

	s.root(desk, "touch /run/slow; rm /etc/afterwards")
	s.declare("- exec: " + strings.ReplaceAll(strings.TrimSpace(slowPostinst[len("#!/bin/sh"):]), "\n", "; ") + "\n  creates: /etc/afterwards\n- file: /etc/afterwards")
	s.write("roles/site.yaml", "- {hosts: name == 'desk1', roles: [lab]}")
	s.root(lab.Head, "lull roles push "+s.Path()+"/roles")
	s.awaitOn(desk, "test -e /run/configuring")
	s.login(desk)
	s.awaitHost(desk, model.HostInUse, lab.Student)
	s.root(desk, "rm /run/slow")
	s.awaitStanding(desk, model.RolesWaiting, "student is active")
	s.root(desk, "test ! -e /run/configuring -a ! -e /etc/afterwards")
}

func TestWhatWouldDisturbAnIdleUserWaitsForTheLogoutOrTheNight(t *testing.T) {
	s := beginRollout(t)
	s.configure("idle_after: 1s", "desk1")
	s.configure("idle_after: 1s\nnight_window: "+s.root("desk2", "echo $(date -d -1hour +%R)-$(date -d 1hour +%R)"), "desk2")
	repository := s.newRepository()
	for _, version := range []string{"1", "2"} {
		repository.add("lt-open", version, "", "usr/share/lt-open", version)
		repository.add("lt-closed", version, "", "usr/share/lt-closed", version)
	}
	source := repository.publish()
	role := func(version string) string {
		return source + "- {package: [lt-open, lt-closed], version: " + version + "}\n- {file: /etc/noisy, content: " + version + ", disruptive: true}"
	}
	const versions = "cat /usr/share/lt-open /usr/share/lt-closed /etc/noisy"
	s.push(role("1"))
	s.awaitCurrent(s.lab.Hosts()...)
	for _, desk := range []string{"desk1", "desk2"} {
		s.openSession(desk, "reader", "user", "sh -c 'exec sleep infinity </usr/share/lt-open'")
		s.awaitOn(desk, "pgrep -u student -x sleep")
	}
	s.push(role("2"))
	s.awaitCurrent(s.desksBut("desk1")...)
	s.awaitStanding("desk1", model.RolesWaiting, "package:lt-open: a user's sleep has lt-open open; it waits for the logout")
	s.equal("beside the idle users", s.everywhere(versions), "121 222 222 222")
	s.awaitHost("desk1", model.HostFree, "")
	s.contains(s.run("lull", "hosts", "--needs", `"lab" in roles`), "desk1")
	s.root("desk1", "systemctl stop reader")
	s.awaitCurrent(s.lab.Hosts()...)
	s.equal("after the logout", s.root("desk1", versions), "222")
}

func TestAnUpgradeRollsThroughTheLabUnderARunningJob(t *testing.T) {
	s := beginRollout(t)
	repository := s.newRepository()
	// dpkg notes each upgrade in the shared directory, with any of the job's processes beside it.
	note := "#!/bin/sh\necho %s $(hostname) $(pgrep -lx wave) >>" + s.Path() + "/upgrades\n"
	for _, version := range []string{"1", "2"} {
		s.run("sh", "-ec", "echo 'char build["+version+"0000] = {"+version+"};' | gcc -shared -fPIC -xc -o library -")
		repository.add("lt-library", version, "", "usr/lib/liblt.so", s.Read("library"),
			"DEBIAN/preinst", fmt.Sprintf(note, "begin"), "DEBIAN/postinst", fmt.Sprintf(note, "end"))
	}
	source := repository.publish()
	s.push(source + "- {package: lt-library, version: 1}")
	s.awaitCurrent(s.lab.Hosts()...)
	wave := s.solve(programs.Wave(), "mpirun -x LD_PRELOAD=/usr/lib/liblt.so ./wave", "-u stop", 4, "--needs", `"lab" in roles`)
	s.root(wave.hosts()[0], "grep -q liblt.so /proc/$(pgrep -nx wave)/maps; rm "+s.Path()+"/upgrades")

	s.push(source + "- {package: lt-library, version: 2}")
	s.awaitCurrent(s.lab.Hosts()...)

	s.equal("versions", s.everywhere("dpkg-query -Wf '${Version}' lt-library"), "2 2 2 2")
	notes := slices.DeleteFunc(strings.Split(strings.TrimSpace(s.Read("upgrades")), "\n"), func(line string) bool { return strings.Contains(line, lab.Head) })
	s.equal("notes", len(notes), 8)
	for turn := range slices.Chunk(notes, 2) {
		desk := strings.Fields(turn[0])[1]
		s.equal("one desk at a time, with no rank on it", turn, []string{"begin " + desk, "end " + desk})
	}
	if moves := wave.finish().Moves; moves < 2 {
		t.Errorf("both parts had to leave, yet there were %d moves", moves)
	}
}

func TestAPackageThatKeepsFailingLeavesJobsInPeace(t *testing.T) {
	s := beginRollout(t)
	const desk = "desk1"
	s.configure("converge_every: 2s", desk)
	repository := s.newRepository()
	repository.add("lt-refuses", "1", "", "DEBIAN/preinst", "#!/bin/sh\nexit 1\n")
	s.declare(repository.publish() + "- package: lt-refuses")
	s.write("roles/site.yaml", "- {hosts: name == 'desk1', roles: [lab]}")
	s.root(lab.Head, "lull roles push "+s.Path()+"/roles")
	s.awaitStanding(desk, model.RolesFailed, "package:lt-refuses")
	serial := s.script(waitToGo, "--needs", "name == 'desk1'")
	serial.hosts()
	s.awaitOn(desk, "[ $(journalctl -u lull -o cat | grep msg=converged | tail -3 | grep -c '1 waiting') = 3 ]")
	s.awaitStanding(desk, model.RolesFailed, "package:lt-refuses")
	s.write("go", "")
	serial.awaitState(model.JobDone)
	s.awaitOn(desk, "journalctl -u lull -o cat | grep msg=converged | tail -1 | grep '1 failed'")
}

func TestTheShippedRoles(t *testing.T) {
	s := begin(t)
	const server, client = "desk3", "desk4"
	s.offerTheShippedRolesPackages(server, client)
	for _, host := range []string{server, client} {
		// The kernel is this machine's, so no part of NFS may start, even where it could.
		s.root(host, `
			systemctl -q mask proc-fs-nfsd.mount var-lib-nfs-rpc_pipefs.mount run-rpc_pipefs.mount rpcbind.socket rpcbind.service
			dpkg-divert --quiet --add --divert /usr/sbin/mount.nfs.unused --no-rename /usr/sbin/mount.nfs; cp /etc/fstab /etc/fstab.before`)
		s.undo(host, "mv /etc/fstab.before /etc/fstab")
	}
	s.run("sh", "-ec", `cp -r /usr/share/lull/roles .; ssh-keygen -qt ed25519 -N '' -f key; cat >roles/site.yaml <<-END
		- vars: {work_server: 127.0.0.1, work_network: 10.77.0.0/24, homes_from: "127.0.0.1:/home", night_window: 01:00-05:00, admin_key: $(cat key.pub)}
		- {hosts: name == "`+client+`", roles: [ocean]}
		END`)
	s.root(lab.Head, "lull roles push "+s.Path()+"/roles")
	s.awaitCurrent(s.lab.Hosts()...)
	s.write("grid.f90", "use netcdf\ninteger :: id\nif (nf90_create('grid.nc', nf90_netcdf4, id) + nf90_close(id) /= 0) error stop\nend\n")
	build := s.script("mpifort grid.f90 $(nf-config --fflags --flibs) && ./a.out && ncdump -k grid.nc", "--needs", `"ocean" in roles`)
	build.awaitState(model.JobDone)
	s.equal("the job that needs the role", build.output(), "netCDF-4\n")
	s.contains(s.root(client, "cat /etc/motd.d/lull /etc/lull/conf.d/50-base.yaml /root/.ssh/authorized_keys"), "uses desk4", "night_window: 01:00-05:00", "lull:admin")

	// All else converges, and what needs the kernel's NFS fails by name.
	s.run("sh", "-ec", `echo '- {hosts: name == "`+client+`", roles: [work-client, nfs-homes]}
- {hosts: name == "`+server+`", roles: [work-server]}' >>roles/site.yaml`)
	for host, want := range map[string]string{server: "[service:nfs-server]", client: "[mount:/srv/work mount:/home]"} {
		var failed []string
		for line := range strings.Lines(s.root(host, "lull converge --roles "+s.Path()+"/roles || :")) {
			if id, isFailure := strings.CutPrefix(line, "failed "); isFailure {
				failed = append(failed, strings.TrimSuffix(strings.Fields(id)[0], ":"))
			}
		}
		s.equal("failures on "+host, failed, want)
	}
	s.contains(s.root(server, "cat /etc/exports.d/*; stat -c %a /srv/work"), "/srv/work 10.77.0.0/24(rw,sync,root_squash", "1777")
	s.contains(s.root(client, "cmp /etc/fstab /etc/fstab.before; cat /etc/lull/conf.d/60-work.yaml"), "[/home, /srv/work]")
}
