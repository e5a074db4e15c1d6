//go:build system

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"lull/lab"
	"lull/model"
)

// A solo is a story of "lull converge" on one desk.
type solo struct {
	*story
	desk string
}

func beginSolo(t testing.TB) solo { return solo{begin(t), "desk4"} }

// declare makes the resources the one role of every host, and gives the directory.
func (s *story) declare(resources string) string {
	s.Helper()
	s.write("roles/site.yaml", "- roles: [lab]\n")
	s.write("roles/lab.yaml", "resources:\n"+resources)
	return s.Path() + "/roles"
}

func (s solo) command(resources string) string {
	return "lull converge --json --detailed-exitcodes --state-dir /var/lib/solo --roles " + s.declare(resources)
}

// try converges, and checks that the exit status is Puppet's for that result.
func (s solo) try(resources string, options ...string) (run model.Convergence) {
	s.Helper()
	out := s.sh(s.command(resources) + " " + strings.Join(options, " ") + " 2>&1 && echo 0 || echo $?")
	last := strings.LastIndex(out, "\n")
	if err := json.Unmarshal([]byte(out[:last]), &run); err != nil {
		s.Fatalf("%v in:\n%s", err, out)
	}
	s.equal("exit status", out[last+1:], 2*min(run.Changed, 1)+4*min(run.Failed, 1))
	return run
}

// converge expects changes and no failure, and then a second run that changes nothing.
func (s solo) converge(resources string) model.Convergence {
	s.Helper()
	run := s.try(resources)
	if second := s.try(resources); run.Changed == 0 || run.Failed > 0 || second.Unchanged != len(second.Resources) {
		s.Fatalf("%s\nthe first run gave %+v\nand the second %+v", resources, run, second)
	}
	return run
}

func (s solo) fails(resources string, reasons ...string) model.Convergence {
	s.Helper()
	run := s.try(resources)
	s.equal("failures of "+resources, run.Failed, 1)
	s.contains(fmt.Sprint(run), reasons...)
	return run
}

func (s solo) sh(script string) string {
	s.Helper()
	return s.root(s.desk, script)
}

func states(run model.Convergence) string {
	var all []string
	for _, result := range run.Resources {
		all = append(all, string(result.State))
	}
	return strings.Join(all, " ")
}

// echoService copies its configuration when it starts, which shows what it has loaded.
const echoService = `
- file: /etc/systemd/system/echo.service
  content: |
    [Service]
    ExecStartPre=-/usr/local/bin/kill-at restart
    ExecStartPre=cp /etc/echo.conf /run/echo.loaded
    ExecStart=sleep infinity
    ExecReload=cp /etc/echo.conf /run/echo.reloaded
    [Install]
    WantedBy=multi-user.target
  notify: service:echo
`

const removeEchoService = "systemctl unmask echo; systemctl disable --now echo || :; rm -f /etc/systemd/system/echo.service /run/echo.* /etc/echo.conf; systemctl daemon-reload"

func TestServices(t *testing.T) {
	s := beginSolo(t)
	s.undo(s.desk, removeEchoService)
	role := func(conf, fields string) string {
		return echoService + "- {file: /etc/echo.conf, content: " + conf + ", notify: 'service:echo'}\n- {service: echo, " + fields + "}\n"
	}
	shown := func() string {
		return s.sh("set +e; echo $(systemctl is-active echo; systemctl is-enabled echo; cat /run/echo.loaded; echo; cat /run/echo.reloaded 2>/dev/null)")
	}
	s.equal("a dry run", states(s.try(role("one", "state: running, enabled: true"), "--dry-run")), "changed changed changed")
	s.converge(role("one", "state: running, enabled: true"))
	s.equal("started", shown(), "active enabled one")
	s.converge(role("two", "state: running, enabled: true"))
	s.equal("restarted", shown(), "active enabled two")
	s.converge(role("three", "reload: true, enabled: false"))
	s.equal("reloaded", shown(), "active disabled two three")
	s.converge(role("four", "state: stopped"))
	s.equal("stopped, and not started by a notification", shown(), "inactive disabled two three")
	s.fails(strings.Replace(role("five", "state: running"), "sleep infinity", "false", 1), "journalctl -u echo.service")
	s.fails("- service: no-such", "there is no unit no-such.service")

	s.converge("- {service: cron, state: stopped, masked: true}")
	s.fails("- service: cron", "masked: false")
	s.converge("- {service: cron, state: running, masked: false, enabled: true}\n- {service: sshd, enabled: true}")
}

func TestAccountsKeysMountsCronAndSysctls(t *testing.T) {
	s := beginSolo(t)
	s.undo(s.desk, "rm -rf /home/tester /root/key* '/mnt/my scratch' /tmp/whoami")
	s.sh("for key in key1 key2; do ssh-keygen -qt ed25519 -N '' -f /root/$key; done")
	timeout := s.sh("cat /proc/sys/net/ipv4/tcp_fin_timeout")
	role := func(key, shell, size string) string {
		return `
- {group: testers, gid: 4300}
- {user: tester, uid: 4301, groups: [testers, users], shell: ` + shell + `, comment: A tester, password: '$6$salt$hash'}
- {ssh_key: laptop, user: tester, key: '` + s.sh("cat /root/"+key+".pub") + `'}
- {mount: /mnt/my scratch, device: tmpfs, type: tmpfs, options: [nodev, size=` + size + `]}
- {directory: /mnt/my scratch, owner: tester, group: testers, mode: 2770}
- {exec: id -Gn >/tmp/whoami, user: tester, creates: /tmp/whoami}
- {cron: report, schedule: 30 2 * * mon, user: tester, command: date +%F, environment: {MAILTO: ""}}
- {sysctl: net.ipv4.tcp_fin_timeout, value: 4` + size[:1] + `}
`
	}
	logsIn := func(key string) bool {
		_, err := s.lab.Run(s.ctx, s.desk, lab.Root, "ssh", "-i", "/root/"+key, "-oBatchMode=yes", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "tester@localhost", "true")
		return err == nil
	}
	s.equal("a dry run", s.try(role("key1", "/bin/bash", "1M"), "--dry-run").Changed, 8)
	s.converge(role("key1", "/bin/bash", "1M"))
	s.equal("the first key", logsIn("key1"), true)
	second := s.converge(role("key2", "/bin/sh", "2M"))
	s.equal("keys after the change", []bool{logsIn("key1"), logsIn("key2")}, "[false true]")
	s.equal("what changed", states(second), "unchanged changed changed changed unchanged unchanged unchanged changed")
	s.contains(s.sh(`getent passwd tester; getent shadow tester; cat /tmp/whoami /etc/fstab /etc/cron.d/lull-report /etc/sysctl.d/*lull*
		stat -c '%U %G %a' '/mnt/my scratch' ~tester/.ssh/authorized_keys; findmnt -no OPTIONS '/mnt/my scratch'; sysctl net.ipv4.tcp_fin_timeout`),
		"tester:x:4301:4301:A tester:/home/tester:/bin/sh", "tester:$6$salt$hash:", "tester users testers", `tmpfs /mnt/my\040scratch tmpfs nodev,size=2M 0 0`,
		`30 2 * * mon tester date +\%F`, "tester testers 2770", "tester tester 600", "size=2048k", "tcp_fin_timeout = 42\ntester", "\nnet.ipv4.tcp_fin_timeout = 42")
	s.sh("chmod 600 /etc/fstab")
	s.undo(s.desk, "chmod 644 /etc/fstab")
	s.fails("- {mount: /mnt/my scratch, device: /dev/no-such, type: ext4}", "/dev/no-such")
	s.fails("- {mount: /run/lock, device: /etc, type: none, options: bind}", "of type tmpfs is mounted at /run/lock instead")
	for _, options := range []string{"ro", "nodev"} {
		s.equal("the diff of a private fstab", s.converge("- {mount: /mnt/my scratch, device: tmpfs, type: tmpfs, options: " + options + "}").Resources[0].Diff, "")
	}
	s.equal("the mount", s.sh("touch '/mnt/my scratch/writable'; stat -c %a /etc/fstab; grep -c no-such /etc/fstab || :"), "600\n0")
	s.fails("- {sysctl: net.ipv4.tcp_fin_timeout, value: soon}", "the kernel refuses")

	// The link is the user's, and its target is root's.
	s.as("tester", s.desk, "mv .ssh .ssh.real; ln -s /root .ssh; ln -s /etc conf; ln -s /etc/hostname name")
	s.fails("- {ssh_key: laptop, user: tester, key: '"+s.sh("cat /root/key1.pub")+"'}", "symbolic link")
	s.fails("- {file: /home/tester/conf/planted, content: x}", "symbolic link")
	s.converge("- {file: /home/tester/name, content: x, owner: tester}")
	s.equal("root's files", s.sh("ls /root/authorized_keys /etc/planted 2>/dev/null || :; stat -c %U /etc/hostname; cat /etc/hostname"), "root\n"+s.desk)

	s.eventually("the tester's session to end", func() error {
		_, err := s.lab.Run(s.ctx, s.desk, lab.Root, "sh", "-c", "loginctl terminate-user tester; ! pgrep -u tester")
		return err
	})
	s.converge(`
- {sysctl: net.ipv4.tcp_fin_timeout, state: absent}
- {cron: report, state: absent}
- {mount: /mnt/my scratch, state: absent}
- {user: tester, state: absent}
- {group: testers, state: absent}`)
	s.equal("what is left", s.sh("sysctl -q net.ipv4.tcp_fin_timeout="+timeout+
		"; grep -ls 'scratch\\|tester' /etc/fstab /proc/mounts /etc/passwd /etc/group /etc/cron.d/* /etc/sysctl.d/* || :; ls -d /home/tester"), "/home/tester")
}

// killAt kills the run if /run/kill-at has its argument, once.
const killAt = `#!/bin/sh
[ "$(cat /run/kill-at 2>/dev/null)" = "$1" ] || exit 0
rm /run/kill-at
kill -9 "$(cat /run/converge.pid)"
`

func TestARunKilledAtAnyResourceEndsAsAnUnbrokenOneDoes(t *testing.T) {
	s := beginSolo(t)
	repository := s.newRepository()
	for _, version := range []string{"1", "2"} {
		repository.add("lt-killer", version, "", "usr/share/lt-killer", version, "DEBIAN/postinst", "#!/bin/sh\n/usr/local/bin/kill-at dpkg\n")
		s.write("roles/files/tree"+version+"/sub"+version+"/file", version)
	}
	resources := []string{
		repository.publish(), echoService,
		"- {package: lt-killer, version: V, hold: true, notify: 'exec:rebuild'}\n",
		"- {group: killed, gid: 440V}\n", "- {user: killed, system: true, uid: 4400, comment: Version V}\n",
		"- {file: /etc/echo.conf, content: V, validate: 'kill-at validate %s', notify: 'service:echo'}\n",
		"- {directory: /srv/killed/tree, source: treeV, purge: true, mode: 75V}\n",
		"- {link: /srv/killed/link, target: V}\n",
		"- {line: version, path: /srv/killed/lines, text: version V, match: version, create: true}\n",
		"- {mount: /srv/killed/mount, device: tmpV, type: tmpfs}\n",
		"- {cron: killed, schedule: '@daily', command: echo V}\n",
		"- {exec: rebuild, command: 'kill-at exec; cp /usr/share/lt-killer /srv/killed/built', refreshonly: true}\n",
		"- service: echo\n",
	}
	points, role := []string{"dpkg", "validate", "exec", "restart"}, ""
	for i, resource := range resources {
		if role += resource; i > 0 {
			role += fmt.Sprintf("- {exec: trap%d, unless: kill-at %[1]d}\n", i)
			points = append(points, fmt.Sprint(i))
		}
	}
	at := func(version int) string {
		return strings.NewReplacer(" V,", fmt.Sprint(" ", version, ","), "V}", fmt.Sprint(version, "}"), "V,", fmt.Sprint(version, ",")).Replace(role)
	}
	state := func() string {
		return s.sh(`cd /srv/killed; find . -printf '%p %m %l\n' | sort; grep -r '' . /run/echo.loaded /etc/cron.d/lull-killed | sort
			find /etc -name '.lull-new*'; grep -h killed /etc/passwd /etc/group /etc/fstab /proc/mounts; cat /var/lib/solo/notifications.json
			dpkg --audit; dpkg -s lt-killer | grep -E '^(Status|Version)'; systemctl is-active echo`)
	}
	s.must(s.lab.WriteFile(s.ctx, s.desk, lab.Root, "/usr/local/bin/kill-at", strings.NewReader(killAt), 0o755))
	s.undo(s.desk, removeEchoService+"; umount /srv/killed/mount; sed -i /killed/d /etc/fstab; rm -r /srv/killed /etc/cron.d/lull-killed; dpkg --purge lt-killer")
	unbroken := map[int]string{}
	for _, version := range []int{1, 2} {
		s.converge(at(version))
		unbroken[version] = state()
		s.contains(unbroken[version], fmt.Sprint("/run/echo.loaded:", version), fmt.Sprint("./built:", version), fmt.Sprint("Version: ", version))
	}
	for i, point := range points {
		version := 1 + i%2
		killed := s.sh(fmt.Sprintf(`echo %s >/run/kill-at; sh -c 'echo $$ >/run/converge.pid; exec %s' || echo $?`, point, s.command(at(version))))
		s.equal("the run that is killed at "+point, killed, 137)
		if run := s.try(at(version)); run.Failed > 0 {
			s.Fatalf("after a kill at %s: %+v", point, run)
		}
		s.equal("the state after a kill at "+point, state(), unbroken[version])
	}
}
