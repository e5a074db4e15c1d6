package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// A restoration skips job ids, since hosts may have jobs that the backup lacks: this many, and one
// for each second of the backup's age, so that restoring it again skips further.
const idsSkipped = 10_000

// errUnrecovered is for a job that only hosts may know of. They add it within moments of being up.
var errUnrecovered = errors.New("it may have been submitted after the backup that was restored")

type export struct {
	Format int           `json:"format"`
	Made   time.Time     `json:"made"`
	Keys   []exportedKey `json:"keys"`
}

type exportedKey struct {
	Key   string `json:"key"`
	Flags uint64 `json:"flags"`
	Index uint64 `json:"index"`
	Value []byte `json:"value"`
}

// Export gives all of Lull's keys, as they were at one instant.
func (c *Catalog) Export(ctx context.Context) ([]byte, error) {
	// With every ended job, this may take longer than a call may.
	pairs, _, err := c.consul.KV().List(rootPrefix, reading(ctx))
	if err != nil {
		return nil, explain(err)
	}
	all := export{Format: model.Format, Made: time.Now()}
	for _, pair := range pairs {
		if pair.Key != plannerKey {
			all.Keys = append(all.Keys, exportedKey{pair.Key, pair.Flags, pair.ModifyIndex, pair.Value})
		}
	}
	return json.Marshal(all)
}

// Import replaces Lull's keys with those that Export gave, and puts every unfinished job in recovery.
// No member may use the catalog until it returns. It can be repeated.
func (c *Catalog) Import(ctx context.Context, exported []byte) error {
	var all export
	if err := model.DecodeStored("the backup's records", exported, model.Format, &all, "use another backup"); err != nil {
		return err
	}
	writes, err := all.restored(time.Now())
	if err != nil {
		return err
	}
	batch, size := []*api.KVTxnOp{{Verb: api.KVDeleteTree, Key: rootPrefix}}, 0
	for _, write := range writes {
		if size += len(write.Key) + len(write.Value); size > maxSubmissionBytes-8<<10 || len(batch) == maxOperations {
			if _, err := c.transact(ctx, batch...); err != nil {
				return err
			}
			batch, size = nil, len(write.Key)+len(write.Value)
		}
		batch = append(batch, write)
	}
	_, err = c.transact(ctx, batch...)
	return err
}

func (e export) restored(now time.Time) ([]*api.KVTxnOp, error) {
	var last model.JobID
	var earlier model.Restoration
	if err := errors.Join(e.read(lastJobKey, &last), e.read(restorationKey, &earlier)); err != nil {
		return nil, err
	}
	restoration := model.Restoration{
		Era: max(now.UnixMilli(), earlier.Era+1), FirstLost: last + 1,
		LastLost: last + idsSkipped + model.JobID(now.Sub(e.Made).Abs()/time.Second),
	}
	records := map[string]any{lastJobKey: restoration.LastLost, restorationKey: restoration}
	var writes []*api.KVTxnOp
	for _, key := range e.Keys {
		switch pair := key.pair(); {
		case strings.HasPrefix(key.Key, jobsPrefix), strings.HasPrefix(key.Key, endedPrefix):
			job, err := jobOf(pair)
			if err != nil {
				return nil, err
			}
			job = job.Recovered(restoration.Era)
			job.Revision = 0
			records[key.Key] = job
		case strings.HasPrefix(key.Key, errandsPrefix):
			errand, err := recordOf[model.Errand](pair)
			if err != nil {
				return nil, err
			}
			errand.Cancelled = true // a host that it lists as waiting may have run it since
			records[key.Key] = errand
		case strings.HasPrefix(key.Key, tokensPrefix):
			tokens, err := voidTokens(pair)
			if err != nil {
				return nil, err
			}
			records[key.Key] = tokens
		case records[key.Key] == nil:
			writes = append(writes, &api.KVTxnOp{Verb: api.KVSet, Key: key.Key, Flags: key.Flags, Value: key.Value})
		}
	}
	for key, record := range records {
		write, err := put(api.KVSet, key, record)
		if err != nil {
			return nil, err
		}
		writes = append(writes, write)
	}
	return writes, nil
}

func (k exportedKey) pair() *api.KVPair {
	return &api.KVPair{Key: k.Key, Flags: k.Flags, ModifyIndex: k.Index, Value: k.Value}
}

func (e export) read(key string, record any) error {
	if i := slices.IndexFunc(e.Keys, func(k exportedKey) bool { return k.Key == key }); i >= 0 {
		return decode(e.Keys[i].pair(), record)
	}
	return nil
}

// WatchRestoration watches the last restoration. It is zero if there was none.
func (c *Catalog) WatchRestoration(ctx context.Context, changed func(model.Restoration)) {
	watchRecord(ctx, c, restorationKey, changed)
}

// Witness adds what this host knows to a job in recovery, or to one that the backup lacked.
func (c *Catalog) Witness(ctx context.Context, known model.Job, resident *model.Resident) error {
	_, err := c.UpdateJob(ctx, known.ID, func(job *model.Job) error {
		job.Witness(c.node, known, resident)
		return nil
	})
	if !errors.Is(err, errUnrecovered) {
		return ignoreNotFound(err)
	}
	restoration, _, err := read[model.Restoration](ctx, c, restorationKey)
	if err != nil {
		return err
	}
	job := known.Recovered(restoration.Era)
	job.Witness(c.node, known, resident)
	record, err := putJob(job)
	if err != nil {
		return err
	}
	if err := c.transactInBatches(ctx, assignments(job, nil)); err != nil {
		return err
	}
	due, err := dueWrites(job, nil)
	if err != nil {
		return err
	}
	_, err = c.transact(ctx, append(due, unchanged(jobKey(jobsPrefix, job.ID), 0), unchanged(jobKey(endedPrefix, job.ID), 0), record)...)
	return err
}

func ignoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// missingJob is the error for a job that has no record.
func (c *Catalog) missingJob(ctx context.Context, id model.JobID) error {
	restoration, _, err := read[model.Restoration](ctx, c, restorationKey)
	switch {
	case err != nil:
		return err
	case restoration.MayHaveLost(id):
		return fmt.Errorf("%w: %w", notFoundError(fmt.Sprintf("there is no record of job %d", id)), errUnrecovered)
	}
	return notFoundError(fmt.Sprintf(`there is no job %d; "lull jobs" lists them`, id))
}

// Forgotten reports whether an error means that a job ended so long ago that its record has gone.
func Forgotten(err error) bool { return errors.Is(err, ErrNotFound) && !errors.Is(err, errUnrecovered) }
