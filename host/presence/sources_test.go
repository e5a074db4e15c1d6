package presence

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"lull/model"
)

func TestBusThatNeverAnswers(t *testing.T) {
	m := emptyMachine(t)
	m.callTimeout = 50 * time.Millisecond
	mute, err := net.Listen("unix", filepath.Join(m.dev, "bus"))
	must(t, err)
	defer mute.Close()
	expectCheck(t, m.checkLogind(t.Context()), model.CheckFailed)
	m.callTimeout = time.Hour
	expect(t, statuses(t, m, defaults()), "cannot tell who is logged in")
}

const sessionRecord = `# This is private data. Do not parse.
UID=1000
USER=modeller
STATE=opening
REMOTE=1
TYPE=tty
CLASS=user
SCOPE=session-7.scope
`

func TestSessionRecord(t *testing.T) {
	if got, ok := parseSessionRecord("7", sessionRecord); !ok || got != ssh().inState("opening") {
		t.Errorf("got %+v, %v", got, ok)
	}
	if _, ok := parseSessionRecord("7", `{"USER": "modeller"}`); ok {
		t.Error("a record in another format was believed")
	}
}

func FuzzSessionRecord(f *testing.F) {
	f.Add(sessionRecord)
	f.Fuzz(func(t *testing.T, record string) {
		if s, ok := parseSessionRecord("7", record); ok && (s.class == "" || s.id != "7") {
			t.Errorf("accepted %+v", s)
		}
	})
}

// openTerminal runs cat on a new pseudo-terminal in the session's scope, as sshd would a shell.
func openTerminal(t *testing.T, m machine, s session) (keyboard *os.File, tty string) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	must(t, err)
	tty = fmt.Sprintf("pts/%d", number)
	terminal, err := os.OpenFile("/dev/"+tty, os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer terminal.Close()
	// The kernel moves the access time only once it is 8 seconds old.
	must(t, os.Chtimes(terminal.Name(), time.Now().Add(-time.Hour), time.Time{}))
	must(t, os.MkdirAll(filepath.Join(m.dev, "pts"), 0o755))
	must(t, os.Symlink(terminal.Name(), filepath.Join(m.dev, tty)))
	cat := exec.Command("cat")
	cat.Stdin, cat.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t, cat.Start())
	t.Cleanup(func() { _, _, _ = cat.Process.Kill(), cat.Wait(), keyboard.Close() })
	write(t, filepath.Join(m.userSlice(), "user-"+s.uid+".slice", s.scope, "cgroup.procs"), strconv.Itoa(cat.Process.Pid)+"\n")
	return keyboard, tty
}

func TestTypingIsCreditedToItsSession(t *testing.T) {
	m := emptyMachine(t)
	console, elsewhere := session{id: "3", class: "user"}, session{uid: "5", scope: "other.scope"}
	sshKeys, sshTTY := openTerminal(t, m, ssh())
	consoleKeys, consoleTTY := openTerminal(t, m, elsewhere)
	console.tty = consoleTTY
	w := &terminalWatch{machine: m}
	w.follow(roster{console, ssh()})
	expectSweep := func(want ...activity) {
		t.Helper()
		got := w.sweep()
		for deadline := time.Now().Add(patience); got == nil && want != nil && time.Now().Before(deadline); got = w.sweep() {
			time.Sleep(time.Millisecond)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the active sessions are %q, want %q", got, want)
		}
	}
	expectSweep()

	must(t, os.WriteFile("/dev/"+sshTTY, []byte("output is not typing\n"), 0))
	openTerminal(t, m, elsewhere)
	expectSweep()

	_, err := sshKeys.WriteString("ls\n")
	must(t, err)
	expectSweep("7")
	_, err = consoleKeys.WriteString("ls\n")
	must(t, err)
	expectSweep("3")
	expectSweep()

	openTerminal(t, m, ssh())
	expectSweep("7")
}

func TestMeterNamesTheHeaviestUser(t *testing.T) {
	m := emptyMachine(t)
	meter := cpuMeter{slice: m.userSlice()}
	if got, err := meter.sample(time.Second); err != nil || got != (cpuSample{}) {
		t.Fatalf("with no user.slice yet, got %+v, %v", got, err)
	}
	for i, step := range []struct {
		modeller, student int // seconds used so far
		want              cpuSample
	}{
		{1, 0, cpuSample{0.1, ""}},
		{21, 10, cpuSample{3, ""}},
		{22, 19, cpuSample{1, "1001"}},
		{0, 0, cpuSample{0, ""}}, // the slice was made anew
	} {
		for slice, seconds := range map[string]int{".": step.modeller + step.student, "user-1000.slice": step.modeller, "user-1001.slice": step.student} {
			write(t, filepath.Join(m.userSlice(), slice, "cpu.stat"), fmt.Sprintf("usage_usec %d\nuser_usec 0\n", seconds*1e6))
		}
		if got, err := meter.sample(time.Duration(11+10*i) * time.Second); err != nil || got != step.want {
			t.Errorf("step %d: got %+v, %v; want %+v", i, got, err, step.want)
		}
	}
}

func TestLoadThatCannotBeMeasured(t *testing.T) {
	m := emptyMachine(t)
	expectCheck(t, m.checkLoad(), model.CheckFailed)
	write(t, filepath.Join(m.cgroups, "cgroup.controllers"), "")
	expectCheck(t, m.checkLoad(), model.CheckPassed)
	write(t, filepath.Join(m.userSlice(), "cpu.stat"), "nr_periods 0\n")
	expectCheck(t, m.checkLoad(), model.CheckFailed)
	if got := next(t, collect(t, m.watchLoad)); got != (sight{loadSource, true}) {
		t.Errorf("got %#v, want doubt", got)
	}
}
