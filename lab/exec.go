package lab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	rootPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	userPath = "/usr/local/bin:/usr/bin:/bin"

	// execCgroup is outside every slice, so that a command counts as neither a person nor a job.
	execCgroup = "lab-exec"
	// outputGrace bounds the wait for output from what a finished command left in the background.
	outputGrace = 5 * time.Second
)

// Command prepares to run a program on a host as a user, in their home, with no login session.
// Set its streams and append to its Env as usual, but leave Dir and SysProcAttr's cgroup alone.
// SIGINT, SIGTERM, SIGHUP, SIGQUIT and SIGKILL sent to its Process reach the program. If the host
// is down or lacks the user, starting it fails.
func (l *Lab) Command(ctx context.Context, host, user string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "nsenter")
	cmd.WaitDelay = outputGrace
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	cmd.Err = cmp.Or(cmd.Err, l.aim(cmd, host, user, argv))
	return cmd
}

func (l *Lab) aim(cmd *exec.Cmd, host, user string, argv []string) error {
	if len(argv) == 0 {
		return errors.New("no command was given")
	}
	pid, err := l.initPID(host)
	if err != nil {
		return err
	}
	account, err := l.account(host, user)
	if err != nil {
		return err
	}
	dir, err := cgroup(l.CgroupDir(host)).child(execCgroup).open()
	if err != nil {
		return err
	}
	// The descriptor must stay open until the caller starts the command, whenever that is.
	runtime.AddCleanup(cmd, func(dir *os.File) { dir.Close() }, dir)
	cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(dir.Fd())
	cmd.Env = account.environment()
	cmd.Args = append(cmd.Args, "--target", strconv.Itoa(pid), "--all", "--root", "--wd", "--no-fork",
		// Entering a PID namespace takes a fork. Unlike nsenter, timeout passes signals on.
		"timeout", "--foreground", "0",
		"setpriv", "--reuid", account.uid, "--regid", account.gid, "--init-groups", "--pdeathsig", "KILL",
		"env", "--chdir", account.home, "--")
	cmd.Args = append(cmd.Args, argv...)
	return nil
}

// Run runs a Command to its end, and returns its standard output without the last line break.
// An error includes the end of its standard error, and wraps any *exec.ExitError.
func (l *Lab) Run(ctx context.Context, host, user string, argv ...string) (string, error) {
	out, err := output(l.Command(ctx, host, user, argv...))
	if err != nil {
		return out, fmt.Errorf("cannot run %q on %s: %w", strings.Join(argv, " "), host, err)
	}
	return out, nil
}

// output is cmd.Output with the program's own words in the error.
func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("%s (%w)", lastLines(exit.Stderr), err)
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// lastLines is the end of a program's output, where the cause of a failure usually is.
func lastLines(text []byte) []byte {
	const most = 15
	lines := bytes.Split(bytes.TrimSpace(text), []byte("\n"))
	return bytes.Join(lines[max(0, len(lines)-most):], []byte("\n"))
}
