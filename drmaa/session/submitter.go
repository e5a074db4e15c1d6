package session

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"lull/api"
	"lull/batch"
)

var umaskLine = regexp.MustCompile(`(?m)^Umask:\s*([0-7]+)$`)

// thisProcess describes the caller on a member. batch.Here would change its umask for a moment, under its
// other threads, and start a child that its SIGCHLD handler would see.
func thisProcess(env map[string]string) (from batch.Submitter, err error) {
	from = batch.Submitter{Env: env, Home: env["HOME"], Now: time.Now()}
	if from.Dir, err = unix.Getwd(); err != nil {
		return from, Denied.Errorf("the working directory is gone (%w); change to one that exists", err)
	}
	if from.Home == "" {
		if account, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
			from.Home = account.HomeDir
		}
	}
	var stack unix.Rlimit
	status, err := os.ReadFile("/proc/self/status")
	match := umaskLine.FindSubmatch(status)
	if err = cmp.Or(err, unix.Getrlimit(unix.RLIMIT_STACK, &stack)); err != nil || match == nil {
		return from, Denied.Errorf("the umask or the stack limit is unknown (%v); mount /proc", err)
	}
	umask, err := strconv.ParseUint(string(match[1]), 8, 32)
	from.Umask, from.StackLimit = uint32(umask), stack.Cur
	// These tell of the job that this process is in, if any.
	for _, name := range []string{"LULL_JOB_ID", "LULL_ARRAY_ID", "LULL_TASK_ID"} {
		delete(from.Env, name)
	}
	return from, err
}

// loginAt describes a caller outside the cluster. It asks once about a path that the jobs of a bulk share.
func loginAt(ctx context.Context, client *api.Client) (batch.Submitter, error) {
	from, err := batch.SubmitterFor(ctx, client)
	resolve, answers := from.Resolve, map[api.PathQuestion]api.PathAnswer{}
	from.Resolve = func(question api.PathQuestion) (answer api.PathAnswer, err error) {
		answer, known := answers[question]
		if !known {
			if answer, err = resolve(question); err == nil {
				answers[question] = answer
			}
		}
		return answer, err
	}
	return from, err
}
