//go:build system

package catalog_test

import (
	"testing"
	"time"

	"lull/catalog/consultest"
	"lull/model"
)

func TestASleepingHostIsNotDownUntilItFailsToWake(t *testing.T) {
	t.Parallel()
	cat := consultest.Start(t).Catalog("desk1")
	asleep := desk1(model.HostAsleep, "it is woken when it is needed")
	asleep.Since = time.Now().UTC().Round(0)
	updates, stop := announce(t, cat)
	updates <- asleep
	awaitHost(t, cat, asleep)
	stop()
	if pair(cat, desk1Key).Session != "" {
		t.Fatal("a session still holds the record")
	}
	awaitHost(t, cat, asleep)

	failed := asleep
	failed.State, failed.Reason = model.HostDown, "it did not wake"
	check(t, cat.RestateAbsent(t.Context(), failed))
	awaitHost(t, cat, failed)

	updates, _ = announce(t, cat)
	updates <- desk1(model.HostFree, "")
	awaitHost(t, cat, desk1(model.HostFree, ""))
	check(t, cat.RestateAbsent(t.Context(), failed))
	if host := must(cat.Hosts(t.Context()))[0]; host.State != model.HostFree {
		t.Errorf("a host that woke just in time is %s", host.State)
	}
}
