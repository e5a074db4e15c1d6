package facts

import (
	"errors"
	"fmt"
	"io/fs"
	mathbits "math/bits"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Coarse gives the figure to show for an amount that wanders, given the one shown so far. That
// stays until it would overstate the amount, or is well below it. A step is the unit, or up to a
// thirty-second of a large amount.
func Coarse(shown, measured, unit int64) int64 {
	step := max(unit, int64(1)<<mathbits.Len64(uint64(max(measured, 0)))/64)
	if shown > 0 && shown <= measured && measured < shown+3*step {
		return shown
	}
	return max(measured-step/2, 0) / step * step
}

// AvailableMemory is what programs could take without swapping.
func AvailableMemory() (int64, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	info, err := proc.Meminfo()
	if err != nil || info.MemAvailableBytes == nil {
		return 0, errors.Join(errors.New("cannot read the available memory"), err)
	}
	return int64(*info.MemAvailableBytes), nil
}

// DiskFor is the space that would be free on a directory's file system if the directory were empty.
func DiskFor(dir string) (int64, error) {
	var system unix.Statfs_t
	if err := unix.Statfs(dir, &system); err != nil {
		return 0, fmt.Errorf("cannot read the free space in %s: %w", dir, err)
	}
	total := int64(system.Bavail) * system.Bsize
	return total + BytesIn(dir), nil
}

// BytesIn is the disk space of the files beneath a directory. It passes over the files that go while it looks.
func BytesIn(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var file unix.Stat_t
		if unix.Lstat(path, &file) == nil && file.Mode&unix.S_IFMT == unix.S_IFREG {
			total += file.Blocks * 512 / max(int64(file.Nlink), 1) //nolint:unconvert // its type differs by architecture
		}
		return nil
	})
	return total
}

// Uptime counts a suspend, and ignores the date.
func Uptime() time.Duration {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // fails only for an unknown clock
	return time.Duration(uptime.Nano())
}
