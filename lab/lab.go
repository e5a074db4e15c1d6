// Package lab runs throwaway Debian hosts on one machine, for the demo, the tests and the
// benchmarks. Each has real systemd, logind and sshd, a disk and a network card of its own, and
// the lab's shared /home. Everything here needs root.
//
// A lab is a directory and a cgroup tree, and outlives the process that made it. Its mounts and
// network devices exist only in namespaces held by the processes in that tree, so they go with them.
package lab

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// The names that every lab has.
const (
	// Head runs the Consul server and takes no jobs.
	Head = "head"

	Root     = "root"
	Modeller = "modeller"
	Student  = "student"
)

const (
	// DirVariable names the environment variable that moves the lab from DefaultDir. Labs in
	// different directories run side by side.
	DirVariable = "LULL_LAB_DIR"
	DefaultDir  = "/var/lib/lull-lab"

	DefaultDesks = 3
	MaxDesks     = 32
)

// Errors that callers may want to tell apart.
var (
	ErrNoLab     = errors.New(`no lab is up; start one with "lull-lab up"`)
	ErrAlreadyUp = errors.New(`a lab is already up; remove it with "lull-lab down"`)
)

// A Lab is a handle on a lab. It holds no resources, and is safe for concurrent use.
type Lab struct {
	dir    string
	cgroup cgroup
	record record
}

// A record is what other processes need to know of a lab. Its file also marks the directory as
// one that Down may delete.
type record struct {
	Desks  int    `json:"desks"`
	RootFS string `json:"rootfs"`
}

// Open returns the lab that is up, or ErrNoLab.
func Open() (*Lab, error) {
	l, err := locate()
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(l.recordFile())
	if errors.Is(err, fs.ErrNotExist) || !l.switchCgroup().populated() {
		return nil, ErrNoLab
	}
	if err == nil {
		err = json.Unmarshal(data, &l.record)
	}
	if err != nil {
		return nil, fmt.Errorf(`cannot read the lab in %s: %w; remove it with "lull-lab down"`, l.dir, err)
	}
	return l, nil
}

// locate says where the lab is, or would be.
func locate() (*Lab, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("cannot use the lab: it needs root; run this with sudo")
	}
	dir, err := filepath.Abs(cmp.Or(os.Getenv(DirVariable), DefaultDir))
	if err != nil {
		return nil, err
	}
	if err := checkMountable(dir, DirVariable); err != nil {
		return nil, err
	}
	tree, err := cgroupMount()
	if err != nil {
		return nil, err
	}
	// A host that inherited a pipe or a lock from whoever ran this program would hold it for days.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return nil, fmt.Errorf("cannot use the lab: %w; it needs Linux 5.14 or later", err)
	}
	return &Lab{dir: dir, cgroup: tree.child("lull-lab-" + digest(dir))}, nil
}

// checkMountable refuses the characters that separate mount options.
func checkMountable(dir, variable string) error {
	if strings.ContainsAny(dir, `,:\`) {
		return fmt.Errorf("cannot use %q: it has a comma, colon or backslash; set %s to another directory", dir, variable)
	}
	return nil
}

// Desks lists the hosts that take jobs: desk1 to deskN.
func (l *Lab) Desks() []string {
	desks := make([]string, l.record.Desks)
	for i := range desks {
		desks[i] = fmt.Sprint("desk", i+1)
	}
	return desks
}

// Hosts lists Head and the desks.
func (l *Lab) Hosts() []string { return append([]string{Head}, l.Desks()...) }

// HomeDir is the path on this machine of the hosts' shared /home.
func (l *Lab) HomeDir() string { return filepath.Join(l.dir, "home") }

// CgroupDir is the path on this machine of what the host sees as /sys/fs/cgroup.
func (l *Lab) CgroupDir(host string) string { return string(l.hostCgroup(host).child("payload")) }

// RootDir is the path on this machine of the host's /, with its mounts, until the host goes down.
// An absolute symbolic link beneath it leads to this machine's files, not the host's.
func (l *Lab) RootDir(host string) (string, error) {
	pid, err := l.initPID(host)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("/proc/%d/root", pid), nil
}

func (l *Lab) checkHost(host string) error {
	if !slices.Contains(l.Hosts(), host) {
		return fmt.Errorf("the lab has no host %q; its hosts are %s", host, strings.Join(l.Hosts(), ", "))
	}
	return nil
}

func (l *Lab) recordFile() string { return filepath.Join(l.dir, "lull-lab.json") }

// readyFile exists once Up has finished.
func (l *Lab) readyFile() string { return filepath.Join(l.dir, "ready") }

func (l *Lab) hostPath(host, name string) string { return filepath.Join(l.dir, "hosts", host, name) }

func (l *Lab) hostCgroup(host string) cgroup { return l.cgroup.child(host) }

func (l *Lab) switchCgroup() cgroup { return l.cgroup.child("switch") }
