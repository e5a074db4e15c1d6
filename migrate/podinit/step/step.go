// Package step reads the command lines of srun, pbsdsh and blaunch, and says which tasks they start
// in which of a job's pods. It starts nothing.
package step

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// A Job is what a launcher knows of the job that it runs in.
type Job struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	Pods []Pod  `json:"pods"`
	// Threads is the cores of each rank.
	Threads  int    `json:"threads"`
	StartDir string `json:"start_dir"`
	// PBSPro chooses between the two programs named pbsdsh.
	PBSPro bool `json:"pbs_pro,omitempty"`
}

// A Pod is what a script takes for a host.
type Pod struct {
	Name  string `json:"name"`
	Ranks int    `json:"ranks"`
}

// PodNames lists the pods in order.
func (j Job) PodNames() (names []string) {
	for _, pod := range j.Pods {
		names = append(names, pod.Name)
	}
	return names
}

// Cores gives those of each pod.
func (j Job) Cores() (cores []int) {
	for _, pod := range j.Pods {
		cores = append(cores, pod.Ranks*j.Threads)
	}
	return cores
}

// slots gives the pod of each rank.
func (j Job) slots() (pods []int) {
	for i, pod := range j.Pods {
		pods = append(pods, slices.Repeat([]int{i}, pod.Ranks)...)
	}
	return pods
}

func (j Job) podNamed(name string) (int, error) {
	pod := slices.Index(j.PodNames(), strings.ToLower(name))
	if pod < 0 {
		return 0, fmt.Errorf("%q is not one of this job's hosts, which are %s", name, strings.Join(j.PodNames(), ","))
	}
	return pod, nil
}

// A Caller is the process that runs a launcher.
type Caller struct {
	Job      Job
	Env      []string
	ReadFile func(path string) ([]byte, error)
}

func (c Caller) getenv(name string) string {
	for _, variable := range c.Env {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// A Step is one use of a launcher.
type Step struct {
	// Say, if set, is printed in place of running anything.
	Say string
	// Notes are for standard error.
	Notes []string
	// Place gives the tasks of the step with that number, or nil if they need more than the free cores
	// of each pod. With all cores free it always gives some.
	Place func(number int, free []int) []Task
	// Numbered steps count from 0 in each job. Their tasks hold Cores cores each until the step ends.
	Numbered bool
	Cores    int
	// Dir is empty for the caller's.
	Dir string
	Env []string
	// MPI makes the tasks the ranks of one MPI job.
	MPI bool
	// InTurn starts each task when the last has ended, and Detached waits for none.
	InTurn, Detached bool
	// KillOnFailure ends all tasks when one fails. They also end Grace after the first has, and after TimeLimit, if those are set.
	KillOnFailure    bool
	Grace, TimeLimit time.Duration
	// Append keeps what the tasks' output files hold, and Unbuffered passes on parts of lines.
	Append, Unbuffered bool
	// Report gives the line for standard error, if any, about a task that has ended.
	Report func(rank, status int) string
}

// A Task is one process of a step. Its rank is its place among them.
type Task struct {
	Pod     int
	Command []string
	// Env is laid over the step's.
	Env []string
	// Label begins each line of its output.
	Label string
	// Each is a path, or empty for the launcher's own stream. An output may also be JobStream.
	Input, Output, ErrorOutput string
}

// JobStream stands for the job's own output or error file. No path has a NUL byte.
const JobStream = "\x00job"

// maxTasks bounds a step, which takes a connection for each.
const maxTasks = 65536

// newFlags reads options up to the first other word, which begins the command.
func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetInterspersed(false)
	flags.SetOutput(io.Discard)
	return flags
}

var errNoCommand = errors.New("there is nothing to run; give a program after the options")

// always places the same tasks, whatever else runs.
func always(tasks []Task) func(int, []int) []Task { return func(int, []int) []Task { return tasks } }
