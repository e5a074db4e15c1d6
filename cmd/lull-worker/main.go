// Command lull-worker runs a farm's tasks, one after another, inside a pod.
//
// One thread starts and watches the tasks, and has all the state. Goroutines make the calls to the
// agent and take the tasks' waits, and post what they hear to that thread.
//
// CRIU must be able to save it, so it uses no pidfd, and the runtime may keep no cgroup file open.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"lull/api"
	"lull/model"
)

// The kernel gives the main thread the signals, and a child's end to the thread that started it.
// Either then cuts the loop's poll short.
func init() { runtime.LockOSThread() }

func main() {
	// With a processor to spare, the runtime wakes no thread when the loop blocks.
	runtime.GOMAXPROCS(2)
	switch err := work(); {
	case errors.Is(err, errCancelled):
		os.Exit(128 + int(syscall.SIGTERM))
	case err != nil:
		complain(err)
		_ = os.WriteFile(model.LastWordsPath, []byte(err.Error()), 0o600) // there is no such place outside a pod
		os.Exit(model.WorkerFailed)
	}
}

func complain(err error) { fmt.Fprintln(os.Stderr, "lull-worker:", err) }

func work() error {
	farm, farmErr := strconv.Atoi(os.Getenv("LULL_ARRAY_ID"))
	id, idErr := strconv.Atoi(os.Getenv("LULL_JOB_ID"))
	if farmErr != nil || idErr != nil {
		return errors.New(`the agent starts this program inside a farm; to run one, use "lull farm"`)
	}
	// Not LULL_SOCKET, which is the submitter's and means nothing in a pod.
	socket := api.SocketPath
	if len(os.Args) > 1 {
		socket = os.Args[1]
	}
	w, err := newWorker(api.NewClient(socket), model.JobID(farm), model.JobID(id))
	if err != nil {
		return fmt.Errorf("cannot start the worker: %w", err)
	}
	defer w.dropAll()
	return w.loop()
}
