package pod

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"lull/migrate/podinit"
	"lull/model"
	"lull/model/cpu"
)

// profile puts Lull's launchers back on the PATH of a login shell, which Debian's /etc/profile resets.
const profile = ". " + hostEtc + "/profile\nexport PATH=" + podinit.BinDir + ":$PATH\n"

// environment is the submitter's, with the dialect's variables and what lets a plain mpirun or pvm
// find the job's pods and survive moves.
func environment(job model.Job, config podinit.Config, submitted [][]byte, ofDialect map[string]string) [][]byte {
	values := map[string]string{
		"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": job.Owner.Home, "USER": job.Owner.Name, "LOGNAME": job.Owner.Name,
		// A rank that only polls gives way to one with work, where they share a core.
		"OMPI_MCA_mpi_yield_when_idle": "1",
		// In a job of fewer ranks, each learns all addresses as it starts. One that asks a frozen host's daemon
		// later accepts no connection meanwhile, and CRIU cannot save one that waits to be accepted.
		"OMPI_MCA_mpi_add_procs_cutoff": "1024",
		// Ranks write to pipes here, and their output should still come line by line.
		"OMPI_MCA_ompi_stream_buffering": "1", "OMPI_MCA_ess_base_stream_buffering": "1",
	}
	for _, variable := range submitted {
		name, value, _ := bytes.Cut(variable, []byte("="))
		values[string(name)] = string(value)
	}
	// They may be those of a job which submitted this one. An index that comes alone is a DRMAA bulk job's own.
	if values["LULL_JOB_ID"] != "" || values["LULL_ARRAY_ID"] != "" {
		delete(values, "LULL_TASK_ID")
	}
	for _, name := range []string{"LULL_ATTEMPT", "LULL_ARRAY_ID", "LULL_WORKER_ID", "LULL_WORKER_SOCKET"} {
		delete(values, name)
	}
	threads := strconv.Itoa(job.Request.Threads)
	// Most batch systems leave the number of threads to the script and its submitter.
	if values["OMP_NUM_THREADS"] == "" || job.Dialect == "" || job.Dialect == model.PBSPro {
		values["OMP_NUM_THREADS"] = threads
	}
	if config.TempDir != "" && (values["TMPDIR"] == "" || config.TempFiles != nil) {
		values["TMPDIR"] = config.TempDir
	}
	// Where a site has this, "cd $PBS_JOBFS" must not lead to the home.
	if job.Dialect == model.PBSPro || job.Dialect == model.Torque {
		values["PBS_JOBFS"] = values["TMPDIR"]
	}
	maps.Copy(values, ofDialect)
	maps.Copy(values, map[string]string{
		"LULL_JOB_ID": strconv.FormatInt(int64(job.ID), 10), "LULL_RANKS": strconv.Itoa(job.Request.Ranks),
		"LULL_THREADS": threads, "LULL_HOSTFILE": podinit.HostFilePath, "PWD": config.Job.StartDir, "PVM_RSH": podinit.RshPath,
		"PATH": podinit.BinDir + ":" + strings.ReplaceAll(values["PATH"], podinit.BinDir+":", ""),
	})
	maps.Copy(values, mpiSettings())
	if job.Request.Restartable() || job.Request.OnEvict.Restarts() {
		values["LULL_ATTEMPT"] = strconv.Itoa(job.Restarts + 1)
	}
	if job.Task != nil {
		values["LULL_TASK_ID"], values["LULL_ARRAY_ID"] = strconv.Itoa(job.Task.Index), strconv.FormatInt(int64(job.Task.Series), 10)
	}
	cpu.Masks(job.Request.CPULevel, values)
	env := make([][]byte, 0, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, []byte(name+"="+values[name]))
	}
	return env
}

// mpiSettings names each for Open MPI 5 (PRTE), Open MPI 4 (OMPI) and MPICH (HYDRA, UCX) alike.
func mpiSettings() map[string]string {
	return map[string]string{
		// The hosts and the launcher, pinned against another scheduler's variables.
		"PRTE_MCA_prte_default_hostfile": podinit.HostFilePath, "PRTE_MCA_plm_ssh_agent": podinit.RshPath,
		"PRTE_MCA_plm": "ssh", "PRTE_MCA_ras": "^gridengine,lsf,pbs,slurm",
		"OMPI_MCA_orte_default_hostfile": podinit.HostFilePath, "OMPI_MCA_plm_rsh_agent": podinit.RshPath,
		"OMPI_MCA_plm": "rsh", "OMPI_MCA_ras": "^gridengine,lsf,pbs,slurm,tm",
		"PRTE_MCA_plm_ssh_disable_qrsh": "1", "OMPI_MCA_plm_rsh_disable_qrsh": "1",
		"HYDRA_HOST_FILE": podinit.HostFilePath, "HYDRA_LAUNCHER_EXEC": podinit.RshPath,
		"HYDRA_LAUNCHER": "rsh", "HYDRA_RMK": "user",

		// Open MPI would take a host that is named once to mean all its cores.
		"PRTE_MCA_prte_set_default_slots": "1", "OMPI_MCA_orte_set_default_slots": "1",

		// The next host has other cores.
		"PRTE_MCA_hwloc_default_binding_policy": "none", "OMPI_MCA_hwloc_base_binding_policy": "none",

		// Only transports that CRIU can save: TCP, and shared memory in files.
		"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "^ofi,openib,uct,usnic", "OMPI_MCA_osc": "^ucx",
		"OMPI_MCA_smsc": "^cma", "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
		"OMPI_MCA_shmem": "mmap", "UCX_TLS": "self,posix,tcp", "HWLOC_COMPONENTS": "-gl,-opencl",

		// PMIx's shared store must be mapped at one address in every rank, which now and then is taken.
		"PMIX_MCA_gds": "hash",

		// A keepalive would give up on a part that is parked.
		"PRTE_MCA_oob_tcp_keepalive_time": "0", "OMPI_MCA_oob_tcp_keepalive_time": "0", "UCX_TCP_KEEPIDLE": "inf",
	}
}
