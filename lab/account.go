package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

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
	for line := range strings.Lines(string(passwd)) {
		if f := strings.Split(strings.TrimSpace(line), ":"); len(f) == 7 && f[0] == user {
			return account{name: user, uid: f[2], gid: f[3], home: f[5], shell: f[6]}, nil
		}
	}
	return account{}, fmt.Errorf("%s has no user %q; use %s, %s or %s", host, user, Modeller, Student, Root)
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
