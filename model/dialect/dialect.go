// Package dialect gives a job the variables and host files that scripts for other batch systems
// expect. It does no I/O.
package dialect

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lull/model"
)

// All lists the dialects.
func All() []model.Dialect {
	return []model.Dialect{model.Torque, model.PBSPro, model.GridEngine, model.DQS, model.LSF, model.Slurm}
}

// Parse reads a dialect's name.
func Parse(text string) (model.Dialect, error) {
	name := model.Dialect(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains(All(), name) {
		return "", fmt.Errorf("%q is no dialect; give torque, pbspro, sge, dqs, lsf or slurm", text)
	}
	return name, nil
}

// Surroundings gives what depends on the job's id, task and placement: variables, and files by
// their absolute paths. pods[i] is the name of part i's pod. Lull's own dialect has neither.
func Surroundings(job model.Job, pods []string) (variables map[string]string, files map[string][]byte) {
	s := setting{job: job, variables: map[string]string{}, files: map[string][]byte{}}
	for i, part := range job.Parts[:min(len(job.Parts), len(pods))] {
		s.nodes = append(s.nodes, node{pods[i], part.Ranks})
	}
	// A run of a recurring job is a plain job to its script.
	if job.Task != nil && job.Task.Count > 0 {
		s.task = job.Task
	}
	switch job.Dialect {
	case model.Torque:
		s.torque()
	case model.PBSPro:
		s.pbsPro()
	case model.GridEngine:
		s.gridEngine()
	case model.DQS:
		s.dqs()
	case model.LSF:
		s.lsf()
	case model.Slurm:
		s.slurm()
	}
	return s.variables, s.files
}

// ofJob matches the variables that describe one job, under a name that such a job always has.
// Settings, such as SLURM_CONF and SGE_ROOT, are not among them.
var ofJob = map[string]*regexp.Regexp{
	"PBS_JOBID": regexp.MustCompile(`^(?:PBS_(?:O_.*|JOB.*|NODE.*|NUM_.*|ARRAY.*|SERVER|QUEUE|ENVIRONMENT|NP|NCPUS|WALLTIME|TASKNUM|VNODENUM)|NCPUS)$`),
	"SGE_TASK_ID": regexp.MustCompile(`^(?:SGE_(?:O_.*|TASK_.*|STD.*_PATH|CWD_PATH)|DQS_O_.*|JOB_(?:ID|NAME)|N(?:SLOTS|HOSTS|QUEUES)|` +
		`PE|PE_HOSTFILE|RESTARTED|REQUEST|QUEUE|ENVIRONMENT|HOSTNAME|HOSTS_FILE|NUM_HOSTS)$`),
	"LSB_JOBID": regexp.MustCompile(`^(?:LSB_(?:JOB.*|HOSTS|MCPU_HOSTS|DJOB_.*|QUEUE|MAX_NUM_PROCESSORS|SUB_HOST|OUTPUTFILE|ERRORFILE|BATCH_JID)|LS_SUBCWD)$`),
	"SLURM_JOB_ID": regexp.MustCompile(`^(?:SLURMD_NODENAME|SLURM_(?:JOB.*|ARRAY_.*|SUBMIT_.*|STEP.*|NODE.*|NNODES|NTASKS.*|NPROCS|PROCID|LOCALID|GTIDS|` +
		`TASKS_PER_NODE|CPUS_.*|MEM_PER_.*|RESTART_COUNT|CLUSTER_NAME))$`),
}

// DropStale takes out of a submitter's environment what describes the job that they submit from, if any.
func DropStale(variables map[string]string) {
	if threads, inJob := variables["LULL_THREADS"]; inJob && variables["OMP_NUM_THREADS"] == threads {
		delete(variables, "OMP_NUM_THREADS")
	}
	for sign, names := range ofJob {
		if _, inJob := variables[sign]; inJob {
			maps.DeleteFunc(variables, func(name, _ string) bool { return names.MatchString(name) })
		}
	}
}

var jobID = regexp.MustCompile(`^(\d+)(?:\[\])?(?:[.@].*)?$`)

// ParseJobID reads an id as other systems write it, such as 41, 41.server or 41[].server.
func ParseJobID(text string) (model.JobID, error) {
	if match := jobID.FindStringSubmatch(text); match != nil {
		text = match[1]
	}
	return model.ParseJobID(text)
}

// A node is what a script takes for a host: a pod, whose name stays the same through moves.
type node struct {
	name  string
	ranks int
}

// A setting collects one job's surroundings.
type setting struct {
	job       model.Job
	task      *model.Task
	nodes     []node
	variables map[string]string
	files     map[string][]byte
}

func (s *setting) set(value any, names ...string) {
	for _, name := range names {
		s.variables[name] = fmt.Sprint(value)
	}
}

func (s *setting) file(path string, lines []string, names ...string) {
	s.files[path] = []byte(strings.Join(lines, "\n") + "\n")
	s.set(path, names...)
}

// each describes every node.
func (s *setting) each(describe func(node) string) (words []string) {
	for _, n := range s.nodes {
		words = append(words, describe(n))
	}
	return words
}

// slots names each node once for each of its ranks.
func (s *setting) slots() (names []string) {
	for _, n := range s.nodes {
		names = append(names, slices.Repeat([]string{n.name}, n.ranks)...)
	}
	return names
}

// first is the node that runs the script.
func (s *setting) first() node {
	if len(s.nodes) == 0 {
		return node{}
	}
	return s.nodes[0]
}

// arrayID is the id that all tasks of an array have in common, or else the job's own.
func (s *setting) arrayID() model.JobID {
	if s.task != nil {
		return s.task.Series
	}
	return s.job.ID
}

func (s *setting) queue() string {
	if s.job.Queue == "" {
		return "lull"
	}
	return s.job.Queue
}

func (s *setting) cores(n node) string { return strconv.Itoa(n.ranks * s.job.Request.Threads) }
