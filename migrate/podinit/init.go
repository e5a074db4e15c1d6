package podinit

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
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
	if err := makeTempDir(config); err != nil {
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
	listener, err := listen(rshPort)
	return config, listener, err
}

func makeTempDir(config Config) error {
	if config.TempDir == "" {
		return nil
	}
	err := os.MkdirAll(config.TempDir, 0o700)
	for name, content := range config.TempFiles {
		err = errors.Join(err, os.WriteFile(filepath.Join(config.TempDir, name), content, 0o600))
	}
	return err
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
