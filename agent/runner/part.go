package runner

import (
	"context"
	"sync/atomic"
	"time"

	"lull/migrate/pod"
	"lull/model"
	"lull/model/lifecycle"
)

// A part is the lifecycle's state of one part, and the effects under way for it.
// Its fields belong to the job's loop.
type part struct {
	job   *jobLoop
	pod   pod.Pod
	state lifecycle.State
	// stored is the state as it is on disk, and storedJob the record in that.
	stored    []byte
	storedJob model.Job
	// faltered is told to the lifecycle at the next tick, which spaces the retries out.
	faltered bool
	guard    *time.Timer
	// limit is the memory that the record allows, and limitSet what the kernel was told, or -1 if
	// that is not known. The effects use them too.
	limit, limitSet atomic.Int64
	// slow holds the effects that take time. They run one after another.
	slow                                                     *queue[func()]
	stop, stopArriving, stopWatch, stopStowing, stopPrefetch context.CancelFunc
}

func (j *jobLoop) addPart(ctx context.Context, state lifecycle.State) *part {
	ctx, stop := context.WithCancel(ctx)
	p := &part{
		job: j, pod: pod.Of(j.id, state.Part), state: state, slow: newQueue[func()](),
		stop: stop, stopArriving: func() {}, stopWatch: func() {}, stopStowing: func() {}, stopPrefetch: func() {},
	}
	p.state.MaxGrace = j.maxGrace
	p.limitSet.Store(-1)
	j.parts[state.Part] = p
	j.effects.Go(func() {
		for {
			select {
			case <-p.slow.ready:
				for _, work := range p.slow.takeAll() {
					if ctx.Err() == nil {
						work()
					}
				}
			case <-ctx.Done():
				return
			}
		}
	})
	return p
}

func (p *part) slowly(work func()) { p.slow.put(work) }
