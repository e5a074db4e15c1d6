//go:build system && slow

package dialects

import (
	"regexp"
	"testing"
)

// startGridEngine starts one host of eight slots. Its queue lets "#!" choose the shell, as Lull does.
const startGridEngine = `
export SGE_ROOT=/var/lib/gridengine SGE_CELL=default
echo alpha >$SGE_ROOT/default/common/act_qmaster
chown sgeadmin $SGE_ROOT/default/common/act_qmaster
install -d -o sgeadmin /var/spool/gridengine/spooldb /var/spool/gridengine/qmaster /var/spool/gridengine/execd
runuser -u sgeadmin -- /usr/share/gridengine/scripts/init_cluster $SGE_ROOT default /var/spool/gridengine/spooldb sgeadmin
sge_qmaster
until_ok 'qconf -sh'
qconf -as alpha
qconf -ssconf | sed -E 's/^(schedule_interval).*/\1 0:0:1/; s/^(job_load_adjustments).*/\1 NONE/' >/tmp/scheduler
qconf -Msconf /tmp/scheduler
for name in mpi smp openmp; do
	printf '%s\n' "pe_name $name" 'slots 999' 'user_lists NONE' 'xuser_lists NONE' 'start_proc_args NONE' 'stop_proc_args NONE' 'allocation_rule $fill_up' \
		'control_slaves FALSE' 'job_is_first_task TRUE' 'urgency_slots min' 'accounting_summary FALSE' 'qsort_args NONE' >/tmp/pe
	qconf -Ap /tmp/pe
done
qconf -sq | sed -E 's/^(qname).*/\1 lull/; s/^(hostlist).*/\1 alpha/; s/^(slots).*/\1 8/; s/^(pe_list).*/\1 mpi smp openmp/
	s/^(load_thresholds).*/\1 NONE/; s#^(shell) .*#\1 /bin/sh#' >/tmp/queue
qconf -Aq /tmp/queue
sge_execd
`

const probeGridEngine = `
	echo "id=$JOB_ID"; echo "array=$JOB_ID"; echo "index=$SGE_TASK_ID"; echo hosts=alpha; echo "cores=$NSLOTS"
	[ -z "$PE" ] || echo "hostfile=$(cat "$PE_HOSTFILE")"
	asked() { qstat -j "$JOB_ID" -xml | grep -A 4 -E "<CE_name>($1)<" | sed -n 's/.*<CE_doubleval>\([0-9]*\).*/\1/p' | grep . || echo 0; }
	echo "seconds=$(asked h_rt)"
	echo "bytes=$(( $(asked 'h_vmem|mem_free') * NSLOTS ))"`

func TestGridEngine(t *testing.T) {
	t.Parallel()
	original{
		prefix: "#$", start: startGridEngine, probe: probeGridEngine,
		submit: "qsub", idle: `[ -z "$(qstat -u modeller | tail -n +3 | grep -v Eqw)" ]`, logs: "/var/spool/gridengine/*/messages /var/spool/gridengine/*/*/messages",
		own:     regexp.MustCompile(`^(SGE_|JOB_|N(SLOTS|HOSTS|QUEUES)$|PE$|QUEUE$|REQUEST$|RESTARTED$|ENVIRONMENT$|HOSTNAME$)`),
		lacking: regexp.MustCompile(`^(JOB_SCRIPT|SGE_(ACCOUNT|ARCH|BINARY_PATH|CELL|JOB_SPOOL_DIR|ROOT))$`),
		extra:   regexp.MustCompile(`^$`),
		samples: []string{
			"-N sea",
			"-cwd -S /bin/bash  # a comment",
			"-cwd -j y -e unused",
			"-wd RUN/logs",
			"-cwd -o old1",
			"-o run/logs -e run",
			"-cwd -N sea -o $JOB_NAME.$JOB_ID.$USER -e $HOME/e.$TASK_ID -i in",
			"-o alpha:~/run/named",
			"-t 2-7:2 -tc 1",
			"-t 3 -cwd -o out.$TASK_ID",
			"-pe mpi 4 -l h_vmem=1G,h_rt=1::",
			"-pe smp 3 -l mem_free=5m -l h_rt=90",
			"-pe openmp 2 -l h_vmem=1.5G,h_rt=0:90:5",
			"-l h_rt=60\n#$ -l h_rt=120",
			"-l arch=lx-*,h=al*",
			"-q lull@alpha",
			"-V",
			"-v SEA,A=1 -v B=2",
			`-v A="x y"`,
			"-N a\ntrue\n#$ -N b",
			"-N a\n #$ -N b\n##$ -N c\n# $ -N d",
			"-N a -clear -cwd",
			"-m n -A x12 -r y -p -5 -hold_jid nothing -a 202001010000",
			"-t 0-3",
			"-j oe",
			"-l h_rt=1:30",
			"-l h_rt=soon",
			"-l h_rtt=60",
			"-bogus",
			"-N north sea",
		},
	}.compare(t)
}
