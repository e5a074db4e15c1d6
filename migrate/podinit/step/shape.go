package step

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A shape is the room that one of srun's steps needs.
type shape struct {
	tasks, cores int
	// perPod is the most tasks in one pod, or 0 for any number.
	perPod int
	// allowed lists the pods that the step may use. It takes from fewest to most of them.
	allowed            []int
	fewest, most       int
	overcommit, cyclic bool
}

// place gives the pod of each task, or nil if there is no room.
func (s shape) place(free []int) (pods []int) {
	room := make([]int, len(free))
	var chosen []int
	for _, pod := range s.allowed {
		if room[pod] = free[pod] / s.cores; s.overcommit {
			room[pod] = s.tasks
		}
		if room[pod] = min(room[pod], cmp.Or(s.perPod, s.tasks)); room[pod] > 0 {
			chosen = append(chosen, pod)
		}
	}
	slices.SortStableFunc(chosen, func(a, b int) int { return room[b] - room[a] })
	chosen = chosen[:min(len(chosen), s.most, s.tasks)]
	if len(chosen) < s.fewest {
		return nil
	}
	slices.Sort(chosen)
	for round := 0; len(pods) < s.tasks; round++ {
		before := len(pods)
		for _, pod := range chosen {
			if round < room[pod] && len(pods) < s.tasks {
				pods = append(pods, pod)
			}
		}
		if len(pods) == before {
			return nil
		}
	}
	if !s.cyclic {
		slices.Sort(pods)
	}
	return pods
}

// settleShape fills in what the options leave open, and refuses a step that could never start.
func (o *srunOptions) settleShape(caller Caller) error {
	job := caller.Job
	for name, value := range map[string]int{"ntasks": o.tasks, "cpus-per-task": o.cores, "ntasks-per-node": o.perPod, "tasks-per-node": o.perPod} {
		if o.Changed(name) && (value < 1 || value > maxTasks) {
			return fmt.Errorf("--%s is %d; give 1 to %d", name, value, maxTasks)
		}
	}
	overPods, _, _ := strings.Cut(strings.ReplaceAll(o.distribution, ",", ":"), ":")
	if o.cyclic = overPods == "cyclic"; !o.cyclic && overPods != "block" && overPods != "*" {
		return fmt.Errorf("cannot honour --distribution=%s; give block or cyclic", o.distribution)
	}
	if err := o.choosePods(job); err != nil {
		return err
	}
	if o.cores == 0 {
		o.cores, _ = strconv.Atoi(caller.getenv("SRUN_CPUS_PER_TASK"))
	}
	coresGiven := o.cores > 0
	if !coresGiven {
		o.cores = job.Threads
	}
	if o.tasks == 0 {
		for _, pod := range o.allowed[:min(o.most, len(o.allowed))] {
			o.tasks += cmp.Or(o.perPod, max(min(job.Pods[pod].Ranks, job.Cores()[pod]/o.cores), 1))
		}
	}
	o.fewest = min(o.fewest, o.tasks)
	if !coresGiven && o.place(job.Cores()) == nil {
		o.cores = 1
	}
	if o.tasks > maxTasks || o.place(job.Cores()) == nil {
		return fmt.Errorf("%d tasks of %d cores each do not fit as asked in the job's hosts, whose cores are %v; ask for more in the job, or give --overcommit",
			o.tasks, o.cores, job.Cores())
	}
	return nil
}

var nodeRange = regexp.MustCompile(`^([1-9]\d{0,5})(?:-([1-9]\d{0,5}))?$`)

func (o *srunOptions) choosePods(job Job) error {
	listed, listErr := job.readHostList(o.nodeList)
	excluded, excludeErr := job.readHostList(o.exclude)
	if err := cmp.Or(listErr, excludeErr); err != nil {
		return err
	}
	for pod := range job.Pods {
		if pod >= o.relative && !slices.Contains(excluded, pod) && (listed == nil || slices.Contains(listed, pod)) {
			o.allowed = append(o.allowed, pod)
		}
	}
	if len(o.allowed) == 0 {
		return errors.New("--nodelist, --exclude and --relative leave no host; leave one of them out")
	}
	o.fewest, o.most = max(len(listed), 1), len(o.allowed)
	if o.nodes != "" {
		match := nodeRange.FindStringSubmatch(o.nodes)
		if match == nil {
			return fmt.Errorf("--nodes is %q; write it like 2 or 2-4", o.nodes)
		}
		o.fewest, _ = strconv.Atoi(match[1])
		o.most, _ = strconv.Atoi(cmp.Or(match[2], match[1]))
	}
	if o.fewest > min(o.most, len(o.allowed)) {
		return fmt.Errorf("the step needs %d hosts, and may use only %d; ask for fewer", o.fewest, min(o.most, len(o.allowed)))
	}
	if o.Changed("relative") {
		o.allowed = o.allowed[:min(o.most, len(o.allowed))]
	}
	return nil
}

var hostItem = regexp.MustCompile(`([^,\s\[]+)(?:\[([^\]]*)\])?`)

// readHostList reads names as in pod0,pod2 or pod[0-2,5].
func (j Job) readHostList(text string) (pods []int, err error) {
	for _, item := range hostItem.FindAllStringSubmatch(text, -1) {
		for span := range strings.SplitSeq(item[2], ",") {
			from, to, ranged := strings.Cut(span, "-")
			first, err := j.podNamed(item[1] + from)
			last := first
			if ranged && err == nil {
				last, err = j.podNamed(item[1] + to)
			}
			if err != nil {
				return nil, err
			}
			for pod := min(first, last); pod <= max(first, last); pod++ {
				pods = append(pods, pod)
			}
		}
	}
	slices.Sort(pods)
	return slices.Compact(pods), nil
}
