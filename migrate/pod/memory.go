package pod

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"golang.org/x/sys/unix"
)

// Limit has the kernel hold the pod to about so much memory, where there is a memory controller.
// That catches what grows faster than it is measured.
func (p Pod) Limit(ctx context.Context, bytes int64) error {
	conn, err := systemd.NewSystemdConnectionContext(ctx)
	if err != nil {
		return fmt.Errorf("cannot reach systemd: %w", err)
	}
	defer conn.Close()
	// The kernel also counts its own memory, and files that have yet to be written.
	most := uint64(bytes + bytes/8 + 32<<20)
	return conn.SetUnitPropertiesContext(ctx, string(p)+".scope", true, property("MemoryMax", most))
}

// Starved reports whether the kernel has killed one of the pod's processes for want of memory, and
// whether that was at the pod's own limit rather than the host's.
func (p Pod) Starved() (starved, atLimit bool) {
	events, err := os.ReadFile(filepath.Join(p.scopeCgroup(), "memory.events"))
	counted := func(event string) bool { return err == nil && !strings.Contains(string(events), "\n"+event+" 0\n") }
	return counted("oom_kill"), counted("oom")
}

// RoughBytes grows and shrinks with MemoryBytes, and costs far less to read.
func (p Pod) RoughBytes() int64 {
	pids, _ := p.Processes() // a pod that is gone has none
	total := p.temporaryBytes()
	for _, pid := range pids {
		var size, resident int64
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)) // it may have just ended
		_, _ = fmt.Sscan(string(text), &size, &resident)
		total += resident * int64(os.Getpagesize())
	}
	return total
}

// SwapOut pushes the pod's memory to swap, where there is swap and a memory controller.
func (p Pod) SwapOut() {
	size, err := os.ReadFile(filepath.Join(p.scopeCgroup(), "memory.current"))
	if err != nil {
		return
	}
	// Unless all of it goes, the write fails with EAGAIN, at which an os.File would wait for ever.
	if fd, err := unix.Open(filepath.Join(p.scopeCgroup(), "memory.reclaim"), unix.O_WRONLY|unix.O_CLOEXEC, 0); err == nil {
		_, _ = unix.Write(fd, size)
		unix.Close(fd)
	}
}

// MemoryBytes is about how much memory an image of the pod would have to hold.
func (p Pod) MemoryBytes() (int64, error) {
	pids, err := p.Processes()
	sizes := map[string]int64{}
	for _, pid := range pids {
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)) // it may have just ended
		for line := range strings.Lines(string(rollup)) {
			var name string
			var kilobytes int64
			if _, err := fmt.Sscan(line, &name, &kilobytes); err == nil {
				sizes[name] += kilobytes << 10
			}
		}
	}
	// Most shared memory is also a file in /dev/shm.
	return sizes["Pss_Anon:"] + sizes["SwapPss:"] + max(sizes["Pss_Shmem:"], p.temporaryBytes()), err
}

func (p Pod) temporaryBytes() (total int64) {
	pid, err := p.Init()
	for _, dir := range []string{"/tmp", "/dev/shm"} {
		var fs unix.Statfs_t
		if err == nil && unix.Statfs(Inside(pid, dir), &fs) == nil && fs.Type == unix.TMPFS_MAGIC {
			total += int64(fs.Blocks-fs.Bfree) * fs.Bsize
		}
	}
	return total
}
