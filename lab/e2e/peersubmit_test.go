//go:build system

package e2e

import (
	"strings"
	"testing"
	"time"

	"lull/lab"
)

// A peerSubmission is a way to have a peer run readClock, with its output in the file "ran".
type peerSubmission struct {
	name, start, settings string
	// submit is a line of shell, and ended one that succeeds once the queue is empty.
	submit, ended string
	runs          int
	// rest is long enough that no limit on the rate of scheduling holds the next job back.
	rest time.Duration
	// period is that of the timer which starts jobs.
	period time.Duration
}

func peerSubmissions() []peerSubmission {
	const (
		sbatch      = "sbatch --output ran --wrap '" + readClock + "'"
		srun        = "srun " + readClock + " >ran"
		slurmEnded  = `[ -z "$(squeue -h)" ]`
		condorEnded = `[ -z "$(condor_q -af ClusterId)" ]`
	)
	program, format, _ := strings.Cut(readClock, " ")
	job := "executable=" + program + " arguments=" + format + " output=ran"
	return []peerSubmission{
		{"sbatch", startSlurm, "", sbatch, slurmEnded, 9, 0, 3 * time.Second},
		{"sbatch tuned", startSlurm, tunedSlurm, sbatch, slurmEnded, submissions, 0, time.Second},
		{"srun", startSlurm, "", srun, slurmEnded, submissions, 0, time.Second},
		{"HTCondor", startCondor, "", condorSubmit(job), condorEnded, 5, 11 * time.Second, time.Second},
		{"HTCondor tuned", startCondor, eagerCondor, condorSubmit(job), condorEnded, submissions, 3 * time.Second / 2, time.Second},
		{"HTCondor claim kept", startCondor, eagerCondor, condorSubmit(job + " keep_claim_idle=60"), condorEnded, submissions, 0, time.Second},
	}
}

const eagerCondor = tunedCondor + oneStaticSlot + eagerMatching

func benchmarkPeerSubmission(b *testing.B, p peerSubmission) {
	s := begin(b)
	m := s.startPeer(p.start, 2, p.settings)
	times := whenWarm(p.runs, p.rest, p.period, func() time.Duration {
		began := m.as(lab.Modeller, "rm -f ran; "+readClock+"; { "+p.submit+"; } >/dev/null")
		took := s.between(began, s.awaitLine(m.file("ran")))
		m.as(lab.Modeller, "until_ok '"+p.ended+"'")
		return took
	})
	printSubmitHeading(p.runs)
	printRow(p.name, times, "")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(inMilliseconds(lab.Median(times)), "ms-to-running")
}
