//go:build system && slow

package e2e

import (
	"testing"
	"time"

	"lull/lab"
	"lull/model"
)

func TestTheLabGoesOnWithoutItsFirstServer(t *testing.T) {
	s := beginRollout(t)
	s.push("- {exec: before, command: 'true', unless: 'true'}")
	servers := []string{"desk3", "desk4"}
	s.Cleanup(func() {
		if !s.lab.IsUp(lab.Head) {
			s.must(s.lab.Boot(s.ctx, lab.Head))
		}
		s.awaitHost(lab.Head, model.HostDrained, "")
		for _, host := range servers {
			s.awaitSuccess(host, "lull leave")
		}
		s.onEach("lull join "+s.root(lab.Head, "lull invite"), servers...)
	})
	s.onEach("lull leave; lull join --server "+s.root(lab.Head, "lull invite --server"), servers...)
	var revisions []model.Revision
	s.must(s.report(&revisions, "roles", "history"))
	for _, revision := range revisions {
		s.awaitSuccess("desk3", listRevisions+"/"+revision.Hash)
	}
	counter := s.script(counting)
	desk, roles := counter.hosts()[0], s.declare("- {exec: after, command: 'true', unless: 'true'}")

	s.must(s.lab.Crash(lab.Head))
	crashed := time.Now()
	s.login(desk)
	s.awaitSuccess("desk2", "lull roles push "+roles)
	s.Logf("a push worked %s after the crash", time.Since(crashed).Round(time.Second))
	s.awaitNoTrace(desk)
	counter.awaitCounting()
	s.Logf("the job had moved %s after the crash", time.Since(crashed).Round(time.Second))
	s.equal("output", s.as(lab.Modeller, "desk2", "cd "+s.Path()+"; lull run -- echo planned"), "planned")
}
