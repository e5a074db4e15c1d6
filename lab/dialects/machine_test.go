//go:build system && slow

// Package dialects submits the same scripts to Debian's Grid Engine and Slurm and to Lull, and
// compares what each understood.
package dialects

import (
	"os"
	"testing"

	"lull/lab"
)

// originals is a root file system with both systems. None of their daemons starts while it is made.
var originals = lab.Variant{
	Name:     "dialects",
	Packages: []string{"gridengine-master", "gridengine-exec", "gridengine-client", "slurmctld", "slurmd", "slurm-client", "munge"},
	Inside: `
		printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
		chmod +x /usr/sbin/policy-rc.d
		echo 'gridengine-master shared/gridengineconfig boolean false' | debconf-set-selections
		apt-get install --yes --no-install-recommends /mnt/*.deb`,
	Outside: lab.KeepRoot,
}

const path = "/usr/sbin:/usr/bin:/sbin:/bin"

// prepare defines as_user, which takes a line of shell and runs it as modeller in ~/run.
const prepare = "PATH=" + path + `
	as_user() { su modeller -c "cd ~/run && SEA=north && export SEA && $1"; }
`

// runOnMachine runs the script as root, with home as modeller's.
func runOnMachine(t *testing.T, home, script string) {
	t.Helper()
	if _, err := originals.Run(t.Context(), os.Stderr, home, prepare+script); err != nil {
		t.Fatal(err)
	}
}
