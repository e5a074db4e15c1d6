//go:build system

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path"
	"strings"
	"syscall"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/model"
)

// A laptop is a machine on the lab's network that has nothing but the lull command.
type laptop struct {
	*story
	disk string
	env  []string
}

func (s *story) newLaptop() laptop {
	l := laptop{s, s.TempDir(), []string{"HOME=/ann", "SEA=north", "PRIVATE=diary"}}
	head, err := s.lab.RootDir(lab.Head)
	s.must(err)
	program, err := os.ReadFile(head + "/usr/bin/lull")
	s.must(err)
	s.must(os.WriteFile(l.disk+"/lull", program, 0o755))
	return l
}

func (l laptop) with(variable string) laptop {
	l.env = append([]string{variable}, l.env...)
	return l
}

// lull runs a command that must end with the status, and gives both of its streams.
func (l laptop) lull(status int, input string, args ...string) string {
	l.Helper()
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/lull", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.SysProcAttr = "/", l.env, strings.NewReader(input), &syscall.SysProcAttr{Chroot: l.disk}
	var out []byte
	l.must(l.lab.AsStranger(func() error {
		out, _ = cmd.CombinedOutput()
		return nil
	}))
	if got := cmd.ProcessState.ExitCode(); got != status {
		l.Fatalf("lull %q: got status %d, want %d:\n%s", args, got, status, out)
	}
	return strings.TrimSpace(string(out))
}

func TestAUserWorksFromOutsideUntilTheirTokenIsRevoked(t *testing.T) {
	s := begin(t)
	var made api.NewToken
	s.must(json.Unmarshal([]byte(s.as(lab.Modeller, "desk1", "lull token create --name laptop --json")), &made))
	s.undo(lab.Head, "lull token revoke "+made.ID+" || :")
	s.undo(lab.Head, "gpasswd --delete modeller lull-admin")
	s.root(lab.Head, "gpasswd --add modeller lull-admin")

	l := s.newLaptop()
	s.contains(l.lull(0, made.Token+"\r\n", "login"), "You are modeller")
	stored, err := os.Stat(l.disk + "/ann/.config/lull/token")
	s.must(err)
	s.equal("the mode of the stored token", stored.Mode(), os.FileMode(0o600))

	// The job has neither the laptop's variables nor the rights that the token lacks.
	dir := strings.TrimPrefix(s.Path(), "/home/modeller/")
	s.run("mkdir", "logs")
	s.must(os.WriteFile(l.disk+"/job.sh", []byte("#!/bin/sh\r\n#PBS -j oe -o logs -v SEA,LULL_TOKEN\r\n"+
		"echo \"$(pwd) $(id -Gn) $(umask) $SEA,$PRIVATE,$LULL_TOKEN.\"\r\nlull token create\r\nexit 3\r\n"), 0o644))
	s.contains(l.with("LULL_TOKEN="+made.Token).lull(3, "", "run", "--chdir", "~/"+dir, "job.sh"),
		s.Path()+" modeller 0022 north,,.\n", "cannot make a token from within a job")
	s.contains(s.run("ls", "logs"), "job.sh.o")
	s.contains(l.lull(2, "", "submit", "--chdir", "../student", "job.sh"), "/home/student", "permission denied")

	// Any warning comes before the id.
	printed := strings.Fields(l.lull(0, "echo from $LULL_TASK_ID in $(pwd)\n", "farm", "--chdir", dir, "-"))
	farm := printed[len(printed)-1]
	l.lull(0, "", "wait", farm)
	s.equal("the task's output", l.lull(0, "", "logs", farm, "--task", "1"), "from 1 in "+s.Path())

	s.write("header", "Authorization: Bearer "+made.Token+"\n")
	s.write("job.json", fmt.Sprintf(`{"command": ["true"], "work_dir": %q, "options": {"threads": 2, "hold": true}}`, dir))
	var receipt api.Receipt
	s.must(json.Unmarshal([]byte(s.run("sh", "-ec", "lull token ca >ca.pem; curl -sS --fail-with-body --cacert ca.pem -H @header -d @job.json "+made.URLs[0]+"/v1/jobs")), &receipt))
	var held api.Job
	s.must(s.report(&held, "show", fmt.Sprint(receipt.ID)))
	s.equal("the job from curl", []any{held.Owner, held.Request.Threads, held.State, path.Dir(held.Output)}, []any{"modeller", 2, model.JobHeld, s.Path()})
	s.contains(l.lull(0, "", "show", fmt.Sprint(held.ID)), "with token "+made.ID)

	students := s.as(lab.Student, lab.Head, "lull submit --hold -- true")
	s.contains(l.lull(1, "", "cancel", students), "that is for its owner, student", "--admin")
	s.contains(l.lull(1, "", "token", "create"), "a token cannot make tokens")
	s.refused(lab.Student, "desk1", "lull token revoke "+made.ID, 1, "that is for its user and for admins")
	for _, host := range []string{"desk1", lab.Head} {
		s.contains(l.with("LULL_SERVER="+netip.AddrPortFrom(s.lab.Address(host), model.AgentPort).String()).lull(1, "", "jobs"), "the token was not sent")
	}

	s.undo(lab.Head, "chage --expiredate -1 modeller")
	s.root(lab.Head, "chage --expiredate 2001-01-01 modeller")
	s.contains(l.lull(1, "", "jobs"), "that account has expired")
	s.root(lab.Head, "chage --expiredate -1 modeller")
	s.contains(l.lull(0, "", "token", "list"), made.ID, "laptop", "valid")
	s.as(lab.Modeller, "desk2", "lull token revoke laptop")
	s.contains(l.lull(1, "", "jobs"), made.ID+" has been revoked")
	if journal := s.root(lab.Head, "journalctl -u lull") + s.root("desk1", "journalctl -u lull"); strings.Contains(journal, made.Token[len(made.Token)/3:][:20]) {
		t.Error("the token is in the journal")
	}
}
