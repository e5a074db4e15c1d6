package step

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// describe gives each of srun's tasks its variables and streams.
func (o *srunOptions) describe(caller Caller, number int, pods []int, commands [][]string) (tasks []Task) {
	job, used := caller.Job, slices.Compact(slices.Sorted(slices.Values(pods)))
	ranksIn := map[int][]string{}
	for rank, pod := range pods {
		ranksIn[pod] = append(ranksIn[pod], strconv.Itoa(rank))
	}
	var names, counts []string
	for _, pod := range used {
		names, counts = append(names, job.Pods[pod].Name), append(counts, strconv.Itoa(len(ranksIn[pod])))
	}
	var common []string
	set := func(env *[]string, value any, names ...string) {
		for _, name := range names {
			*env = append(*env, fmt.Sprintf("%s=%v", name, value))
		}
	}
	set(&common, job.ID, "SLURM_JOB_ID", "SLURM_JOBID")
	set(&common, o.name, "SLURM_JOB_NAME")
	set(&common, number, "SLURM_STEP_ID", "SLURM_STEPID")
	set(&common, strings.Join(names, ","), "SLURM_STEP_NODELIST")
	set(&common, len(used), "SLURM_STEP_NUM_NODES")
	set(&common, len(pods), "SLURM_STEP_NUM_TASKS")
	set(&common, strings.Join(counts, ","), "SLURM_STEP_TASKS_PER_NODE")
	if !o.preserveEnv {
		set(&common, len(used), "SLURM_NNODES")
		set(&common, len(pods), "SLURM_NTASKS", "SLURM_NPROCS")
		set(&common, strings.Join(counts, ","), "SLURM_TASKS_PER_NODE")
	}
	if o.Changed("cpus-per-task") {
		set(&common, o.cores, "SLURM_CPUS_PER_TASK")
	}
	placed := map[int]int{}
	for rank, pod := range pods {
		node, env := slices.Index(used, pod), slices.Clone(common)
		set(&env, rank, "SLURM_PROCID")
		set(&env, placed[pod], "SLURM_LOCALID")
		set(&env, node, "SLURM_NODEID")
		set(&env, names[node], "SLURMD_NODENAME")
		set(&env, job.Cores()[pod], "SLURM_CPUS_ON_NODE")
		set(&env, strings.Join(ranksIn[pod], ","), "SLURM_GTIDS")
		placed[pod]++
		id := strconv.FormatInt(job.ID, 10)
		fields := map[string]any{
			"j": job.ID, "J": fmt.Sprintf("%d.%d", job.ID, number), "s": number, "t": rank, "n": node, "N": names[node], "x": o.name,
			"u": caller.getenv("USER"), "A": cmp.Or(caller.getenv("SLURM_ARRAY_JOB_ID"), id), "a": cmp.Or(caller.getenv("SLURM_ARRAY_TASK_ID"), noTask),
		}
		task := Task{
			Pod: pod, Command: commands[rank], Env: env, Input: stream(o.input, rank, fields),
			Output: stream(o.output, rank, fields), ErrorOutput: stream(cmp.Or(o.errorOutput, o.output), rank, fields),
		}
		if o.label {
			task.Label = fmt.Sprintf("%*d: ", len(strconv.Itoa(len(pods)-1)), rank)
		}
		tasks = append(tasks, task)
	}
	return tasks
}

// noTask is Slurm's index for a job that is in no array.
const noTask = "4294967294"

var patternField = regexp.MustCompile(`%(\d?)([%jJstnNxuAa])`)

// stream reads "all", "none", the rank of the one task that is connected, or a file's pattern.
func stream(mode string, rank int, fields map[string]any) string {
	only, err := strconv.Atoi(mode)
	switch {
	case strings.EqualFold(mode, "all"), err == nil && only == rank:
		return ""
	case strings.EqualFold(mode, "none"), err == nil:
		return os.DevNull
	case strings.Contains(mode, `\`):
		return strings.ReplaceAll(mode, `\`, "")
	}
	return patternField.ReplaceAllStringFunc(mode, func(field string) string {
		match := patternField.FindStringSubmatch(field)
		if match[2] == "%" {
			return "%"
		}
		width, _ := strconv.Atoi(match[1])
		if strings.Contains("Nxu", match[2]) {
			width = 0
		}
		return fmt.Sprintf("%0*s", width, fmt.Sprint(fields[match[2]]))
	})
}

// commands gives that of each task.
func (o *srunOptions) commands(caller Caller) ([][]string, error) {
	if !o.multiProg {
		return slices.Repeat([][]string{o.Args()}, o.tasks), nil
	}
	text, err := caller.ReadFile(o.Arg(0))
	if err != nil {
		return nil, fmt.Errorf("cannot read the programs: %w", err)
	}
	commands := make([][]string, o.tasks)
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		words := quotedWord.FindAllString(line, -1)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		ranks := readRanks(words[0], o.tasks)
		if ranks == nil || len(words) < 2 {
			return nil, fmt.Errorf("cannot read %q in %s; give ranks below %d, such as 0,2-3 or *, and a program", strings.TrimSpace(line), o.Arg(0), o.tasks)
		}
		for offset, rank := range ranks {
			if commands[rank] != nil {
				continue
			}
			fill := strings.NewReplacer("'", "", "%t", strconv.Itoa(rank), "%o", strconv.Itoa(offset))
			for _, word := range words[1:] {
				commands[rank] = append(commands[rank], fill.Replace(word))
			}
			commands[rank] = append(commands[rank], o.Args()[1:]...)
		}
	}
	if rank := slices.IndexFunc(commands, func(command []string) bool { return command == nil }); rank >= 0 {
		return nil, fmt.Errorf("%s names no program for task %d; add a line for it", o.Arg(0), rank)
	}
	return commands, nil
}

var quotedWord = regexp.MustCompile(`(?:'[^']*'|\S)+`)

// readRanks gives nil unless text is * or a list such as 0,2-3, of ranks below the count.
func readRanks(text string, count int) (ranks []int) {
	if text == "*" {
		text = fmt.Sprint("0-", count-1)
	}
	for span := range strings.SplitSeq(text, ",") {
		from, to, _ := strings.Cut(span, "-")
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(cmp.Or(to, from))
		if firstErr != nil || lastErr != nil || last < first || last >= count || len(ranks) >= count {
			return nil
		}
		for rank := first; rank <= last; rank++ {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}
