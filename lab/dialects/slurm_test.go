//go:build system && slow

package dialects

import (
	"regexp"
	"testing"
)

// startSlurm starts three nodes that claim eight cores each.
const startSlurm = `
cat >/etc/slurm/slurm.conf <<END
ClusterName=lull
SlurmctldHost=alpha
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
# Backfill would give a job with no time limit one of a year.
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation=/var/lib/slurm/state
SlurmdSpoolDir=/var/lib/slurm/%n
SlurmdPidFile=/run/%n.pid
SlurmdLogFile=/var/log/slurm/%n.log
SlurmctldLogFile=/var/log/slurm/controller.log
NodeName=DEFAULT CPUs=8 RealMemory=64000 Features=ib,big
NodeName=ash NodeHostname=alpha Port=7001
NodeName=elm NodeHostname=alpha Port=7002
NodeName=oak NodeHostname=alpha Port=7003
PartitionName=lull Nodes=ALL Default=YES OverSubscribe=NO
END
echo CgroupPlugin=disabled >/etc/slurm/cgroup.conf
mkdir -p /var/lib/slurm/state /var/log/slurm
install -d -o munge /run/munge
runuser -u munge -- munged --force
slurmctld
for node in ash elm oak; do slurmd -N $node; done
until_ok '[ "$(sinfo -h -t idle -o %D)" = 3 ]'
`

const probeSlurm = `
	echo "id=$SLURM_JOB_ID"; echo "array=$SLURM_ARRAY_JOB_ID"; echo "index=$SLURM_ARRAY_TASK_ID"
	echo hosts=$(scontrol show hostnames)
	record=$(scontrol show job "$SLURM_JOB_ID" | tr ' ' '\n')
	cores=$(echo "$record" | sed -n 's/^NumCPUs=//p' | tail -n 1)
	echo "cores=$cores"
	echo "$record" | sed -n 's/^TimeLimit=//p' | tail -n 1 | awk -F '[-:]' '{ print "seconds=" (NF < 3 ? 0 : $NF + 60*$(NF-1) + 3600*$(NF-2) + (NF > 3) * 86400*$1) }'
	echo "bytes=$(( (${SLURM_MEM_PER_NODE:-0} * SLURM_NNODES + ${SLURM_MEM_PER_CPU:-0} * cores) * 1048576 ))"`

func TestSlurm(t *testing.T) {
	t.Parallel()
	original{
		prefix: "#SBATCH", start: startSlurm, probe: probeSlurm,
		submit: "sbatch", inTurn: true, idle: `[ -z "$(squeue -h)" ]`, logs: "/var/log/slurm/*.log",
		own:     regexp.MustCompile(`^SLURM`),
		lacking: regexp.MustCompile(`^SLURM_(CONF|JOB_(START|END)_TIME|OOM_KILL_STEP|PRIO_PROCESS|TASK_PID|TOPOLOGY_.*|TRES_PER_TASK|OPEN_MODE|EXPORT_ENV|GET_USER_ENV)$`),
		extra:   regexp.MustCompile(`^SLURM_(NTASKS|NPROCS)$`),
		samples: []string{
			"--job-name=sea",
			"-J 'north sea' -t 90  # a comment",
			"-n 4 -t 10:30",
			"-N 2 --time=1-2",
			// Slurm fills its first nodes and Lull shares ranks out evenly, so these leave no choice.
			"-N2 -n16 --time 1-02:03",
			"-n 24",
			"--nodes=3 --ntasks-per-node=2 --cpus-per-task=2 --mem=4G --time=2:03:04",
			"-n 6 --ntasks-per-node=2 --time=0",
			"--ntasks-per-node=3 --time=UNLIMITED",
			"-n 2 --cpus-per-t 3 --mem-per-cpu=500",
			"-N 3 -n 2",
			"-N 1 --mem=1536K",
			"--mem=2GB -C 'ib&big'",
			"-w ash,oak",
			"-n 2\n#SBATCH -n 3\n\n# a comment\n#SBATCH -t 5",
			"-n 2\n:\n#SBATCH -n 3",
			"-n 2\ntrue\n#SBATCH -n 3",
			"-n 2\n #SBATCH -n 3\n##SBATCH -n 4\n# SBATCH -n 5\n#sbatch -n 6",
			"-J sea -o logs/%x-%u-%j%%.out -e %J.%t.%2n.%s.err -i in",
			"-o %A_%a.out",
			`-o 'a\%j' -e b\\%j`,
			"-o none",
			"-D logs",
			"-o old1",
			"-o old2 --open-mode=append",
			"--array=0-8:4",
			"-a 1,5-6%1 -o logs/%A-%a-%j",
			"--export=NONE",
			"--export=A=1,SEA",
			"--export=ALL,A=1",
			"-A x12 --mail-type=NONE --begin=now",
			"--ntaks=4",
			"-t soon",
			"-t 1:2:3:4",
			"--mem=lots",
			"-n 0",
			"-J north sea",
			"--gres=gpu:1",
		},
	}.compare(t)
}
