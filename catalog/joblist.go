package catalog

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// blockDigits makes blocks of a thousand ids. Consul lists only by prefix, so jobs are found block by block.
const blockDigits = 3

// JobsAfter yields in order the unfinished jobs with ids above the given one, and if asked also
// the ended. It reads little more than it yields. An error ends it.
func (c *Catalog) JobsAfter(ctx context.Context, after model.JobID, ended bool) iter.Seq2[model.Job, error] {
	prefixes := []string{jobsPrefix}
	if ended {
		prefixes = append(prefixes, endedPrefix)
	}
	return func(yield func(model.Job, error) bool) {
		last, _, err := c.lastJob(ctx)
		for err == nil && after < last {
			var keys []string
			keys, after, err = c.nextBlock(ctx, prefixes, after, last)
			for batch := range slices.Chunk(keys, maxOperations) {
				var jobs []model.Job
				if jobs, err = c.listedJobs(ctx, batch, ended); err != nil {
					break
				}
				for _, job := range jobs {
					if !yield(job, nil) {
						return
					}
				}
			}
		}
		if err != nil {
			yield(model.Job{}, err)
		}
	}
}

// nextBlock gives a key for each job above after, in the smallest block that has any, and that block's last id.
func (c *Catalog) nextBlock(ctx context.Context, prefixes []string, after, last model.JobID) (keys []string, end model.JobID, err error) {
	found := map[model.JobID]string{}
	for digits, size := blockDigits, model.JobID(1000); len(found) == 0 && end < last; digits, size = digits+1, size*10 {
		end = (after+1)/size*size + size - 1
		for _, prefix := range prefixes {
			first := jobKey(prefix, after+1)
			block, _, err := c.keys(ctx, first[:len(first)-digits], "")
			if err != nil {
				return nil, 0, err
			}
			for _, key := range block {
				if key >= first {
					found[idOf(key)] = key
				}
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(found)) {
		keys = append(keys, found[id])
	}
	return keys, end, nil
}

// listedJobs reads jobs by their keys, and if asked follows those that have since ended or been opened again.
func (c *Catalog) listedJobs(ctx context.Context, keys []string, ended bool) ([]model.Job, error) {
	pairs, err := c.getAll(ctx, keys)
	if err != nil || !ended || len(pairs) == len(keys) {
		return jobsOf(pairs), err
	}
	var moved []string
	for _, key := range keys {
		if !slices.ContainsFunc(pairs, func(pair *api.KVPair) bool { return pair.Key == key }) {
			moved = append(moved, jobKey(jobsPrefix, idOf(key)), jobKey(endedPrefix, idOf(key)))
		}
	}
	more, err := c.getAll(ctx, moved)
	jobs := jobsOf(append(pairs, more...))
	slices.SortFunc(jobs, func(a, b model.Job) int { return cmp.Compare(a.ID, b.ID) })
	return jobs, err
}

func idOf(key string) model.JobID {
	id, _ := strconv.ParseInt(path.Base(key), 10, 64)
	return model.JobID(id)
}

// keys lists those under a prefix, each cut short after the separator if one is given. The index is
// that of the last change under the prefix, or a later one.
func (c *Catalog) keys(ctx context.Context, prefix, separator string) (keys []string, index uint64, err error) {
	err = call(ctx, func(ctx context.Context) error {
		found, meta, err := c.consul.KV().Keys(prefix, separator, reading(ctx))
		if err == nil {
			keys, index = found, meta.LastIndex
		}
		return err
	})
	return keys, index, err
}
