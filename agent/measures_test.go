package agent

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lull/host/presence"
	"lull/model"
)

func TestAHostsOwnJobsDoNotLowerItsAvailableMemory(t *testing.T) {
	const gib, overhead = 1 << 30, 400 << 20
	idle := memoryForJobs(0, 7*gib, 0)
	if got := memoryForJobs(idle, gib-overhead, 6*gib); got != idle || idle < 6*gib {
		t.Errorf("a job took it from %d to %d", idle, got)
	}
	if got := memoryForJobs(idle, gib, 2*gib); got > 3*gib {
		t.Errorf("someone's browser has 4G, and %d is shown", got)
	}
}

func TestASpeedIsRecalledOnlyForTheSameCPU(t *testing.T) {
	path := filepath.Join(t.TempDir(), "speed.json")
	before := loadSpeed(path, "old")
	storeJSON(path, storedSpeed{speedFormat, "old", 85})
	if same, other := loadSpeed(path, "old"), loadSpeed(path, "new"); before != 0 || same != 85 || other != 0 {
		t.Errorf("got %d, %d and %d", before, same, other)
	}
}

func TestIdleTimeCountsFromTheLastSignOfAPersonAndOutlastsTheAgent(t *testing.T) {
	path, config, now := filepath.Join(t.TempDir(), "idleness.json"), defaultsWith(func(*Config) {}), time.Now().Round(time.Second)
	see := func(desk presence.Status, after time.Duration) time.Time {
		idle := loadIdleness(path, now).after(desk, config, now.Add(after))
		storeJSON(path, idle)
		return idle.Since
	}
	if booted := see(presence.Status{}, 0); !booted.Before(now) || !see(presence.Status{}, time.Hour).Equal(booted) {
		t.Errorf("a host that no one has used is not idle since it booted at %v", booted)
	}
	see(presence.Status{InUse: true, LoggedIn: "1001"}, time.Hour)
	left := see(presence.Status{LoggedIn: "1001"}, 2*time.Hour+config.IdleAfter)
	if !left.Equal(now.Add(2*time.Hour)) || !see(presence.Status{}, 9*time.Hour).Equal(left) {
		t.Errorf("it is idle since %v, two hours after %v", left, now)
	}
}

func TestTheDoctorWarnsOfSharingSettingsThatAreIgnored(t *testing.T) {
	hosts := []model.Host{{Name: "desk1"}, {Name: "desk2", Sharing: new(model.DefaultSharing())}, {Name: "head", Sharing: new(model.DefaultSharing())}}
	if check := sharingCheck(hosts); check.Result != model.CheckPassed {
		t.Errorf("got %+v", check)
	}
	hosts[2].Sharing.Shares = map[string]int{"ada": 2}
	if check := sharingCheck(hosts); check.Result != model.CheckWarning || !strings.Contains(check.Detail, "of desk2 count, and those of head differ") {
		t.Errorf("got %+v", check)
	}
}
