package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"syscall"

	"lull/api"
	"lull/batch"
	"lull/model"
	"lull/model/clock"
)

// printFarmTask prints the output of a task's recorded run, and may wait until it has one.
func (c *cli) printFarmTask(ctx context.Context, farm api.Job, task int, wait bool) error {
	output, err := c.agent.TaskOutput(ctx, farm.ID, task)
	for wait && (refusedWith(err, http.StatusConflict) || api.Temporary(err)) {
		if api.Temporary(err) {
			_ = c.rideOut(farm.ID, err) // It may pass.
		}
		clock.Sleep(ctx, watchPause)
		output, err = c.agent.TaskOutput(ctx, farm.ID, task)
	}
	switch {
	case err != nil:
		return err
	case output.File == "":
		_, err = c.stdout.Write(output.Text)
		return err
	case c.agent.Remote():
		_, err = c.agent.CopyOutput(ctx, c.stdout, farm.ID, api.OutputQuery{Task: task})
		return err
	}
	if err := copyStretch(c.stdout, output); err != nil {
		where := output.File
		if farm.OnlyHost != "" {
			where += " on " + farm.OnlyHost
		}
		return fmt.Errorf("cannot show the output of task %d, which is large and so in %s: %w", task, where, batch.Cause(err))
	}
	return nil
}

func refusedWith(err error, status int) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Status == status
}

// copyStretch reads the file with the caller's own rights.
func copyStretch(w io.Writer, output model.TaskOutput) error {
	file, err := os.OpenFile(output.File, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	copied, err := io.Copy(w, io.NewSectionReader(file, output.Offset, output.Length))
	if err == nil && copied < output.Length {
		err = errors.New("that file has since been cut short")
	}
	return err
}
