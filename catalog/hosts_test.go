//go:build system

package catalog_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/catalog"
	"lull/catalog/consultest"
	"lull/model"
)

const desk1Key = "lull/hosts/desk1"

func desk1(state model.HostState, reason string) model.Host {
	return model.Host{Name: "desk1", State: state, Reason: reason, Facts: model.Facts{Cores: 4, MemBytes: 8 << 30}}
}

func announce(t *testing.T, cat *catalog.Catalog) (updates chan model.Host, stop func()) {
	updates = make(chan model.Host)
	return updates, background(t, func(ctx context.Context) { cat.Announce(ctx, updates) })
}

func awaitHost(t *testing.T, cat *catalog.Catalog, want model.Host) {
	t.Helper()
	eventually(t, "the host is "+string(want.State)+" "+want.Reason, func() bool {
		hosts, _ := cat.Hosts(t.Context())
		return slices.EqualFunc(hosts, []model.Host{want}, model.Host.Equal)
	})
}

// awaitService waits for both of the host's services. The reason, if there is one, is a tag.
func awaitService(t *testing.T, cat *catalog.Catalog, state, status, output string) {
	t.Helper()
	tags := append(strings.SplitN(output, ": ", 2), "cores=4", "memory=8G")
	eventually(t, "the services say "+output, func() bool {
		checks, _, _ := cat.Consul().Health().State(api.HealthAny, nil)
		checks = slices.DeleteFunc(checks, func(c *api.HealthCheck) bool {
			return c.Status != status || !slices.Equal(c.ServiceTags, tags) || tags[0] != state || c.ServiceName == "lull" && c.Output != output
		})
		return len(checks) == 2
	})
}

func TestConsulShowsWhoIsAvailableAndWhyNot(t *testing.T) {
	t.Parallel()
	cat := consultest.Start(t).Catalog("desk1")
	updates, stop := announce(t, cat)
	updates <- desk1(model.HostFree, "")
	awaitService(t, cat, "free", api.HealthPassing, "free")
	for _, reason := range []string{"someone is logged in", "its own programs load it"} {
		updates <- desk1(model.HostInUse, reason)
		awaitHost(t, cat, desk1(model.HostInUse, reason))
		awaitService(t, cat, "in-use", api.HealthWarning, "in-use: "+reason)
	}

	before := time.Now()
	stop()
	const stopped = "its agent was stopped or the machine shut down"
	if host := must(cat.Hosts(t.Context()))[0]; host.State != model.HostDown || host.Reason != stopped || host.Since.Before(before) {
		t.Errorf("a stopped agent left %+v", host)
	}
	awaitService(t, cat, "down", api.HealthCritical, "down: "+stopped)
}

func TestIdleHostWritesNothingAndOutlivesItsTTL(t *testing.T) {
	t.Parallel()
	cat := consultest.Start(t).Catalog("desk1")
	updates, _ := announce(t, cat)
	updates <- desk1(model.HostFree, "")
	awaitService(t, cat, "free", api.HealthPassing, "free")
	record := pair(cat, desk1Key)
	_, service, err := cat.Consul().Health().State(api.HealthAny, nil)
	check(t, err)

	updates <- desk1(model.HostFree, "")
	after, _, err := cat.Consul().KV().Get(desk1Key, &api.QueryOptions{WaitIndex: record.ModifyIndex, WaitTime: 22 * time.Second})
	check(t, err)
	_, serviceAfter, err := cat.Consul().Health().State(api.HealthAny, nil)
	check(t, err)
	if after.ModifyIndex != record.ModifyIndex || serviceAfter.LastIndex != service.LastIndex {
		t.Errorf("the record went from index %d to %d, the check from %d to %d", record.ModifyIndex, after.ModifyIndex, service.LastIndex, serviceAfter.LastIndex)
	}
}

func TestRestartedAgentTakesOverWithoutLookingDown(t *testing.T) {
	t.Parallel()
	cat := consultest.Start(t).Catalog("desk1")
	holdAsDeadAgent(t, cat, desk1Key, `{"name":"desk1","state":"working"}`)
	seen := watching(t, cat.WatchHosts)
	next(t, seen)
	updates, _ := announce(t, cat)
	updates <- desk1(model.HostFree, "")
	if got := next(t, seen); !slices.EqualFunc(got, []model.Host{desk1(model.HostFree, "")}, model.Host.Equal) {
		t.Errorf("the next thing seen was %+v", got)
	}
}

// holdAsDeadAgent holds a key with a session that would never end by itself.
func holdAsDeadAgent(t *testing.T, cat *catalog.Catalog, key, value string) {
	t.Helper()
	session, _, err := cat.Consul().Session().CreateNoChecks(&api.SessionEntry{LockDelay: time.Millisecond}, nil)
	check(t, err)
	_, _, err = cat.Consul().KV().Acquire(&api.KVPair{Key: key, Value: []byte(value), Session: session}, nil)
	check(t, err)
}

func TestLatestStateIsPublishedAfterAnOutageOrALostSession(t *testing.T) {
	t.Parallel()
	consul := consultest.Start(t)
	cat := consul.Catalog("desk1")
	seen := watching(t, cat.WatchHosts)
	updates, _ := announce(t, cat)
	updates <- desk1(model.HostFree, "")
	awaitHost(t, cat, desk1(model.HostFree, ""))

	consul.Stop()
	updates <- desk1(model.HostWorking, "")
	latest := desk1(model.HostInUse, "someone is typing")
	updates <- latest
	consul.Resume()
	eventually(t, "the watch has the latest", func() bool { return slices.EqualFunc(next(t, seen), []model.Host{latest}, model.Host.Equal) })
	awaitService(t, cat, "in-use", api.HealthWarning, "in-use: someone is typing")

	expire(cat, desk1Key)
	awaitHost(t, cat, latest)
}

func TestVanishedHostIsDownAndTheLeaderSaysSinceWhen(t *testing.T) {
	t.Parallel()
	cat := consultest.Start(t).Catalog("head")
	holdAsDeadAgent(t, cat, desk1Key, `{"name":"desk1","state":"free","since":"2020-01-01T00:00:00Z"}`)
	expire(cat, desk1Key)
	host := func() model.Host { return must(cat.Hosts(t.Context()))[0] }
	if got := host(); got.State != model.HostDown || !got.Since.IsZero() {
		t.Errorf("with no leader it is %+v", got)
	}
	before := time.Now()
	lead(t, cat)
	eventually(t, "it is stamped", func() bool { return host().Since.After(before) })
	if got := host(); got.State != model.HostDown || got.Reason != "vanished without shutting down" {
		t.Errorf("it was stamped as %+v", got)
	}
}

func TestDrain(t *testing.T) {
	t.Parallel()
	cat := consultest.Start(t).Catalog("desk1")
	if err := cat.SetDrain(t.Context(), "desk1", "repairs"); !errors.Is(err, catalog.ErrNotFound) {
		t.Errorf("draining an unknown host gave %v", err)
	}
	holdAsDeadAgent(t, cat, desk1Key, `{"name":"desk1"}`)
	seen := watching(t, cat.WatchDrain)
	if got := next(t, seen); got != "" {
		t.Errorf("drained from the start, for %q", got)
	}
	for _, reason := range []string{"repairs", ""} {
		check(t, cat.SetDrain(t.Context(), "desk1", reason))
		if got := next(t, seen); got != reason {
			t.Errorf("saw %q, want %q", got, reason)
		}
	}
}
