//go:build system

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/model"
)

// park returns when every image has its second copy, and gives the holders of the first.
func (j job) park() []string {
	j.Helper()
	j.run("lull", "park", j.id)
	return j.awaitCopies().Parts[0].ImageOn
}

func (j job) awaitCopies() api.Job {
	j.Helper()
	return j.await("copied", func(shown api.Job) bool {
		return len(shown.Parts) > 0 && !slices.ContainsFunc(shown.Parts, func(part api.Part) bool { return len(part.ImageOn) < 2 })
	})
}

// resumeInVain sees the job fail, and keep its image.
func (j job) resumeInVain(cause ...string) {
	j.Helper()
	j.run("lull", "resume", j.id)
	j.refused(lab.Modeller, lab.Head, "lull wait "+j.id, 1, append(cause, "has failed", "its image is kept")...)
}

func TestAnImageThatCannotBeRestoredIsKeptUntilItCan(t *testing.T) {
	s := begin(t)
	s.write("input", "first\nsecond\n")
	serial := s.script("exec 3<input; read -r line <&3\n" + waitToGo + "cat <&3")
	serial.awaitOutput("ready")
	holders := serial.park()
	s.equal("the second holder", holders[1], lab.Head)

	s.run("sh", "-c", "cp -p input kept; printf FIRST 1<>input")
	serial.resumeInVain(s.Path()+"/input", "was changed while the job was parked")

	// A link to a file of the same size and mode, which only root may read.
	s.root(lab.Head, "cd "+s.Path()+"; rm input; mkdir -m 700 secret; printf 'first\\nsecret\\n' >secret/file")
	s.run("ln", "-s", "secret/file", "input")
	serial.resumeInVain(s.Path()+"/input", "Permission denied")
	s.run("mv", "kept", "input")

	pages := fmt.Sprintf("/var/lib/lull/images/lull-part-%s-0/*/pages-1.img", serial.id)
	flipABit := `perl -e 'open F, "+<", $ARGV[0]; read F, $b, 1; seek F, 0, 0; print F $b ^ "\1"' ` + pages
	s.root(holders[0], "truncate --size -1 "+pages)
	s.root(holders[1], flipABit)
	serial.resumeInVain("damaged")
	s.root(holders[1], flipABit)

	s.write("go", "")
	s.run("lull", "resume", serial.id)
	serial.awaitState(model.JobDone)
	s.equal("output", serial.output(), "ready\nsecond\n")
}
