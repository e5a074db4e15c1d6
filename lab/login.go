package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"
)

const sessionLimit = 30 * time.Second

// Login opens a graphical logind session through PAM, as a display manager would, and returns its
// id. The session stays active until Logout. If the user already has one, Login returns that.
func (l *Lab) Login(ctx context.Context, host, user string) (session string, err error) {
	ctx, cancel := context.WithTimeout(ctx, sessionLimit)
	defer cancel()
	account, err := l.account(host, user)
	if err != nil {
		return "", err
	}
	seat, err := l.freeSeat(ctx, host)
	if err != nil {
		return "", err
	}
	kind := "exec"
	if l.runsDebian12() {
		// Its systemd never reports that a unit with a PAM session has reached its program.
		kind = "simple"
	}
	// Without the class and the type, logind would take the session for a background job.
	_, startErr := l.Run(ctx, host, Root, "systemd-run", "--quiet", "--collect", "--unit", loginUnit(account),
		"--uid", account.uid, "--service-type="+kind, "--property=PAMName=login", "--setenv=XDG_SEAT="+seat,
		"--setenv=XDG_SESSION_CLASS=user", "--setenv=XDG_SESSION_TYPE=x11", "sleep", "infinity")
	if kind == "simple" && startErr == nil {
		startErr = Poll(ctx, sessionLimit, func(ctx context.Context) error {
			_, err := l.Run(ctx, host, Root, "sh", "-c", `grep -qx sleep "/proc/$(systemctl show -P MainPID "$1")/comm"`, "sh", loginUnit(account))
			return err
		})
	}
	// Starting fails if the user is logged in already, which is as good.
	if session, err = l.session(ctx, host, account); session == "" {
		return "", fmt.Errorf("cannot log %s in on %s: %w", user, host, cmp.Or(startErr, err, errors.New("logind opened no session")))
	}
	return session, nil
}

// Logout closes the session that Login opened, if any, and returns when logind has dropped it.
func (l *Lab) Logout(ctx context.Context, host, user string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*sessionLimit)
	defer cancel()
	account, err := l.account(host, user)
	if err != nil {
		return err
	}
	session, err := l.session(ctx, host, account)
	if session == "" {
		return err
	}
	if _, err := l.Run(ctx, host, Root, "systemctl", "stop", loginUnit(account)); err != nil {
		return err
	}
	return Poll(ctx, sessionLimit, func(ctx context.Context) error {
		_, err := l.Run(ctx, host, Root, "test", "!", "-e", "/run/systemd/sessions/"+session)
		if err != nil {
			return fmt.Errorf("logind on %s still has session %s of %s", host, session, user)
		}
		return nil
	})
}

// freeSeat is seat0, or no seat if someone has that: a newcomer there would make them inactive.
func (l *Lab) freeSeat(ctx context.Context, host string) (string, error) {
	active, err := l.Run(ctx, host, Root, "loginctl", "show-seat", "--value", "--property=ActiveSession", "seat0")
	if err != nil || active != "" {
		return "", err
	}
	return "seat0", nil
}

func loginUnit(a account) string { return "lab-login-" + a.uid + ".service" }

// session is the id of the session that Login opened, or empty. logind has moved the login unit's
// process into a scope that is named after it.
func (l *Lab) session(ctx context.Context, host string, a account) (string, error) {
	pid, err := l.Run(ctx, host, Root, "systemctl", "show", "--value", "--property=MainPID", loginUnit(a))
	if err != nil || pid == "0" {
		return "", err
	}
	cgroups, err := l.Run(ctx, host, Root, "cat", "/proc/"+pid+"/cgroup")
	if match := regexp.MustCompile(`/session-(\w+)\.scope`).FindStringSubmatch(cgroups); match != nil {
		return match[1], nil
	}
	return "", err
}
