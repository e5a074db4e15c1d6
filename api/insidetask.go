package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"

	"lull/model"
	"lull/model/clock"
)

// WorkerSocketVariable names, in a task's environment, the socket on which its worker takes waits.
// The worker sends a line end, the caller a model.Wait, and the worker in time a model.Resumption.
const WorkerSocketVariable = "LULL_WORKER_SOCKET"

// A RunningTask is the task of a farm that this process is a part of.
type RunningTask struct {
	Farm, Worker model.JobID
	ID           int
	socket       string
}

// InsideTask reads the environment, and reports false outside a farm's task.
func InsideTask() (RunningTask, bool) {
	farm, farmErr := strconv.Atoi(os.Getenv("LULL_JOB_ID"))
	worker, workerErr := strconv.Atoi(os.Getenv("LULL_WORKER_ID"))
	id, idErr := strconv.Atoi(os.Getenv("LULL_TASK_ID"))
	task := RunningTask{Farm: model.JobID(farm), Worker: model.JobID(worker), ID: id, socket: os.Getenv(WorkerSocketVariable)}
	return task, errors.Join(farmErr, workerErr, idErr) == nil && task.socket != ""
}

// Add gives the farm more tasks, as this one's children. It rides out an outage, until ctx ends.
func (t RunningTask) Add(ctx context.Context, c *Client, tasks ...model.TaskSpec) (model.Added, error) {
	addition := model.Addition{Key: NewKey(), Parent: t.ID, Worker: t.Worker, Tasks: tasks}
	for outage := error(nil); ; {
		added, err := c.AddTasks(ctx, t.Farm, addition)
		if err != nil && ctx.Err() != nil {
			return added, cmp.Or(outage, err)
		} else if !Temporary(err) {
			return added, err
		}
		outage = err
		clock.Sleep(ctx, persistPause)
	}
}

// Wait gives the task's core to others until the given tasks have ended, or with none all that this
// one has added. The task's time limit stands still meanwhile.
func (t RunningTask) Wait(ctx context.Context, tasks ...int) (model.Resumption, error) {
	resumption, err := t.askToWait(ctx, tasks)
	switch {
	case err != nil && ctx.Err() != nil:
		return resumption, ctx.Err()
	case err != nil:
		return resumption, fmt.Errorf("cannot wait, since the task's worker does not answer: %w", err)
	case resumption.Refusal != "":
		return resumption, &Error{Status: http.StatusBadRequest, Message: "cannot wait: " + resumption.Refusal}
	}
	return resumption, nil
}

func (t RunningTask) askToWait(ctx context.Context, tasks []int) (resumption model.Resumption, err error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", t.socket)
	if err != nil {
		return resumption, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	// CRIU drops what was sent on a connection that has yet to be accepted.
	if _, err := io.ReadFull(conn, make([]byte, 1)); err != nil {
		return resumption, err
	}
	if err := json.NewEncoder(conn).Encode(model.Wait{Task: t.ID, For: tasks}); err != nil {
		return resumption, err
	}
	err = json.NewDecoder(conn).Decode(&resumption)
	return resumption, err
}
