package resource

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// LockLimit is the usual wait for apt's lock.
	LockLimit = 10 * time.Minute
	lockPause = 200 * time.Millisecond
	// aptLimit ends the wait for apt, and never apt itself.
	aptLimit = 3 * time.Hour
)

// ErrLocked means that the wait for another user of apt has run out.
var ErrLocked = errors.New("cannot get apt's lock")

// literalNames keeps apt from reading an unknown name as a regular expression.
const literalNames = "-oAPT::Cmd::Pattern-Only=true"

func aptGet(args ...string) []string {
	return append([]string{
		"apt-get", "--quiet", "--yes", literalNames, fmt.Sprint("-oDPkg::Lock::Timeout=", LockLimit.Seconds()),
		"-oDPkg::Use-Pty=0", "-oDPkg::Options::=--force-confdef", "-oDPkg::Options::=--force-confold",
	}, args...)
}

// awaitApt waits until no one holds apt's or dpkg's locks. apt itself waits only for some of them.
// The limit is for the whole run.
func (h *Host) awaitApt(ctx context.Context) error {
	for ; ; h.awaitedApt += lockPause {
		holder := aptLockHolder()
		if holder == "" {
			return nil
		}
		if h.awaitedApt >= h.AptPatience {
			return fmt.Errorf("%w: %s has held it for %s; let it finish, or end it", ErrLocked, holder, h.awaitedApt)
		}
		select {
		case <-time.After(lockPause):
		case <-h.Yield:
			return ErrYielded
		case <-ctx.Done():
			return ErrYielded
		}
	}
}

func aptLockHolder() string {
	for _, path := range []string{dpkgDir + "/lock-frontend", dpkgDir + "/lock", "/var/lib/apt/lists/lock", "/var/cache/apt/archives/lock"} {
		file, err := os.Open(path)
		if err != nil {
			continue // apt says so if that matters
		}
		lock := unix.Flock_t{Type: unix.F_WRLCK}
		err = unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock)
		if file.Close(); err == nil && lock.Type != unix.F_UNLCK {
			name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", lock.Pid)) // the id will do without it
			return fmt.Sprintf("process %d (%s)", lock.Pid, strings.TrimSpace(string(name)))
		}
	}
	return ""
}

// changePackages runs apt or dpkg so that nothing that ends this process ends it too: in its own
// session and scope, and writing to a file.
func (h *Host) changePackages(ctx context.Context, argv ...string) (string, error) {
	if err := h.awaitApt(ctx); err != nil {
		return "", err
	}
	log, err := os.OpenFile(filepath.Join(h.StateDir, "apt.log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", err
	}
	defer log.Close()
	name := argv[0]
	if hasSystemd() && os.Geteuid() == 0 {
		argv = InScope("Lull is changing packages", argv...)
	}
	cmd := exec.Command("/usr/bin/env", argv...)
	cmd.Env = append(Environment(), "APT_LISTCHANGES_FRONTEND=none", "APT_LISTBUGS_FRONTEND=none", "NEEDRESTART_SUSPEND=1", "UCF_FORCE_CONFFOLD=1")
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = "/", log, log, &syscall.SysProcAttr{Setsid: true}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	select {
	case err = <-ended:
	case <-time.After(aptLimit):
		err = fmt.Errorf("it is still running after %s", aptLimit)
	}
	h.Forget()
	output, readErr := os.ReadFile(log.Name())
	if err != nil {
		return string(output), withOutput(fmt.Errorf("%s failed (%w)", name, err), string(output))
	}
	return string(output), readErr
}

// InScope has a command run in a systemd scope of its own. There it outlives the unit that starts
// it, and as a sibling of user.slice it gives way to whoever sits down meanwhile.
func InScope(description string, argv ...string) []string {
	return slices.Concat([]string{
		"systemd-run", "--scope", "--quiet", "--collect", "--slice=-.slice", "--property=CPUWeight=5", "--property=IOWeight=5",
		"--description=" + description, "--",
	}, argv)
}

// An aptUpdate is the outcome of "apt-get update".
type aptUpdate struct {
	// failures has apt's complaints about the sources that it could not read.
	failures []string
}

var updateFailure = regexp.MustCompile(`(?m)^(?:E: |W: (?:Failed to fetch|GPG error|OpenPGP|An error occurred)).*`)

// updateLists updates apt's lists once in a run. A source that fails is a warning, and becomes
// an error only for a package that needs it.
func (h *Host) updateLists(ctx context.Context) error {
	if h.lists != nil || h.DryRun {
		return nil
	}
	output, err := h.changePackages(ctx, aptGet("update")...)
	for tries := 1; tries < 5 && err != nil && strings.Contains(output, "Could not get lock"); tries++ {
		output, err = h.changePackages(ctx, aptGet("update")...)
	}
	failures := slices.DeleteFunc(updateFailure.FindAllString(output, -1), func(line string) bool { return strings.Contains(line, "Some index files") })
	if err != nil && (exitCode(err) < 0 || len(failures) == 0 || errors.Is(err, ErrYielded)) {
		return err
	}
	for i, line := range failures {
		failures[i] = line[len("E: "):]
		h.warn("apt-get update: %s", failures[i])
	}
	h.lists = &aptUpdate{failures}
	return nil
}

// firstFailure gives apt's first complaint, if it has any.
func (u *aptUpdate) firstFailure() string {
	if u == nil || len(u.failures) == 0 {
		return ""
	}
	return u.failures[0]
}

// failureOf gives apt's complaint about one of the repositories, if it has any.
func (u *aptUpdate) failureOf(uris []string) string {
	if u == nil {
		return ""
	}
	for _, failure := range u.failures {
		if slices.ContainsFunc(uris, func(uri string) bool { return strings.Contains(failure, uri) }) {
			return failure
		}
	}
	return ""
}

// A policy is what apt can install under one name.
type policy struct {
	// candidate is empty for a virtual package.
	candidate string
	// versions begins with the newest.
	versions []string
	uris     []string
}

// policies leaves out the names that apt does not know.
func policies(ctx context.Context, names ...string) (map[string]*policy, error) {
	output, err := run(ctx, append([]string{"apt-cache", literalNames, "policy", "--"}, names...)...)
	if err != nil {
		return nil, fmt.Errorf("cannot ask apt: %w", err)
	}
	return parsePolicies(output), nil
}

func parsePolicies(output string) map[string]*policy {
	all, current := map[string]*policy{}, new(policy)
	for line := range strings.Lines(output) {
		words := strings.Fields(strings.Replace(line, " *** ", "     ", 1))
		switch {
		case len(words) == 1 && line[0] != ' ':
			current = new(policy)
			all[strings.TrimSuffix(words[0], ":")] = current
		case len(words) < 2:
		case words[0] == "Candidate:":
			current.candidate = strings.TrimPrefix(words[1], "(none)")
		case strings.HasPrefix(line, "       "):
			current.uris = append(current.uris, words[1])
		case strings.HasPrefix(line, "     "), strings.HasPrefix(line, " *** "):
			current.versions = append(current.versions, words[0])
		}
	}
	return all
}
