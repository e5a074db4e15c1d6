package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"syscall"
	"time"

	"lull/catalog"
	"lull/migrate"
	"lull/migrate/pod"
	"lull/model"
	"lull/model/clock"
	"lull/model/lifecycle"
)

const (
	retryPause   = 500 * time.Millisecond
	flushTimeout = 30 * time.Second
)

func (p *part) carryOut(ctx context.Context, effect lifecycle.Effect) {
	job, index, epoch, machine := p.state.Job, p.state.Part, p.state.Epoch, p.job.machine
	answer := func(event lifecycle.Event) {
		if ctx.Err() == nil { // what a stopping agent cuts short is not a result
			p.job.post(index, event)
		}
	}
	var err error
	switch e := effect.(type) {
	case lifecycle.Report:
		p.job.effects.Go(func() { answer(p.report(ctx, e)) })
	case lifecycle.Arrive:
		p.stopStowing()
		var arriving context.Context
		arriving, p.stopArriving = context.WithCancel(ctx)
		p.slowly(func() { answer(lifecycle.Arrived{Epoch: epoch, Refusal: p.arrive(arriving, job, index)}) })
	case lifecycle.Connect:
		err = machine.Connect(p.pod, e.Hosts)
	case lifecycle.Watch:
		p.stopWatch()
		var watching context.Context
		watching, p.stopWatch = context.WithCancel(ctx)
		p.job.effects.Go(func() { p.watch(watching, epoch, answer) })
		p.job.effects.Go(func() { p.tend(watching, answer) })
	case lifecycle.Freeze:
		err = p.pod.Freeze()
		p.job.effects.Go(func() { p.settle(ctx) })
	case lifecycle.Thaw:
		err = p.thaw(ctx)
	case lifecycle.Save:
		p.stopWatch()
		p.stopStowing()
		err = p.pod.Freeze()
		p.slowly(func() { p.save(ctx, job, e, answer) })
	case lifecycle.Halt:
		p.stopStowing()
		err = p.pod.Freeze()
		p.slowly(func() { p.job.announce(ctx, job, e.Departure) })
	case lifecycle.Announce:
		p.job.effects.Go(func() { p.job.announce(ctx, job, e.Departure) })
	case lifecycle.SwapOut:
		p.job.effects.Go(func() { p.settle(ctx); p.pod.SwapOut() })
	case lifecycle.Send:
		p.warn("send SIG"+e.Signal, p.pod.Signal(syscall.Signal(model.SignalNumber(e.Signal)), pod.Audience{First: index == 0, ScriptOnly: e.ScriptOnly}))
	case lifecycle.Terminate:
		err = p.pod.Terminate()
	case lifecycle.Remove:
		p.stopArriving()
		p.stopStowing()
		p.stopPrefetch()
		p.stopWatch()
		p.slowly(func() {
			retry(ctx, p.pod, "remove the pod", func() error { return machine.Remove(ctx, p.pod) })
			answer(lifecycle.Removed{})
		})
	case lifecycle.Copy:
		p.stow(ctx, e.Image.Hash, answer, func(ctx context.Context) (model.Image, error) {
			return model.Image{}, machine.Copy(ctx, p.pod, e.Image)
		})
	case lifecycle.Snapshot:
		p.stow(ctx, e.Hash, answer, func(ctx context.Context) (model.Image, error) { return machine.Snapshot(ctx, job) })
	case lifecycle.Prefetch:
		var fetching context.Context
		fetching, p.stopPrefetch = context.WithCancel(ctx)
		p.slowly(func() {
			if err := machine.Prefetch(fetching, p.pod, e.From); fetching.Err() == nil {
				p.warn("fetch the image early", err)
			}
			answer(lifecycle.Stowed{})
		})
	case lifecycle.StopStowing:
		p.stopStowing()
		p.stopPrefetch()
	case lifecycle.KeepImages:
		p.slowly(func() { p.warn("delete spent images", machine.KeepImages(p.pod, e.Hashes)) })
	}
	if err != nil {
		p.warn(fmt.Sprintf("carry out %T", effect), err)
		p.faltered = true
	}
}

func (p *part) warn(action string, err error) { warn(p.pod, action, err) }

func warn(p pod.Pod, action string, err error) {
	if err != nil {
		slog.Warn("cannot "+action, "pod", p, "error", err)
	}
}

// retry returns when try succeeds or ctx ends. It logs only the first failure.
func retry(ctx context.Context, p pod.Pod, action string, try func() error) {
	for err, first := try(), true; err != nil && ctx.Err() == nil; err, first = try(), false {
		if first {
			warn(p, action+" yet", err)
		}
		clock.Sleep(ctx, retryPause)
	}
}

func (p *part) arrive(ctx context.Context, job model.Job, index int) *model.Refusal {
	var err error
	if job.Parts[index].Image != nil {
		err = p.job.machine.Restore(ctx, job, index)
	} else {
		var launch model.Launch
		retry(ctx, p.pod, "read the job's launch", func() error {
			if launch, err = p.job.catalog.Launch(ctx, job.Origin()); errors.Is(err, catalog.ErrNotFound) {
				return nil
			}
			return err
		})
		if err == nil {
			err = p.job.machine.Start(ctx, job, index, launch)
		}
	}
	if p.limitSet.Store(0); err == nil {
		err = p.followLimit(ctx)
	}
	if err == nil {
		return nil
	}
	p.warn("take the part", err)
	_, unfit := errors.AsType[migrate.Unfit](err)
	return &model.Refusal{Host: p.job.machine.Place.Name, Reason: oneLine(err), Unfit: unfit}
}

func (p *part) save(ctx context.Context, job model.Job, save lifecycle.Save, answer func(lifecycle.Event)) {
	var before sync.WaitGroup
	before.Go(func() { p.job.announce(ctx, job, save.Departure) })
	before.Go(func() {
		bytes, _ := p.pod.MemoryBytes() // a pod that is gone has none
		answer(lifecycle.Measured{Bytes: bytes})
	})
	image, err := p.job.machine.Save(ctx, p.pod, save.MayThaw, before.Wait)
	before.Wait()
	switch {
	case image.Hash != "":
		p.warn("remove the pod that was saved", err)
		answer(lifecycle.Saved{Image: image})
	case errors.Is(err, pod.ErrGone):
		p.warn("save the part", err)
		answer(lifecycle.Lost{})
	default:
		p.warn("save the part", err)
		answer(lifecycle.NotSaved{Cause: oneLine(err)})
	}
}

// stow runs a copy or a snapshot, which gives way to the part's own comings and goings.
func (p *part) stow(ctx context.Context, hash string, answer func(lifecycle.Event), work func(context.Context) (files model.Image, err error)) {
	ctx, stop := context.WithCancel(ctx)
	p.stopStowing = stop
	p.slowly(func() {
		defer stop()
		files, err := work(ctx)
		switch {
		case err == nil:
			answer(lifecycle.Stowed{Hash: hash, Files: files.Hash, Bytes: files.Bytes})
		case ctx.Err() != nil:
			answer(lifecycle.Stowed{})
		default:
			p.warn("stow a copy or a snapshot", err)
			answer(lifecycle.Stowed{Hash: hash, Failure: oneLine(err)})
		}
	})
}

// settle brings a frozen part to rest while another one moves.
func (p *part) settle(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	p.warn("flush the part's files", p.pod.Flush(ctx))
}

func (p *part) watch(ctx context.Context, epoch int, answer func(lifecycle.Event)) {
	retry(ctx, p.pod, "watch the pod", func() error {
		exit, err := p.pod.AwaitExit(ctx)
		if starved, atLimit := p.pod.Starved(); starved && ctx.Err() == nil {
			answer(lifecycle.Starved{AtLimit: atLimit})
		}
		if errors.Is(err, pod.ErrGone) {
			answer(lifecycle.Exited{Epoch: epoch})
			return nil
		}
		if err == nil {
			outcome := lifecycle.Exit(exit.Status)
			outcome.Fate = model.Fate{Signal: model.SignalName(exit.Signal), CoreDumped: exit.CoreDumped, NeverRan: exit.Problem != ""}
			if exit.Problem != "" {
				outcome.Reason = exit.Problem
			}
			answer(lifecycle.Exited{Epoch: epoch, Outcome: &outcome})
		}
		return err
	})
}

// oneLine fits an error into a record, where it is a reason.
func oneLine(err error) string {
	const longest = 400
	text, _, _ := strings.Cut(err.Error(), "\n")
	return strings.ToValidUTF8(text[:min(len(text), longest)], "?")
}
