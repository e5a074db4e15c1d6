//go:build system

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"lull/lab"
	"lull/model"
)

// onlyRootCan runs each probe as the student, for whom it must fail, and then as root. That root
// succeeds shows that the probe would find what it looks for.
func (s *story) onlyRootCan(host, preamble string, probes map[string]string) {
	s.Helper()
	for what, probe := range probes {
		if out, err := s.lab.Run(s.ctx, host, lab.Student, "sh", "-c", preamble+"\n"+probe); err == nil {
			s.Errorf("the student can %s: %s", what, out)
		}
		if _, err := s.lab.Run(s.ctx, host, lab.Root, "sh", "-c", preamble+"\n"+probe); err != nil {
			s.Errorf("not even root can %s, so the probe shows nothing: %v", what, err)
		}
	}
}

func TestAUserCanNeitherReadNorTouchAnothersJob(t *testing.T) {
	s := begin(t)
	s.write("job.sh", "# secret-script\necho secret-output\n"+waitToGo)
	private := job{s, s.run("env", "KEY=secret-variable", "lull", "submit", "job.sh")}
	private.awaitOutput("ready")
	desk, name := private.hosts()[0], "lull-part-"+private.id+"-0"
	// Each caller uses the member's token if they can read it.
	known := fmt.Sprintf(`id=%s pod=%s init=$(pgrep -u modeller -x lull-pod) relay=$(pgrep -u modeller -x slirp4netns)
		token=$(sed -n 's/.*"consul_token": "\(.*\)".*/\1/p' /var/lib/lull/cluster/member.json)
		consul() { path=$1; shift; curl -sf -H "X-Consul-Token: $token" "$@" http://127.0.0.1:8500/v1/$path; }`, private.id, name)
	s.onlyRootCan(desk, known, map[string]string{
		"read the environment":         `grep -qs secret-variable /proc/[0-9]*/environ`,
		"read the script":              `grep -q secret-script /proc/$init/root/lull/script`,
		"read the job's secret":        `grep -q secret /proc/$init/root/lull/job.json`,
		"read the pod's description":   `grep -q /lull/script /run/lull/pods/$pod/spec.json`,
		"read the output":              `lull logs $id | grep secret-output`,
		"signal the job":               `kill -CONT $init`,
		"signal its relay":             `kill -CONT $relay`,
		"reach its relay's socket":     `test -d /proc/$relay/root/run/lull/stage/relay`,
		"signal it through systemd":    `systemctl --no-ask-password kill --signal CONT $pod.scope`,
		"use its freezer":              `echo 0 >/sys/fs/cgroup/lull.slice/$pod.scope/pod/cgroup.freeze`,
		"enter its network":            `nsenter --net --target $init true`,
		"read its launch from Consul":  `consul kv/lull/launches/$(printf %012d $id)`,
		"write a key":                  `consul kv/lull/probe -X PUT && consul kv/lull/probe -X DELETE`,
		"take a session":               `session=$(consul session/create -X PUT) && consul session/destroy/$(echo $session | cut -d'"' -f4) -X PUT`,
		"register a service":           `consul agent/service/register -X PUT -d '{"ID": "probe", "Name": "lull"}' && consul agent/service/deregister/probe -X PUT`,
		"use the agent's Consul token": `test -n "$token" || cat /var/lib/lull-consul/config/*`,
		"open Consul's socket":         `curl -sf --unix-socket /run/lull-consul/http.sock http://consul/v1/status/leader`,
		// Root is told that the roles are malformed, and so changes nothing.
		"push roles": `curl -s --unix-socket /run/lull/agent.sock -d nonsense http://lull/v1/roles/revisions | grep 'not a valid zip'`,
	})

	// These are open to some or all users, so Lull must put nothing there. A decoy shows that each is searched.
	s.undo(desk, "systemctl stop decoy; rm /run/lull/decoy")
	s.root(desk, `systemd-run --unit decoy --setenv KEY=secret-in-a-unit sh -c 'echo secret-in-the-"journal"; sleep 1000; : secret-in-arguments'
		echo secret-in-a-file >/run/lull/decoy; chmod 644 /run/lull/decoy`)
	s.eventually("only the decoys to be found", func() error {
		// The pattern is in two pieces, or it would find this command.
		const search = `| grep -aoE 'secret''-[a-z-]*[a-z]' | sort -u | xargs`
		found := s.root(desk, "journalctl -o export "+search) + " " + s.as(lab.Student, desk, `set +e; {
			systemctl show 'lull*' decoy; cat /proc/[0-9]*/cmdline; find /run/lull* /tmp /var/tmp -type f -exec cat {} +
			lull show --json `+private.id+`; lull jobs --json; curl -s http://127.0.0.1:8500/v1/health/service/lull; } 2>&1 `+search)
		for _, place := range []string{"the-journal", "a-unit", "arguments", "a-file"} {
			if !strings.Contains(found, "secret-in-"+place) {
				return fmt.Errorf("the decoy in %s is not among: %s", place, found)
			}
		}
		for _, secret := range []string{"secret-script", "secret-variable", "secret-output"} {
			if strings.Contains(found, secret) {
				t.Errorf("%s is there for others to read", secret)
			}
		}
		return nil
	})

	s.run("lull", "park", private.id)
	s.onlyRootCan(desk, "", map[string]string{"read the image": "grep -rqs secret-variable /var/lib/lull/images/" + name})
	s.onlyMembersFetchImage(desk, name)
}

func TestAJobGainsNothingByALinkOrASetuidProgram(t *testing.T) {
	s := begin(t)
	s.root(lab.Head, "cd "+s.Path()+"; install -m 4755 /usr/bin/id as-root; echo kept >roots")
	s.equal("the setuid program at a desk", s.as(lab.Modeller, "desk1", s.Path()+"/as-root -u"), 0)
	setuid := s.script("./as-root -u\n"+waitToGo+"./as-root -u", "--ranks", "2")
	setuid.awaitOutput("ready")

	// The links appear while the jobs are queued, after every check that submit makes.
	for _, desk := range s.desksBut(setuid.hosts()...) {
		s.undo(lab.Head, "lull undrain "+desk)
		s.root(lab.Head, "lull drain "+desk)
	}
	toRoots, toOwn := s.submit("--output", "a", "--", "echo", "written"), s.submit("--output", "b", "--", "echo", "written")
	s.run("sh", "-ec", "ln -s roots a; ln -s own b")
	s.run("lull", "park", setuid.id)

	s.contains(toRoots.awaitState(model.JobFailed).Reason, "permission denied")
	toOwn.awaitState(model.JobDone)
	s.equal("root's file and the owner's", s.Read("roots")+s.Read("own"), "kept\nwritten\n")
	s.write("go", "")
	s.run("lull", "resume", setuid.id)
	setuid.awaitState(model.JobDone)
	s.equal("the setuid program in a job, before and after a restore", setuid.output(), "1000\nready\n1000\n")
}
