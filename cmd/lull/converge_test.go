//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (sh shell) declare(resources string) {
	sh.t.Helper()
	sh.write("site.yaml", "- roles: [a]\n")
	sh.write("a.yaml", "resources:\n"+strings.ReplaceAll(resources, "@", sh.dir))
}

func (sh shell) converge(options ...string) *process {
	return sh.start(append([]string{"converge", "--roles", ".", "--state-dir", "state"}, options...)...)
}

func TestConvergeExitsAsPuppetDoes(t *testing.T) {
	sh := newShell(t)
	const detailed, file = "--detailed-exitcodes", "- {file: '@/motd', content: \"a\\tb \\e[2J\\n\"}\n"
	sh.declare(file)
	sh.converge("--dry-run", detailed).exits(2).prints("would change file:"+sh.dir+"/motd: create", "    +a\tb \\x1b[2J\n", "1 would change")
	sh.converge(detailed, "--json").exits(2).printsJSON(`{"changed": 1, "failed": 0, "unchanged": 0, "resources": [{"state": "changed"}]}`)
	sh.converge(detailed).exits(0).printsOnly("0 changed, 1 unchanged, 0 failed\n")

	sh.declare(file + "- exec: echo why; false\n")
	sh.converge(detailed).exits(4).prints("failed exec:echo why; false: exit status 1: why")
	sh.converge().exits(1)
	must(t, os.Remove(filepath.Join(sh.dir, "motd")))
	sh.converge(detailed).exits(6)

	sh.declare("- exec: touch @/ran\n- {file: /a, mod: 644}\n- package: vim-\n")
	for status, p := range map[int]*process{1: sh.converge(detailed), 2: sh.start("roles", "push", ".")} {
		lines := strings.Split(p.exits(status).stderr.String(), "\n")
		if len(lines) != 4 || lines[0] != `a.yaml:3: file has no field "mod"; did you mean "mode"?` || !strings.Contains(lines[2], "2 mistakes") {
			t.Errorf("got %q", lines)
		}
	}
	sh.converge().exits(2)
	sh.start("roles", "check", ".", "--json").exits(2).printsJSON(`{"mistakes": [{"file": "a.yaml", "line": 3}, {"line": 4}]}`)
	if _, err := os.Stat(filepath.Join(sh.dir, "ran")); err == nil {
		t.Error("something ran in spite of the mistakes")
	}
	sh.start("converge", detailed, "--roles", "nowhere").exits(1).says("no such file")
}

func TestNeedsAreCheckedWithoutACluster(t *testing.T) {
	sh := newShell(t)
	sh.succeeds("submit", "--dry-run", "--needs", "mem >= 8G", "--", "true").printsJSON(`{"groups": [{"hosts": 0, "needs": "mem >= 8G"}]}`)
	sh.refuses("submit --dry-run --needs core>2 -- true", 2, `did you mean "cores"`)
}
