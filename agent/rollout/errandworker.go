package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"lull/model"
)

// maxOutputFile keeps a runaway command from filling a desktop's disk.
const maxOutputFile = 256 << 20

func serveErrand(dir string) error {
	// At a shutdown the command gets the signal too, and its end is still to be noted.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)
	var errand model.Errand
	if err := json.NewDecoder(os.Stdin).Decode(&errand); err != nil {
		return err
	}
	output, err := os.OpenFile(filepath.Join(dir, outputFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	return writeJSON(filepath.Join(dir, resultFile), perform(errand, output))
}

func perform(errand model.Errand, output *os.File) model.ErrandResult {
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	defer time.AfterFunc(errand.Limit, func() { stop(fmt.Errorf("it was killed after %s; give a longer --time", errand.Limit)) }).Stop()
	go func() {
		for await(ctx, nil, errandPause) {
			if info, err := output.Stat(); err == nil && info.Size() > maxOutputFile {
				stop(fmt.Errorf("it was killed for writing over %s; send its output to a file", model.FormatSize(maxOutputFile)))
			}
		}
	}()
	// The shell only finds the program, and says so if there is none.
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `exec "$@"`, "lull each"}, errand.Args...)...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = output, output, &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	result := model.ErrandResult{State: model.ErrandDone, Ended: time.Now()}
	if code := cmd.ProcessState.ExitCode(); code >= 0 {
		result.ExitCode = &code
	} else if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		result.State, result.Reason = model.ErrandFailed, err.Error()
	}
	return result
}
