package pod

import (
	"fmt"

	"github.com/prometheus/procfs"
)

// HasUnreadDatagrams reports whether UDP datagrams wait in the pod. CRIU drops those, so a program
// that select has just told of one would block in its read, as PVM's daemon does for minutes.
func (p Pod) HasUnreadDatagrams() bool {
	pid, err := p.Init()
	return err == nil && hasUnreadDatagrams(pid)
}

func hasUnreadDatagrams(pid int) bool {
	proc, err := procfs.NewFS(fmt.Sprint("/proc/", pid))
	if err != nil {
		return false
	}
	sockets, err := proc.NetUDPSummary()
	return err == nil && sockets.RxQueueLength > 0
}
