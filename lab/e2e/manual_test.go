//go:build system

package e2e

import (
	"path"
	"slices"
	"strings"
	"testing"

	"lull/lab"
	"lull/lab/manual"
)

// untyped has the beginnings of the commands that no reader can type into a lab that is up, or that never end.
// A test in cmd/lull still checks their words and options.
func untyped() []string {
	return []string{
		// Building and booting: this test's own set-up, and ./packaging.
		"make", "sudo make", "sudo bin/lull-lab", "sudo apt", "go ",
		// Membership: membership_test.go and servers_test.go.
		"sudo lull init", "sudo lull join", "sudo lull leave", "sudo lull remove", "sudo lull restore", "sudo lull invite --valid 10m | ssh",
		// A site's own Consul: TestSlowSetup.
		"consul ", "lull consul-policy",
		// From another machine: remote_test.go and drmaa_test.go.
		"ssh ", "LULL_SERVER=", "lull token revoke laptop", "curl --cacert", "cc client.c",
		// Sleeping: waking_test.go.
		"echo 'sleep_after", "sudo lull power", "sudo install -D -m 600 /dev/null /etc/lull/bmc", "sudoedit",
		// The shipped roles, and building against NetCDF: ocean_test.go.
		"cp -r /usr/share/lull/roles", "mpifort",
		// This never ends.
		"api '/events",
	}
}

// A stage says what is special about a page, and how to undo what it leaves.
type stage struct {
	// after runs as root.
	after string
	// fails has the beginnings of the commands that the page shows failing.
	fails []string
}

// props are the files that any page may speak of.
const props = `
	printf '#!/bin/sh\necho "$@"\n' | tee model ocean sweep job.sh sweep.sh ocean.sh >/dev/null
	printf '#!/bin/sh\n[ "$2" != 2 ] || exit 3\n' >sim
	printf '#PBS -l walltime=1:00:00\nsleep 600\n' | tee ocean.pbs plots.pbs old.pbs >/dev/null
	printf 'true\n' >tasks.txt
	chmod +x model ocean sweep sim
	mkdir -p runs/ocean ~/runs/7 ~/keep; cp ocean ~/runs/7
	mkdir roles; echo '[]' >roles/site.yaml`

func stages() map[string]stage {
	return map[string]stage{
		"cluster.md":      {after: "lull undrain desk1; rm -f /var/backups/lull"},
		"monitoring.md":   {after: "lull token revoke prometheus"},
		"remote.md":       {after: "runuser -u modeller lull token revoke portal"},
		"farms.md":        {fails: []string{"lull wait"}},
		"reservations.md": {after: `for name in $(lull reserve --json | jq -r '.[].name'); do lull reserve cancel "$name"; done`},
	}
}

func TestTheManualsCommandsWork(t *testing.T) {
	begin(t).allowSudo()
	pages, err := manual.Read("../..")
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		commands := slices.DeleteFunc(page.Commands(), func(command manual.Command) bool { return beginsWithAny(command, untyped()) })
		if name := path.Base(page.Path); page.Path != oceanPage && len(commands) > 0 {
			t.Run(name, func(t *testing.T) { follow(t, commands, stages()[name]) })
		}
	}
}

func beginsWithAny(command manual.Command, beginnings []string) bool {
	return slices.ContainsFunc(beginnings, func(beginning string) bool { return strings.HasPrefix(command.Text, beginning) })
}

func follow(t *testing.T, commands []manual.Command, stage stage) {
	s := begin(t)
	s.run("sh", "-ec", props)
	s.undo(lab.Head, stage.after)
	r := s.newReader()
	if _, err := r.attempt(manual.Command{Text: "lull submit job.sh"}); err != nil {
		t.Fatal(err)
	}
	for _, command := range commands {
		if file, shown := strings.CutPrefix(command.Bare(), "cat "); shown && command.Shown != "" {
			s.write(file, command.Shown)
		}
		out, err := r.attempt(command)
		if strings.Contains(out, "could never run") {
			// The page has a larger lab in mind.
			_, err = r.attempt(manual.Command{Text: strings.Replace(command.Text, "lull submit", "lull submit --dry-run", 1)})
		}
		if shouldFail := beginsWithAny(command, stage.fails); shouldFail && err == nil {
			t.Errorf("%s: the page shows it failing, and it printed:\n%s", command.Bare(), out)
		} else if !shouldFail && err != nil {
			t.Error(err)
		}
	}
}
