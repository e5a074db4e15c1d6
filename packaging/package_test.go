//go:build system

package packaging

import (
	"context"
	"strings"
	"testing"

	"lull/lab"
)

// A machine is a lab host without Lull, and the package to try on it.
type machine struct {
	*testing.T
	lab  *lab.Lab
	host string
	deb  string
}

func TestPackage(t *testing.T) {
	deb, err := lab.BuildDeb(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Run("as files", func(t *testing.T) {
		t.Parallel()
		inspect(t, allThree(deb))
	})
	t.Run("on a host", func(t *testing.T) {
		t.Parallel()
		l := up(t, lab.Options{Desks: 1, Bare: true})
		t.Run("from install to purge", func(t *testing.T) { fromInstallToPurge(machine{t, l, lab.Head, deb}) })
		t.Run("with a token that does not work", func(t *testing.T) { withATokenThatDoesNotWork(machine{t, l, lab.Head, deb}) })
		t.Run("lull-compat", func(t *testing.T) { compatBesideLull(machine{t, l, lab.Head, deb}) })
		t.Run("lull-drmaa", func(t *testing.T) { drmaaAlone(machine{t, l, lab.Head, lab.DrmaaDeb(deb)}) })
		t.Run("in a chroot", func(t *testing.T) { inAChroot(machine{t, l, "desk1", deb}) })
	})
}

func allThree(deb string) []string { return []string{deb, lab.CompatDeb(deb), lab.DrmaaDeb(deb)} }

// up boots a lab for the length of the test.
func up(t *testing.T, opts lab.Options) *lab.Lab {
	opts.Log = t.Output()
	l, err := lab.Up(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			l.WriteJournals(context.Background(), t.Output(), 40)
		}
		if err := l.Down(); err != nil {
			t.Error(err)
		}
	})
	return l
}

func fromInstallToPurge(m machine) {
	m.install()
	m.expect("systemctl is-active lull lull-consul | xargs", "active inactive")
	m.expect("systemctl is-enabled lull lull-consul | xargs", "enabled enabled")
	m.expect("stat -c %a /var/lib/lull /run/lull/agent.sock | xargs", "700 666")
	m.sh("getent passwd lull-consul; getent group lull-admin")
	m.unitsAreSound()

	m.initialise()
	m.sh("echo 'cores: 1' >>/etc/lull/lull.yaml")
	m.sh("systemd-run --slice lull.slice --unit bystander sleep infinity")
	const agent, others = "systemctl show -P MainPID lull", "systemctl show -P MainPID lull-consul bystander"
	oldAgent, oldOthers := m.sh(agent), m.sh(others)

	m.install()
	m.expect("systemctl is-active lull lull-consul | xargs", "active active")
	m.expect(others, oldOthers)
	m.expect("tail -1 /etc/lull/lull.yaml", "cores: 1")
	if m.sh(agent) == oldAgent {
		m.Error("an upgrade left the old agent running")
	}

	m.sh("apt-get remove --yes lull")
	m.expect("systemctl is-active lull lull-consul lull.slice bystander | xargs", "inactive inactive inactive inactive")
	m.sh("test -d /var/lib/lull/cluster; test -f /etc/lull/lull.yaml")

	m.install()
	m.expect("systemctl is-active lull lull-consul | xargs", "active active")

	m.sh("apt-get purge --yes lull")
	m.expect(leftovers, "")
}

func withATokenThatDoesNotWork(m machine) {
	m.sh("mkdir /etc/lull; echo nonsense >/etc/lull/join-token; chmod 600 /etc/lull/join-token")
	m.install()
	m.expect("systemctl is-active lull; systemctl is-enabled lull-join", "active\nenabled")
	m.sh("timeout 180 sh -c 'until journalctl --quiet --unit lull-join --identifier lull | grep -q token; do sleep 0.2; done'")
	m.sh("apt-get purge --yes lull")
	m.expect(leftovers+"; systemctl list-units --quiet --state active,activating,failed 'lull*'", "")
}

const leftovers = `find /etc /usr /var/lib /run/lull* -name '*lull*' 2>/dev/null || :`

func compatBesideLull(m machine) {
	compat := lab.CompatDeb(m.deb)
	if err := m.lab.Install(m.Context(), m.host, compat); err == nil {
		m.Error("lull-compat was installed without lull")
	}
	// This stands for Debian's package, with which it shares a name and a path.
	m.sh(`cd /tmp; mkdir -p other/DEBIAN other/usr/bin; touch other/usr/bin/qsub
		printf 'Package: gridengine-client\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n' >other/DEBIAN/control
		dpkg-deb --build other; dpkg --install other.deb`)
	if err := m.lab.Install(m.Context(), m.host, m.deb, compat); err != nil {
		m.Fatal(err)
	}
	m.expect("dpkg-query --show gridengine-client 2>/dev/null | cut -f2", "")
	// The program's own list of its names must match the package's links.
	m.expect("/usr/libexec/lull/lull-compat 2>&1 | sed 's/.*one of //; s/,//g'", m.sh("dpkg --listfiles lull-compat | sed -n 's|^/usr/bin/||p' | sort | xargs"))
	m.expect("qstat --version", "lull-compat "+m.sh("dpkg-query --show lull | cut -f2"))
	m.sh("pbsnodes 2>&1 | grep '^pbsnodes: .*not a member'")

	m.sh("apt-get purge --yes lull")
	m.expect(leftovers+"; find /usr/bin -lname '*lull*'", "")
}

func drmaaAlone(m machine) {
	m.install()
	m.linksWithDRMAA("2") // no agent answers
	m.sh("readelf --dynamic /tmp/alone | grep -F '[libdrmaa.so.1]'; ldconfig --print-cache | grep -F libdrmaa.so.1")
	const libraries = "$(dpkg --listfiles lull-drmaa | grep -E 'core.so$|so.1$')"
	// Debian 12 has glibc 2.36, and the package asks for less.
	m.expect("objdump --dynamic-syms "+libraries+" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -1", "GLIBC_2.34")
	m.expect("nm --dynamic --defined-only --just-symbols /usr/lib/*/libdrmaa.so | sort", m.sh(`grep -oP '\bdrmaa_\w+(?=\()' /usr/include/drmaa.h | sort`))

	m.sh("apt-get purge --yes lull-drmaa")
	m.expect(leftovers+"; find /usr -name '*drmaa*'; ldconfig --print-cache | grep drmaa || :", "")
}

func inAChroot(m machine) {
	m.copyIn(m.deb, "/root/lull.deb")
	// With a /run of its own, nothing in the chroot can find systemd.
	chroot := func(script string) {
		m.Helper()
		m.sh(`unshare --mount sh -ec 'mount --bind / /mnt; mount --rbind /dev /mnt/dev; chroot /mnt ` + script + `'`)
	}
	chroot("dpkg --install /root/lull.deb")
	chroot("dpkg --install /root/lull.deb")
	m.sh("getent passwd lull-consul; test -L /etc/systemd/system/multi-user.target.wants/lull.service")
	m.expect("pgrep -c lulld || :", "0")
	chroot("dpkg --remove lull")
	chroot("dpkg --purge lull")
	m.expect(leftovers, "")
}

// unitsAreSound also finds a directive that this systemd does not know. Consul is not in place yet.
func (m machine) unitsAreSound() {
	m.Helper()
	m.expect("systemd-analyze verify --man=no /usr/lib/systemd/system/lull* 2>&1 | grep -v bin/consul || :", "")
}

func (m machine) initialise() {
	m.Helper()
	consul, err := lab.Consul(m.Context(), m.Output())
	if err != nil {
		m.Fatal(err)
	}
	m.copyIn(consul, "/root/consul")
	m.sh("lull init --consul /root/consul")
}

// linksWithDRMAA builds a program, which must get that code from drmaa_init.
func (m machine) linksWithDRMAA(code string) {
	m.Helper()
	m.sh(`cd /tmp; printf '%s\n' '#include <drmaa.h>' '#include <stdio.h>' \
		'int main(void) { char s[99]; drmaa_get_DRM_system(s, 99, s, 99); puts(s); printf("%d\n", drmaa_init(NULL, s, 99)); }' >alone.c
		cc alone.c -o alone -ldrmaa`)
	m.expect("/tmp/alone | xargs", "Lull "+m.sh("dpkg-query --show lull-drmaa | cut -f2")+" "+code)
}

func (m machine) install() {
	m.Helper()
	if err := m.lab.Install(m.Context(), m.host, m.deb); err != nil {
		m.Fatal(err)
	}
}

func (m machine) copyIn(from, to string) {
	m.Helper()
	if err := m.lab.CopyIn(m.Context(), m.host, from, to, 0o755); err != nil {
		m.Fatal(err)
	}
}

func (m machine) sh(script string) string {
	m.Helper()
	out, err := m.lab.Run(m.Context(), m.host, lab.Root, "sh", "-ec", script)
	if err != nil {
		m.Fatal(err)
	}
	return strings.TrimSpace(out)
}

func (m machine) expect(script, want string) {
	m.Helper()
	if got := m.sh(script); got != want {
		m.Errorf("%s: got %q, want %q", script, got, want)
	}
}
