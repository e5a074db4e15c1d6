package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lull/model"
)

// A place is a file that a job writes, or the directory that it starts in.
type place struct {
	verb, what, path string
	// dir is the directory itself, or that of the file.
	dir string
}

// placesOf names the files as a first task would, if they are still patterns.
func placesOf(job model.Job, startDir string) []place {
	if job.ID == 0 || job.Series != nil {
		job.Series = nil
		job = job.Numbered(1)
	}
	return slices.DeleteFunc([]place{
		{"write", "--output", job.Output, filepath.Dir(job.Output)},
		{"write", "the error file", job.ErrorOutput, filepath.Dir(job.ErrorOutput)},
		{"find", "the starting directory", startDir, startDir},
	}, func(p place) bool { return p.path == "" || p.path == os.DevNull })
}

// checkReach refuses a place outside the working directory that a pod would not see. Whether the
// owner may use it is for the pod to find, which opens it with the owner's rights.
func (s *server) checkReach(p place, home string) error {
	holds := func(dir string) bool { return model.Beneath(p.path, filepath.Clean(dir)) }
	holdsByLink := func(dir string) bool {
		resolved, err := filepath.EvalSymlinks(dir)
		return err == nil && holds(resolved)
	}
	if dirs := append([]string{home}, s.SharedDirs...); slices.ContainsFunc(dirs, holds) || slices.ContainsFunc(dirs, holdsByLink) {
		return nil
	}
	reached := append([]string{"the working directory", "your home"}, s.SharedDirs...)
	return fmt.Errorf("a job cannot reach %s %s; name one under %s", p.what, p.path, strings.Join(reached, " or "))
}

// locate learns whether other hosts share the working directory. If they do, they must share the
// places outside it too: a job that can move sees a host's own disk read-only, and another after a move.
func (s *server) locate(ctx context.Context, owner model.Owner, workDir string, outside []place, hosts []model.Host) (model.Directory, bool, error) {
	others := slices.DeleteFunc(slices.Clone(hosts), func(host model.Host) bool { return host.Name == s.Host || host.Away() })
	desksSleep := len(offering(others)) == 0 && slices.ContainsFunc(hosts, func(host model.Host) bool { return host.State == model.HostAsleep })
	ctx, cancel := context.WithTimeout(ctx, locateTime)
	defer cancel()
	find := func(path string) (model.Directory, bool, error) {
		dir, shared, err := s.Locate(ctx, owner, path, others)
		if err == nil && !shared && desksSleep {
			// A server need not mount what the desks share. With no host to ask, shared_dirs decides.
			return s.Locate(ctx, owner, path, nil)
		}
		return dir, shared, err
	}
	dir, shared, err := find(workDir)
	if err != nil || !shared {
		return dir, false, err
	}
	for _, p := range slices.CompactFunc(outside, func(a, b place) bool { return a.dir == b.dir }) {
		if _, shared, err := find(p.dir); err == nil && !shared {
			return dir, false, fmt.Errorf("%s is not shared with any other host that is up, so the job could not %s %s after a move; name one under %s", p.dir, p.verb, p.what, workDir)
		}
	}
	return dir, true, nil
}
