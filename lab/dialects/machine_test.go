//go:build system && slow

// Package dialects submits the same scripts to Debian's Grid Engine and Slurm and to Lull, and
// compares what each understood.
package dialects

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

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
		tar -C "$ROOT" --exclude=./usr/lib/gcc --exclude=./usr/include -cf - . | tar -C root -xpf -`,
}

const path = "/usr/sbin:/usr/bin:/sbin:/bin"

// enter runs the script $3 in a throwaway copy of the root $1, which has the directory $2 as modeller's home.
const enter = `
	mount -t tmpfs tmpfs "$PWD"
	cd "$PWD"
	mkdir upper work root
	mount -t overlay -o "lowerdir=$1,upperdir=$PWD/upper,workdir=$PWD/work,index=off" overlay root
	mkdir -p "root$2"
	mount --bind "$2" "root$2"
	mount -t proc proc root/proc
	mount -t sysfs -o ro sysfs root/sys
	for device in null zero urandom random; do
		touch root/dev/$device
		mount --bind /dev/$device root/dev/$device
	done
	exec chroot root sh -ec "$3" sh "$2"`

// prepare gives the machine a name and an address, on a network that leads nowhere.
const prepare = `
	exec 2>&1
	echo alpha >/proc/sys/kernel/hostname
	ip link set lo up
	ip address add 192.0.2.1/32 dev lo
	printf '127.0.0.1 localhost\n192.0.2.1 alpha\n' >/etc/hosts
	usermod --home "$1" modeller
	chown -R modeller: "$1"
	# It takes a line of shell, and runs it as modeller in ~/run.
	as_user() { su modeller -c "cd ~/run && SEA=north && export SEA && $1"; }
	until_ok() { timeout 60 sh -c "until $1; do sleep 0.2; done"; }
`

// runOnMachine runs the script as root in namespaces of its own. Every daemon ends with it.
func runOnMachine(t *testing.T, home, script string) {
	t.Helper()
	built, err := originals.Build(t.Context(), os.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-ec", enter, "sh", filepath.Join(built, "root"), home, prepare+script)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + path}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Unshareflags: syscall.CLONE_NEWNS, Setsid: true,
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("the machine failed: %v\n%s", err, output)
	}
}
