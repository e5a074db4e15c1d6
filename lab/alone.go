package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// KeepRoot is the Outside of a Variant that is to Run.
const KeepRoot = `
		mkdir root
		tar -C "$ROOT" --exclude=./usr/lib/gcc --exclude=./usr/include -cf - . | tar -C root -xpf -`

const aloneTime = 4 * time.Minute

// enterRoot runs the script $3 in a throwaway copy of the root $1, which has the directory $2 as modeller's home.
const enterRoot = `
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

// prepareRoot gives the machine a name and an address, on a network that leads nowhere.
const prepareRoot = `
	exec 2>&1
	echo alpha >/proc/sys/kernel/hostname
	ip link set lo up
	ip address add 192.0.2.1/32 dev lo
	printf '127.0.0.1 localhost\n192.0.2.1 alpha\n' >/etc/hosts
	usermod --home "$1" modeller
	chown -R modeller: "$1"
	until_ok() { timeout 60 sh -c "until $1; do sleep 0.2; done"; }
`

// Run runs a script as root on a machine named alpha, which has no systemd and is no part of any lab.
// Modeller's home there is this machine's directory home. The script may call until_ok, which
// repeats a line of shell until it succeeds. Every daemon ends with it. Run gives both its streams.
func (v Variant) Run(ctx context.Context, log io.Writer, home, script string) (string, error) {
	built, err := v.Build(ctx, log)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp("", "lull-"+v.Name)
	if err != nil {
		return "", err
	}
	defer os.Remove(scratch)
	ctx, cancel := context.WithTimeout(ctx, aloneTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-ec", enterRoot, "sh", filepath.Join(built, "root"), home, prepareRoot+script)
	cmd.Dir, cmd.Env = scratch, []string{"PATH=" + rootPath}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Unshareflags: syscall.CLONE_NEWNS, Setsid: true,
	}
	said, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("the script failed in %s: %w\n%s", v.Name, err, said)
	}
	return string(said), nil
}
