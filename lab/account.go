package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const lookupLimit = 30 * time.Second

type account struct{ name, uid, gid, home, shell string }

// account looks the user up on the host, where a test may have added or changed accounts.
func (l *Lab) account(host, user string) (account, error) {
	root, err := l.RootDir(host)
	if err != nil {
		return account{}, err
	}
	passwd, err := os.ReadFile(filepath.Join(root, "etc/passwd"))
	if err != nil {
		return account{}, err
	}
	if found, ok := findAccount(string(passwd), user); ok {
		return found, nil
	}
	// The host may have a directory service.
	ctx, cancel := context.WithTimeout(context.Background(), lookupLimit)
	defer cancel()
	entry, _ := output(exec.CommandContext(ctx, "chroot", root, "getent", "--", "passwd", user)) // it fails for an unknown user
	if found, ok := findAccount(entry, user); ok {
		return found, nil
	}
	return account{}, fmt.Errorf("%s has no user %q; use %s, %s or %s", host, user, Modeller, Student, Root)
}

func findAccount(passwd, user string) (account, bool) {
	for line := range strings.Lines(passwd) {
		if f := strings.Split(strings.TrimSpace(line), ":"); len(f) == 7 && f[0] == user {
			return account{name: user, uid: f[2], gid: f[3], home: f[5], shell: f[6]}, true
		}
	}
	return account{}, false
}

func (a account) environment() []string {
	path := userPath
	if a.uid == "0" {
		path = rootPath
	}
	return []string{
		"HOME=" + a.home, "USER=" + a.name, "LOGNAME=" + a.name, "SHELL=" + a.shell,
		"PATH=" + path, "LANG=C.UTF-8",
	}
}
