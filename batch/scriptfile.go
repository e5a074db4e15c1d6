package batch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
)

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
