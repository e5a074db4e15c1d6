// Package facts describes this machine's hardware and system, for placing jobs and for telling
// which hosts a running program can pass between.
package facts

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"lull/model"
)

// A core goes by its list of threads, since core ids repeat from one socket to the next.
const coreFile, socketFile = "thread_siblings_list", "physical_package_id"

// Read returns the facts of this machine that do not change while it runs.
func Read() (model.Facts, error) {
	// The affinity mask is the online CPUs, narrowed by the cpuset.
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(os.Getpid(), &allowed); err != nil {
		return model.Facts{}, fmt.Errorf("cannot list this host's CPUs: %w", err)
	}
	topology := os.DirFS("/sys/devices/system/cpu")
	cores, err := distinct(topology, allowed, coreFile)
	sockets, socketsErr := distinct(topology, allowed, socketFile)
	if err = cmp.Or(err, socketsErr); err != nil {
		return model.Facts{}, fmt.Errorf("cannot count this host's cores: %w; check that /sys is mounted", err)
	}
	first, err := firstCPU()
	if err != nil {
		return model.Facts{}, fmt.Errorf("cannot read this host's CPU model: %w; check that /proc is mounted", err)
	}
	var memory unix.Sysinfo_t
	if err := unix.Sysinfo(&memory); err != nil {
		return model.Facts{}, fmt.Errorf("cannot read this host's memory size: %w", err)
	}
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return model.Facts{}, fmt.Errorf("cannot read this host's kernel release: %w", err)
	}
	release, err := os.ReadFile("/etc/os-release")
	if err != nil {
		return model.Facts{}, fmt.Errorf("cannot tell this host's distribution: %w; install base-files again", err)
	}
	return model.Facts{
		CPUFlags:  first.Flags,
		CPUVendor: vendorName(first.VendorID),
		GPUs:      gpus(os.DirFS("/")),
		Sockets:   sockets,
		Threads:   allowed.Count(),
		Arch:      runtime.GOARCH,
		OS:        parseOSRelease(string(release)),
		Cores:     cores,
		MemBytes:  int64(memory.Totalram) * int64(memory.Unit),
		CPUModel:  cmp.Or(strings.Join(strings.Fields(first.ModelName), " "), runtime.GOARCH), // most ARM kernels give no name
		CPU:       cpuDescription(),
		Kernel:    unix.ByteSliceToString(system.Release[:]),
	}, nil
}

// distinct counts the cores or sockets that have an allowed thread, by the file that tells them apart.
func distinct(cpus fs.FS, allowed unix.CPUSet, file string) (int, error) {
	seen := map[string]bool{}
	for cpu, left := 0, allowed.Count(); left > 0; cpu++ {
		if !allowed.IsSet(cpu) {
			continue
		}
		name, err := fs.ReadFile(cpus, fmt.Sprintf("cpu%d/topology/%s", cpu, file))
		if err != nil {
			return 0, err
		}
		seen[string(name)] = true
		left--
	}
	return len(seen), nil
}

func parseOSRelease(text string) model.OS {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[name] = strings.Trim(value, `"'`)
	}
	return model.OS{ID: values["ID"], Version: values["VERSION_ID"], Codename: values["VERSION_CODENAME"]}
}

func firstCPU() (procfs.CPUInfo, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return procfs.CPUInfo{}, err
	}
	cpus, err := proc.CPUInfo()
	if err != nil || len(cpus) == 0 {
		return procfs.CPUInfo{}, err
	}
	return cpus[0], nil
}

func vendorName(id string) string {
	return cmp.Or(map[string]string{"GenuineIntel": "intel", "AuthenticAMD": "amd"}[id], strings.ToLower(id))
}
