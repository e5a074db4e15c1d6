// Package supplies names the Debian packages that the stories bring into a lab. They are listed
// here so that "make test" can fetch them while other tests run.
package supplies

import (
	"context"
	"io"

	"lull/lab"
)

// Fetch fills the lab's cache with the root file system and all these.
func Fetch(ctx context.Context, log io.Writer) error {
	return lab.Prefetch(ctx, log, [][]string{DRMAA(), Polkit(), Roles()}, [][]string{Programs(), IPMI(), Promtool()})
}

// DRMAA is for Lab.Mirror. Debian 13 has no python3-drmaa.
func DRMAA() []string {
	return []string{"python3", "pyflakes3", "libjemalloc2", "libmunge2", "libtirpc3t64",
		"python3-drmaa/bookworm", "gridengine-drmaa-dev/bookworm", "gridengine-drmaa1.0/bookworm"}
}

// Polkit is for Lab.Mirror.
func Polkit() []string { return []string{"polkitd"} }

// Roles, for Lab.Mirror, is what the shipped roles install.
func Roles() []string {
	return []string{"ca-certificates", "rsync", "libnetcdff-dev", "netcdf-bin", "nfs-common", "nfs-kernel-server"}
}

// Programs, for Lab.Unpack, is what those in lab/programs and the manual's commands need. Debian 13 has no PVM.
func Programs() []string {
	return []string{"libnetcdff-dev", "python3-mpi4py", "python3-numpy", "pyflakes3", "libfuse3-dev", "slapd", "nslcd", "libnss-ldapd",
		"sudo", "jq", "pvm/bookworm", "pvm-dev/bookworm", "libpvm3/bookworm", "libtirpc3t64"}
}

// IPMI is for Lab.Unpack.
func IPMI() []string { return []string{"openipmi", "ipmitool"} }

// Promtool is for Lab.Unpack.
func Promtool() []string { return []string{"promtool"} }
