package schedule_test

import (
	"testing"
	"time"

	"lull/model"
)

func TestAJobIsSplitByCoresAndMemory(t *testing.T) {
	for name, c := range map[string]struct {
		cores        []int
		request      model.Request
		want, reason string
	}{
		"one host if it will do":  {[]int{2, 4}, model.Request{Ranks: 4}, "desk2:4", ""},
		"the tightest fit":        {[]int{8, 2, 4}, model.Request{Ranks: 2}, "desk2:2", ""},
		"even parts":              {[]int{4, 4, 4}, model.Request{Ranks: 6}, "desk1:3 desk2:3", ""},
		"unequal hosts":           {[]int{1, 4, 2}, model.Request{Ranks: 7}, "desk2:4 desk3:2 desk1:1", ""},
		"as many hosts as asked":  {[]int{4, 4, 4}, model.Request{Ranks: 3, Hosts: 3}, "desk1:1 desk2:1 desk3:1", ""},
		"a rank's threads as one": {[]int{4, 4, 2}, model.Request{Ranks: 2, Threads: 3}, "desk1:1 desk2:1", ""},
		"memory before cores":     {[]int{8, 8}, model.Request{Ranks: 4, MemPerRank: 3 * gib}, "desk1:2 desk2:2", ""},
		"too few cores":           {[]int{2, 2}, model.Request{Ranks: 5}, "", "it needs 5 cores"},
		"too few hosts":           {[]int{4, 0}, model.Request{Ranks: 2, Hosts: 2}, "", "2 cores on 2 hosts"},
		"too little memory":       {[]int{2}, model.Request{Ranks: 1, MemPerRank: 9 * gib}, "", "desk1: short of memory"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRoom(t, c.cores...)
			r.submit(c.request)
			r.plan()
			r.placed(1, c.want)
			r.is(1, model.JobQueued, c.reason)
		})
	}
}

func TestAHostThatIsNotFreeIsNamedAndLeftAlone(t *testing.T) {
	r := newRoom(t, 2, 2, 2, 2)
	r.set(model.HostInUse, 1)
	r.set(model.HostDrained, 2)
	r.set(model.HostDown, 3)
	r.desk(4).ImageRoomBytes = 0
	r.submit(model.Request{Ranks: 1})
	r.plan()
	r.is(1, model.JobQueued, "desk1: in use; desk2: drained; desk3: down; desk4: short of disk space")
}

func TestJobsShareAHostUpToItsRoom(t *testing.T) {
	r := newRoom(t, 4)
	r.submit(model.Request{Ranks: 1, MemPerRank: 5 * gib})
	r.submit(model.Request{Ranks: 1})
	r.submit(model.Request{Ranks: 1})
	r.plan()
	r.placed(2, "desk1:1")
	r.is(3, model.JobQueued, "short of memory")
}

func TestNarrowJobsDoNotStarveAWideOne(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.run(model.Request{Ranks: 1})
	r.submit(model.Request{Ranks: 4})
	r.submit(model.Request{Ranks: 1})
	r.plan()
	r.is(3, model.JobQueued, "waits its turn")
	r.finish(1)
	r.placed(2, "desk1:2 desk2:2")
	r.placed(3, "")
}

func TestAJobThatWaitsForPeopleDoesNotIdleTheLab(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.set(model.HostInUse, 2)
	r.submit(model.Request{Ranks: 4})
	r.run(model.Request{Ranks: 1})
	r.is(1, model.JobQueued, "desk2: in use")
	r.is(2, model.JobRunning, "")
}

func TestAWaitingJobKeepsOnlyHostsThatItCouldUse(t *testing.T) {
	t.Run("queued", func(t *testing.T) {
		r := newRoom(t, 8, 2)
		r.run(model.Request{Ranks: 1, Threads: 6})
		r.submit(model.Request{Ranks: 1, Threads: 8})
		r.submit(model.Request{Ranks: 2})
		r.submit(model.Request{Ranks: 1})
		r.plan()
		r.placed(3, "desk2:2")
		r.placed(4, "")
	})
	t.Run("evicted", func(t *testing.T) {
		r := newRoom(t, 2, 2, 2)
		r.desk(3).Facts.CPU, r.desk(1).Facts.CPU, r.desk(2).Facts.CPU = "old", "new", "new"
		r.run(model.Request{Ranks: 2})
		r.run(model.Request{Ranks: 1})
		r.evict(1, 0, 1)
		r.submit(model.Request{Ranks: 2})
		r.submit(model.Request{Ranks: 1})
		r.plan()
		r.placed(3, "desk3:2")
		r.placed(4, "")
	})
}

func TestWorkUnderWayComesBeforeTheQueue(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.set(model.HostInUse, 2)
	r.submit(model.Request{Ranks: 2})
	r.job(1).OnlyHost = "desk2"
	r.run(model.Request{Ranks: 2})
	r.evict(2, 0, 1)
	r.set(model.HostFree, 2)
	r.plan()
	r.placed(2, "desk2:2")
	r.placed(1, "")
}

func TestAJobWithAnUnsharedDirectoryUsesOnlyItsHost(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.submit(model.Request{Ranks: 2})
	r.job(1).OnlyHost = "desk2"
	r.plan()
	r.placed(1, "desk2:2")
	r.arrive(1)
	r.evict(1, 0, 2)
	r.is(1, model.JobMoving, "(desk2: in use)")
	r.set(model.HostFree, 2)
	r.plan()
	r.placed(1, "desk2:2")
}

func TestALongQueueIsNotRewrittenWhenOneHostChanges(t *testing.T) {
	r := newRoom(t, 2, 2, 2)
	r.set(model.HostInUse, 1, 2, 3)
	for i := range 300 {
		r.submit(model.Request{Ranks: 1 + i%2, TimeLimit: time.Duration(i) * time.Hour})
	}
	r.plan()
	for _, change := range []struct {
		desk  int
		state model.HostState
	}{{1, model.HostDown}, {2, model.HostFree}, {3, model.HostFree}, {2, model.HostInUse}, {3, model.HostInUse}} {
		r.set(change.state, change.desk)
		if changed := r.plan(); changed > 8 {
			t.Errorf("%d jobs were rewritten when desk%d became %s", changed, change.desk, change.state)
		}
	}
}
