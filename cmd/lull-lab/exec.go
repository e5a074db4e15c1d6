package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"lull/lab"
)

func execCommand() *cobra.Command {
	var user string
	cmd := &cobra.Command{
		Use:                   "exec HOST [--user NAME] -- CMD...",
		Short:                 "Run a command on a host, in the user's home, with no login session",
		DisableFlagsInUseLine: true,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); len(args) < 2 || dash == 0 || dash > 1 {
				return errors.New("exec takes a host, then -- and a command")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			l, err := lab.Open()
			if err != nil {
				return err
			}
			// What a signal means is for the command to decide.
			return attach(l.Command(context.WithoutCancel(cmd.Context()), args[0], user, args[1:]...))
		},
	}
	cmd.Flags().StringVarP(&user, "user", "u", lab.Root, "run as the user `NAME`")
	return cmd
}

// attach runs a command in this program's place: with its streams, signals and exit status.
func attach(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if term, ok := os.LookupEnv("TERM"); ok {
		cmd.Env = append(cmd.Env, "TERM="+term)
	}
	// The kernel sends this when the thread that started the command ends, so keep that thread.
	runtime.LockOSThread()
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	if err := cmd.Start(); err != nil {
		return err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			return asExitStatus(err)
		case sig := <-signals:
			if !sentByTerminal(sig) {
				// It can only fail if the command has just ended.
				_ = cmd.Process.Signal(sig)
			}
		}
	}
}

// sentByTerminal reports whether the signal looks like a key press, which the command got too.
func sentByTerminal(sig os.Signal) bool {
	foreground, err := unix.IoctlGetUint32(unix.Stdin, unix.TIOCGPGRP)
	return err == nil && int(foreground) == unix.Getpgrp() && (sig == syscall.SIGINT || sig == syscall.SIGQUIT)
}

func asExitStatus(err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitStatus(128 + status.Signal())
	}
	return exitStatus(exit.ExitCode())
}
