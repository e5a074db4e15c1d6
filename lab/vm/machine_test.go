//go:build system && slow

package vm

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	qemu   = "/usr/bin/qemu-system-x86_64"
	mke2fs = "/sbin/mke2fs"

	// Emulation can fail the kernel's check of its timer, and makes the options after that one costly.
	bootOptions = "console=ttyS0 quiet panic=-1 no_timer_check mitigations=off cryptomgr.notests " +
		"initcall_blacklist=ftrace_check_for_weak_functions,trace_eval_init,tracer_init_tracefs"
)

// A machine is a desk with a kernel of its own.
type machine struct {
	name string
	// number is the last byte of its addresses.
	number int
	// cpu is one of qemu's models.
	cpu     string
	console string
	guest   *guest
}

func (m *machine) address() string { return fmt.Sprint("10.77.0.", m.number) }

// socketPair's ends are closed when the test ends.
func socketPair(t *testing.T) (a, b *os.File) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	a, b = os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket")
	t.Cleanup(func() {
		a.Close()
		b.Close()
	})
	return a, b
}

// powerOn runs the machine until the test ends. Its network card and the cables share a hub, and
// qemu has no other network. Its writes to the disks are thrown away.
func (m *machine) powerOn(t *testing.T, d disks, cables ...*os.File) {
	ours, theirs := socketPair(t)
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	must(t, err)
	m.guest, m.console = newGuest(conn), filepath.Join(t.TempDir(), m.name)
	console, err := os.Create(m.console)
	must(t, err)
	defer console.Close()

	cmd := exec.Command(qemu, m.hardware(d, len(cables))...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = console, console, append([]*os.File{theirs}, cables...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET, Pdeathsig: unix.SIGKILL}
	must(t, cmd.Start())
	t.Cleanup(func() {
		conn.Close()
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
	})
}

func (m *machine) hardware(d disks, cables int) []string {
	const guestFD, firstCableFD = 3, 4
	args := []string{
		"-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio",
		"-machine", "accel=" + accelerators(), "-cpu", m.cpu, "-m", "2G",
		"-kernel", filepath.Join(d.system, "kernel"), "-initrd", filepath.Join(d.system, "initrd"),
		"-append", bootOptions + " systemd.hostname=" + m.name,
		"-drive", "if=virtio,format=raw,snapshot=on,file=" + filepath.Join(d.system, "disk"),
		"-drive", "if=virtio,format=raw,readonly=on,file=" + d.software,
		"-chardev", fmt.Sprint("socket,id=guest,fd=", guestFD), "-device", "virtio-serial", "-device", "virtserialport,chardev=guest",
		"-netdev", "hubport,id=card,hubid=0", "-device", fmt.Sprintf("virtio-net,netdev=card,romfile=,mac=02:00:00:00:00:%02x", m.number),
	}
	for i := range cables {
		args = append(args,
			"-netdev", fmt.Sprintf("socket,id=cable%d,fd=%d", i, firstCableFD+i),
			"-netdev", fmt.Sprintf("hubport,id=port%d,hubid=0,netdev=cable%[1]d", i))
	}
	return args
}

// accelerators lists those for qemu to try. Some clouds offer a KVM with no hardware behind it,
// which opens but cannot boot an ordinary kernel.
func accelerators() string {
	if cpu, err := os.ReadFile("/proc/cpuinfo"); err == nil && regexp.MustCompile(`\b(vmx|svm)\b`).Match(cpu) {
		return "kvm:tcg"
	}
	return "tcg"
}
