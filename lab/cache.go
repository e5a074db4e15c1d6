package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// CacheVariable names the environment variable that moves the cache from DefaultCache.
	CacheVariable = "LULL_LAB_CACHE"
	DefaultCache  = "/var/cache/lull-lab"

	// buildLimit leaves time for a few hundred megabytes over a slow line.
	buildLimit = time.Hour
)

// A builder makes a cache entry at the path result. It may litter the directory scratch.
type builder func(ctx context.Context, scratch, result string) error

// cached returns the path of a cache entry, and builds it first if need be. An entry appears
// whole or not at all, and processes that want one at the same time take turns.
func cached(ctx context.Context, name string, build builder) (string, error) {
	dir, err := cacheDir()
	if err != nil {
		return "", err
	}
	entry := filepath.Join(dir, name)
	if exists(entry) {
		return entry, nil
	}
	lock, err := lockCache(ctx, dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if exists(entry) {
		return entry, nil
	}
	scratch := entry + ".partial"
	if err := cmp.Or(os.RemoveAll(scratch), makePublicDir(scratch)); err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(ctx, buildLimit)
	defer cancel()
	result := filepath.Join(scratch, "result")
	if err := build(ctx, scratch, result); err != nil {
		return "", err
	}
	// Or a power cut could leave an entry that has its name and not its contents.
	if err := unix.Syncfs(int(lock.Fd())); err != nil {
		return "", err
	}
	return entry, os.Rename(result, entry)
}

func cacheDir() (string, error) {
	dir, err := filepath.Abs(cmp.Or(os.Getenv(CacheVariable), DefaultCache))
	if err != nil {
		return "", err
	}
	if err := checkMountable(dir, CacheVariable); err != nil {
		return "", err
	}
	// Only root may look inside: a root file system has setuid programs that get no updates.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("cannot make the lab's cache: %w; run this with sudo, or set %s", err, CacheVariable)
	}
	return dir, nil
}

func lockCache(ctx context.Context, path string) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot use the lab's cache: %w; run this with sudo, or set %s", err, CacheVariable)
	}
	err = Poll(ctx, buildLimit, func(context.Context) error {
		return unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot lock %s, which another process is filling: %w", path, err), dir.Close())
	}
	return dir, nil
}

// contained prepares a command of which no process and no mount remains once it has ended,
// whether by itself or with ctx.
func contained(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID, Unshareflags: unix.CLONE_NEWNS, Setsid: true}
	return cmd
}
