package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	// ReleaseVariable names the environment variable that gives the hosts a release of Debian just as
	// it comes, such as "bookworm". They then lack what Lull depends on: see Lab.Mirror.
	ReleaseVariable = "LULL_LAB_RELEASE"

	release = "trixie"
	// criuRelease is Debian testing. The release's own CRIU fails on recent kernels.
	criuRelease = "forky"

	// firstUID is Modeller's uid and gid. Student has the next.
	firstUID = 1000
)

// pins take only CRIU from testing, with the libraries that it needs newer. libnl's headers come
// too, because Open MPI depends on them and they must match the library.
const pins = `Package: *
Pin: release n=` + criuRelease + `
Pin-Priority: 100

Package: src:criu src:libnet src:libnl3
Pin: release n=` + criuRelease + `
Pin-Priority: 990
`

// customise runs inside the new root file system.
const customise = `
useradd --uid 1000 --user-group --shell /bin/bash ` + Modeller + `
useradd --uid 1001 --user-group --shell /bin/bash ` + Student + `
update-alternatives --set mpi /usr/bin/mpicc.openmpi
update-alternatives --set mpirun /usr/bin/mpirun.openmpi
rm -f /etc/hostname /etc/resolv.conf /etc/machine-id /var/lib/dbus/machine-id

# The kernel, its devices and its clock belong to the machine outside.
systemctl mask systemd-sysctl.service systemd-binfmt.service systemd-modules-load.service \
	systemd-udevd.service systemd-timesyncd.service systemd-pstore.service fstrim.timer
# These would load a host that should be idle.
systemctl mask console-getty.service apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer
`

// A system is what the hosts run.
type system struct {
	// recipe is every argument of mmdebstrap that decides what they have, but for the release.
	recipe []string
	// suites are their sources. The first is the release.
	suites []string
}

const customiseHook = `--customize-hook=chroot "$1" sh -ec "$LAB_CUSTOMISE"`

func usualSystem() system {
	return system{suites: []string{release, criuRelease}, recipe: []string{
		"--variant=apt",
		"--include=systemd,systemd-sysv,dbus,libpam-systemd,login,cron,openssh-server,openssh-client",
		"--include=tmux,curl,less,iproute2,nftables,procps,criu,slirp4netns",
		"--include=gcc,gfortran,libc6-dev,make,openmpi-bin,libopenmpi-dev,mpich,libmpich-dev,hpcc",
		`--setup-hook=printf %s "$LAB_PINS" >"$1/etc/apt/preferences.d/criu"`,
		customiseHook,
	}}
}

// stockSystem has enough to boot, log in and build an MPI program.
func stockSystem(suite string) system {
	return system{suites: []string{suite}, recipe: []string{
		"--variant=apt",
		"--include=systemd,systemd-sysv,dbus,libpam-systemd,login,gcc,libc6-dev,openmpi-bin,libopenmpi-dev",
		customiseHook,
	}}
}

// rootFS returns the root file system that all hosts start from.
func rootFS(ctx context.Context, log io.Writer) (string, error) {
	switch suite := os.Getenv(ReleaseVariable); suite {
	case "":
		return usualSystem().root(ctx, log)
	case "bookworm", "trixie":
		return stockSystem(suite).root(ctx, log)
	default:
		return "", fmt.Errorf("cannot boot Debian %q: set %s to bookworm or trixie, or unset it", suite, ReleaseVariable)
	}
}

func (l *Lab) runsDebian12() bool {
	version, _ := os.ReadFile(filepath.Join(l.record.RootFS, "etc/debian_version")) // every root has it
	return strings.HasPrefix(string(version), "12.")
}

func (s system) root(ctx context.Context, log io.Writer) (string, error) {
	name := "rootfs-" + digest(slices.Concat(s.recipe, s.suites[:1], []string{pins, customise}, s.suites[1:], []string{runtime.GOARCH})...)
	return cached(ctx, name, func(ctx context.Context, scratch, result string) error {
		fmt.Fprintln(log, "Building the hosts' root file system; this takes a minute or two, once")
		if err := s.build(ctx, scratch, result); err != nil {
			return fmt.Errorf("cannot build the hosts' root file system: %w", err)
		}
		return nil
	})
}

func (s system) build(ctx context.Context, scratch, result string) error {
	debian, err := findArchive(ctx)
	if err != nil {
		return err
	}
	settings := filepath.Join(scratch, "apt.conf")
	if err := os.WriteFile(settings, []byte(debian.settings), 0o600); err != nil {
		return err
	}
	args := slices.Concat([]string{"--mode=root", "--aptopt=" + settings}, s.recipe, []string{s.suites[0], result})
	for _, suite := range s.suites {
		args = append(args, debian.source(suite, keyring))
	}
	cmd := contained(ctx, "mmdebstrap", args...)
	cmd.Env = append(os.Environ(), "PATH="+rootPath, "TMPDIR="+scratch, "LAB_PINS="+pins, "LAB_CUSTOMISE="+customise)
	_, err = output(cmd)
	return err
}
