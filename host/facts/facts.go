// Package facts describes this machine's hardware and system, for placing jobs and for telling
// which hosts a running program can pass between.
package facts

import (
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"lull/model"
)

// Read returns the facts of this machine.
func Read() (model.Facts, error) {
	// The affinity mask is the online CPUs, narrowed by the cpuset.
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(os.Getpid(), &allowed); err != nil {
		return model.Facts{}, fmt.Errorf("cannot list this host's CPUs: %w", err)
	}
	cores, err := physicalCores(os.DirFS("/sys/devices/system/cpu"), allowed)
	if err != nil {
		return model.Facts{}, fmt.Errorf("cannot count this host's cores: %w; check that /sys is mounted", err)
	}
	name, flags, err := cpuModel()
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
		CPUFlags: flags,
		Arch:     runtime.GOARCH,
		OS:       parseOSRelease(string(release)),
		Cores:    cores,
		MemBytes: int64(memory.Totalram) * int64(memory.Unit),
		CPUModel: name,
		CPU:      cpuDescription(),
		Kernel:   unix.ByteSliceToString(system.Release[:]),
	}, nil
}

// physicalCores counts the cores that have an allowed thread. A core goes by its list of threads,
// since core ids repeat from one package to the next.
func physicalCores(cpus fs.FS, allowed unix.CPUSet) (int, error) {
	cores := map[string]bool{}
	for cpu, left := 0, allowed.Count(); left > 0; cpu++ {
		if !allowed.IsSet(cpu) {
			continue
		}
		threads, err := fs.ReadFile(cpus, fmt.Sprintf("cpu%d/topology/thread_siblings_list", cpu))
		if err != nil {
			return 0, err
		}
		cores[string(threads)] = true
		left--
	}
	return len(cores), nil
}

func parseOSRelease(text string) model.OS {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[name] = strings.Trim(value, `"'`)
	}
	return model.OS{ID: values["ID"], Version: values["VERSION_ID"], Codename: values["VERSION_CODENAME"]}
}

func cpuModel() (name string, flags []string, err error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", nil, err
	}
	cpus, err := proc.CPUInfo()
	if err != nil {
		return "", nil, err
	}
	if len(cpus) == 0 || cpus[0].ModelName == "" {
		return runtime.GOARCH, nil, nil // most ARM kernels give no name
	}
	return strings.Join(strings.Fields(cpus[0].ModelName), " "), cpus[0].Flags, nil
}
