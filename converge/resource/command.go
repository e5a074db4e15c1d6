package resource

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"
)

const (
	commandLimit = 5 * time.Minute
	// outputGrace bounds the wait for output from what a command left in the background.
	outputGrace = time.Second
	keptOutput  = 1 << 20
)

// Environment is all that commands get, so that they act alike under the agent and under sudo.
func Environment() []string {
	return []string{
		"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "LANG=C.UTF-8",
		"DEBIAN_FRONTEND=noninteractive",
	}
}

// A command dies with the run, and at its limit.
type command struct {
	argv  []string
	env   []string
	dir   string
	stdin io.Reader
	as    *syscall.Credential
	limit time.Duration
	// secret keeps its output out of the error.
	secret bool
}

func run(ctx context.Context, argv ...string) (string, error) { return command{argv: argv}.run(ctx) }

// running is an Apply that runs one command.
func running(argv ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := run(ctx, argv...)
		return err
	}
}

// run returns the end of what the command wrote on both streams.
func (c command) run(ctx context.Context) (string, error) {
	limit := cmp.Or(c.limit, commandLimit)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var output tail
	// env looks the program up on the command's PATH, and not on ours.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", c.argv...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = append(Environment(), c.env...), cmp.Or(c.dir, "/"), outputGrace
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.stdin, &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL, Credential: c.as}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return string(output), nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = fmt.Errorf("it was stopped after %s", limit)
	case ctx.Err() != nil:
		return "", ErrYielded
	}
	if c.secret {
		return "", fmt.Errorf("%w (its output is sensitive)", err)
	}
	return string(output), withOutput(err, string(output))
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	if *t = append(*t, data...); len(*t) > 2*keptOutput {
		*t = bytes.Clone((*t)[len(*t)-keptOutput:])
	}
	return len(data), nil
}

// withOutput adds a command's last lines to its error, since the cause is usually there.
func withOutput(err error, output string) error {
	const mostLines, mostBytes = 12, 1500
	lines := strings.FieldsFunc(output[max(len(output)-mostBytes, 0):], func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return err
	}
	return fmt.Errorf("%w: %s", err, strings.ToValidUTF8(strings.Join(lines[max(len(lines)-mostLines, 0):], "\n"), "?"))
}

// exitCode is -1 unless the error is that of a command that exited by itself.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}

var plainWord = regexp.MustCompile(`^[\w./:@-]+$`)

// Quote makes text one word for the shell.
func Quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
