package podinit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
)

const visible = "a job sees only /usr, /etc, /opt, the shared directories, its owner's home and its working directory"

// runCommand runs the job's script or command to its end.
func runCommand(config Config, children *reaper) Exit {
	stdout, stderr, err := openOutputs(config.Output, config.ErrorOutput, config.Append)
	if err != nil {
		return Exit{Status: statusCannotRun, Problem: fmt.Sprintf("cannot write the output: %v", err)}
	}
	ended, failure := startCommand(config, children, stdout, stderr)
	if ended == nil {
		fmt.Fprintln(stderr, "lull:", failure.Problem)
	}
	closeAll([]*os.File{stdout, stderr})
	if ended == nil {
		return failure
	}
	return <-ended
}

func openOutputs(output, errorOutput string, keep bool) (stdout, stderr *os.File, err error) {
	if stdout, err = openOutput(output, keep); err != nil || errorOutput == "" {
		return stdout, stdout, err
	}
	if stderr, err = openOutput(errorOutput, keep); err != nil {
		stdout.Close()
	}
	return stdout, stderr, err
}

// openOutput always opens for appending. Then several writers can share the file, and CRIU restores
// it whatever size it has reached.
func openOutput(path string, keep bool) (*os.File, error) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !keep {
		flags |= os.O_TRUNC
	}
	return os.OpenFile(path, flags, 0o666)
}

// startCommand gives a channel for the command's status, or else why it could not start.
func startCommand(config Config, children *reaper, stdout, stderr *os.File) (<-chan Exit, Exit) {
	if err := os.Chdir(config.Job.StartDir); err != nil {
		return nil, Exit{Status: statusCannotRun, Problem: fmt.Sprintf("cannot enter the starting directory: %v; %s", err, visible)}
	}
	stdin, err := os.Open(cmp.Or(config.Input, os.DevNull))
	if err != nil {
		return nil, Exit{Status: statusCannotRun, Problem: fmt.Sprintf("cannot read the input: %v; %s", err, visible)}
	}
	defer stdin.Close()
	args := asStrings(config.Command)
	path, err := lookPath(args[0], config.Env)
	if err != nil {
		return nil, explainStartFailure(args[0], path, err)
	}
	if config.PVM {
		if err := startPVM(config, children, stderr); err != nil {
			return nil, Exit{Status: statusCannotRun, Problem: fmt.Sprintf("cannot start PVM in all of the job's pods: %v", err)}
		}
	}
	_, ended, err := children.start(path, args, asStrings(config.Env), "", stdin, stdout, stderr)
	if err != nil {
		return nil, explainStartFailure(args[0], path, err)
	}
	return ended, Exit{}
}

// startPVM counts the hosts, because the console ends well even if it could add none.
func startPVM(config Config, children *reaper, stderr *os.File) error {
	if _, err := exec.LookPath("pvm"); err != nil {
		return errors.New(`"pvm" is not on the PATH; install PVM on every host`)
	}
	const script = `said=$(echo conf | pvm "$0" 2>&1); echo "$said" | grep -q "^$1 host" || { echo "$said"; cat /tmp/pvml.*; exit 1; }`
	args := []string{"/bin/sh", "-c", script, HostFilePath, strconv.Itoa(len(config.Job.Pods))}
	_, ended, err := children.start(args[0], args, asStrings(config.Env), "", os.Stdin, stderr, stderr)
	if err == nil && (<-ended).Status != 0 {
		err = errors.New("its console says why in the job's error output")
	}
	return err
}

func lookPath(name string, env [][]byte) (string, error) {
	for _, variable := range env {
		if path, ok := bytes.CutPrefix(variable, []byte("PATH=")); ok {
			if err := os.Setenv("PATH", string(path)); err != nil {
				return "", err
			}
		}
	}
	path, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrDot) {
		err = nil
	}
	return path, err
}

func explainStartFailure(name, path string, err error) Exit {
	switch {
	case path != "" && errors.Is(err, os.ErrNotExist):
		return Exit{Status: statusNotFound, Problem: fmt.Sprintf("cannot run %s: its interpreter is missing; check its #! line", name)}
	case errors.Is(err, os.ErrNotExist), errors.Is(err, exec.ErrNotFound):
		return Exit{Status: statusNotFound, Problem: fmt.Sprintf("cannot run %s: it was not found; %s", name, visible)}
	}
	return Exit{Status: statusCannotRun, Problem: fmt.Sprintf("cannot run %s: %v", name, err)}
}
