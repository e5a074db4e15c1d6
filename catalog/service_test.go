//go:build system

package catalog_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/catalog/consultest"
	"lull/model"
)

func TestTheServicesSayNothingOfJobs(t *testing.T) {
	t.Parallel()
	cat := consultest.Start(t).Catalog("desk1")
	updates, _ := announce(t, cat)
	updates <- desk1(model.HostWorking, "job 4711")
	awaitService(t, cat, "working", api.HealthPassing, "working")

	var strikes model.Strikes
	for job := model.JobID(4711); strikes.Aside == ""; job++ {
		strikes.Add(model.Strike{Host: "desk1", Job: job, Kind: model.StrikeRefused, Reason: "cannot open /home/ada/diary", At: time.Now()}, nil)
	}
	for reason, shown := range map[string]string{
		strikes.Aside: "3 jobs in a row failed here",
		"drained by root: \u202e" + strings.Repeat("é", 400): `root: \\u202eéé`,
	} {
		updates <- desk1(model.HostDrained, reason)
		var public string
		eventually(t, "the services say "+shown, func() bool {
			node, _, _ := cat.Consul().Catalog().Node("consultest", nil)
			checks, _, _ := cat.Consul().Health().State(api.HealthWarning, nil)
			public = string(must(json.Marshal([]any{node, checks})))
			return len(checks) == 2 && strings.Contains(checks[0].Output+checks[1].Output, strings.ReplaceAll(shown, `\\`, `\`)) && strings.Contains(public, shown)
		})
		if strings.Contains(public, "diary") || strings.Contains(public, "job 471") {
			t.Errorf("anyone can read %s", public)
		}
	}
}

func TestAVanishedHostIsListedAsDownUntilItIsBack(t *testing.T) {
	t.Parallel()
	consul := consultest.Start(t)
	// Only the server's own node has services.
	const node = "consultest"
	cat, host := consul.Catalog(node), desk1(model.HostFree, "")
	host.Name = node
	updates, _ := announce(t, cat)
	updates <- host
	awaitService(t, cat, "free", api.HealthPassing, "free")
	lead(t, consul.Catalog("head"))

	// The host learns of this at its next heartbeat, which may come before the leader has acted.
	eventually(t, "both services say that it vanished", func() bool {
		if pair(cat, "lull/hosts/"+node).Session != "" {
			expire(cat, "lull/hosts/"+node)
		}
		checks, _, _ := cat.Consul().Health().State(api.HealthCritical, nil)
		return len(checks) == 2 && strings.Join(checks[0].ServiceTags, ",") == "down,vanished without shutting down,cores=4,memory=8G"
	})
	awaitService(t, cat, "free", api.HealthPassing, "free")
}
