// Package podinit is the program inside a pod. As init it runs the job's script, reaps orphans
// and starts commands for the job's other pods. As rsh, ssh, srun, pbsdsh or blaunch it asks
// the pods' inits for such commands.
//
// It holds no descriptor that leads outside the pod, since CRIU could not save one. It also sets
// no timeouts: the other end may be parked for days.
package podinit

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"lull/migrate/podinit/step"
)

// What a pod finds in its root directory.
const (
	BinDir      = "/lull/bin"
	ProgramPath = BinDir + "/lull-pod"
	RshPath     = BinDir + "/rsh"
	// HostFilePath has a line for each rank, which is the form that both Open MPI and MPICH read.
	HostFilePath = "/lull/hostfile"
	ConfigPath   = "/lull/job.json"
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
	Secret []byte   `json:"secret"`
	Job    step.Job `json:"job"`
	// Command is empty in every pod but the first.
	Command [][]byte `json:"command,omitempty"`
	Env     [][]byte `json:"env,omitempty"`
	// Dir is the working directory. The command starts in Job.StartDir.
	Dir string `json:"dir"`
	// Input and ErrorOutput may be empty, for /dev/null and Output.
	Input       string `json:"input,omitempty"`
	Output      string `json:"output"`
	ErrorOutput string `json:"error_output,omitempty"`
	// Append keeps what the output files hold.
	Append     bool   `json:"append,omitempty"`
	Umask      uint32 `json:"umask"`
	StackLimit uint64 `json:"stack_limit"`
	// TempDir is made when the pod starts, with TempFiles in it.
	TempDir   string            `json:"temp_dir,omitempty"`
	TempFiles map[string][]byte `json:"temp_files,omitempty"`
	// PVM has a virtual machine started over all pods before the command.
	PVM bool `json:"pvm,omitempty"`
}

// An Exit is the content of ExitPath.
type Exit struct {
	Status int `json:"status"`
	// Signal is the one that killed the command, if one did. Status is then 128 more, as a shell gives it.
	Signal     int  `json:"signal,omitempty"`
	CoreDumped bool `json:"core_dumped,omitempty"`
	// Problem says why the command could not be started, if it could not.
	Problem string `json:"problem,omitempty"`
}

// A tool is what the program does under another name.
type tool struct {
	run func(config Config, args []string) (status int, err error)
	// failure is the status with which its namesake reports an error of its own.
	failure int
}

func tools() map[string]tool {
	return map[string]tool{
		"rsh": {remoteShell("rsh", rshValueOptions), 255}, "ssh": {remoteShell("ssh", sshValueOptions), 255}, "scp": {scp, 1},
		"srun": {launcher("srun", step.Srun), 1}, "pbsdsh": {launcher("pbsdsh", step.Pbsdsh), 1}, "blaunch": {launcher("blaunch", step.Blaunch), 1},
	}
}

// Tools lists the names that the program should have in BinDir.
func Tools() []string { return slices.Sorted(maps.Keys(tools())) }

// Main runs the program and gives its exit status.
func Main(args []string) int {
	var err error
	status, failure := 0, 255
	switch tool, isTool := tools()[filepath.Base(args[0])]; {
	case isTool:
		var config Config
		if config, err = readConfig(); err == nil {
			status, err = tool.run(config, args[1:])
		}
		failure = tool.failure
	case len(args) == 2 && args[1] == "init" && os.Getpid() == 1:
		err = runInit()
	case len(args) == 2 && args[1] == "self-test":
		err = selfTest()
	case len(args) == 3 && args[1] == standInCommand:
		err = standIn(args[2])
	default:
		err = fmt.Errorf("the agent starts this program inside a job; to run a job, use %q", "lull submit")
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(args[0]), err)
		return failure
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

func asBytes(texts []string) [][]byte {
	values := make([][]byte, len(texts))
	for i, text := range texts {
		values[i] = []byte(text)
	}
	return values
}
