//go:build system

package e2e

import "fmt"

// A scheduler is shell scripts, which have $slots, $tasks and $settings. All but start run as modeller.
type scheduler struct {
	// start returns when the slots are free, and run when the tasks have ended.
	start, run string
	// succeeded prints how many of the last run's tasks did.
	succeeded, version string
}

// A peer is a scheduler with some settings, and as many tasks as it runs in some seconds.
type peer struct {
	name string
	scheduler
	settings string
	tasks    int
}

func peers() []peer {
	slurm := scheduler{
		start: startSlurm,
		// sbatch --wait looks ever more seldom, which would count against Slurm.
		run: `
			sbatch --parsable --array "1-$tasks" --output /dev/null --wrap /bin/true >id
			while [ -n "$(squeue -h -j "$(cat id)")" ]; do sleep 0.2; done`,
		succeeded: `squeue -h -r -t completed -j "$(cat id)" | wc -l`,
		version:   "sinfo -V",
	}
	condor := scheduler{
		start: startCondor,
		// By default, a run that just misses a round of matching waits a minute for the next.
		run: `
			rm -f log
			printf '%s\n' executable=/bin/true transfer_executable=false should_transfer_files=no log=log "queue $tasks" | condor_submit -terse >id
			condor_wait -wait 100 log >/dev/null || { cat log; exit 1; }`,
		succeeded: `grep -c 'Normal termination (return value 0)' log`,
		version:   "condor_version | head -1 | cut -d' ' -f2",
	}
	return []peer{
		{"Slurm array", slurm, "", 8},
		{"Slurm array, tuned", slurm, tunedSlurm, 12},
		{"HTCondor", condor, "", 50},
		{"HTCondor, tuned", condor, tunedCondor, 50},
	}
}

// script prints the version, and then for each run its nanoseconds and the tasks that succeeded.
func (p peer) script(slots, tasks, runs int) string {
	return peerSetup(p.start, slots, p.settings) + fmt.Sprintf(`
		export tasks=%d
		%s; cd %s
		cat >run <<-'EOF'
			began=$(date +%%s%%N)
			%s
			echo "run $(($(date +%%s%%N) - began)) $(%s)"
		EOF
		echo "version $(%s)"
		for _ in $(seq %d); do runuser -u modeller -- sh -e run; done`, tasks, makePeerDir, peerDir, p.run, p.succeeded, p.version, runs)
}
