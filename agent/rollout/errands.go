package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"lull/catalog"
	"lull/model"
)

// An errand's directory has these. The first is there from its start.
const (
	errandsDir = "/var/lib/lull/each"

	errandFile, outputFile, resultFile, reportedFile = "command.json", "output", "result.json", "reported"

	errandPause = 50 * time.Millisecond
)

// errandDir goes by more than the id, which starts anew in another cluster.
func errandDir(errand model.Errand) string {
	return filepath.Join(errandsDir, fmt.Sprintf("%d-%d", errand.ID, errand.At.Unix()))
}

func hasFile(errand model.Errand, name string) bool {
	_, err := os.Stat(filepath.Join(errandDir(errand), name))
	return err == nil
}

// runErrands does, in order, either the errands that wait for a free desk or those that do not.
func (r *Rollout) runErrands(ctx context.Context, urgent bool) {
	// A claim bears this time, which tells one whose answer was lost from an earlier agent's.
	told, claims := map[int]string{}, map[int]time.Time{}
	lock := r.busy
	if urgent {
		lock = r.hurried
	}
	for ctx.Err() == nil {
		now := r.view()
		open := slices.DeleteFunc(slices.Clone(now.errands), func(e model.Errand) bool {
			return e.Now != urgent || !slices.Contains(e.Hosts, r.Host.Name) || hasFile(e, reportedFile)
		})
		for _, errand := range open {
			if !urgent && told[errand.ID] != now.desk.InUse {
				told[errand.ID] = now.desk.InUse
				r.tell(ctx, errand, func(result *model.ErrandResult) {
					if result.State == model.ErrandWaiting {
						result.Reason = now.desk.InUse
					}
				})
			}
		}
		if len(open) == 0 || !urgent && now.desk.InUse != "" && !hasFile(open[0], errandFile) {
			await(ctx, now.news, time.Hour)
			continue
		}
		next := open[0]
		claims[next.ID] = cmp.Or(claims[next.ID], time.Now())
		holding(ctx, lock, func() {
			if r.view().news == now.news { // or a wait has outdated the choice
				r.runErrand(ctx, next, claims[next.ID])
			}
		})
	}
}

func (r *Rollout) tell(ctx context.Context, errand model.Errand, change func(*model.ErrandResult)) {
	insist(ctx, "report on a command", func() error {
		_, err := r.Catalog.UpdateErrandResult(ctx, errand.ID, func(_ model.Errand, result *model.ErrandResult) { change(result) })
		if errors.Is(err, catalog.ErrNotFound) {
			return nil
		}
		return err
	})
}

// claim has the cluster say whether the errand may start here. This host's view may have missed a
// cancel, and its disk may be newer than an earlier run.
func (r *Rollout) claim(ctx context.Context, errand model.Errand, stamp time.Time) (bool, error) {
	result, err := r.Catalog.UpdateErrandResult(ctx, errand.ID, func(latest model.Errand, result *model.ErrandResult) {
		switch {
		case result.State != model.ErrandWaiting:
		case latest.Cancelled:
			*result = model.ErrandResult{State: model.ErrandCancelled}
		default:
			*result = model.ErrandResult{State: model.ErrandRunning, Began: stamp}
		}
	})
	return result.State == model.ErrandRunning && result.Began.Equal(stamp), err
}

// runErrand starts an errand, or adopts the one that an earlier agent started, and reports its end.
func (r *Rollout) runErrand(ctx context.Context, errand model.Errand, stamp time.Time) {
	dir := errandDir(errand)
	result := model.ErrandResult{State: model.ErrandFailed, Reason: "it was cut off, as by a restart of the host, and is not run again"}
	if !hasFile(errand, errandFile) {
		claimed, err := r.claim(ctx, errand, stamp)
		if err != nil {
			await(ctx, nil, retryPause)
			return
		}
		if claimed {
			slog.Info("running a command", "id", errand.ID, "by", errand.By)
			err = startErrand(errand)
		}
		if err != nil {
			result.Reason = fmt.Sprint("it could not start: ", err)
		}
	}
	for isLocked(filepath.Join(dir, errandFile)) {
		if !await(ctx, nil, errandPause) {
			return
		}
	}
	if text, err := os.ReadFile(filepath.Join(dir, resultFile)); err == nil {
		result = model.ErrandResult{}
		_ = json.Unmarshal(text, &result) // the worker wrote it whole
	}
	result.Output = endOfOutput(filepath.Join(dir, outputFile))
	r.tell(ctx, errand, func(stored *model.ErrandResult) {
		if result.Began = stored.Began; !stored.Over() {
			*stored = result
		}
	})
	if ctx.Err() == nil {
		insist(ctx, "note the end of a command", func() error { return writeJSON(filepath.Join(dir, reportedFile), true) })
		r.Stirred()
	}
}

// startErrand gives the worker the errand's file as its input, with a lock that lasts as long as it does.
func startErrand(errand model.Errand) error {
	path := filepath.Join(errandDir(errand), errandFile)
	if err := writeJSON(path, errand); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	cmd, err := workerCommand(fmt.Sprint("lull each, command ", errand.ID), errandWorker, errandDir(errand))
	if err = errors.Join(err, unix.Flock(int(file.Fd()), unix.LOCK_EX)); err != nil {
		return err
	}
	cmd.Stdin = file
	if err = cmd.Start(); err == nil {
		go cmd.Wait() //nolint:errcheck // its result is in a file
	}
	return err
}

func isLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil
}

func endOfOutput(path string) string {
	file, err := os.Open(path)
	var info fs.FileInfo
	if err == nil {
		defer file.Close()
		info, err = file.Stat()
	}
	if err != nil {
		return ""
	}
	end := make([]byte, min(info.Size(), model.MaxErrandOutput))
	count, _ := file.ReadAt(end, info.Size()-int64(len(end))) // what can be read is shown
	if info.Size() > model.MaxErrandOutput {
		return fmt.Sprintf("[the first %s are only in %s on this host]\n%s", model.FormatSize(info.Size()-int64(len(end))), path, end[:count])
	}
	return string(end[:count])
}

// pruneErrands removes what is kept of errands that the cluster has dropped.
func pruneErrands(kept []model.Errand) {
	dirs, _ := filepath.Glob(errandsDir + "/*") // the pattern is sound
	for _, dir := range dirs {
		if !slices.ContainsFunc(kept, func(errand model.Errand) bool { return errandDir(errand) == dir }) {
			if err := os.RemoveAll(dir); err != nil {
				slog.Warn("cannot remove an old command's output", "error", err)
			}
		}
	}
}
