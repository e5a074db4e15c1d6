package lab

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// KeepRoot is the Outside of a Variant that is to Run or Start.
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
	echo alpha >/proc/sys/kernel/hostname
	mount -t proc proc root/proc
	# Most of the kernel's settings are this machine's too, and some daemons would tune them.
	mount --bind -o ro root/proc/sys root/proc/sys
	mount -t sysfs -o ro sysfs root/sys
	for device in null zero urandom random; do
		touch root/dev/$device
		mount --bind /dev/$device root/dev/$device
	done
	mkdir -p root/dev/pts root/dev/shm
	mount -t devpts -o newinstance,ptmxmode=666 devpts root/dev/pts
	ln -sf pts/ptmx root/dev/ptmx
	mount -t tmpfs tmpfs root/dev/shm
	exec chroot root sh -ec "$3" sh "$2"`

// prepareRoot gives the machine a name and an address, on a network that leads nowhere.
const prepareRoot = `
	exec 2>&1
	ip link set lo up
	ip address add 192.0.2.1/32 dev lo
	printf '127.0.0.1 localhost\n192.0.2.1 alpha\n' >/etc/hosts
	usermod --home "$1" modeller
	chown -R modeller: "$1"
` + defineUntilOK

const defineUntilOK = `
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
	ctx, cancel := context.WithTimeout(ctx, aloneTime)
	defer cancel()
	cmd, err := firstProcess(ctx, built, home, script)
	if err != nil {
		return "", err
	}
	defer os.Remove(cmd.Dir)
	said, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("the script failed in %s: %w\n%s", v.Name, err, said)
	}
	return string(said), nil
}

// firstProcess prepares to boot a machine that lasts as long as the script. The caller removes its Dir.
func firstProcess(ctx context.Context, built, home, script string) (*exec.Cmd, error) {
	scratch, err := os.MkdirTemp("", "lull-alone")
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, "sh", "-ec", enterRoot, "sh", filepath.Join(built, "root"), home, prepareRoot+script)
	cmd.Dir, cmd.Env = scratch, []string{"PATH=" + rootPath}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Unshareflags: syscall.CLONE_NEWNS, Setsid: true,
	}
	return cmd, nil
}

// A Machine is one as Variant.Run makes, which stays up between scripts.
type Machine struct {
	first *exec.Cmd
	// power is the first process's input, so that the machine does not outlive this program.
	power io.Closer
}

// Start boots a Machine, with this machine's directory home as Modeller's.
func (v Variant) Start(ctx context.Context, log io.Writer, home string) (*Machine, error) {
	built, err := v.Build(ctx, log)
	if err != nil {
		return nil, err
	}
	// The shell stays, to reap what daemons leave.
	cmd, err := firstProcess(ctx, built, home, "echo up; exec >/dev/null 2>&1; cat; exit")
	if err != nil {
		return nil, err
	}
	m := &Machine{first: cmd}
	if err := m.boot(); err != nil {
		m.Stop()
		return nil, fmt.Errorf("cannot start %s: %w", v.Name, err)
	}
	return m, nil
}

func (m *Machine) boot() (err error) {
	if m.power, err = m.first.StdinPipe(); err != nil {
		return err
	}
	streams, err := m.first.StdoutPipe()
	if err != nil {
		return err
	}
	m.first.Stderr = m.first.Stdout
	if err := m.first.Start(); err != nil {
		return err
	}
	said, err := io.ReadAll(streams)
	if err == nil && !bytes.HasSuffix(said, []byte("up\n")) {
		err = fmt.Errorf("it said: %s", lastLines(said))
	}
	return err
}

// Stop ends the machine and all its processes.
func (m *Machine) Stop() {
	if m.power != nil {
		m.power.Close()
	}
	_ = m.first.Wait() // it has no result
	os.Remove(m.first.Dir)
}

// File is the path on this machine of one of the Machine's.
func (m *Machine) File(path string) string {
	return fmt.Sprintf("/proc/%d/root%s", m.first.Process.Pid, path)
}

// Run runs a script as a user, and returns its standard output without the last line break.
// The script may call until_ok. The daemons that it starts go on.
func (m *Machine) Run(ctx context.Context, user, script string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, aloneTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, "nsenter", "--target", strconv.Itoa(m.first.Process.Pid), "--all", "--root", "--wd",
		"setpriv", "--reuid", user, "--regid", user, "--init-groups", "--reset-env", "sh", "-ec", defineUntilOK+script)
	cmd.Env, cmd.WaitDelay = m.first.Env, outputGrace
	out, err := output(cmd)
	if err != nil {
		return out, fmt.Errorf("cannot run the script that ends in:\n%s\n%w", lastLines([]byte(script)), err)
	}
	return out, nil
}
