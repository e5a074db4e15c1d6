//go:build system

package e2e

import (
	"fmt"
	"os"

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

// These scripts have $slots and $settings, and return when the slots are free.
// Cgroups are off in both, since the machine has none to give.
const (
	startSlurm = `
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
	until_ok '[ "$(sinfo -h -t idle -o %D)" = 1 ]'`
	startCondor = `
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
		# It would change this machine's sysctls.
		ENABLE_KERNEL_TUNING = False
		# Or each run would wait out the pause after the last one's matching.
		NEGOTIATOR_CYCLE_DELAY = 1
		$settings
	END
	install -d -o condor /run/condor /run/lock/condor /var/log/condor /var/spool/condor /var/lib/condor/execute
	condor_master
	until_ok 'condor_status -af State 2>/dev/null | grep -q Unclaimed && condor_status -schedd -af Name | grep -q .'`
)

// The settings that start jobs soonest.
const (
	tunedSlurm = `
		SchedulerType=sched/builtin
		PriorityType=priority/basic
		SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
		SlurmctldDebug=error
		SlurmdDebug=error`
	tunedCondor = `
		CONDOR_FSYNC = False
		ENABLE_USERLOG_FSYNC = False
		NEGOTIATOR_INTERVAL = 1
		NEGOTIATOR_MIN_INTERVAL = 1
		SCHEDD_MIN_INTERVAL = 1
		HISTORY =`
	// eagerMatching has HTCondor match a job as soon as it comes, and seldom otherwise.
	eagerMatching = `
		NEGOTIATOR_INTERVAL = 60
		NEGOTIATOR_CYCLE_DELAY = 0
		NEGOTIATOR_MIN_INTERVAL = 0
		SCHEDD_MIN_INTERVAL = 0
		SCHEDD_INTERVAL_TIMESLICE = 1`
)

// oneStaticSlot replaces HTCondor's partitionable slot. In release 23.9 that one refuses jobs under
// a policy that reads KeyboardIdle, and is slow to offer again what an evicted job has left.
const oneStaticSlot = `
	NUM_SLOTS_TYPE_1 = 1
	SLOT_TYPE_1 = 100%
	SLOT_TYPE_1_PARTITIONABLE = False`

// peerDir is where modeller works on a peer's machine. HTCondor hides /tmp from a job.
const (
	peerDir     = "/srv/bench"
	makePeerDir = "install -d -o modeller " + peerDir
)

// peerSetup is a script for root that runs start with its variables.
func peerSetup(start string, slots int, settings string) string {
	return fmt.Sprintf("export slots=%d settings='%s'\n%s\n", slots, settings, start)
}

// A peerMachine runs a peer's daemons. Its methods end the test if they fail.
type peerMachine struct {
	*lab.Machine
	story *story
}

func (s *story) startPeer(start string, slots int, settings string) peerMachine {
	s.Helper()
	m := s.bootPeerMachine()
	m.as(lab.Root, peerSetup(start, slots, settings))
	return m
}

// bootPeerMachine gives a machine that runs nothing yet, and lasts until the story ends.
func (s *story) bootPeerMachine() peerMachine {
	s.Helper()
	machine, err := schedulers().Start(s.ctx, os.Stderr, s.TempDir())
	s.must(err)
	s.Cleanup(machine.Stop)
	_, err = machine.Run(s.ctx, lab.Root, makePeerDir)
	s.must(err)
	m := peerMachine{machine, s}
	s.Cleanup(func() {
		if s.Failed() {
			s.Log(m.as(lab.Root, "tail -n 20 /var/log/condor/Start*Log* /var/log/condor/SchedLog log errors slurm-*.out || :"))
		}
	})
	return m
}

// as runs a shell script in peerDir.
func (m peerMachine) as(user, script string) string {
	m.story.Helper()
	out, err := m.Run(m.story.ctx, user, "cd "+peerDir+"\n"+script)
	m.story.must(err)
	return out
}

// file is the path on this machine of a file in peerDir.
func (m peerMachine) file(name string) string { return m.File(peerDir + "/" + name) }

// condorSubmit is a line of shell that queues one job, with no file transfer.
func condorSubmit(commands string) string {
	return `printf '%s\n' transfer_executable=false should_transfer_files=no ` + commands + " queue | condor_submit -terse"
}
