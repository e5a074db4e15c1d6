package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

const (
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

// recipe is every argument of mmdebstrap that decides what the hosts have.
func recipe() []string {
	return []string{
		"--variant=apt",
		"--include=systemd,systemd-sysv,dbus,libpam-systemd,login,cron,openssh-server,openssh-client",
		"--include=tmux,curl,less,iproute2,nftables,procps,criu,slirp4netns",
		"--include=gcc,gfortran,libc6-dev,make,openmpi-bin,libopenmpi-dev,mpich,libmpich-dev,hpcc",
		`--setup-hook=printf %s "$LAB_PINS" >"$1/etc/apt/preferences.d/criu"`,
		`--customize-hook=chroot "$1" sh -ec "$LAB_CUSTOMISE"`,
		release,
	}
}

// rootFS returns the root file system that all hosts start from.
func rootFS(ctx context.Context, log io.Writer) (string, error) {
	name := "rootfs-" + digest(append(recipe(), pins, customise, criuRelease, runtime.GOARCH)...)
	return cached(ctx, name, func(ctx context.Context, scratch, result string) error {
		fmt.Fprintln(log, "Building the hosts' root file system; this takes a minute or two, once")
		if err := buildRootFS(ctx, scratch, result); err != nil {
			return fmt.Errorf("cannot build the hosts' root file system: %w", err)
		}
		return nil
	})
}

func buildRootFS(ctx context.Context, scratch, result string) error {
	debian, err := findArchive(ctx)
	if err != nil {
		return err
	}
	settings := filepath.Join(scratch, "apt.conf")
	if err := os.WriteFile(settings, []byte(debian.settings), 0o600); err != nil {
		return err
	}
	args := append([]string{"--mode=root", "--aptopt=" + settings}, recipe()...)
	args = append(args, result, debian.source(release, keyring), debian.source(criuRelease, keyring))
	cmd := contained(ctx, "mmdebstrap", args...)
	cmd.Env = append(os.Environ(), "PATH="+rootPath, "TMPDIR="+scratch, "LAB_PINS="+pins, "LAB_CUSTOMISE="+customise)
	_, err = output(cmd)
	return err
}
