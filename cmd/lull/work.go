package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"lull/api"
	"lull/batch"
	"lull/model"
)

// A work is the script or command of a job, with the name that follows from it.
type work struct {
	name    string
	launch  model.Launch
	ignored []string
}

func readWork(args []string, isCommand bool) (work, error) {
	if args[0] == "" {
		return work{}, errors.New("the script or command is an empty word; check the variable that should name it")
	}
	name := filepath.Base(args[0])
	name = strings.ToValidUTF8(name[:min(len(name), api.MaxNameBytes)], "?")
	if isCommand {
		return work{name: name, launch: model.Launch{Args: asBytes(args)}, ignored: []string{}}, nil
	}
	script, err := readScript(args[0])
	if err != nil {
		return work{}, fmt.Errorf("cannot read the script %s: %w", args[0], explainScript(args[0], err))
	}
	return work{name: name, launch: model.Launch{Script: script.Text, Args: asBytes(args[1:])}, ignored: script.Ignored}, nil
}

func readScript(path string) (batch.Script, error) {
	file, err := os.Open(path)
	if err != nil {
		return batch.Script{}, err
	}
	defer file.Close()
	return batch.Read(file)
}

// explainScript adds the remedy to an error that lacks one.
func explainScript(path string, err error) error {
	if errors.Is(err, batch.ErrBinary) {
		if !strings.Contains(path, "/") {
			path = "./" + path
		}
		return fmt.Errorf(`%w; run a program with "-- %s"`, err, path)
	}
	if _, ok := errors.AsType[*fs.PathError](err); !ok {
		return err
	}
	if _, lookErr := exec.LookPath(path); lookErr == nil {
		return fmt.Errorf(`%w; run a command with "-- %s"`, cause(err), path)
	}
	return fmt.Errorf("%w; give the path of a file that you can read", cause(err))
}

// cause strips the system call and the path from an error, for a message that names them better.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func asBytes(words []string) [][]byte {
	converted := make([][]byte, len(words))
	for i, word := range words {
		converted[i] = []byte(word)
	}
	return converted
}
