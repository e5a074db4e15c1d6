package dialect

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Server is the name that PBS writes after an id.
const Server = "lull"

// The host files.
const (
	slotFile = "/lull/nodefile"
	peFile   = "/lull/pe_hostfile"
)

func (s *setting) pbs() {
	s.set(fmt.Sprintf("%d.%s", s.job.ID, Server), "PBS_JOBID")
	if s.task != nil {
		s.set(fmt.Sprintf("%d[%d].%s", s.task.Series, s.task.Index, Server), "PBS_JOBID")
	}
	s.set(s.job.Name, "PBS_JOBNAME")
	s.set(s.queue(), "PBS_QUEUE", "PBS_O_QUEUE")
	s.set("PBS_BATCH", "PBS_ENVIRONMENT")
	s.set(0, "PBS_NODENUM")
	s.set(1, "PBS_TASKNUM")
	s.file(slotFile, s.slots(), "PBS_NODEFILE")
}

func (s *setting) torque() {
	s.pbs()
	s.set(0, "PBS_VNODENUM")
	s.set(len(s.nodes), "PBS_NUM_NODES")
	s.set(s.first().ranks, "PBS_NUM_PPN")
	s.set(s.job.Request.Ranks, "PBS_NP")
	if limit := s.job.Request.TimeLimit; limit > 0 {
		s.set(int64(limit.Seconds()), "PBS_WALLTIME")
	}
	if s.task != nil {
		s.set(s.task.Index, "PBS_ARRAYID")
		s.set(fmt.Sprintf("%s-%d", s.job.Name, s.task.Index), "PBS_JOBNAME")
	}
}

func (s *setting) pbsPro() {
	s.pbs()
	s.set(s.job.Request.Cores(), "PBS_NCPUS")
	s.set(s.job.Owner.Home, "PBS_JOBDIR")
	if s.task != nil {
		s.set(s.task.Index, "PBS_ARRAY_INDEX")
		s.set(fmt.Sprintf("%d[].%s", s.task.Series, Server), "PBS_ARRAY_ID")
	}
}

func (s *setting) gridEngine() {
	s.set(s.arrayID(), "JOB_ID")
	s.set(s.job.Name, "JOB_NAME", "REQUEST")
	s.set(s.queue(), "QUEUE")
	s.set("BATCH", "ENVIRONMENT")
	s.set(s.first().name, "HOSTNAME")
	s.set(s.job.Request.Cores(), "NSLOTS")
	s.set(len(s.nodes), "NHOSTS", "NQUEUES")
	s.set(min(s.job.Restarts, 1), "RESTARTED")
	s.set(s.job.Output, "SGE_STDOUT_PATH")
	s.set(cmp.Or(s.job.ErrorOutput, s.job.Output), "SGE_STDERR_PATH")
	s.file(peFile, s.each(func(n node) string {
		return fmt.Sprintf("%s %s %s@%[1]s UNDEFINED", n.name, s.cores(n), s.queue())
	}), "PE_HOSTFILE")
	if s.task == nil {
		s.set("undefined", "SGE_TASK_ID", "SGE_TASK_FIRST", "SGE_TASK_LAST", "SGE_TASK_STEPSIZE")
		return
	}
	// SGE_TASK_LAST is the end of the range as it was written, and so is set on submission.
	s.set(s.task.Index, "SGE_TASK_ID")
	s.set(s.task.Of.First, "SGE_TASK_FIRST")
	s.set(s.task.Of.Step, "SGE_TASK_STEPSIZE")
}

func (s *setting) dqs() {
	s.gridEngine()
	s.set(len(s.nodes), "NUM_HOSTS")
	s.file(slotFile, s.slots(), "HOSTS_FILE")
}

// maxHostList is the length over which LSF leaves LSB_HOSTS out.
const maxHostList = 4096

func (s *setting) lsf() {
	s.set(s.arrayID(), "LSB_JOBID", "LSB_BATCH_JID")
	s.set(s.job.Name, "LSB_JOBNAME")
	s.set(s.queue(), "LSB_QUEUE")
	s.set(s.job.Request.Ranks, "LSB_DJOB_NUMPROC", "LSB_MAX_NUM_PROCESSORS")
	s.set(strings.Join(s.each(func(n node) string { return fmt.Sprint(n.name, " ", n.ranks) }), " "), "LSB_MCPU_HOSTS")
	s.set(s.job.Output, "LSB_OUTPUTFILE")
	if s.job.ErrorOutput != "" {
		s.set(s.job.ErrorOutput, "LSB_ERRORFILE")
	}
	if hosts := strings.Join(s.slots(), " "); len(hosts) <= maxHostList {
		s.set(hosts, "LSB_HOSTS")
	}
	s.file(slotFile, s.slots(), "LSB_DJOB_HOSTFILE", "LSB_DJOB_RANKFILE")
	s.set(0, "LSB_JOBINDEX")
	if s.task != nil {
		s.set(s.task.Index, "LSB_JOBINDEX")
		s.set(s.task.Of.Step, "LSB_JOBINDEX_STEP")
		s.set(fmt.Sprintf("%s[%d]", s.job.Name, s.task.Index), "LSB_JOBNAME")
		s.set(fmt.Sprintf("%d[%d]", s.task.Series, s.task.Index), "LSB_BATCH_JID")
	}
}

func (s *setting) slurm() {
	s.set(s.job.ID, "SLURM_JOB_ID", "SLURM_JOBID")
	s.set(s.job.Name, "SLURM_JOB_NAME")
	s.set(s.queue(), "SLURM_JOB_PARTITION")
	s.set("lull", "SLURM_CLUSTER_NAME")
	s.set(s.job.Owner.Name, "SLURM_JOB_USER")
	s.set(s.job.Owner.UID, "SLURM_JOB_UID")
	s.set(s.job.Owner.GID, "SLURM_JOB_GID")
	s.set(len(s.nodes), "SLURM_JOB_NUM_NODES", "SLURM_NNODES")
	// A plain list is a valid host list, and a script can split it without scontrol.
	s.set(strings.Join(s.each(func(n node) string { return n.name }), ","), "SLURM_JOB_NODELIST", "SLURM_NODELIST")
	s.set(s.job.Request.Ranks, "SLURM_NTASKS", "SLURM_NPROCS")
	s.set(runs(s.each(func(n node) string { return strconv.Itoa(n.ranks) })), "SLURM_TASKS_PER_NODE")
	s.set(runs(s.each(s.cores)), "SLURM_JOB_CPUS_PER_NODE")
	s.set(s.cores(s.first()), "SLURM_CPUS_ON_NODE")
	s.set(s.first().name, "SLURMD_NODENAME")
	s.set(0, "SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_GTIDS")
	if s.job.Restarts > 0 {
		s.set(s.job.Restarts, "SLURM_RESTART_COUNT")
	}
	if s.task != nil {
		s.set(s.task.Series, "SLURM_ARRAY_JOB_ID")
		s.set(s.task.Index, "SLURM_ARRAY_TASK_ID")
		s.set(s.task.Count, "SLURM_ARRAY_TASK_COUNT")
		s.set(s.task.Of.First, "SLURM_ARRAY_TASK_MIN")
		s.set(s.task.Of.Last, "SLURM_ARRAY_TASK_MAX")
		s.set(s.task.Of.Step, "SLURM_ARRAY_TASK_STEP")
	}
}

// runs writes counts as Slurm does: 2, 2, 2, 1 is "2(x3),1".
func runs(counts []string) string {
	var written []string
	for len(counts) > 0 {
		n := 1
		for n < len(counts) && counts[n] == counts[0] {
			n++
		}
		written = append(written, strings.TrimSuffix(fmt.Sprintf("%s(x%d)", counts[0], n), "(x1)"))
		counts = counts[n:]
	}
	return strings.Join(written, ",")
}
