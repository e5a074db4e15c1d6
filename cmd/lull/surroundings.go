package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"lull/api"
	"lull/model"
)

// loginVariable matches the names of variables that lead to a login session, which a job has none of.
var loginVariable = regexp.MustCompile(`^(DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|ICEAUTHORITY|SESSION_MANAGER|WINDOWID|` +
	`DBUS_SESSION_BUS_ADDRESS|XDG_(RUNTIME_DIR|VTNR|SESSION_.*|SEAT.*)|SSH_.*|GPG_(TTY|AGENT_INFO)|TMUX|TMUX_PANE|STY)$`)

// addSurroundings gives the submission this process's directory, environment and limits,
// and checks what only the submitter's own rights can tell.
func addSurroundings(s *api.Submission, output string) error {
	// Unlike os.Getwd, the kernel never answers with a symbolic link.
	dir, err := unix.Getwd()
	if err != nil {
		return fmt.Errorf("the working directory is gone (%w); change to one that exists", err)
	}
	var stack unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_STACK, &stack); err != nil {
		return fmt.Errorf("the stack limit is unknown: %w", err)
	}
	umask := unix.Umask(0o077)
	unix.Umask(umask)
	s.WorkDir = dir
	s.Launch.Umask, s.Launch.StackLimit = uint32(umask), stack.Cur
	s.Launch.Env = asBytes(jobEnvironment(os.Environ(), dir))
	if output != "" {
		if s.Output, err = resolveOutput(output); err != nil {
			return err
		}
	}
	if err := s.Validate(); err != nil {
		return err
	}
	if len(s.Launch.Script) == 0 {
		if err := checkCommand(string(s.Launch.Args[0])); err != nil {
			return err
		}
	}
	return checkOutput(s.Output, dir)
}

func jobEnvironment(environ []string, workDir string) []string {
	var kept []string
	for _, variable := range environ {
		switch name, value, _ := strings.Cut(variable, "="); {
		case loginVariable.MatchString(name):
		case (name == "TMPDIR" || name == "TMP" || name == "TEMP" || name == "TEMPDIR") && goneInPod(value, workDir):
		case name == "PWD":
			kept = append(kept, "PWD="+workDir)
		default:
			kept = append(kept, variable)
		}
	}
	return kept
}

// goneInPod reports whether a pod may lack the temporary directory. Without it, programs use /tmp.
func goneInPod(dir, workDir string) bool {
	dir = filepath.Clean(dir)
	return filepath.IsAbs(dir) && dir != "/tmp" && dir != "/dev/shm" && !model.Beneath(dir, workDir)
}

func checkCommand(name string) error {
	_, err := exec.LookPath(name)
	switch {
	case err == nil || errors.Is(err, exec.ErrDot):
		return nil
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf(`you may not execute %s; run "chmod +x" on it, or leave out "--" if it is a script`, name)
	case strings.Contains(name, "/"):
		return fmt.Errorf("there is no program %s; check its path, or build it first", name)
	case strings.Contains(name, " "):
		return fmt.Errorf(`%q is not on your PATH; give the command as separate words, or a shell line after "-- sh -c"`, name)
	}
	return fmt.Errorf("%s is not on your PATH; install it, or write ./%[1]s for a program in this directory", name)
}

// resolveOutput gives the real path of the output file, since a pod may not see the links to it.
func resolveOutput(output string) (string, error) {
	path := output
	if !filepath.IsAbs(path) {
		dir, err := unix.Getwd()
		if err != nil {
			return "", err
		}
		// Joining would cancel a ".." against a name that may be a link.
		path = dir + "/" + path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, nil
	}
	if _, err := os.Readlink(path); err == nil {
		return "", fmt.Errorf("--output %s is a link that leads to no file; name a file", output)
	}
	dir, file := filepath.Split(path)
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", fmt.Errorf("the directory of --output %s cannot be used (%w); make it first, or name another", output, cause(err))
	}
	return filepath.Join(resolved, file), nil
}

func checkOutput(output, workDir string) error {
	dir := workDir
	if output != "" {
		info, err := os.Stat(output)
		switch {
		case output == os.DevNull:
			return nil
		case errors.Is(err, fs.ErrNotExist):
			dir = filepath.Dir(output)
		case err != nil:
			return fmt.Errorf("--output %s cannot be used (%w); name another file", output, cause(err))
		case !info.Mode().IsRegular():
			return fmt.Errorf("--output %s is not a regular file; name a file, or /dev/null", output)
		case unix.Access(output, unix.W_OK) != nil:
			return fmt.Errorf("you cannot write to --output %s; name another file", output)
		default:
			return nil
		}
	}
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("you cannot write the job's output in %s (%w); work in a directory of your own, or give --output a file in one", dir, err)
	}
	return nil
}
