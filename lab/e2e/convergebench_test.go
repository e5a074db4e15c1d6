//go:build system

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"lull/lab"
)

// A configTool says how one declares the benchmark's resources, and is run. Each pattern takes a
// number or a package's name.
type configTool struct {
	tool, version, command string
	runs                   int
	path, head             string
	file, exec             string
	// packages takes them all, in whatever way suits the tool best.
	packages func(names []string) string
}

const benchDir = "/srv/bench"

func repeated[T any](pattern string, values []T) string {
	var text strings.Builder
	for _, value := range values {
		fmt.Fprintf(&text, pattern, value)
	}
	return text.String()
}

func configTools() []configTool {
	return []configTool{{
		tool: "Lull", version: "lull version", runs: 21, command: "lull converge --detailed-exitcodes --roles /root/bench",
		path: "bench.yaml", head: "resources:\n",
		file:     "- file: /srv/bench/f%[1]d\n  content: \"content %[1]d\\n\"\n  owner: root\n  mode: 0644\n",
		exec:     "- exec: e%[1]d\n  command: touch /srv/bench/e%[1]d\n  creates: /srv/bench/e%[1]d\n",
		packages: func(names []string) string { return repeated("- package: %s\n", names) },
	}, {
		tool: "CFEngine", version: "cf-agent --version", runs: 11, command: "cf-agent --file /root/bench/bench.cf",
		path: "bench.cf", head: `body common control { bundlesequence => { "main" }; }
			body agent control { ifelapsed => "0"; }
			body package_module apt_get { query_installed_ifelapsed => "60"; query_updates_ifelapsed => "1440"; }
			body perms plain { mode => "0644"; owners => { "root" }; rxdirs => "false"; }
			bundle agent main {` + "\n",
		file: "files: \"/srv/bench/f%[1]d\" create => \"true\", content => \"content %[1]d$(const.n)\", perms => plain;\n",
		exec: "commands: \"/usr/bin/touch /srv/bench/e%[1]d\" if => not(fileexists(\"/srv/bench/e%[1]d\"));\n",
		packages: func(names []string) string {
			return repeated("packages: %q policy => \"present\", package_module => apt_get;\n", names) + "}\n"
		},
	}, {
		tool: "Puppet", version: "puppet --version", runs: 5, command: "puppet apply --detailed-exitcodes /root/bench/bench.pp",
		path:     "bench.pp",
		file:     "file { '/srv/bench/f%[1]d': content => \"content %[1]d\\n\", owner => root, mode => '0644' }\n",
		exec:     "exec { '/usr/bin/touch /srv/bench/e%[1]d': creates => '/srv/bench/e%[1]d' }\n",
		packages: func(names []string) string { return repeated("package { '%s': ensure => installed }\n", names) },
	}, {
		tool: "Ansible", version: "ansible --version", runs: 3, command: "env ANSIBLE_PIPELINING=1 ansible-playbook -c local -i localhost, /root/bench/.play.yaml",
		path: ".play.yaml", head: "- hosts: all\n  gather_facts: false\n  vars: {ansible_python_interpreter: /usr/bin/python3}\n  tasks:\n",
		file:     "  - copy: {dest: /srv/bench/f%[1]d, content: \"content %[1]d\\n\", owner: root, mode: '0644'}\n",
		exec:     "  - command: {cmd: touch /srv/bench/e%[1]d, creates: /srv/bench/e%[1]d}\n",
		packages: func(names []string) string { return "  - apt: {name: [" + strings.Join(names, ", ") + "]}\n" },
	}}
}

// declareIn writes a policy of so many resources: six in ten files, one in ten execs, and the packages.
func (s solo) declareIn(d configTool, count int, packages string) {
	s.Helper()
	numbers := make([]int, count*6/10)
	for i := range numbers {
		numbers[i] = i
	}
	s.put(d.path, d.head+repeated(d.file, numbers)+repeated(d.exec, numbers[:count/10])+packages)
}

func (s solo) put(name, text string) {
	s.Helper()
	s.must(s.lab.WriteFile(s.ctx, s.desk, lab.Root, "/root/bench/"+name, strings.NewReader(text), 0o600))
}

// measure times a command on the desk itself, and gives the median and its largest process.
func (s solo) measure(command string, runs, status int) (milliseconds, megabytes float64) {
	s.Helper()
	var times []time.Duration
	for range runs {
		fields := strings.Fields(s.sh(`LANG=C.UTF-8 bash -c 'start=$EPOCHREALTIME; /usr/bin/time -qf "%M %x" -o /tmp/peak ` + command +
			` >/tmp/said 2>&1; end=$EPOCHREALTIME; echo $((${end/./} - ${start/./})) $(cat /tmp/peak)'`))
		micros, _ := strconv.Atoi(fields[0])
		kibibytes, _ := strconv.ParseFloat(fields[1], 64)
		if said := s.sh("tail -20 /tmp/said"); fields[2] != fmt.Sprint(status) || strings.Contains(said, "error:") {
			s.Fatalf("%s exited with %s:\n%s", command, fields[2], said)
		}
		times, megabytes = append(times, time.Duration(micros)*time.Microsecond), max(megabytes, kibibytes*1024/1e6)
	}
	return inMilliseconds(lab.Median(times)), megabytes
}

// BenchmarkConverge times runs that change nothing, beside the peers on the same desk.
func BenchmarkConverge(b *testing.B) {
	s := beginSolo(b)
	mirror, err := s.lab.Mirror(s.ctx, "puppet-agent", "ansible-core", "python3-apt", "cfengine3", "time")
	s.must(err)
	s.withoutSources()
	// No peer's daemon starts, and Facter asks no cloud who it is.
	s.sh(`mkdir -p /etc/facter /etc/puppetlabs/facter ` + benchDir + `
		echo 'facts: {blocklist: [EC2, ec2_metadata, ec2_userdata, az_metadata, gce, cloud]}' | tee /etc/facter/facter.conf >/etc/puppetlabs/facter/facter.conf
		printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
		echo 'deb [trusted=yes] ` + mirror + ` ./' >/etc/apt/sources.list
		apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends -o DPkg::Options::=--force-confold \
			puppet-agent ansible-core python3-apt cfengine3 time >&2
		rm /usr/sbin/policy-rc.d; mkdir -p /var/lib/cfengine3/modules/packages; cd /var/lib/cfengine3
		install "$(find /usr/share/cfengine3 -name 'apt_get*' | head -1)" modules/packages/apt_get
		sed -i '1s|.*|#!/usr/bin/python3|' modules/packages/apt_get`)
	installed := strings.Fields(s.sh(`dpkg-query -Wf '${Package} ${Priority}\n' | awk '$2 == "required" || $2 == "important" { print $1 }' | head -30`))
	s.equal("packages", len(installed), 30)
	s.put("site.yaml", "- roles: [bench]\n")

	fmt.Printf("\nno change in 100 resources       median      peak   times Lull's\n")
	var lull float64
	for _, d := range configTools() {
		// Each tool first shows that it mends what it is timed on.
		s.declareIn(d, 100, d.packages(installed))
		s.equal(d.tool+"'s repairs", s.sh("cd "+benchDir+"; echo drift >f59; rm -f e9; LANG=C.UTF-8 "+d.command+" >/tmp/said 2>&1 || :; cat f59; ls e9"), "content 59\ne9")
		took, peak := s.measure(d.command, d.runs, 0)
		if d.tool == "Lull" {
			lull = took
		}
		fmt.Printf("%-28s %8.1f ms %6.1f MB %8.0f   %s\n", d.tool, took, peak, took/lull, s.sh("LANG=C.UTF-8 "+d.version+" | head -1"))
	}

	own := configTools()[0]
	for _, count := range []int{1000, 10000} {
		// No machine has that many packages to declare, so the rest are absent ones.
		packages := own.packages(installed)
		for i := range count*3/10 - len(installed) {
			packages += fmt.Sprintf("- package: unwanted%d\n  state: absent\n", i)
		}
		s.declareIn(own, count, packages)
		s.measure(own.command, 1, 2)
		took, peak := s.measure(own.command, 11, 0)
		fmt.Printf("%-28s %8.1f ms %6.1f MB\n", fmt.Sprint("Lull, ", count, " resources"), took, peak)
	}
	bomb := "vars:\n  a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 25; i++ {
		bomb += fmt.Sprintf("  a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, excess := range [][2]string{{"size", strings.Repeat("- a\n", 25<<20)}, {"depth", strings.Repeat("[", 1<<20)}, {"aliases", bomb}} {
		s.put(own.path, excess[1])
		took, peak := s.measure(own.command, 5, 1)
		fmt.Printf("%-28s %8.1f ms %6.1f MB\n", "Lull refuses, for "+excess[0], took, peak)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(lull, "ms-no-change")
}
