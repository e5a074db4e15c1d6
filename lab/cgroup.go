package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A cgroup is a directory in the cgroup v2 tree.
type cgroup string

// cgroupMount finds the tree, which is in the second place on a machine that also has cgroup v1.
func cgroupMount() (cgroup, error) {
	for _, dir := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"} {
		var info unix.Statfs_t
		if unix.Statfs(dir, &info) == nil && info.Type == unix.CGROUP2_SUPER_MAGIC {
			return cgroup(dir), nil
		}
	}
	return "", errors.New("cannot use the lab: cgroup v2 is not mounted under /sys/fs/cgroup; use a machine or VM that has it")
}

func (c cgroup) file(name string) string { return filepath.Join(string(c), name) }

func (c cgroup) child(name string) cgroup { return cgroup(c.file(name)) }

// createParent makes the cgroup, and hands all the controllers that it gets on to its children.
func (c cgroup) createParent() error {
	if err := os.Mkdir(string(c), 0o755); err != nil {
		return fmt.Errorf("cannot make the lab's cgroup: %w; use a machine or VM, not an unprivileged container", err)
	}
	controllers, err := os.ReadFile(c.file("cgroup.controllers"))
	if err != nil {
		return err
	}
	for name := range strings.FieldsSeq(string(controllers)) {
		if err := os.WriteFile(c.file("cgroup.subtree_control"), []byte("+"+name), 0); err != nil {
			return err
		}
	}
	return nil
}

// open returns a descriptor to start processes with, and makes the cgroup if need be.
func (c cgroup) open() (*os.File, error) {
	if err := makePublicDir(string(c)); err != nil {
		return nil, err
	}
	return os.Open(string(c))
}

// startDaemon starts a process in the cgroup that outlives this one and its terminal. It gets
// the namespaces that prepare makes for its thread.
func (c cgroup) startDaemon(cmd *exec.Cmd, prepare func() error) error {
	dir, err := c.open()
	if err != nil {
		return err
	}
	defer dir.Close()
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, UseCgroupFD: true, CgroupFD: int(dir.Fd())}
	err = onSpareThread(func() error {
		if err := prepare(); err != nil {
			return err
		}
		return cmd.Start()
	})
	if err != nil {
		return err
	}
	// This only reaps it, and ends when the cgroup is destroyed.
	go func() { _ = cmd.Wait() }()
	return nil
}

// populated reports whether any process lives in the cgroup or beneath it.
func (c cgroup) populated() bool {
	events, err := os.ReadFile(c.file("cgroup.events"))
	return err == nil && strings.Contains(string(events), "populated 1")
}

// pids lists the cgroup's own processes. One that does not exist has none.
func (c cgroup) pids() []int {
	procs, _ := os.ReadFile(c.file("cgroup.procs"))
	var pids []int
	for field := range strings.FieldsSeq(string(procs)) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// destroy kills every process beneath the cgroup, frozen or not, and removes it.
func (c cgroup) destroy() error {
	err := Poll(context.Background(), time.Minute, func(context.Context) error {
		if !exists(string(c)) {
			return nil
		}
		if err := os.WriteFile(c.file("cgroup.kill"), []byte("1"), 0); err != nil {
			return err
		}
		return c.removeTree()
	})
	if err != nil {
		return fmt.Errorf("cannot end the processes in %s: %w", c, err)
	}
	return nil
}

func (c cgroup) removeTree() error {
	var dirs []string
	err := filepath.WalkDir(string(c), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, dir := range slices.Backward(dirs) {
		if err := os.Remove(dir); err != nil {
			return err
		}
	}
	return nil
}
