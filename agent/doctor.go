package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"

	"lull/cluster"
	"lull/host/presence"
	"lull/migrate"
	"lull/model"
)

func (a *agent) doctor(ctx context.Context) []model.Check { return a.examine(ctx, true) }

// examine goes by the last self-test, unless it is to make a new one.
func (a *agent) examine(ctx context.Context, testAnew bool) []model.Check {
	var membership, neighbours, migration []model.Check
	var slow sync.WaitGroup
	slow.Go(func() { migration = a.checkMigration(ctx, testAnew) })
	if a.member != nil {
		slow.Go(func() { neighbours = a.checkup.Checks(ctx) })
		membership = slices.Concat(a.member.Checks(ctx, a.catalog), a.checkSharing(ctx), a.checkPower(ctx))
	} else {
		membership = cluster.OutsiderChecks()
	}
	slow.Wait()
	return slices.Concat(membership, neighbours, presence.Checks(ctx), migration, []model.Check{checkControllers(), checkMemoryController(), a.checkDisk()})
}

// checkSharing has no finding while Consul is out of reach, which another check reports.
func (a *agent) checkSharing(ctx context.Context) []model.Check {
	hosts, err := a.catalog.Hosts(ctx)
	if err != nil {
		return nil
	}
	return []model.Check{sharingCheck(hosts)}
}

func sharingCheck(hosts []model.Host) model.Check {
	sharing, from := model.SharingOf(hosts)
	check := model.Check{Name: "sharing", Result: model.CheckPassed, Detail: fmt.Sprintf("the policy is %s, with the settings of %s", sharing.Policy, from)}
	if from == "" {
		check.Detail = fmt.Sprintf("the policy is %s, with the default settings", sharing.Policy)
	}
	var others []string
	for _, host := range hosts {
		if host.Sharing != nil && !reflect.DeepEqual(*host.Sharing, sharing) {
			others = append(others, host.Name)
		}
	}
	if len(others) > 0 {
		check.Result, check.Detail = model.CheckWarning, fmt.Sprintf("the settings of %s count, and those of %s differ and are ignored", from, strings.Join(others, ", "))
		check.Remedy = "keep policy, half_life, preempt_after, shares, max_cores and max_jobs in " + ConfigDir + " on one host only, or the same on all"
	}
	return check
}

// checkPower has no finding on a host that is not meant to sleep.
func (a *agent) checkPower(ctx context.Context) []model.Check {
	settings := a.config.Power
	if settings.After == 0 {
		return nil
	}
	check := model.Check{Name: "sleep", Result: model.CheckPassed, Detail: fmt.Sprintf("it can %s, and be woken by %s", settings.By, settings.WakeMethod())}
	if a.config.TrustWakeOnLAN && !settings.ByIPMI() {
		check.Detail += ", if trust_wake_on_lan is right"
	}
	err := errors.New(`it is a server; remove "sleep_after"`)
	if !a.isServer() {
		err = a.noteSleepTrouble(a.checkWaking(ctx))
	}
	if err != nil {
		finding, remedy, _ := strings.Cut(err.Error(), "; ")
		check.Result, check.Detail, check.Remedy = model.CheckWarning, "it stays awake: "+finding, cmp.Or(remedy, `see "lull power" for the members that are awake`)
	}
	return []model.Check{check}
}

// checkMigration has no finding if it may not test, and no test has been made.
func (a *agent) checkMigration(ctx context.Context, testAnew bool) []model.Check {
	result := a.status.known().test
	if testAnew {
		result = new(a.selfTest(ctx))
	} else if result == nil {
		return nil
	}
	check := model.Check{Name: "dump and restore", Result: model.CheckPassed}
	check.Detail = fmt.Sprintf("CRIU %d.%d.%d saved and restored threads and TCP in a pod", result.criu/10000, result.criu/100%100, result.criu%100)
	if result.err != nil {
		check.Result, check.Detail = a.failureOnAWorker(), result.err.Error()
		check.Remedy = `install CRIU 4.1 or later, and new enough for the kernel (4.2 for Linux 6.16, 4.2.1 for 7.1); "journalctl -u lull" has its log`
	}
	if !testAnew {
		check.Detail = "when last tried, " + check.Detail
	}
	return []model.Check{check}
}

// failureOnAWorker grades a fault that matters only on a host that takes jobs.
func (a *agent) failureOnAWorker() model.CheckResult {
	if a.config.TakeJobs {
		return model.CheckFailed
	}
	return model.CheckWarning
}

func hasController(name string) bool {
	available, _ := os.ReadFile("/sys/fs/cgroup/cgroup.controllers") // without it, all are missing
	return slices.Contains(strings.Fields(string(available)), name)
}

func checkMemoryController() model.Check {
	if hasController("memory") {
		return model.Check{Name: "memory limits", Result: model.CheckPassed, Detail: "the kernel holds each job to its --mem"}
	}
	return model.Check{
		Name: "memory limits", Result: model.CheckWarning,
		Detail: "cgroup v2 has no memory controller, so a job is held to its --mem only by being measured four times a second",
		Remedy: "boot with cgroup v2 alone, which is Debian's default",
	}
}

func checkControllers() model.Check {
	missing := slices.DeleteFunc([]string{"cpu", "io"}, hasController)
	if len(missing) == 0 {
		return model.Check{Name: "idle weight", Result: model.CheckPassed, Detail: "jobs get only the CPU and disk time that is left over"}
	}
	return model.Check{
		Name: "idle weight", Result: model.CheckWarning,
		Detail: fmt.Sprintf("cgroup v2 has no %s controller, so jobs give way by their idle scheduling policy alone", strings.Join(missing, " or ")),
		Remedy: "boot with cgroup v2 alone, which is Debian's default",
	}
}

func (a *agent) checkDisk() model.Check {
	room := migrate.RoomToPromise()
	check := model.Check{Name: "room for images", Result: model.CheckPassed, Detail: model.FormatSize(room) + " in " + migrate.ImagesDir}
	if room < a.status.base.Offer.MemBytes {
		check.Result, check.Remedy = model.CheckWarning, "free some space: a part as large as this host's memory could not be saved"
	}
	if room == 0 {
		check.Result, check.Remedy = a.failureOnAWorker(), "free at least 2G: until then the host gets no jobs"
	}
	return check
}
