package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

const (
	// What the agent keeps of jobs means nothing to another cluster, where the same ids are other jobs.
	partsDir  = "/var/lib/lull/parts"
	imagesDir = "/var/lib/lull/images"
	farmsDir  = "/var/lib/lull/farms"

	// revisionsDir is where the agent keeps the revisions of the roles, a directory for each hash.
	revisionsDir = "/var/lib/lull/roles/revisions"

	stateDir        = "/var/lib/lull/cluster"
	membershipFile  = "member.json"
	keyFile         = "key.pem"
	certificateFile = "cert.pem"
	rosterFile      = "roster.json"
	// unfinishedFile exists from the start of an init, join or restore to its end.
	unfinishedFile = "unfinished"
	// originFile has the hardware that the key belongs to, and masterFile that which must not use TokenFile.
	originFile = "hardware.json"
	masterFile = "master.json"
	// troubleFile says why an unattended join has not worked yet.
	troubleFile = "join-trouble"

	commandProgram = "/usr/bin/lull"
	agentProgram   = "/usr/sbin/lulld"
	agentUnit      = "lull.service"
	consulUnit     = "lull-consul.service"

	commandTimeout = 2 * time.Minute
)

// A machine is what membership touches of the system. Tests keep several side by side.
type machine struct {
	root       string
	uiPort     int
	release    release
	getenv     func(string) string
	hostname   func() (string, error)
	consulUser func() (*user.User, error)
	run        func(ctx context.Context, program string, args ...string) error
}

func thisMachine() machine {
	return machine{
		root:       "/",
		uiPort:     consulUIPort,
		release:    officialRelease(),
		getenv:     os.Getenv,
		hostname:   os.Hostname,
		consulUser: func() (*user.User, error) { return user.Lookup("lull-consul") },
		run:        runCommand,
	}
}

func (m machine) path(name string) string      { return filepath.Join(m.root, name) }
func (m machine) statePath(name string) string { return filepath.Join(m.root, stateDir, name) }

func (m machine) has(stateFile string) bool {
	_, err := os.Stat(m.statePath(stateFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// isName compiles its pattern when asked, or the start of every command and helper would.
func isName(text string) bool {
	return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$`).MatchString(text)
}

// name is the short host name.
func (m machine) name() (string, error) {
	full, err := m.hostname()
	if err != nil {
		return "", err
	}
	name, _, _ := strings.Cut(full, ".")
	if !isName(name) {
		return "", fmt.Errorf(`the host name %q is not made of letters, digits and hyphens; change it with "hostnamectl set-hostname"`, full)
	}
	return name, nil
}

// lock is for root, and keeps two commands from changing the membership at once.
func (m machine) lock() (unlock func(), err error) {
	if err := RequireRoot(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(m.path(stateDir), 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(m.path(stateDir))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		dir.Close()
		return nil, errors.New("another init, join, leave or restore is running on this machine; wait for it to end")
	}
	return func() {
		// Closing alone leaves it to any child that is between its fork and its exec.
		_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_UN)
		dir.Close()
	}, nil
}

func (m machine) systemctl(ctx context.Context, verb, unit string) error {
	return m.run(ctx, "systemctl", verb, unit)
}

func runCommand(ctx context.Context, program string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.WaitDelay = time.Second
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf(`"%s %s" failed (%w): %s`, program, strings.Join(args, " "), err, strings.Join(strings.Fields(string(output)), " "))
	}
	return nil
}
