//go:build system && slow

package vm

import (
	"fmt"
	"os"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"lull/lab"
)

// exported is where the server keeps the homes. What is there has left the clients' caches.
const exported = "/srv/home"

const setUpDesk = `
	ip address add %s/24 dev eth0
	ip link set eth0 up
	ip route add default via 10.77.0.254
	printf '127.0.0.1 localhost\n10.77.0.1 desk1\n10.77.0.2 desk2\n10.77.0.3 desk3\n' >/etc/hosts
	# No timer writes a job's data out, so it stays in the cache unless something flushes it.
	sysctl -q vm.dirty_writeback_centisecs=0
	mount -o ro /dev/vdb /mnt
	mkdir -p /etc/lull/conf.d
	printf 'idle_after_logout: 2s\nshort_stay: 1s\npark_after: 10m\n' >/etc/lull/conf.d/vm.yaml
	dpkg --force-unsafe-io --install /mnt/lull.deb
	cp /mnt/consul /mnt/ledger /opt
	umount /mnt
`

const serveHomes = `
	install -d -m 700 -o modeller -g modeller ` + exported + `/modeller
	install -d -m 700 -o student -g student ` + exported + `/student
	install -o modeller -g modeller /opt/ledger ` + exported + `/modeller
	echo '` + exported + ` 10.77.0.0/24(rw,root_squash,no_subtree_check)' >/etc/exports
	systemctl start nfs-server
`

// foundCluster names a script as its Consul. Joining desks fetch that, and the real one would take
// emulated CPUs minutes to encrypt.
const foundCluster = `
	printf '#!/bin/sh\nexec /opt/consul "$@"\n' >/usr/local/bin/consul
	chmod +x /usr/local/bin/consul
	lull init
`

// mountHomes has the options of the role nfs-homes. It also keeps attributes for an hour instead of
// a minute, so that they are as stale after a slow move as after a quick one.
const mountHomes = "mount -t nfs -o hard,nosuid,nodev,actimeo=3600 desk3:" + exported + " /home"

// A room is three desks on one hub, in one cluster. Only the first has AVX2.
type room struct {
	desks []*machine
	// server is the desk that also serves NFS and Consul. It mounts its own export.
	server *machine
}

func bootRoom(t *testing.T) room {
	d := makeDisks(t)
	var r room
	for i, cpu := range []string{"Haswell-noTSX", "IvyBridge", "IvyBridge"} {
		r.desks = append(r.desks, &machine{name: fmt.Sprint("desk", i+1), number: i + 1, cpu: cpu})
	}
	r.server = r.desks[2]
	var cables []*os.File
	for _, desk := range r.desks[:2] {
		near, far := socketPair(t)
		desk.powerOn(t, d, near)
		cables = append(cables, far)
	}
	r.server.powerOn(t, d, cables...)
	t.Cleanup(func() {
		if t.Failed() {
			r.explain(t)
		}
	})
	return r
}

// makeCluster does what an admin would.
func (r room) makeCluster(t *testing.T) {
	s, began := story{t, r}, time.Now()
	s.onEach(func(m *machine) string { return fmt.Sprintf(setUpDesk, m.address()) })
	t.Logf("booted Linux %s and installed Lull in %s", s.root(r.server, "uname -r"), time.Since(began).Round(time.Second))
	s.root(r.server, serveHomes+foundCluster)
	token := s.root(r.server, "lull invite")
	s.onEach(func(m *machine) string {
		if m == r.server {
			return mountHomes
		}
		return mountHomes + "; lull join " + token
	})
	s.awaitFree()
	t.Logf("made a cluster in %s, with %s", time.Since(began).Round(time.Second), s.root(r.server, "grep ' /home ' /proc/mounts"))
}

// onEach has root run a script on all desks at once.
func (s story) onEach(script func(*machine) string) {
	s.Helper()
	var group errgroup.Group
	for _, desk := range s.desks {
		group.Go(func() error {
			_, err := desk.run(lab.Root, script(desk))
			return err
		})
	}
	must(s.T, group.Wait())
}

func (r room) explain(t *testing.T) {
	for _, desk := range r.desks {
		console, _ := os.ReadFile(desk.console) // the journal may be enough
		journal, err := desk.run(lab.Root, "journalctl --quiet --output=short-precise --lines=200 --unit=lull.service --unit='lull-*.scope'; dmesg | tail -n 15")
		if err != nil {
			journal = err.Error()
		}
		fmt.Fprintf(t.Output(), "--- %s\n%s\n%s\n", desk.name, console, journal)
	}
}
