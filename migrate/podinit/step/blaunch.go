package step

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// Blaunch reads a command line of LSF's blaunch. With no hosts it starts a task for each rank.
func Blaunch(caller Caller, args []string) (Step, error) {
	job, flags := caller.Job, newFlags()
	noInput, list, file := flags.BoolP("n", "n", false, ""), flags.StringP("z", "z", "", ""), flags.StringP("u", "u", "", "")
	if err := flags.Parse(args); err != nil {
		return Step{}, fmt.Errorf("%w; the options are -n, -z and -u", err)
	}
	command, hosts := flags.Args(), strings.Fields(*list)
	if *file != "" {
		text, err := caller.ReadFile(*file)
		if err != nil {
			return Step{}, fmt.Errorf("cannot read the hosts: %w", err)
		}
		hosts = append(hosts, strings.Fields(string(text))...)
	}
	listed := flags.Changed("z") || flags.Changed("u")
	if !listed && len(command) > 0 && slices.Contains(job.PodNames(), command[0]) {
		hosts, command, listed = command[:1], command[1:], true
	}
	if len(command) == 0 {
		return Step{}, errNoCommand
	}
	pods := job.slots()
	if listed {
		pods = make([]int, len(hosts))
	}
	for i, host := range hosts {
		var err error
		if pods[i], err = job.podNamed(host); err != nil {
			return Step{}, err
		}
	}
	if len(pods) == 0 || len(pods) > maxTasks {
		return Step{}, fmt.Errorf("the list has %d hosts; give 1 to %d", len(pods), maxTasks)
	}
	var tasks []Task
	for rank, pod := range pods {
		// It stands in for rsh, whose command is a line for the shell.
		task := Task{Pod: pod, Command: []string{"/bin/bash", "-c", strings.Join(command, " ")}, Env: []string{fmt.Sprint("LSF_PM_TASKID=", rank+1)}}
		if *noInput {
			task.Input = os.DevNull
		}
		tasks = append(tasks, task)
	}
	return Step{Place: always(tasks), Env: caller.Env, Report: func(int, int) string { return "" }}, nil
}
