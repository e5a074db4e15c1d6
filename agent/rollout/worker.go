package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"lull/converge/resource"
	"lull/model"
)

// The agent sends its worker an assignment, and then an answer to each question. Closing the
// worker's input asks it to yield, so it does that too if the agent dies.

// The arguments with which the agent's own program is a worker.
const convergeWorker, errandWorker = "converge-worker", "each-worker"

type assignment struct {
	Archive string
	Host    model.Host
	DryRun  bool
}

// A message is a question of the gate, or else the report.
type message struct {
	Begin, Clear bool
	Group        string
	Disruptive   bool
	Replaces     []string
	Report       *report
}

type report struct {
	model.Preview
	Group string
}

// Work does a worker's job, if args say that this process is one.
func Work(args []string) (isWorker bool, err error) {
	switch {
	case len(args) == 1 && args[0] == convergeWorker:
		return true, serveAssignment()
	case len(args) == 2 && args[0] == errandWorker:
		return true, serveErrand(args[1])
	}
	return false, nil
}

func workerCommand(description string, args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	argv := resource.InScope(description, append([]string{self}, args...)...)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Dir, cmd.Stderr, cmd.SysProcAttr = resource.Environment(), "/", os.Stderr, &syscall.SysProcAttr{Setsid: true}
	return cmd, err
}

// work has a worker make a run, which yields when wanted ends. If ctx ends, the worker is left to
// finish alone. A dry run needs no gate.
func work(ctx, wanted context.Context, job assignment, g *gate) (result report) {
	result, err := converse(ctx, wanted, job, g)
	if result.Host = job.Host.Name; err != nil {
		result.Problem = fmt.Sprintf(`the run broke off: %v; see "journalctl -u lull"`, err)
	}
	return result
}

func converse(ctx, wanted context.Context, job assignment, g *gate) (report, error) {
	cmd, err := workerCommand("Lull is converging roles", convergeWorker)
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err = errors.Join(err, inputErr, outputErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return report{}, err
	}
	defer func() {
		input.Close()
		go cmd.Wait() //nolint:errcheck // its report, or the lack of one, says it all
	}()
	defer context.AfterFunc(ctx, func() { output.Close() })()
	answers, messages := json.NewEncoder(input), json.NewDecoder(output)
	_ = answers.Encode(job) // a worker that has gone shows below
	defer context.AfterFunc(wanted, func() { input.Close() })()
	for {
		var m message
		switch err := messages.Decode(&m); {
		case err != nil:
			return report{}, err
		case m.Begin:
			_ = answers.Encode(g.begin(m.Group))
		case m.Clear:
			_ = answers.Encode(g.clear(m.Disruptive, m.Replaces))
		default:
			return *m.Report, nil
		}
	}
}
