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
	Outside: `
		mkdir root
		tar -C "$ROOT" --exclude=./usr/lib/gcc --exclude=./usr/libexec/gcc --exclude=./usr/include -cf - . | tar -C root -xpf -`,
}

func TestBuild(t *testing.T) {
	dir, err := originals.Build(t.Context(), os.Stderr)
	t.Log(dir, err)
}
