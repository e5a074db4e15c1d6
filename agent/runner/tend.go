package runner

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/procfs"

	"lull/migrate/pod"
	"lull/model/lifecycle"
)

const (
	glanceEvery = 250 * time.Millisecond
	// Measuring walks the part's page tables, so it is done seldom unless the part has grown.
	measureEvery = 15 * time.Second
	// shortageLasts rides out a moment's shortage of memory.
	shortageLasts = 2 * time.Second
	// smallPart is the size below which sending a part away would not help a desk that is short of memory.
	smallPart = 256 << 20
)

// A Memory is how a host shares its memory out.
type Memory struct{ ForJobs, ForDesk int64 }

// tend does the chores of a pod that is here: minding its memory, and keeping the host's filter up.
func (p *part) tend(ctx context.Context, answer func(lifecycle.Event)) {
	defer p.job.noteSize(p.pod, 0)
	var measured time.Time
	var rough, size int64
	var shortFor time.Duration
	ticker := time.NewTicker(glanceEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		due := time.Since(measured) >= measureEvery
		if err := p.followLimit(ctx); due && ctx.Err() == nil {
			p.warn("change the part's memory limit", err)
		}
		if due {
			p.warn("filter the overlay", p.job.machine.Guard())
		}
		if now := p.pod.RoughBytes(); due || now > rough+rough/32 || now < rough/2 {
			if bytes, err := p.pod.MemoryBytes(); err == nil {
				rough, size = now, bytes
				answer(lifecycle.Measured{Bytes: bytes})
			}
		}
		if due {
			measured = time.Now()
		}
		outgrown, short := p.job.crowdsTheDesk(p.pod, size)
		if shortFor += glanceEvery; !short {
			shortFor = 0
		}
		if starved, atLimit := p.pod.Starved(); starved {
			answer(lifecycle.Starved{AtLimit: atLimit})
		} else if outgrown || shortFor >= shortageLasts {
			answer(lifecycle.Crowded{Outgrown: outgrown})
		}
	}
}

// followLimit keeps the kernel's limit in line with the record's, which the job's owner may alter.
func (p *part) followLimit(ctx context.Context) error {
	const none = 1 << 60
	limit := p.limit.Load()
	if limit == p.limitSet.Load() {
		return nil
	}
	err := p.pod.Limit(ctx, cmp.Or(limit, none))
	if err == nil {
		p.limitSet.Store(limit)
	}
	return err
}

// noteSize gives the total of the pods' sizes, and the largest.
func (r *Runner) noteSize(p pod.Pod, bytes int64) (total, largest int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sizes[p] = bytes; bytes == 0 {
		delete(r.sizes, p)
	}
	for _, size := range r.sizes {
		total, largest = total+size, max(largest, size)
	}
	return total, largest
}

// crowdsTheDesk reports whether a pod is the one to leave: because the jobs have outgrown their share
// of the host, or because the desk is short of memory all the same.
func (r *Runner) crowdsTheDesk(p pod.Pod, bytes int64) (outgrown, short bool) {
	total, largest := r.noteSize(p, bytes)
	if bytes == 0 || bytes < largest {
		return false, false
	}
	return total > r.memory.ForJobs, bytes >= smallPart && availableBytes() < r.memory.ForDesk/2
}

// availableBytes allows for what the desk's own programs hold, which may be more than its reserve.
func availableBytes() int64 {
	proc, err := procfs.NewDefaultFS()
	var info procfs.Meminfo
	if err == nil {
		info, err = proc.Meminfo()
	}
	if err != nil || info.MemAvailableBytes == nil {
		return 1 << 62
	}
	return int64(*info.MemAvailableBytes)
}
