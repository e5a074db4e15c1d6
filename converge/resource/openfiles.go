package resource

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// OpenBy says which of the packages has a file that a program of one of the users has open, if any has.
func OpenBy(uids, packages []string) (string, error) {
	if len(uids) == 0 || len(packages) == 0 {
		return "", nil
	}
	programs, err := openFiles(uids)
	if err != nil {
		return "", fmt.Errorf("cannot tell what users have open: %w", err)
	}
	for _, key := range packages {
		name, _, _ := strings.Cut(key, ":")
		lists, _ := filepath.Glob(dpkgDir + "/info/" + name + ":*.list")
		for _, list := range append(lists, dpkgDir+"/info/"+name+".list") {
			paths, _ := os.ReadFile(list) // it has one or the other
			for path := range strings.Lines(string(paths)) {
				if program := programs[withoutUsr(strings.TrimSuffix(path, "\n"))]; program != "" {
					return fmt.Sprintf("a user's %s has %s open", program, key), nil
				}
			}
		}
	}
	return "", nil
}

// withoutUsr makes one name of /lib and /usr/lib, as dpkg may list either.
func withoutUsr(path string) string { return strings.TrimPrefix(path, "/usr") }

// openFiles gives a program for each file that the users' sessions have open or mapped.
func openFiles(uids []string) (map[string]string, error) {
	processes, err := procfs.AllProcs()
	programs := map[string]string{}
	// Errors from here on mean that a process has just ended.
	for _, process := range processes {
		cgroup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", process.PID))
		if !slices.ContainsFunc(uids, func(uid string) bool { return strings.Contains(string(cgroup), "/user-"+uid+".slice/") }) {
			continue
		}
		program, _ := process.Comm()
		paths, _ := process.FileDescriptorTargets()
		mappings, _ := process.ProcMaps()
		for _, mapping := range mappings {
			paths = append(paths, mapping.Pathname)
		}
		for _, path := range paths {
			// Many packages list a directory such as /usr/share, and none takes it away.
			if _, seen := programs[withoutUsr(path)]; !seen {
				if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
					programs[withoutUsr(path)] = program
				}
			}
		}
	}
	return programs, err
}
