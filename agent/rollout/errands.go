package rollout

import (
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

	"lull/model"
)

// An errand's directory has these. Once it has the first, the errand never starts again.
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
	told := map[int]string{}
	for ctx.Err() == nil {
		now := r.view()
		open := slices.DeleteFunc(slices.Clone(now.errands), func(e model.Errand) bool {
			return e.Now != urgent || !slices.Contains(e.Hosts, r.Host.Name) || hasFile(e, reportedFile) || e.Cancelled && !hasFile(e, errandFile)
		})
		switch {
		case len(open) == 0:
		case urgent || hasFile(open[0], errandFile):
			r.runErrand(ctx, open[0])
			continue
		case now.desk.InUse == "":
			r.exclusively(ctx, func() {
				if r.view().news == now.news { // or the wait has outdated the choice
					r.runErrand(ctx, open[0])
				}
			})
			continue
		}
		for _, errand := range open {
			if told[errand.ID] != now.desk.InUse {
				told[errand.ID] = now.desk.InUse
				r.tell(ctx, errand, model.ErrandResult{State: model.ErrandWaiting, Reason: now.desk.InUse})
			}
		}
		await(ctx, now.news, time.Hour)
	}
}

func (r *Rollout) tell(ctx context.Context, errand model.Errand, result model.ErrandResult) {
	result.Host = r.Host.Name
	insist(ctx, "report on a command", func() error { return r.Catalog.SetErrandResult(ctx, errand.ID, result) })
}

// runErrand starts an errand, or adopts the one that an earlier agent started, and reports its end.
func (r *Rollout) runErrand(ctx context.Context, errand model.Errand) {
	dir := errandDir(errand)
	result := model.ErrandResult{State: model.ErrandFailed, Reason: "it was cut off, as by a restart of the host, and is not run again"}
	if !hasFile(errand, errandFile) {
		slog.Info("running a command", "id", errand.ID, "by", errand.By)
		if err := startErrand(errand); err != nil {
			result.Reason = fmt.Sprint("it could not start: ", err)
		}
	}
	r.tell(ctx, errand, model.ErrandResult{State: model.ErrandRunning})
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
	if r.tell(ctx, errand, result); ctx.Err() == nil {
		insist(ctx, "note the end of a command", func() error { return writeJSON(filepath.Join(dir, reportedFile), true) })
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
	if err = errors.Join(err, syncNames(errandDir(errand), errandsDir), unix.Flock(int(file.Fd()), unix.LOCK_EX)); err != nil {
		return err
	}
	cmd.Stdin = file
	if err = cmd.Start(); err == nil {
		go cmd.Wait() //nolint:errcheck // its result is in a file
	}
	return err
}

// syncNames keeps a power cut from forgetting that an errand has begun.
func syncNames(dirs ...string) error {
	for _, path := range dirs {
		dir, err := os.Open(path)
		if err == nil {
			err = errors.Join(dir.Sync(), dir.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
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
