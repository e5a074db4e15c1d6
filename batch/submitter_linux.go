package batch

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Here describes this process.
func Here() (Submitter, error) {
	s := Submitter{Env: ownEnvironment(), Now: time.Now()}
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
	// A static program knows no account from LDAP. The agent refuses a user who has none, and says what to do.
	entry, _ := exec.Command("/usr/bin/getent", "passwd", strconv.Itoa(os.Getuid())).Output()
	account := strings.Split(string(entry)+":::::", ":")
	s.User, s.Home = account[0], cmp.Or(s.Env["HOME"], account[5], s.Dir)
	s.Host, err = os.Hostname()
	return s, err
}
