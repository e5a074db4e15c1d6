package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"lull/catalog"
	"lull/migrate/pod"
	"lull/model"
)

// An endCommand is one that this host has booked.
type endCommand struct {
	*Runner
	id  model.JobID
	pod pod.Pod
}

// seeThrough claims the command if it was offered, and follows it if it is this host's. The pod
// goes last, so that the next agent finds any result that this one has not stored.
func (c endCommand) seeThrough(ctx context.Context, offered bool) {
	// The stamp tells a claim whose answer was lost from an earlier agent's.
	host, stamp := c.machine.Place.Name, time.Now()
	// An agent that stopped between a claim and the start would lose the command.
	steadfast := context.WithoutCancel(ctx)
	var job model.Job
	var launch model.Launch
	retry(ctx, c.pod, "claim the end command", func() (err error) {
		if job, err = c.catalog.UpdateCommand(ctx, c.id, func(*model.Job) {}); err != nil || !offered || job.DueCommand() == nil {
			return err
		}
		if len(launch.OnEnd) == 0 {
			if launch, err = c.catalog.Launch(ctx, job.Origin()); err != nil && !errors.Is(err, catalog.ErrNotFound) {
				return err
			}
		}
		job, err = c.catalog.UpdateCommand(steadfast, c.id, func(job *model.Job) { job.ClaimCommand(host, stamp) })
		return err
	})
	if job.CommandRunsOn(host) {
		output := c.outputOf(steadfast, job)
		var result model.EndCommand
		if job.OnEnd.Started.Equal(stamp) {
			result.Reason = c.start(steadfast, job, launch, output)
		}
		if result.Reason == "" {
			result = c.follow(ctx, job.OnEnd.Started.Add(model.EndCommandTime))
		}
		if ctx.Err() != nil {
			return
		}
		result.Output = c.keptOutput(ctx, job.Owner, output)
		c.report(ctx, result)
	}
	if ctx.Err() == nil {
		retry(ctx, c.pod, "remove the pod", func() error { return c.machine.Remove(ctx, c.pod) })
	}
}

// start gives the reason if it fails.
func (c endCommand) start(ctx context.Context, job model.Job, launch model.Launch, output string) string {
	if len(launch.OnEnd) == 0 {
		return "its text is no longer kept"
	}
	logEvent(slog.LevelInfo, "started an end command", eventCommandStart, c.id, "owner", job.Owner.Name)
	err := c.machine.StartEndCommand(ctx, job, launch, output)
	if err == nil {
		err = c.pod.Limit(ctx, model.EndCommandMemory)
	}
	if err != nil {
		return "it could not start: " + oneLine(err)
	}
	return ""
}

// follow lets the pod run while the host is free, until it ends or its time is up. It leaves it frozen.
func (c endCommand) follow(ctx context.Context, deadline time.Time) (result model.EndCommand) {
	watching, stop := context.WithCancel(ctx)
	var overdue bool
	var pacing sync.WaitGroup
	pacing.Go(func() { overdue = c.pace(watching, deadline); stop() })
	exit, err := c.pod.AwaitExit(watching)
	stop()
	pacing.Wait()
	_ = c.pod.Freeze() // it may be gone
	switch starved, _ := c.pod.Starved(); {
	case err == nil && exit.Status == 0:
		return model.EndCommand{ExitCode: new(0)}
	case starved:
		result.Reason = "it ran out of memory, of which it may have " + model.FormatSize(model.EndCommandMemory)
	case err == nil && exit.Problem != "":
		result.Reason = exit.Problem
	case err == nil:
		result.ExitCode, result.Reason = &exit.Status, fmt.Sprint("it exited with status ", exit.Status)
	case overdue:
		result.Reason = "it was killed an hour after its start, which is its limit"
	default:
		result.Reason = "it was cut off, as by a restart of " + c.machine.Place.Name + ", and is not run again"
	}
	return result
}

// pace reports whether the deadline has passed. BarEndCommands freezes the pod at once, so only a thaw waits for a tick.
func (c endCommand) pace(ctx context.Context, deadline time.Time) bool {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	var connected time.Time
	for wasFrozen := false; ; {
		// Connecting again also puts back the host's filter, which a reload of the firewall removes.
		if time.Since(connected) > measureEvery && c.machine.Connect(c.pod, nil) == nil {
			connected = time.Now()
		}
		c.mu.Lock()
		frozen := c.barred != "" || connected.IsZero() || time.Now().After(deadline)
		_ = c.pod.SetFrozen(frozen) // if it is gone, AwaitExit says so
		c.mu.Unlock()
		if frozen && !wasFrozen {
			c.pod.SwapOut()
		}
		wasFrozen = frozen
		select {
		case now := <-ticker.C:
			if now.After(deadline) {
				return true
			}
		case <-ctx.Done():
			return false
		}
	}
}

func (c endCommand) report(ctx context.Context, result model.EndCommand) {
	level, details := slog.LevelInfo, []any{"state", model.JobDone}
	if result.Reason != "" {
		level, details = slog.LevelWarn, []any{"state", model.JobFailed, "reason", result.Reason}
	}
	logEvent(level, "an end command ended", eventCommandEnd, c.id, details...)
	retry(ctx, c.pod, "report on the end command", func() error {
		_, err := c.catalog.UpdateCommand(ctx, c.id, func(job *model.Job) { job.FinishCommand(c.machine.Place.Name, result, time.Now()) })
		return err
	})
}

// outputOf is in the working directory if the owner may write there, or else beside the job's output.
func (c endCommand) outputOf(ctx context.Context, job model.Job) string {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	for _, dir := range []string{job.WorkDir.Path, filepath.Dir(job.Output)} {
		if c.files.AsOwner(ctx, job.Owner, func() error { return unix.Faccessat2(unix.AT_FDCWD, dir, unix.W_OK, unix.AT_EACCESS) }) == nil {
			return filepath.Join(dir, fmt.Sprintf("lull-%d.end", job.ID))
		}
	}
	return os.DevNull
}

// keptOutput removes the file if it is empty, as it is after most commands.
func (c endCommand) keptOutput(ctx context.Context, owner model.Owner, path string) string {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	err := c.files.AsOwner(ctx, owner, func() error {
		info, err := os.Lstat(path)
		if err == nil && info.Mode().IsRegular() && info.Size() == 0 && os.Remove(path) == nil {
			return os.ErrNotExist
		}
		return err
	})
	if path == os.DevNull || errors.Is(err, os.ErrNotExist) {
		return ""
	}
	return path
}
