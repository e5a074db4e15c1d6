package batch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"lull/model"
)

// The functions here check what only the submitter's own rights can tell. They give real paths,
// since a pod may not see the links to them, and with an error the path as it was written.

func resolveDir(dir string) (string, error) {
	resolved, err := filepath.EvalSymlinks(dir + "/.")
	if err != nil {
		return filepath.Clean(dir), fmt.Errorf("the job cannot start in %s (%w); make that directory first, or name another", dir, Cause(err))
	}
	return resolved, nil
}

func resolveInput(path string) (string, error) {
	if path == "" || path == os.DevNull {
		return "", nil
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, nil
	}
	// An earlier job may have yet to write it.
	dir, file := filepath.Split(path)
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return filepath.Clean(path), fmt.Errorf("the directory of the input file %s cannot be used (%w); check its path", path, Cause(err))
	}
	return filepath.Join(resolved, file), nil
}

// resolveOutput takes a path that may have marks. An empty one is the default file in workDir.
func resolveOutput(path, workDir string) (string, error) {
	if path == "" {
		return "", checkWritable(workDir)
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, checkOutputFile(resolved)
	}
	if _, err := os.Readlink(path); err == nil {
		return filepath.Clean(path), fmt.Errorf("the output file %s is a link that leads to no file; name a file", path)
	}
	fixed, _, _ := strings.Cut(path, mark)
	dir, _ := filepath.Split(fixed)
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return filepath.Clean(path), fmt.Errorf("the directory of the output file %s cannot be used (%w); make it first, or name another", shown(path), Cause(err))
	}
	rest := path[len(dir):]
	if strings.Contains(rest, "/") {
		// Each task has a directory of its own, which its owner may have yet to make.
		return filepath.Join(resolved, rest), nil
	}
	if path = filepath.Join(resolved, rest); !strings.Contains(rest, mark) {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return path, checkOutputFile(path)
		}
	}
	return path, checkWritable(resolved)
}

func checkOutputFile(path string) error {
	switch info, err := os.Stat(path); {
	case path == os.DevNull:
	case err != nil:
		return fmt.Errorf("the output file %s cannot be used (%w); name another", path, Cause(err))
	case !info.Mode().IsRegular():
		return fmt.Errorf("the output file %s is not a regular file; name a file, or /dev/null", path)
	case unix.Access(path, unix.W_OK) != nil:
		return fmt.Errorf("you cannot write to the output file %s; name another", path)
	}
	return nil
}

func checkWritable(dir string) error {
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("you cannot write the job's output in %s (%w); work in a directory of your own, or give --output a file in one", dir, err)
	}
	return nil
}

func checkCommand(name string) error {
	_, err := exec.LookPath(name)
	switch {
	case err == nil || errors.Is(err, exec.ErrDot):
		return nil
	case name == "srun" || name == "pbsdsh" || name == "blaunch" || name == model.WorkerPath: // Every pod has these.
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

// readFile reads a script. asCommand is what comes before a program on this command line.
func readFile(path, asCommand string) (Script, error) {
	file, err := os.Open(path)
	var script Script
	if err == nil {
		defer file.Close()
		script, err = Read(file)
	}
	if err != nil {
		return script, fmt.Errorf("cannot read the script %s: %w", path, explainScript(path, asCommand, err))
	}
	return script, nil
}

// explainScript adds the remedy to an error that lacks one.
func explainScript(path, asCommand string, err error) error {
	if errors.Is(err, ErrBinary) {
		if !strings.Contains(path, "/") {
			path = "./" + path
		}
		return fmt.Errorf(`%w; run a program with "%s %s"`, err, asCommand, path)
	}
	if _, ok := errors.AsType[*fs.PathError](err); !ok {
		return err
	}
	if _, lookErr := exec.LookPath(path); lookErr == nil {
		return fmt.Errorf(`%w; run a command with "%s %s"`, Cause(err), asCommand, path)
	}
	return fmt.Errorf("%w; give the path of a file that you can read", Cause(err))
}

// Cause strips the system call and the path from an error, for a message that names them better.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
