//go:build system

package e2e

import (
	"fmt"

	"lull/lab"
)

// schedulers is a root file system with Lull's peers. None of their daemons starts while it is made.
func schedulers() lab.Variant {
	return lab.Variant{
		Name:     "schedulers",
		Packages: []string{"condor", "slurmctld", "slurmd", "slurm-client", "munge"},
		Inside: `
		printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
		chmod +x /usr/sbin/policy-rc.d
		apt-get install --yes --no-install-recommends /mnt/*.deb`,
		Outside: lab.KeepRoot,
	}
}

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
	// Cgroups are off in both, since the machine has none to give.
	slurm := scheduler{
		start: `
			cat >/etc/slurm/slurm.conf <<-END
				ClusterName=bench
				SlurmctldHost=alpha
				SlurmUser=root
				ProctrackType=proctrack/linuxproc
				SelectType=select/cons_tres
				SelectTypeParameters=CR_CPU
				SlurmdParameters=config_overrides
				StateSaveLocation=/var/lib/slurm/slurmctld
				SlurmdSpoolDir=/var/lib/slurm/slurmd
				NodeName=alpha CPUs=$slots
				PartitionName=bench Nodes=ALL Default=YES
				$settings
			END
			echo CgroupPlugin=disabled >/etc/slurm/cgroup.conf
			install -d -o munge /run/munge
			runuser -u munge -- munged --force --num-threads 10
			slurmctld
			slurmd
			until_ok '[ "$(sinfo -h -t idle -o %D)" = 1 ]'`,
		// sbatch --wait looks ever more seldom, which would count against Slurm.
		run: `
			sbatch --parsable --array "1-$tasks" --output /dev/null --wrap /bin/true >id
			while [ -n "$(squeue -h -j "$(cat id)")" ]; do sleep 0.2; done`,
		succeeded: `squeue -h -r -t completed -j "$(cat id)" | wc -l`,
		version:   "sinfo -V",
	}
	condor := scheduler{
		start: `
			cat >/etc/condor/config.d/bench <<-END
				use ROLE : CentralManager, Submit, Execute
				CONDOR_HOST = alpha
				NETWORK_INTERFACE = 192.0.2.1
				ALLOW_ADMINISTRATOR = *
				ALLOW_DAEMON = *
				ALLOW_NEGOTIATOR = *
				BASE_CGROUP =
				NUM_CPUS = $slots
				RUNBENCHMARKS = False
				# Or each run would wait out the pause after the last one's matching.
				NEGOTIATOR_CYCLE_DELAY = 1
				$settings
			END
			install -d -o condor /run/condor /run/lock/condor /var/log/condor /var/spool/condor /var/lib/condor/execute
			condor_master
			until_ok 'condor_status -af State 2>/dev/null | grep -q Unclaimed && condor_status -schedd -af Name | grep -q .'`,
		run: `
			rm -f log
			printf '%s\n' executable=/bin/true transfer_executable=false should_transfer_files=no log=log "queue $tasks" | condor_submit -terse >id
			condor_wait -wait 60 log >/dev/null || { cat log; exit 1; }`,
		succeeded: `grep -c 'Normal termination (return value 0)' log`,
		version:   "condor_version | head -1 | cut -d' ' -f2",
	}
	return []peer{
		{"Slurm array", slurm, "", 8},
		{"Slurm array, tuned", slurm, `SchedulerType=sched/builtin
			PriorityType=priority/basic
			SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
			SlurmctldDebug=error
			SlurmdDebug=error`, 12},
		{"HTCondor", condor, "", 50},
		{"HTCondor, tuned", condor, `CONDOR_FSYNC = False
			ENABLE_USERLOG_FSYNC = False
			NEGOTIATOR_INTERVAL = 1
			NEGOTIATOR_MIN_INTERVAL = 1
			SCHEDD_MIN_INTERVAL = 1
			HISTORY =`, 50},
	}
}

// script prints the version, and then for each run its nanoseconds and the tasks that succeeded.
func (p peer) script(slots, tasks, runs int) string {
	return fmt.Sprintf(`
		export slots=%d tasks=%d settings='%s'
		# HTCondor hides /tmp from a job.
		install -d -o modeller /srv/bench; cd /srv/bench
		cat >run <<-'EOF'
			began=$(date +%%s%%N)
			%s
			echo "run $(($(date +%%s%%N) - began)) $(%s)"
		EOF
		%s
		echo "version $(%s)"
		for _ in $(seq %d); do runuser -u modeller -- sh -e run; done`, slots, tasks, p.settings, p.run, p.succeeded, p.start, p.version, runs)
}
