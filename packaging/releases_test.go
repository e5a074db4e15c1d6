//go:build system && slow

package packaging

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lull/lab"
	"lull/lab/demo"
	"lull/model"
)

func TestSlowPackagesFromAClone(t *testing.T) {
	debs := buildInAClone(t)
	t.Run("the main job", func(t *testing.T) {
		if err := demo.Run(t.Context(), up(t, lab.Options{Deb: debs[0]}), t.Output()); err != nil {
			t.Fatal(err)
		}
	})
	for _, release := range []struct{ number, name string }{{"12", "bookworm"}, {"13", "trixie"}} {
		t.Run("Debian "+release.number, func(t *testing.T) { onARelease(t, release.name, debs) })
	}
}

// buildInAClone builds what is committed, and leaves nothing of the clone but its packages.
func buildInAClone(t *testing.T) []string {
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-ec",
		`git clone --quiet "file://$1" clone; make -C clone deb; mv clone/dist/*.deb .; rm -r clone`, "sh", checkout)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "MAKEFLAGS=")
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("cannot build in a clone: %v\n%s", err, said)
	}
	found, _ := filepath.Glob(filepath.Join(cmd.Dir, "lull_*.deb"))
	if len(found) != 1 {
		t.Fatalf("the clone built %v", found)
	}
	return allThree(found[0])
}

func onARelease(t *testing.T, release string, debs []string) {
	newerCRIU := packNewerCRIU(t)
	t.Setenv(lab.ReleaseVariable, release)
	l := up(t, lab.Options{Bare: true})
	mirror, err := l.Mirror(t.Context(), dependencies(t, debs)...)
	if err != nil {
		t.Fatal(err)
	}
	on := func(host string) machine { return machine{t, l, host, debs[0]} }
	for _, host := range l.Hosts() {
		on(host).expect(`. /etc/os-release; echo "$VERSION_CODENAME"; command -v criu slirp4netns || :`, release)
		on(host).sh(fmt.Sprintf(`echo 'deb [trusted=yes] %s ./' >/etc/apt/sources.list; apt-get update; mkdir -p /etc/lull/conf.d
			printf 'cores: 2\nidle_after_logout: 2s\ntake_jobs: %t\n' >/etc/lull/conf.d/lab.yaml`, mirror, host != lab.Head))
		if err := l.Install(t.Context(), host, debs...); err != nil {
			t.Fatal(err)
		}
	}

	head := on(lab.Head)
	head.expect("systemctl is-active lull; dpkg --audit; dpkg --verify lull lull-compat lull-drmaa", "active")
	head.unitsAreSound()
	head.initialise()
	head.linksWithDRMAA("0")
	token := head.sh("lull invite")
	for _, desk := range l.Desks() {
		on(desk).sh("lull join " + token)
	}
	head.sh("pbsnodes desk1")

	// Whether the release's own CRIU works depends on this machine's kernel.
	if check := on("desk1").checkOfCRIU(); check.Result != model.CheckPassed {
		// A CRIU that is only too old for the kernel still gets as far as a dump.
		if release == "trixie" && strings.Contains(check.Detail, "cannot probe") {
			t.Errorf("Lull cannot work with this release's CRIU on any kernel: %+v", check)
		}
		if check.Result != model.CheckFailed || !strings.Contains(check.Remedy, "CRIU") {
			t.Errorf("the doctor does not blame CRIU: %+v", check)
		}
		for _, desk := range l.Desks() {
			on(desk).copyIn(newerCRIU, "/root/criu.tar")
			on(desk).sh("tar -C / -xf /root/criu.tar; systemctl restart lull")
		}
		if check := on("desk1").checkOfCRIU(); check.Result != model.CheckPassed {
			t.Fatalf("with a newer CRIU: %+v", check)
		}
	}
	if err := l.WaitFree(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := demo.Run(t.Context(), l, t.Output()); err != nil {
		t.Fatal(err)
	}
	head.sh("apt-get purge --yes lull lull-drmaa; rm -r /etc/lull/conf.d; rmdir /etc/lull")
	head.expect(leftovers, "")
}

// dependencies names what the packages need of Debian. apt on the hosts checks the versions.
func dependencies(t *testing.T, debs []string) (names []string) {
	for _, deb := range debs {
		field := tree{t, t.TempDir()}.run("dpkg-deb", "--field", deb, "Depends")
		names = append(names, strings.Fields(regexp.MustCompile(`\(.*?\)|,`).ReplaceAllString(field, ""))...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "lull" })
}

// packNewerCRIU gives an archive of the usual lab's CRIU, with libraries of its own, to lay over a host's.
func packNewerCRIU(t *testing.T) string {
	dir, err := lab.Variant{Name: "criu", Inside: `
		mkdir /opt/criu
		cp /usr/sbin/criu $(ldd /usr/sbin/criu | grep -o '/[^ ]*') /opt/criu
		rm /usr/sbin/criu
		printf '#!/bin/sh\nexec %s --library-path /opt/criu /opt/criu/criu "$@"\n' /opt/criu/ld-* >/usr/sbin/criu
		chmod 755 /usr/sbin/criu`,
		Outside: `tar -C "$ROOT" -cf criu.tar opt/criu usr/sbin/criu`,
	}.Build(t.Context(), t.Output())
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "criu.tar")
}

func (m machine) checkOfCRIU() model.Check {
	m.Helper()
	ctx, cancel := context.WithTimeout(m.Context(), 5*time.Minute)
	defer cancel()
	report, failure := m.lab.Run(ctx, m.host, lab.Root, "lull", "doctor", "--json")
	var checks []model.Check
	if err := json.Unmarshal([]byte(report), &checks); err != nil {
		m.Fatalf("cannot read the doctor's report: %v; %v", err, failure)
	}
	i := slices.IndexFunc(checks, func(c model.Check) bool { return c.Name == "dump and restore" })
	if i < 0 {
		m.Fatalf("the doctor does not try CRIU: %+v", checks)
	}
	m.Logf("%s: %+v", m.sh("dpkg-query --show criu"), checks[i])
	for _, other := range slices.Delete(slices.Clone(checks), i, i+1) {
		if other.Result == model.CheckFailed {
			m.Errorf("the doctor finds another fault: %+v", other)
		}
	}
	return checks[i]
}
