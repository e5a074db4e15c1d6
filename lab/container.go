package lab

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// What a host has in the lab's directory.
const (
	// diskDir holds the host's changes to the cached root file system.
	diskDir     = "disk"
	workDir     = "work"
	mountDir    = "root"
	consoleFile = "console.log"
)

// makeDisk gives a new host its identity.
func (l *Lab) makeDisk(host string) error {
	etc := filepath.Join(l.hostPath(host, diskDir), "etc")
	for _, dir := range []string{l.hostPath(host, diskDir), l.hostPath(host, workDir), l.hostPath(host, mountDir), etc} {
		if err := makePublicDir(dir); err != nil {
			return err
		}
	}
	machineID := make([]byte, 16)
	rand.Read(machineID)
	hosts := "127.0.0.1 localhost\n::1 localhost\n"
	for _, name := range l.Hosts() {
		hosts += fmt.Sprintln(l.Address(name), name)
	}
	for name, text := range map[string]string{
		"hostname":   host + "\n",
		"hosts":      hosts,
		"machine-id": fmt.Sprintf("%x\n", machineID),
	} {
		if err := writePublicFile(filepath.Join(etc, name), text); err != nil {
			return err
		}
	}
	return nil
}

// startContainer starts systemd-nspawn in mount and network namespaces prepared for the host.
func (l *Lab) startContainer(host string) error {
	console, err := os.Create(l.hostPath(host, consoleFile))
	if err != nil {
		return err
	}
	defer console.Close()
	cmd := l.nspawnCommand(host)
	cmd.Stdout, cmd.Stderr = console, console
	return l.hostCgroup(host).startDaemon(cmd, func() error {
		if err := unix.Unshare(unix.CLONE_FS | unix.CLONE_NEWNS | unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("cannot make its namespaces: %w", err)
		}
		unix.Umask(0o022)
		if err := l.plugIn(host); err != nil {
			return fmt.Errorf("cannot make its network card: %w", err)
		}
		// Last, as it hides the cgroup paths that lead to the switch.
		return l.mountAll(host)
	})
}

func (l *Lab) mountAll(host string) error {
	layers := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,index=off",
		l.record.RootFS, l.hostPath(host, diskDir), l.hostPath(host, workDir))
	for _, m := range []struct {
		source, target, kind, data string
		flags                      uintptr
	}{
		// First, so that none of the others shows outside.
		{target: "/", flags: unix.MS_REC | unix.MS_SLAVE},
		{source: "overlay", target: l.hostPath(host, mountDir), kind: "overlay", data: layers},
		// systemd-nspawn keeps its locks and mount points here.
		{source: "tmpfs", target: "/run", kind: "tmpfs"},
		// The hosts get cgroup v2 alone, even if this machine has v1 too.
		{source: filepath.Dir(string(l.cgroup)), target: "/sys/fs/cgroup", flags: unix.MS_BIND},
	} {
		if err := unix.Mount(m.source, m.target, m.kind, m.flags, m.data); err != nil {
			return fmt.Errorf("cannot mount %s on %s: %w", m.source, m.target, err)
		}
	}
	return nil
}

// ExtraUptime is how far the host's monotonic and boot clocks are ahead of this machine's. No two
// hosts have the same, so that every move is to one with days more or less.
func (l *Lab) ExtraUptime(host string) time.Duration {
	const step = 10 * 24 * time.Hour
	return time.Duration(slices.Index(l.Hosts(), host)) * step
}

func (l *Lab) nspawnCommand(host string) *exec.Cmd {
	ahead := fmt.Sprint(int64(l.ExtraUptime(host).Seconds()))
	cmd := exec.Command("unshare", "--time", "--monotonic", ahead, "--boottime", ahead,
		"systemd-nspawn", "--boot", "--machine", host,
		"--directory", l.hostPath(host, mountDir),
		"--bind", l.HomeDir()+":/home",
		"--network-namespace-path=/proc/self/ns/net",
		// This machine may have no systemd to register with.
		"--register=no", "--keep-unit",
		"--capability=all", "--settings=no", "--resolv-conf=off", "--timezone=off", "--link-journal=no", "--console=pipe")
	cmd.Env = []string{
		"PATH=" + rootPath,
		"SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1",
		// CRIU cannot dump from under a seccomp filter.
		"SYSTEMD_SECCOMP=0",
		// The rest of /proc/sys belongs to this machine, and a host's systemd would write to it.
		"SYSTEMD_NSPAWN_API_VFS_WRITABLE=network",
	}
	return cmd
}
