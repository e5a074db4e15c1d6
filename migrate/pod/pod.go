// Package pod holds one part of a job: in a systemd scope, in namespaces of its own, as its owner.
// Only the pod's processes keep those namespaces alive, so nothing of it outlasts them.
package pod

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"

	"lull/model"
)

const (
	sliceName   = "lull.slice"
	sliceCgroup = "/sys/fs/cgroup/" + sliceName
	partPrefix  = "lull-part-"
	// commandSuffix stands where a part has its number.
	commandSuffix = "-end"
	// RunDir holds a directory for each pod, for root alone.
	RunDir = "/run/lull/pods"
)

// ErrGone means that a pod has no init.
var ErrGone = errors.New("its processes are gone")

// A Pod names a part's scope on this host, whether or not that exists.
type Pod string

// SelfTest is the pod that proves CRIU. It is not among the pods that All lists.
const SelfTest Pod = "lull-self-test"

// Of names the pod of a job's part.
func Of(job model.JobID, part int) Pod { return Pod(fmt.Sprintf("%s%d-%d", partPrefix, job, part)) }

// OfEndCommand names the pod of the command that runs when the job has ended.
func OfEndCommand(job model.JobID) Pod { return Pod(fmt.Sprint(partPrefix, job, commandSuffix)) }

// IsEndCommand tells such a pod from a part's.
func (p Pod) IsEndCommand() bool { return strings.HasSuffix(string(p), commandSuffix) }

// Job is 0 for a pod that has none.
func (p Pod) Job() (job model.JobID) {
	_, _ = fmt.Sscanf(string(p), partPrefix+"%d", &job)
	return job
}

// All lists the pods of jobs that exist on this host.
func All() []Pod {
	scopes, _ := filepath.Glob(sliceCgroup + "/" + partPrefix + "*.scope") // fails only on a bad pattern
	pods := make([]Pod, len(scopes))
	for i, scope := range scopes {
		pods[i] = Pod(strings.TrimSuffix(filepath.Base(scope), ".scope"))
	}
	return pods
}

// Dir is for the files that last as long as the pod does.
func (p Pod) Dir() string { return filepath.Join(RunDir, string(p)) }

func (p Pod) scopeCgroup() string { return filepath.Join(sliceCgroup, string(p)+".scope") }

// Cgroup holds the job's processes and nothing else.
func (p Pod) Cgroup() string { return filepath.Join(p.scopeCgroup(), "pod") }

// Processes lists the pod's processes, by their ids on the host.
func (p Pod) Processes() ([]int, error) { return readIDs(filepath.Join(p.Cgroup(), "cgroup.procs")) }

// Threads lists every thread of every process.
func (p Pod) Threads() ([]int, error) { return readIDs(filepath.Join(p.Cgroup(), "cgroup.threads")) }

func readIDs(path string) ([]int, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ENODEV) {
		return nil, ErrGone
	}
	var ids []int
	for _, field := range strings.Fields(string(text)) {
		id, err := strconv.Atoi(field)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, err
}

// Init gives the id on the host of the pod's process 1.
func (p Pod) Init() (int, error) {
	pids, err := p.Processes()
	if err != nil {
		return 0, err
	}
	for _, pid := range pids {
		if status, err := statusOf(pid); err == nil && slices.Equal(status.NSpids, []uint64{uint64(pid), 1}) {
			return pid, nil
		}
	}
	return 0, ErrGone
}

func statusOf(pid int) (procfs.ProcStatus, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStatus{}, err
	}
	return proc.NewStatus()
}

// Terminate sends SIGTERM to each of the job's processes. Init takes no notice.
func (p Pod) Terminate() error {
	pids, err := p.Processes()
	// A farm's worker must know before its task dies, or it would report that and start the next.
	if i := slices.IndexFunc(pids, isWorker); i >= 0 {
		pids[0], pids[i] = pids[i], pids[0]
	}
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGTERM) // it may have just ended
	}
	return err
}

func isWorker(pid int) bool {
	m, _ := readMember(pid) // it may have just ended
	return m.program == filepath.Base(model.WorkerPath)
}
