//go:build system

package e2e

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"lull/lab"
	"lull/lab/manual"
)

// A reader types the manual's commands into one shell on the head, as the modeller, who may use sudo.
type reader struct {
	*story
	// ids has the real id of each job, by the one that the page gives it.
	ids map[string]string
}

const exampleID = "41"

// allowSudo lasts for the length of the story.
func (s *story) allowSudo() {
	s.Helper()
	unpacked := s.software()
	s.undo(lab.Head, "rm -rf /usr/local/bin/sudo /usr/local/bin/jq /usr/libexec/sudo /etc/sudoers /etc/pam.d/sudo")
	s.root(lab.Head, `cd `+unpacked+`; install -m 4755 usr/bin/sudo /usr/local/bin; cp -r usr/libexec/sudo /usr/libexec; cp etc/pam.d/sudo /etc/pam.d
		printf '#!/bin/sh\nLD_LIBRARY_PATH=%s exec %s "$@"\n' $PWD/usr/lib/$(gcc -print-multiarch) $PWD/usr/bin/jq | install /dev/stdin /usr/local/bin/jq
		printf 'Defaults !fqdn, secure_path=/usr/sbin:/usr/bin\nmodeller ALL=NOPASSWD: ALL\n' | install -m 440 /dev/stdin /etc/sudoers`)
}

func (s *story) newReader() reader { return reader{s, map[string]string{}} }

// inShell keeps the directory and the functions from one command to the next.
const inShell = `shell=$PWD/.shell; [ ! -e "$shell" ] || . "$shell"; set -o pipefail
	eval "$1"; status=$?
	{ declare -f; printf 'cd %q\n' "$PWD"; } >"$shell"; exit $status`

var (
	anExampleID = regexp.MustCompile(`\b4[12]\b`)
	aPrintedID  = regexp.MustCompile(`(?m)^(\d+)(\.lull)?$`)
)

// attempt gives both of the command's streams.
func (r reader) attempt(command manual.Command) (string, error) {
	text := anExampleID.ReplaceAllStringFunc(command.Text, func(id string) string { return r.ids[id] })
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	out, err := r.lab.Command(ctx, lab.Head, lab.Modeller, "env", "--chdir", r.Path(), "bash", "-c", inShell, "bash", text).CombinedOutput()
	if id := aPrintedID.FindSubmatch(out); id != nil {
		if shown := aPrintedID.FindStringSubmatch(command.Shown); shown != nil {
			r.ids[shown[1]] = string(id[1])
		} else {
			r.ids[exampleID] = string(id[1])
		}
	}
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.TrimSpace(text), err, out)
	}
	return string(out), err
}

func (s *story) page(path string) manual.Page {
	s.Helper()
	pages, err := manual.Read("../..")
	s.must(err)
	for _, page := range pages {
		if page.Path == path {
			return page
		}
	}
	s.Fatalf("there is no page %s", path)
	return manual.Page{}
}
