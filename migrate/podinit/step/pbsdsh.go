package step

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Pbsdsh reads a command line of Torque's pbsdsh, or in a job for PBS Pro, of that one's.
func Pbsdsh(caller Caller, args []string) (Step, error) {
	job, flags := caller.Job, newFlags()
	copies, index := flags.IntP("c", "c", 0, ""), flags.IntP("n", "n", 0, "")
	host, unique := flags.StringP("h", "h", "", ""), flags.BoolP("u", "u", false, "")
	o, inTurn, verbose := flags.BoolP("o", "o", false, ""), flags.BoolP("s", "s", false, ""), flags.BoolP("v", "v", false, "")
	flags.BoolP("E", "E", false, "") // it passes the environment on, which is always done
	if err := flags.Parse(args); err != nil {
		return Step{}, fmt.Errorf("%w; the options are -c, -n, -h, -u, -s, -o, -v and -E", err)
	}
	if flags.NArg() == 0 {
		return Step{}, errNoCommand
	}
	pods := job.slots()
	var slots []int
	for slot, pod := range pods {
		if !*unique || *host != "" || slot == 0 || pod != pods[slot-1] {
			slots = append(slots, slot)
		}
	}
	switch {
	case flags.Changed("c") && (flags.Changed("n") || *host != ""), flags.Changed("n") && *host != "":
		return Step{}, errors.New("-c, -n and -h exclude each other; give one")
	case *host != "":
		slot, err := job.slotNamed(*host)
		if err != nil {
			return Step{}, err
		}
		slots = []int{slot}
	case flags.Changed("n"):
		if *index < 0 || *index >= len(slots) {
			return Step{}, fmt.Errorf("there is no node %d; give -n 0 to %d", *index, len(slots)-1)
		}
		slots = slots[*index : *index+1]
	case flags.Changed("c"):
		most := len(slots)
		if job.PBSPro {
			most = maxTasks // it goes round the nodes again
		}
		if *copies < 1 || *copies > most {
			return Step{}, fmt.Errorf("cannot start %d copies; give -c 1 to %d", *copies, most)
		}
		slots = slices.Repeat(slots, (*copies-1)/len(slots)+1)[:*copies]
	}
	// In Torque, -o captures the tasks' output. In PBS Pro, it means not to wait for them.
	output := JobStream
	if *o && !job.PBSPro {
		output = ""
	}
	var tasks []Task
	for rank, slot := range slots {
		tasks = append(tasks, Task{
			Pod: pods[slot], Command: flags.Args(), Input: os.DevNull, Output: output, ErrorOutput: JobStream,
			Env: []string{fmt.Sprint("PBS_VNODENUM=", slot), fmt.Sprint("PBS_NODENUM=", pods[slot]), fmt.Sprint("PBS_TASKNUM=", rank+2)},
		})
	}
	return Step{
		Place: always(tasks), Dir: job.StartDir, Env: caller.Env, InTurn: *inTurn, Detached: *o && job.PBSPro,
		Report: func(rank, status int) string {
			if status == 0 && !*verbose {
				return ""
			}
			return fmt.Sprintf("task %d exit status %d", rank, status)
		},
	}, nil
}

// slotNamed reads HOST, or HOST/N for a later slot of that host.
func (j Job) slotNamed(text string) (int, error) {
	name, nth, numbered := strings.Cut(text, "/")
	pod, err := j.podNamed(name)
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(nth)
	if numbered && (err != nil || n < 0 || n >= j.Pods[pod].Ranks) {
		return 0, fmt.Errorf("there is no slot %q; give %s/0 to %[2]s/%d", text, name, j.Pods[pod].Ranks-1)
	}
	return slices.Index(j.slots(), pod) + n, nil
}
