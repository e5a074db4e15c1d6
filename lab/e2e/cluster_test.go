//go:build system

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"lull/lab"
	"lull/model"
)

func TestConsulShowsAnyoneWhoIsAvailableAndNothingOfJobs(t *testing.T) {
	s := begin(t)
	s.script(waitToGo).hosts()
	s.login("desk4")
	const consul = "curl -sL http://127.0.0.1:8500"
	s.eventually("Consul to show the login", func() error {
		checks := s.as(lab.Student, "desk2", consul+"/v1/health/node/desk4")
		if !strings.Contains(checks, "student is active") || !strings.Contains(checks, `"in-use"`) {
			return fmt.Errorf("it shows %s", checks)
		}
		return nil
	})
	s.contains(s.as(lab.Student, "desk2", consul+"/v1/catalog/service/lull"), `"free"`, `"cores=2"`, `"memory=`)
	s.contains(s.as(lab.Student, "desk2", consul+"/ui/"), "<title>Consul")
	if keys := s.as(lab.Student, "desk2", consul+"/v1/kv/?recurse"); strings.Contains(keys, "lull/") {
		t.Errorf("anyone can read %s", keys)
	}
	s.contains(s.as(lab.Student, "desk2", consul+"/v1/kv/lull/last-job -X PUT -d 1"), "Permission denied")
}

func TestADeskLeavesAndJoinsAgain(t *testing.T) {
	s := begin(t)
	serial := s.script(waitToGo)
	desk := serial.hosts()[0]
	s.refused(lab.Root, desk, "lull leave", 1, "job "+serial.id, "lull drain")
	s.run("lull", "move", serial.id)
	s.awaitNoTrace(desk)

	s.root(lab.Head, "lull each -- true")
	s.root(desk, "test -e /var/lib/lull/each; lull leave; test ! -e /var/lib/lull-consul/bin/consul -a ! -e /var/lib/lull/each")
	s.refused(lab.Modeller, desk, "lull hosts", 1, "lull join")
	if hosts := s.run("lull", "hosts"); strings.Contains(hosts, desk) {
		t.Errorf("%s is still among the hosts:\n%s", desk, hosts)
	}

	s.root(desk, "lull join "+s.root(lab.Head, "lull invite"))
	s.awaitHost(desk, model.HostFree, "")
	s.run("lull", "move", serial.id, "--to", desk)
	s.equal("hosts", serial.hosts(), []string{desk})
}

func TestAHostWhoseCRIUFailsSaysSoAndTakesNoJobs(t *testing.T) {
	s := begin(t)
	const desk = "desk1"
	s.contains(s.as(lab.Modeller, desk, "lull doctor"), "saved and restored threads and TCP")
	s.undo(desk, "mv /usr/sbin/criu.real /usr/sbin/criu; systemctl restart lull")
	s.root(desk, "mv /usr/sbin/criu /usr/sbin/criu.real; cp /usr/bin/false /usr/sbin/criu")
	s.contains(s.as(lab.Modeller, desk, "lull doctor || echo status $?"), "install CRIU 4.1 or later", "status 1")
	s.awaitHost(desk, model.HostDrained, "lull doctor")
	if hosts := s.script(waitToGo, prefer(desk)).hosts(); hosts[0] == desk {
		t.Error("the job runs there")
	}
}

func TestAnotherAgentTakesOverThePlanning(t *testing.T) {
	s := begin(t)
	s.undo(lab.Head, "systemctl start lull")
	for _, host := range s.lab.Hosts() {
		s.root(host, "systemctl restart lull")
	}
	s.root(lab.Head, "systemctl stop lull")
	s.equal("output", s.as(lab.Modeller, "desk2", "cd "+s.Path()+"; lull run -- echo planned"), "planned")
}
