package podinit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// Exit statuses as a shell gives them.
const (
	statusCannotRun = 126
	statusNotFound  = 127
)

// runInit returns only on failure. The agent ends a pod, once it has read the exit status.
func runInit() error {
	// Every signal is caught rather than ignored, because children would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1))
	start := make(chan os.Signal, 1)
	signal.Notify(start, StartSignal)
	children := reapChildren()

	ready := os.NewFile(readyFD, "ready")
	config, listener, err := prepare()
	if err != nil {
		fmt.Fprint(ready, err)
		return err
	}
	if err := ready.Close(); err != nil {
		return err
	}
	go serveRsh(listener, config, children)

	<-start
	if len(config.Command) > 0 {
		if err := recordExit(runCommand(config, children)); err != nil {
			return err
		}
	}
	select {}
}

func readConfig() (Config, error) {
	var config Config
	text, err := os.ReadFile(ConfigPath)
	if err != nil {
		return config, err
	}
	err = json.Unmarshal(text, &config)
	return config, err
}

func prepare() (Config, net.Listener, error) {
	config, err := readConfig()
	if err != nil {
		return config, nil, err
	}
	if err := os.Chdir(config.Dir); err != nil {
		return config, nil, err
	}
	syscall.Umask(int(config.Umask))
	var stack syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_STACK, &stack); err != nil {
		return config, nil, err
	}
	stack.Cur = min(config.StackLimit, stack.Max)
	if err := syscall.Setrlimit(syscall.RLIMIT_STACK, &stack); err != nil {
		return config, nil, err
	}
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp4", ":"+rshPort)
	return config, listener, err
}

func runCommand(config Config, children *reaper) Exit {
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !config.Append {
		flags |= os.O_TRUNC
	}
	output, err := os.OpenFile(config.Output, flags, 0o666)
	if err != nil {
		return Exit{Status: statusCannotRun, Problem: fmt.Sprintf("cannot write the output: %v", err)}
	}
	args := asStrings(config.Command)
	path, err := lookPath(args[0], config.Env)
	var ended <-chan int
	if err == nil {
		ended, err = children.start(path, args, asStrings(config.Env), config.Dir, os.Stdin, output, output)
	}
	if err != nil {
		defer output.Close()
		exit := explainStartFailure(args[0], path, err)
		fmt.Fprintln(output, "lull:", exit.Problem)
		return exit
	}
	output.Close()
	return Exit{Status: <-ended}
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
	const visible = "a job sees only /usr, /etc, /opt, the shared directories, its owner's home and its working directory"
	switch {
	case path != "" && errors.Is(err, os.ErrNotExist):
		return Exit{statusNotFound, fmt.Sprintf("cannot run %s: its interpreter is missing; check its #! line", name)}
	case errors.Is(err, os.ErrNotExist), errors.Is(err, exec.ErrNotFound):
		return Exit{statusNotFound, fmt.Sprintf("cannot run %s: it was not found; %s", name, visible)}
	}
	return Exit{statusCannotRun, fmt.Sprintf("cannot run %s: %v", name, err)}
}

// recordExit renames the file into place, so that the agent never reads half of it.
func recordExit(exit Exit) error {
	text, err := json.Marshal(exit)
	if err != nil {
		return err
	}
	if err := os.WriteFile(ExitPath+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(ExitPath+".new", ExitPath)
}
