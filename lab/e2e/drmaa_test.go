//go:build system

package e2e

import (
	"context"
	_ "embed"
	"strings"
	"testing"

	"lull/lab"
	"lull/lab/supplies"
)

var (
	//go:embed testdata/client.c
	drmaaClient string
	//go:embed testdata/workflow.py
	drmaaWorkflow string
)

func TestDRMAAFromC(t *testing.T) {
	s := begin(t)
	s.write("client.c", drmaaClient)
	s.run(strings.Fields("cc client.c -o client -ldrmaa -O2 -Wall -Wextra -Wconversion -Wshadow -Werror -fanalyzer")...)
	s.run("sh", "-c", "ln -s /usr/lib/*/libdrmaa.so.1 .")
	s.equal("what the library prints, through a link", s.run("sh", "-c", "LD_LIBRARY_PATH=$PWD ./client 2>&1 || echo failed"), "")
}

func TestDRMAAFromDebiansPython(t *testing.T) {
	s := begin(t)
	s.installPythonDRMAA()
	s.write("workflow.py", drmaaWorkflow)
	s.run("pyflakes3", "workflow.py")

	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := s.Run(ctx, "sh", "-c", "python3 workflow.py >log 2>&1; status=$?; echo for ever >>waiting; exit $status")
		ended <- err
	}()
	s.awaitFile("waiting", "for")
	s.root(lab.Head, "systemctl restart lull")
	s.write("restarted", "")
	if err := <-ended; err != nil {
		t.Fatalf("%v\n%s", err, s.Read("log"))
	}
}

// installPythonDRMAA offers apt Grid Engine's library too, which it must leave.
func (s *story) installPythonDRMAA() {
	s.Helper()
	mirror, err := s.lab.Mirror(s.ctx, supplies.DRMAA()...)
	s.must(err)
	const installed = `dpkg-query -Wf '${Package}\n'`
	s.root(lab.Head, installed+" >/run/packages; mkdir /run/lists; echo 'deb [trusted=yes] "+mirror+" ./' >/run/mirror.list")
	s.undo(lab.Head, installed+" | grep -vxFf /run/packages | xargs -r dpkg --force-unsafe-io --purge; rm -r /run/packages /run/lists /run/mirror.list")
	s.root(lab.Head, `apt() { apt-get -o Dir::Etc::SourceList=/run/mirror.list -o Dir::State::Lists=/run/lists -o DPkg::Options::=--force-unsafe-io "$@"; }
		apt update; DEBIAN_FRONTEND=noninteractive apt install --yes --install-recommends python3-drmaa pyflakes3`)
	s.equal("DRMAA's packages", s.root(lab.Head, installed+" | grep -E 'drmaa|gridengine' | xargs"), "lull-drmaa python3-drmaa")
}
