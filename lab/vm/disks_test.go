//go:build system && slow

package vm

import (
	_ "embed"
	"os/exec"
	"path/filepath"
	"testing"

	"lull/lab"
)

// makeBootable gives the lab's root file system Debian's kernel and NFS. It leaves out udev and
// all else that an emulated CPU would be slow to start.
const makeBootable = `
	printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
	chmod +x /usr/sbin/policy-rc.d
	INITRD=No apt-get install --yes --no-install-recommends -o Dpkg::Options::=--force-unsafe-io /mnt/*.deb
	rm /usr/sbin/policy-rc.d

	cat >/etc/systemd/system/commands.service <<-EOF
		[Service]
		ExecStart=sh -c 'exec qemu-ga --path /dev/vport*p1'
		[Install]
		WantedBy=multi-user.target
	EOF
	systemctl enable commands.service
	systemctl disable nfs-server.service nfs-blkmap.service rpcbind.service ssh.service cron.service
	systemctl mask getty.target ldconfig.service systemd-hwdb-update.service systemd-udev-trigger.service \
		systemd-journal-catalog-update.service e2scrub_reap.service e2scrub_all.timer \
		systemd-udevd-control.socket systemd-udevd-kernel.socket 'modprobe@.service' \
		sys-kernel-debug.mount sys-kernel-tracing.mount dev-hugepages.mount dev-mqueue.mount
	rm /usr/lib/systemd/system-generators/*
	# With no such file, systemd takes a boot for the first and enables every unit.
	: >/etc/machine-id
`

// makeInitrd makes one that only loads drivers and mounts the disk.
const makeInitrd = `
	mkdir -p /initrd/dev /initrd/root
	cd /initrd
	cp /usr/bin/busybox .
	printf '#!/busybox sh\n' >init
	modprobe --set-version "$(ls /usr/lib/modules)" --show-depends --all virtio_blk virtio_net crc32c_generic ext4 evdev |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
			name=$(basename "$module" .xz)
			./busybox xzcat "$module" >"$name"
			echo "/busybox insmod /$name" >>init
		done
	cat >>init <<-EOF
		/busybox mount -t devtmpfs devtmpfs /dev
		/busybox mount -t ext4 /dev/vda /root
		exec /busybox switch_root /root /sbin/init
	EOF
	chmod +x init
	find . | ./busybox cpio -o -H newc >/boot/initrd
`

const packDisk = `
	cp "$ROOT"/boot/vmlinuz-* kernel
	cp "$ROOT"/boot/initrd .
	mke2fs -q -t ext4 -O ^has_journal -E lazy_itable_init=0 -N 200000 -d "$ROOT" disk 12G
`

//go:embed testdata/ledger.c
var ledgerSource string

// disks are what every machine boots from.
type disks struct {
	// system is a cached directory with a kernel, an initrd and a disk.
	system string
	// software is a disk with this checkout's package, Consul and the test's program.
	software string
}

func makeDisks(t *testing.T) disks {
	ctx, log, dir := t.Context(), t.Output(), t.TempDir()
	must(t, lab.InstallMissing(ctx, log, lab.Tool{File: qemu, Package: "qemu-system-x86"}, lab.Tool{File: mke2fs, Package: "e2fsprogs"}))
	system, err := lab.Variant{
		Name:     "vm-disk",
		Packages: []string{"linux-image-amd64", "busybox-static", "nfs-kernel-server", "qemu-guest-agent"},
		Inside:   makeBootable + makeInitrd, Outside: packDisk,
	}.Build(ctx, log)
	must(t, err)
	programs, err := lab.Variant{
		Name:    "vm-programs",
		Inside:  "mpicc -O2 -Wall -Wextra -Wconversion -Wshadow -Werror -o /ledger -x c - <<'EOF'\n" + ledgerSource + "EOF",
		Outside: `cp "$ROOT/ledger" .`,
	}.Build(ctx, log)
	must(t, err)
	consul, err := lab.Consul(ctx, log)
	must(t, err)
	deb, err := lab.BuildDeb(ctx, dir)
	must(t, err)

	files, software := t.TempDir(), filepath.Join(dir, "software")
	for _, argv := range [][]string{
		{"install", "--mode=755", deb, consul, filepath.Join(programs, "ledger"), files},
		{mke2fs, "-q", "-t", "ext4", "-O", "^has_journal", "-d", files, software, "1G"},
	} {
		if out, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("cannot make the disk of software: %v: %s", err, out)
		}
	}
	return disks{system, software}
}
