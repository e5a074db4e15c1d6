// Command lull-compat is qsub, qstat and their family. It goes by the name that it is called under,
// and answers as Torque, PBS Pro or Grid Engine would.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/dialect"
)

// version is set by the linker.
var version = "unreleased"

// server is the name of the one server, and of the queue of a job that names none.
const server = dialect.Server

// A program is one run of a command.
type program struct {
	agent  *api.Client
	stdin  io.Reader
	stdout *bufio.Writer
	stderr io.Writer
	getenv func(string) string
	// user is the caller's name, and siteFile holds the site's flavour.
	user, siteFile string
	// patience is how long a question is repeated while the agent or Consul is away.
	patience time.Duration

	name    string
	flavour model.Dialect
	// status is the one to exit with. A command goes on to its next operand after a failure.
	status int
	// listed and fetched remember the agent's answers, so that all of a command's output agrees.
	listed  []api.Job
	fetched map[model.JobID]api.Job
	// tasks has the listed ones of each array.
	tasks map[model.JobID][]api.Job
}

type command struct {
	run   func(*program, context.Context, []string) error
	usage string
}

func commands() map[string]command {
	return map[string]command{
		"qsub":     {(*program).qsub, qsubUsage},
		"qstat":    {(*program).qstat, qstatUsage},
		"qdel":     {(*program).qdel, qdelUsage},
		"qhold":    {(*program).qhold, qholdUsage},
		"qrls":     {(*program).qrls, qrlsUsage},
		"qsig":     {(*program).qsig, qsigUsage},
		"qalter":   {(*program).qalter, qalterUsage},
		"pbsnodes": {(*program).pbsnodes, pbsnodesUsage},
		"qhost":    {(*program).qhost, qhostUsage},
	}
}

func main() {
	p := &program{
		agent: api.FromEnvironment(),
		stdin: os.Stdin, stdout: bufio.NewWriter(os.Stdout), stderr: os.Stderr,
		getenv: os.Getenv, siteFile: "/etc/lull/compat", patience: 5 * time.Second,
	}
	// Unlike os/user in a static program, id knows the accounts in LDAP. One with no name has no jobs.
	name, _ := exec.Command("/usr/bin/id", "-un").Output()
	p.user = strings.TrimSpace(string(name))
	os.Exit(p.execute(context.Background(), os.Args))
}

// execute runs one command line and returns its exit status.
func (p *program) execute(ctx context.Context, argv []string) int {
	if filepath.Base(argv[0]) == "lull-compat" && len(argv) > 1 && !strings.HasPrefix(argv[1], "-") {
		argv = argv[1:]
	}
	p.name, p.fetched = filepath.Base(argv[0]), map[model.JobID]api.Job{}
	switch command, known := commands()[p.name]; {
	case slices.Equal(argv[1:], []string{"--version"}):
		p.printf("lull-compat %s\n", version)
	case !known:
		p.fail(usageErrorf("there is no such command; call this program as one of %s", strings.Join(slices.Sorted(maps.Keys(commands())), ", ")))
	case len(argv) == 2 && (argv[1] == "--help" || argv[1] == "-help"):
		p.printf("%s\n", command.usage)
	case p.agent.Remote():
		// The token's user may have another name than the account on this machine.
		account, err := ask(p, func() (api.Account, error) { return p.agent.Account(ctx) })
		if p.user = account.User; err == nil {
			err = command.run(p, ctx, argv[1:])
		}
		p.fail(err)
	default:
		p.fail(command.run(p, ctx, argv[1:]))
	}
	p.fail(p.stdout.Flush())
	return p.status
}

// printf leaves errors to the last flush.
func (p *program) printf(format string, args ...any) { _, _ = fmt.Fprintf(p.stdout, format, args...) }

// tell writes one line on standard error.
func (p *program) tell(format string, args ...any) {
	_ = p.stdout.Flush()
	_, _ = fmt.Fprintln(p.stderr, model.Printable(fmt.Sprintf(format, args...)))
}

// fail reports an error, if there is one.
func (p *program) fail(err error) {
	if err == nil {
		return
	}
	p.status = 1
	if failure, ok := errors.AsType[statusError](err); ok {
		p.status = failure.status
	} else if api.Temporary(err) {
		// Cylc tells an outage from the end of its jobs by these words.
		err = fmt.Errorf("cannot connect to server %s: %w", server, err)
	}
	p.tell("%s: %v", p.name, err)
}

// A statusError has the exit status that scripts know it by.
type statusError struct {
	error
	status int
}

func usageErrorf(format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), 2}
}
