package batch

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A Submitter is who submits a job, from where and when.
type Submitter struct {
	User, Home, Host, Dir string
	Env                   map[string]string
	Umask                 uint32
	StackLimit            uint64
	Now                   time.Time
	// Zone is the name of the time zone, such as Europe/Oslo, for --every. Here leaves it empty.
	Zone string
}

// Here describes this process.
func Here() (Submitter, error) {
	s := Submitter{Env: map[string]string{}, Now: time.Now()}
	var err error
	// Unlike os.Getwd, the kernel never answers with a symbolic link.
	if s.Dir, err = unix.Getwd(); err != nil {
		return s, fmt.Errorf("the working directory is gone (%w); change to one that exists", err)
	}
	var stack unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_STACK, &stack); err != nil {
		return s, fmt.Errorf("the stack limit is unknown: %w", err)
	}
	umask := unix.Umask(0o077)
	unix.Umask(umask)
	s.Umask, s.StackLimit = uint32(umask), stack.Cur
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		s.Env[name] = value
	}
	account, err := user.Current()
	if err != nil {
		// The agent refuses a user with no account, and says what to do.
		account = &user.User{HomeDir: s.Dir}
	}
	s.User, s.Home = account.Username, cmp.Or(s.Env["HOME"], account.HomeDir)
	s.Host, err = os.Hostname()
	return s, err
}
