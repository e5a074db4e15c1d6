package podinit

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"lull/migrate/podinit/step"
)

const (
	// killWait is the time from SIGTERM to SIGKILL when a step is ended.
	killWait = 10 * time.Second
	// statusNoProgram is Slurm's for a task that could not be started.
	statusNoProgram = 2
)

// A launch is a step that is being run.
type launch struct {
	step.Step
	name   string
	config Config
	runIn  runner
	// base has the caller's surroundings, and own its streams.
	base    request
	own     attachment
	signals chan os.Signal
	tasks   []step.Task
}

// launcher gives the tool that runs the steps which read describes.
func launcher(name string, read func(step.Caller, []string) (step.Step, error)) func(Config, []string) (int, error) {
	return func(config Config, args []string) (int, error) {
		s, err := read(step.Caller{Job: config.Job, Env: os.Environ(), ReadFile: os.ReadFile}, args)
		if err != nil {
			return 0, err
		}
		if s.Say != "" {
			_, err := fmt.Println(s.Say)
			return 0, err
		}
		l := launch{Step: s, name: name, config: config, runIn: config.runIn, own: attachment{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}}
		return l.run(coreLocksPath)
	}
}

func (l *launch) tell(line string) {
	if line != "" {
		fmt.Fprintf(l.own.stderr, "%s: %s\n", l.name, line)
	}
}

func (l *launch) podOf(task step.Task) string { return l.config.Job.Pods[task.Pod].Name }

func (l *launch) inDir(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.base.Dir, path)
}

// run gives the highest exit status of the tasks.
func (l *launch) run(coreLocksPath string) (status int, err error) {
	for _, note := range l.Notes {
		l.tell(note)
	}
	if l.base, err = describeCaller(""); err != nil {
		return 0, err
	}
	l.base.Dir, l.base.Tied = l.inDir(l.Dir), !l.Detached
	if _, err := os.Stat(l.base.Dir + "/."); err != nil {
		return 0, fmt.Errorf("cannot enter the tasks' directory: %w", err)
	}
	if l.Numbered {
		file, err := os.OpenFile(coreLocksPath, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return 0, err
		}
		defer file.Close()
		if l.tasks, err = (coreLocks{file}).admit(l.Step, l.config.Job.Cores()); err != nil {
			return 0, err
		}
	} else {
		l.tasks = l.Place(0, nil)
	}
	streams, err := l.openStreams()
	if err != nil {
		return 0, err
	}
	var mpis []wireUp
	if l.MPI {
		mpis = installedWireUps(len(l.tasks))
	}
	seats, launchers := make([][]seat, len(mpis)), make([]<-chan int, len(mpis))
	var seating errgroup.Group
	for i, mpi := range mpis {
		seating.Go(func() (err error) {
			seats[i], launchers[i], err = l.seatTasks(mpi)
			return err
		})
	}
	if err := seating.Wait(); err != nil {
		return 0, err
	}
	l.signals = make(chan os.Signal, 1)
	signal.Notify(l.signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
	defer signal.Stop(l.signals)
	return l.supervise(streams, seats, launchers), nil
}

// An event is the start of a task, if it has a pid, or else its end.
type event struct{ rank, pid, status int }

// runTask sends the task's events.
func (l *launch) runTask(rank int, streams taskStreams, seats [][]seat, events chan<- event) {
	task, req, env := l.tasks[rank], l.base, l.Env
	for _, mpi := range seats {
		env = joinEnv(env, mpi[rank].env)
		if !mpi[rank].lingers {
			defer mpi[rank].Close()
		}
	}
	req.Env = asBytes(joinEnv(env, task.Env))
	// The program is looked for in the pod, on the caller's PATH even if that is not exported.
	script := fmt.Sprintf(`set -- %s; set -- "$(PATH=%s:. type -P -- "$1")" "${@:2}"; [ -x "$1" ] || { echo %s >&2; exit %d; }; `,
		quote(task.Command...), quote(os.Getenv("PATH")), quote(fmt.Sprintf("%s: cannot run %s: there is no such program in %s", l.name, task.Command[0], l.podOf(task))), statusNoProgram)
	if req.Command = []byte(script + `exec "$@"`); l.Detached {
		req.Command = fmt.Appendf(nil, `%s"$@" >>%s 2>>%s &`, script, quote(l.config.Output), quote(cmp.Or(l.config.ErrorOutput, l.config.Output)))
	}
	status, err := l.runIn(l.podOf(task), req, attachment{streams.stdin, streams.stdout, streams.stderr, func(pid int) { events <- event{rank: rank, pid: pid} }})
	if err := cmp.Or(err, streams.stdout.flush(), streams.stderr.flush()); err != nil {
		l.tell(fmt.Sprintf("task %d: %v", rank, err))
		status = max(status, 1)
	}
	events <- event{rank: rank, status: status}
}

// supervise runs the tasks, and returns when they and the MPIs' launchers have ended.
func (l *launch) supervise(streams []taskStreams, seats [][]seat, launchers []<-chan int) (status int) {
	events, aborts := make(chan event), make(chan int, len(launchers))
	var launching sync.WaitGroup
	defer launching.Wait()
	for _, s := range slices.Concat(seats...) {
		defer s.Close()
	}
	for _, ended := range launchers {
		launching.Go(func() {
			if status := <-ended; status != 0 {
				aborts <- status
			}
		})
	}
	var kill, grace, limit <-chan time.Time
	if l.TimeLimit > 0 {
		limit = time.After(l.TimeLimit)
	}
	pids := map[int]int{}
	send := func(sig syscall.Signal) {
		for rank, pid := range pids {
			l.signalTask(rank, pid, sig)
		}
	}
	end := func(why string) {
		if kill == nil {
			l.tell("ending the tasks, since " + why)
			send(syscall.SIGTERM)
			kill = time.After(killWait)
		}
	}
	for started, ended := 0, 0; ; {
		for ; started < len(l.tasks) && kill == nil && (!l.InTurn || started == ended); started++ {
			go l.runTask(started, streams[started], seats, events)
		}
		if ended == started {
			return status
		}
		select {
		case e := <-events:
			if e.pid != 0 {
				if pids[e.rank] = e.pid; kill != nil {
					l.signalTask(e.rank, e.pid, syscall.SIGTERM)
				}
				continue
			}
			delete(pids, e.rank)
			l.tell(l.Report(e.rank, e.status))
			if ended, status = ended+1, max(status, e.status); e.status != 0 && l.KillOnFailure && ended < started {
				end("one has failed")
			}
			if ended == 1 && l.Grace > 0 {
				grace = time.After(l.Grace)
			}
		case failure := <-aborts:
			status = max(status, min(failure, 1))
			end("an MPI rank has aborted, or ended without MPI_Finalize")
		case sig := <-l.signals:
			if sig == syscall.SIGUSR1 || sig == syscall.SIGUSR2 {
				send(sig.(syscall.Signal))
			} else {
				end("this program got the signal " + sig.String())
			}
		case <-grace:
			end("the wait after the first has run out")
		case <-limit:
			end("the step's time is up")
		case <-kill:
			send(syscall.SIGKILL)
		}
	}
}

// signalTask uses a connection of its own, because the task's may be stuck behind unread input.
func (l *launch) signalTask(rank, pid int, sig syscall.Signal) {
	// A task's children are left to it, unless the step is ending.
	if sig == syscall.SIGTERM || sig == syscall.SIGKILL {
		pid = -pid
	}
	req := request{Command: fmt.Appendf(nil, "kill -%d -- %d", sig, pid)}
	_, _ = l.runIn(l.podOf(l.tasks[rank]), req, attachment{stdin: strings.NewReader(""), stdout: io.Discard, stderr: io.Discard}) // it may have ended
}

// joinEnv joins two environments. Of the variables of one name, it keeps the last.
func joinEnv(under, over []string) (env []string) {
	seen := map[string]bool{}
	for _, variable := range slices.Backward(slices.Concat(under, over)) {
		if name, _, _ := strings.Cut(variable, "="); !seen[name] {
			env, seen[name] = append(env, variable), true
		}
	}
	return env
}

// quote writes words for a shell.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
