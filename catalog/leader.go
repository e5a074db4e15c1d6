package catalog

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// ErrDeposed is Commit's error once the planner's lock is lost. The plan's context has then ended.
var ErrDeposed = errors.New("cannot commit the plan: this host is no longer the planner")

// A Leader is one term as the cluster's planner.
type Leader struct {
	catalog *Catalog
	session string
	depose  context.CancelFunc
	hosts   chan []model.Host
}

// Lead competes for the planner's lock until ctx ends. It calls plan for each term, with a context
// that ends when the lock is lost, and releases the lock when plan returns.
func (c *Catalog) Lead(ctx context.Context, plan func(context.Context, *Leader)) {
	trouble := outage{task: "elect the planner"}
	for ctx.Err() == nil {
		err := c.campaign(ctx, plan)
		if errors.Is(err, ErrConflict) {
			// Another host won, or the lock delay is still running, and no watch fires when that ends.
			pause(ctx, racePause)
			continue
		}
		trouble.note(err)
		pause(ctx, retryPause)
	}
}

// campaign waits for the lock to fall vacant, tries for it once, and serves the term if it wins.
func (c *Catalog) campaign(ctx context.Context, plan func(context.Context, *Leader)) error {
	var lock *api.KVPair
	c.watchKey(ctx, plannerKey, func(pair *api.KVPair) bool {
		lock = pair
		holder := holderOf(pair)
		return holder != "" && holder != c.node
	})
	if ctx.Err() != nil {
		return context.Canceled
	}
	if holderOf(lock) == c.node {
		// An earlier run of this agent left it behind.
		c.closeSession(ctx, lock.Session)
	}
	session, err := c.openSession(ctx, "lull planner")
	if err != nil {
		return err
	}
	defer c.closeSession(ctx, session)
	take := &api.KVTxnOp{Verb: api.KVLock, Key: plannerKey, Value: []byte(c.node), Flags: model.Format, Session: session}
	if _, err := c.transact(ctx, take); err != nil {
		return err
	}
	c.serveTerm(ctx, session, plan)
	return nil
}

func (c *Catalog) serveTerm(ctx context.Context, session string, plan func(context.Context, *Leader)) {
	var duties sync.WaitGroup
	defer duties.Wait()
	ctx, depose := context.WithCancel(ctx)
	defer depose()
	duties.Go(func() {
		defer depose()
		c.holdSession(ctx, session)
	})
	duties.Go(func() {
		defer depose()
		c.watchKey(ctx, plannerKey, func(lock *api.KVPair) bool { return lock != nil && lock.Session == session })
	})
	forPlan, forStamps := make(chan []model.Host, 1), make(chan []model.Host, 1)
	duties.Go(func() {
		defer close(forStamps)
		toPlan, toStamps := KeepLatest(forPlan), KeepLatest(forStamps)
		c.WatchHosts(ctx, func(hosts []model.Host) { toPlan(hosts); toStamps(hosts) })
	})
	duties.Go(func() {
		for hosts := range forStamps {
			c.stampVanished(ctx, hosts)
		}
	})
	duties.Go(func() { c.keepArchive(ctx) })
	plan(ctx, &Leader{catalog: c, session: session, depose: depose, hosts: forPlan})
}

// Hosts has the latest of what Catalog.WatchHosts gives, which must not be changed.
func (l *Leader) Hosts() <-chan []model.Host { return l.hosts }

// HasMember reports whether a host is a member now, which Hosts may be late to show.
func (l *Leader) HasMember(ctx context.Context, name string) (bool, error) {
	pair, err := l.catalog.get(ctx, hostsPrefix+name)
	return pair != nil, err
}

// WatchJobs is Catalog.WatchJobs at a cost that hardly grows with the queue. Among many jobs, one may
// show as of a moment later than another, and a new one a moment late. A commit checks its own job.
func (l *Leader) WatchJobs(ctx context.Context, changed func([]model.Job)) {
	watchMany(ctx, l.catalog, jobsPrefix, 0, jobsOf, changed)
}

// holdSession renews a session until ctx ends, or the session has ended or may have.
func (c *Catalog) holdSession(ctx context.Context, session string) {
	for renewed := time.Now(); ctx.Err() == nil && time.Since(renewed) < sessionTTL; {
		pause(ctx, renewEvery/2)
		sent := time.Now()
		switch err := c.renewSession(ctx, session); {
		case err == nil:
			renewed = sent
		case errors.Is(err, errSessionEnded):
			return
		}
	}
}

// Commit stores after in place of before, if this is still the planner and the job is still at
// before.Revision. It returns ErrConflict if the job has changed.
func (l *Leader) Commit(ctx context.Context, before, after model.Job) (model.Job, error) {
	return l.commit(ctx, before, after)
}

// taskBytesAtOnce leaves room in a transaction for the series itself.
const taskBytesAtOnce = 64 << 10

// CommitTasks is Commit for a series, and also makes jobs of so many of its tasks, or of fewer if they are large.
func (l *Leader) CommitTasks(ctx context.Context, before, after model.Job, count int) (model.Job, error) {
	last, index, err := l.catalog.lastJob(ctx)
	if err != nil {
		return model.Job{}, err
	}
	after = after.Clone()
	var ops []*api.KVTxnOp
	for size := 0; count > 0 && size < taskBytesAtOnce; count-- {
		last++
		record, err := putJob(after.MakeTasks(1, last, time.Now())[0])
		if err != nil {
			return model.Job{}, err
		}
		ops, size = append(ops, unchanged(record.Key, 0), record), size+len(record.Value)
	}
	counter, err := put(api.KVSet, lastJobKey, last)
	if err != nil {
		return model.Job{}, err
	}
	return l.commit(ctx, before, after, append(ops, unchanged(lastJobKey, index), counter)...)
}

// StoreUsage replaces what Catalog.Usage returns.
func (l *Leader) StoreUsage(ctx context.Context, usage model.Usage) error {
	return l.catalog.set(ctx, usageKey, usage, l.inOffice())
}

// Usage returns what users have had, as of the planner's last count.
func (c *Catalog) Usage(ctx context.Context) (model.Usage, error) {
	usage, _, err := read[model.Usage](ctx, c, usageKey)
	return usage, err
}

func (l *Leader) inOffice() *api.KVTxnOp {
	return &api.KVTxnOp{Verb: api.KVCheckSession, Key: plannerKey, Session: l.session}
}

func (l *Leader) commit(ctx context.Context, before, after model.Job, more ...*api.KVTxnOp) (model.Job, error) {
	stored, err := versionOf(before)
	if err != nil {
		return model.Job{}, err
	}
	after.ID = before.ID
	writes, err := stored.writesFor(after)
	if err != nil {
		return model.Job{}, err
	}
	job, err := l.catalog.storeJob(ctx, after, slices.Concat([]*api.KVTxnOp{l.inOffice(), stored.check()}, more, writes))
	if errors.Is(err, rollbackError{api.KVCheckSession}) {
		l.depose()
		return model.Job{}, ErrDeposed
	}
	return job, err
}

// Planner names the host that holds the planner's lock. It is empty if none does.
func (c *Catalog) Planner(ctx context.Context) (string, error) {
	lock, err := c.get(ctx, plannerKey)
	return holderOf(lock), err
}

func holderOf(lock *api.KVPair) string {
	if lock == nil || lock.Session == "" {
		return ""
	}
	return string(lock.Value)
}
