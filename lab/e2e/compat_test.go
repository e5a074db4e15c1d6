//go:build system

package e2e

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"lull/lab"
	"lull/model"
)

func TestScriptsDriveTheLabWithQsubAndItsFamily(t *testing.T) {
	s := begin(t)
	sh := func(script string) string { t.Helper(); return s.run("sh", "-ec", script) }
	pbsState := func(id string) string { t.Helper(); return sh("qstat '" + id + "' | awk 'NR == 3 { print $5 }'") }
	s.write("first.pbs", "#PBS -N first\n#PBS -l nodes=1:ppn=2\ncd $PBS_O_WORKDIR\necho $PBS_JOBID >order\nuntil [ -e go ]; do sleep 0.1; done\n")

	first := sh("qsub -h first.pbs")
	second := sh(`echo 'echo second >>$PBS_O_WORKDIR/order; exit 5' | qsub -W depend=afterok:` + first)
	s.equal("a held job, and one that waits for it", pbsState(first)+pbsState(second), "HH")
	sh("qhold " + second + "; qrls " + first + " " + second + "; qalter -l walltime=1:00:00 " + first)
	s.awaitFile("order", first)
	running := job{story: s, id: strings.TrimSuffix(first, ".lull")}
	desk := running.hosts()[0]
	s.equal("one runs, and the other still waits", pbsState(first)+pbsState(second), "RH")
	s.contains(sh("qstat -f "+first), "exec_host = "+desk+"/0-1", "Resource_List.walltime = 01:00:00")
	s.contains(sh("pbsnodes "+desk), "state = job-exclusive", "jobs = 0/"+first)

	var report struct {
		Hosts []struct {
			Name   string   `xml:"name,attr"`
			Values []string `xml:"hostvalue"`
			Jobs   []struct {
				ID string `xml:"name,attr"`
			} `xml:"job"`
		} `xml:"host"`
	}
	s.must(xml.Unmarshal([]byte(sh("qhost -xml -j -h "+desk)), &report))
	host := report.Hosts[len(report.Hosts)-1]
	s.equal("qhost's name, cores and jobs", []any{host.Name, host.Values[1], host.Jobs}, fmt.Sprintf("[%s 2 [{%s}]]", desk, running.id))

	// Taking the node offline moves the job, and a script that polls sees it through.
	s.refused(lab.Student, lab.Head, "qdel "+first, 159, "Unauthorized Request")
	s.undo(lab.Head, "pbsnodes -c "+desk)
	s.root(lab.Head, "pbsnodes -o -N 'new fan' "+desk)
	sh(fmt.Sprintf("while :; do qstat -f %s >polled; grep -q 'job_state = [RS]' polled; ! grep exec_host polled | grep -qv %s || break; sleep 0.05; done", first, desk))
	s.equal("moves", running.awaitRunningWithout(desk).Moves, 1)
	s.awaitHost(desk, model.HostDrained, "new fan")
	s.contains(sh("pbsnodes -ln"), desk, "offline", "new fan")
	sh("touch go; while qstat " + second + " >/dev/null 2>&1; do sleep 0.1; done")
	s.equal("the order of the jobs", s.Read("order"), first+"\nsecond\n")
	s.refused(lab.Modeller, lab.Head, "qstat "+first, 153, "Unknown Job Id")
	s.contains(sh("qstat -f -x "+second), "<job_state>C</job_state>", "<exit_status>5</exit_status>")

	s.write("sweep.sge", "#$ -cwd -N sweep -t 1-3 -tc 1\necho $JOB_ID.$SGE_TASK_ID >task\nsleep 600\n")
	answer := sh("qsub sweep.sge")
	sweep, _, _ := strings.Cut(strings.TrimPrefix(answer, "Your job-array "), ".")
	s.equal("qsub's answer", answer, `Your job-array `+sweep+`.1-3:1 ("sweep") has been submitted`)
	s.awaitFile("task", sweep+".1")
	s.equal("the array's rows", sh("qstat | awk 'NR > 2 { print $1, $5, $NF }'"), sweep+" r 1\n"+sweep+" qw 2,3")
	s.contains(sh("qdel "+sweep+".1"), "job-array task "+sweep+".1 for deletion")
	s.awaitFile("task", sweep+".2")
	sh("qdel sweep; while qstat -j " + sweep + " >/dev/null 2>&1; do sleep 0.1; done")
	s.equal("the status of a command", sh("qsub -cwd -sync y -b y exit 4 >/dev/null 2>&1 || echo $?"), 4)
}
