package agent

import (
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"lull/agent/runner"
)

// restingBytes is a little more than an agent touches while it has nothing to do.
const restingBytes = 22 << 20

// shrink gives back the memory that starting, or the last job, left behind. While a part is here
// it does nothing, so that no eviction waits for a page.
func (a *agent) shrink() {
	self, err := procfs.Self()
	var stat procfs.ProcStat
	if err == nil {
		stat, err = self.Stat()
	}
	if err == nil && stat.ResidentMemory() > restingBytes && a.runner.Load() == (runner.Load{}) {
		debug.FreeOSMemory()
		err = unmapProgram()
	}
	if err != nil {
		slog.Warn("cannot give memory back", "error", err)
	}
}

// unmapProgram lets go of the pages of this program's file, most of which were needed once. They
// stay in the page cache until the kernel has a better use for them, and come back when touched.
func unmapProgram() error {
	text, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		return err
	}
	for _, span := range cleanSpans(string(text)) {
		if _, _, errno := unix.Syscall(unix.SYS_MADVISE, span.start, span.end-span.start, unix.MADV_DONTNEED); errno != 0 {
			return os.NewSyscallError("madvise", errno)
		}
	}
	return nil
}

type span struct{ start, end uintptr }

// cleanSpans lists the read-only mappings that are just what their files hold. One that a loader
// has relocated has anonymous pages, which would be lost.
func cleanSpans(smaps string) (clean []span) {
	var candidate span
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			candidate = span{}
			if rights, inode := fields[1], fields[4]; (rights == "r-xp" || rights == "r--p") && inode != "0" {
				_, _ = fmt.Sscanf(fields[0], "%x-%x", &candidate.start, &candidate.end) // it then stays empty
			}
		case len(fields) > 1 && fields[0] == "Anonymous:" && fields[1] == "0" && candidate.end > candidate.start:
			clean = append(clean, candidate)
		}
	}
	return clean
}
