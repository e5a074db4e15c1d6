// Package podinit is the program inside a pod. As init it runs the job's script, reaps orphans
// and starts commands for the job's other pods. As rsh it asks another pod's init for one.
//
// It holds no descriptor that leads outside the pod, since CRIU could not save one. It also sets
// no timeouts: the other end may be parked for days.
package podinit

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// What a pod finds in its root directory.
const (
	ProgramPath = "/lull/bin/lull-pod"
	RshPath     = "/lull/bin/rsh"
	ConfigPath  = "/lull/job.json"
	// StatusDir is writable, and gets ExitPath when the job's command has ended.
	StatusDir = "/lull/run"
	ExitPath  = StatusDir + "/exit"
)

// Init starts with this descriptor open, and closes it when it is ready, or writes why it is not.
const readyFD = 3

// StartSignal tells init to run the job's command. The agent sends it to the frozen pod, so that
// nothing of the job runs before the first thaw.
const StartSignal = syscall.SIGUSR1

// A Config is what a pod's init knows of the job.
type Config struct {
	Secret []byte `json:"secret"`
	// Command is empty in every pod but the first.
	Command [][]byte `json:"command,omitempty"`
	Env     [][]byte `json:"env,omitempty"`
	Dir     string   `json:"dir"`
	Output  string   `json:"output"`
	// Append keeps what an earlier attempt wrote to Output.
	Append     bool   `json:"append,omitempty"`
	Umask      uint32 `json:"umask"`
	StackLimit uint64 `json:"stack_limit"`
}

// An Exit is the content of ExitPath.
type Exit struct {
	Status int `json:"status"`
	// Problem says why the command could not be started, if it could not.
	Problem string `json:"problem,omitempty"`
}

// Main runs the program and gives its exit status.
func Main(args []string) int {
	var err error
	status := 0
	switch {
	case filepath.Base(args[0]) == filepath.Base(RshPath):
		status, err = rsh(args[1:])
	case len(args) == 2 && args[1] == "init" && os.Getpid() == 1:
		err = runInit()
	case len(args) == 2 && args[1] == "self-test":
		err = selfTest()
	default:
		err = fmt.Errorf("the agent starts this program inside a job; to run a job, use %q", "lull submit")
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(args[0]), err)
		return 255
	}
	return status
}

func asStrings(values [][]byte) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}
