package pod

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/prometheus/procfs"
)

// SharedFiles lists those that a farm's other workers go on writing while this frozen one is away:
// what its tasks append to, and the farm's output. Their size and age say nothing.
func (p Pod) SharedFiles(spec Spec) (paths []string, err error) {
	if !spec.Worker {
		return nil, nil
	}
	pids, err := p.Processes()
	for _, pid := range pids {
		// These fail only for a process that has ended, which has no files.
		proc, _ := procfs.NewProc(pid)
		descriptors, _ := proc.FileDescriptorsInfo()
		worker := isWorker(pid)
		for _, d := range descriptors {
			link := fmt.Sprintf("/proc/%d/fd/%s", pid, d.FD)
			flags, _ := strconv.ParseInt(d.Flags, 8, 0)
			if openedToWrite(link) && (worker || int(flags)&os.O_APPEND != 0) {
				path, _ := os.Readlink(link)
				if _, onHost := spec.View.mountOf(path); onHost && !slices.Contains(paths, path) {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths, err
}
