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

	"lull/api"
)

// ResolveHere checks what only the submitter's own rights can tell, which the calling thread must have.
// It gives a real path, since a pod may not see the links to it, and with an obstacle the path as it was written.
func ResolveHere(q api.PathQuestion) (answer api.PathAnswer) {
	var err error
	switch q.Use {
	case api.AsDirectory:
		answer.Path, err = resolveDir(q.Path)
	case api.AsInput:
		answer.Path, err = resolveInput(q.Path)
	case api.AsOutput:
		answer.Path, err = resolveOutput(q.Path, q.WorkDir)
	case api.AsProgram:
		answer.Path, err = q.Path, checkProgram(q.Path, q.WorkDir)
	}
	if err != nil {
		answer.Obstacle = err.Error()
	}
	return answer
}

func resolveDir(dir string) (string, error) {
	resolved, err := filepath.EvalSymlinks(dir + "/.")
	if err != nil {
		return filepath.Clean(dir), fmt.Errorf("the job cannot start in %s (%w); make that directory first, or name another", dir, Cause(err))
	}
	return resolved, nil
}

func resolveInput(path string) (string, error) {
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
	case access(path, unix.W_OK) != nil:
		return fmt.Errorf("you cannot write to the output file %s; name another", path)
	}
	return nil
}

func checkWritable(dir string) error {
	if err := access(dir, unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("you cannot write the job's output in %s (%w); work in a directory of your own, or give --output a file in one", dir, err)
	}
	return nil
}

// access goes by the thread's rights to files. Plain access(2) would go by the agent's own.
func access(path string, mode uint32) error {
	return unix.Faccessat(unix.AT_FDCWD, path, mode, unix.AT_EACCESS)
}

func checkProgram(name, dir string) error {
	path := name
	if strings.Contains(name, "/") {
		path = under(dir, name)
	}
	switch _, err := exec.LookPath(path); {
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
