//go:build system

package lab

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// bareLab boots two desks without Lull, for the length of the test.
func bareLab(t *testing.T) *Lab {
	t.Helper()
	l, err := Up(t.Context(), Options{Desks: 2, Bare: true, Log: t.Output()})
	must(t, err)
	t.Cleanup(func() { must(t, l.Down()) })
	return l
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sh runs a script as root on the host, and fails the test unless it succeeds.
func sh(t *testing.T, l *Lab, host, script string) string {
	t.Helper()
	out, err := l.Run(t.Context(), host, Root, "sh", "-ec", script)
	must(t, err)
	return out
}

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func reachSSH(ctx context.Context, l *Lab, from, to string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	conn, err := l.Dial(ctx, from, netip.AddrPortFrom(l.Address(to), 22))
	if err != nil {
		return err
	}
	return conn.Close()
}

func waitForSSH(t *testing.T, l *Lab, from, to string) {
	t.Helper()
	must(t, Poll(t.Context(), time.Minute, func(ctx context.Context) error { return reachSSH(ctx, l, from, to) }))
}

func TestHostsAreDistinctMachinesWithOneHome(t *testing.T) {
	l := bareLab(t)
	ids := map[string]bool{}
	for _, host := range l.Hosts() {
		expect(t, "name", sh(t, l, host, "hostname"), host)
		expect(t, "failed units", sh(t, l, host, "systemctl --failed --no-legend"), "")
		ids[sh(t, l, host, "cat /etc/machine-id")] = true
	}
	if len(ids) != 3 {
		t.Errorf("three hosts have the machine ids %v", ids)
	}
	must(t, l.WriteFile(t.Context(), "desk1", Modeller, "run/hello.f90",
		strings.NewReader("use mpi\ncall mpi_init(i)\nprint '(a)', 'hello'\ncall mpi_finalize(i)\nend\n"), 0o644))
	out, err := l.Run(t.Context(), "desk2", Modeller, "sh", "-ec", "cd run; mpif90 hello.f90; mpirun --oversubscribe -n 2 ./a.out")
	must(t, err)
	expect(t, "MPI program", out, "hello\nhello")
	if !exists(filepath.Join(l.HomeDir(), Modeller, "run/a.out")) {
		t.Error("HomeDir lacks the file that desk2 made")
	}
}

func TestCommandRunsAsTheUserWithNoSession(t *testing.T) {
	l := bareLab(t)
	sh(t, l, "desk1", "usermod --append --groups staff student")
	cmd := l.Command(t.Context(), "desk1", Student, "sh", "-c", `cat; id -Gn; echo $USER $HOME $PWD; grep ^0: /proc/self/cgroup; exit 7`)
	cmd.Stdin = strings.NewReader("input\n")
	out, err := cmd.Output()
	expect(t, "output", string(out), "input\nstudent staff\nstudent /home/student /home/student\n0::/lab-exec\n")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 7 {
		t.Errorf("got %v, want exit status 7", err)
	}
	expect(t, "sessions", sh(t, l, "desk1", "loginctl --no-legend"), "")

	if err := l.Command(t.Context(), "desk1", "stranger", "true").Run(); err == nil || !strings.Contains(err.Error(), "no user") {
		t.Errorf("as a stranger: got %v", err)
	}
	if err := l.Command(t.Context(), "desk9", Root, "true").Run(); err == nil || !strings.Contains(err.Error(), "no host") {
		t.Errorf("on desk9: got %v", err)
	}
}

func TestSignalsReachACommand(t *testing.T) {
	l := bareLab(t)
	for signal, want := range map[os.Signal]string{syscall.SIGINT: "interrupted\n", syscall.SIGKILL: ""} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		cmd := l.Command(ctx, "desk1", Student, "sh", "-c", `trap 'echo interrupted; exit' INT; echo ready; while :; do sleep 0.1; done`)
		pipe, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		out := bufio.NewReader(pipe)
		_, err = out.ReadString('\n')
		must(t, err)
		must(t, cmd.Process.Signal(signal))
		// The pipe closes only when the program itself has gone.
		must(t, pipe.(*os.File).SetReadDeadline(time.Now().Add(time.Minute)))
		rest, err := io.ReadAll(out)
		must(t, err)
		expect(t, signal.String(), string(rest), want)
		_ = cmd.Wait()
		cancel()
	}
}

func TestSessionsStayActiveUntilLogout(t *testing.T) {
	l := bareLab(t)
	login := func(user string) string {
		session, err := l.Login(t.Context(), "desk1", user)
		must(t, err)
		return session
	}
	describe := func(session string) string {
		return sh(t, l, "desk1", "for p in Name Class State; do loginctl show-session -P $p "+session+"; done | xargs")
	}
	student, modeller := login(Student), login(Modeller)
	expect(t, "a second login", login(Student), student)
	expect(t, "first session", describe(student), "student user active")
	expect(t, "second session", describe(modeller), "modeller user active")

	must(t, l.Logout(t.Context(), "desk1", Student))
	must(t, l.Logout(t.Context(), "desk1", Student))
	expect(t, "people left", sh(t, l, "desk1", `loginctl --no-legend | awk '$6 == "user" {print $3}'`), Modeller)
	expect(t, "a new session", describe(login(Student)), "student user active")
}

func TestAHostKeepsItsDiskThroughACrashAndAShutdown(t *testing.T) {
	l := bareLab(t)
	const farewell = `touch /run/mark /var/mark; rm -f /var/stopped
		systemd-run -p RemainAfterExit=yes -p Type=oneshot -p 'ExecStop=touch /var/stopped' true`
	const survivors = "ls /run/mark /var/mark /var/stopped | xargs"
	identity := sh(t, l, "desk1", "cat /etc/machine-id /sys/class/net/eth0/address")

	sh(t, l, "desk1", farewell+"; echo last words | systemd-cat; journalctl --sync")
	must(t, l.Crash("desk1"))
	if l.IsUp("desk1") || reachSSH(t.Context(), l, Head, "desk1") == nil {
		t.Error("desk1 is still there after a crash")
	}
	if journal, err := l.Journal(t.Context(), "desk1"); !strings.Contains(journal, "last words") {
		t.Errorf("the journal of a crashed host lacks its last entry: %v\n%s", err, journal)
	}
	must(t, l.Boot(t.Context(), "desk1"))
	expect(t, "after a crash", sh(t, l, "desk1", survivors), "/var/mark")
	waitForSSH(t, l, Head, "desk1")

	sh(t, l, "desk1", farewell)
	must(t, l.Shutdown(t.Context(), "desk1"))
	must(t, l.Boot(t.Context(), "desk1"))
	expect(t, "after a shutdown", sh(t, l, "desk1", survivors), "/var/mark /var/stopped")
	expect(t, "identity", sh(t, l, "desk1", "cat /etc/machine-id /sys/class/net/eth0/address"), identity)
	waitForSSH(t, l, Head, "desk1")
}

func TestACutHostIsAloneUntilHealed(t *testing.T) {
	l := bareLab(t)
	waitForSSH(t, l, "desk1", "desk2")
	must(t, l.Cut("desk1"))
	if reachSSH(t.Context(), l, "desk1", "desk2") == nil || reachSSH(t.Context(), l, "desk2", "desk1") == nil {
		t.Error("traffic crosses a cut cable")
	}
	waitForSSH(t, l, Head, "desk2")
	sh(t, l, "desk1", "touch /home/student/still-writable")
	must(t, l.Heal("desk1"))
	waitForSSH(t, l, "desk1", "desk2")
}
