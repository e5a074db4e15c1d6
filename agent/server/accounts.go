package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"lull/model"
)

const (
	adminGroup = "lull-admin"
	lookupTime = 3 * time.Second
)

// Fields of getent's lines.
const (
	nameField         = 0
	gidField          = 2 // of a group
	primaryGroupField = 3 // of an account
	homeField         = 5
	shellField        = 6
	expiryField       = 7 // of a shadow entry
)

func (c caller) isAdmin(ctx context.Context) (bool, error) {
	if c.uid == 0 {
		return true, nil
	}
	gid, found, err := adminGID(ctx)
	return found && (c.gid == gid || slices.Contains(c.groups, gid)), err
}

// adminRemedy says how the caller could come to be an admin.
func (c caller) adminRemedy() string {
	switch {
	case c.token == nil:
		return "use sudo, or join the group " + adminGroup + " and log in again"
	case c.token.Admin:
		return "ask an admin to put you back in the group " + adminGroup
	}
	return `if you are in the group ` + adminGroup + `, use a token from "lull token create --admin"`
}

func adminGID(ctx context.Context) (gid uint32, found bool, err error) {
	group, err := lookUp(ctx, "group", adminGroup)
	if len(group) <= gidField {
		return 0, false, err
	}
	number, err := strconv.ParseUint(group[gidField], 10, 32)
	return uint32(number), err == nil, nil
}

// owner is the caller as the owner of a job. The groups are the process's and not the
// account's, so that the job has just the rights that its submitter had.
func (c caller) owner(ctx context.Context) (model.Owner, error) {
	account, err := lookUp(ctx, "passwd", fmt.Sprint(c.uid))
	if err != nil {
		return model.Owner{}, err
	}
	if len(account) <= homeField {
		return model.Owner{}, refuse(http.StatusForbidden, "cannot submit the job: user id %d has no account here; log in as a user who has one on every host", c.uid)
	}
	return model.Owner{Name: account[nameField], UID: c.uid, GID: c.gid, Groups: c.groups, Home: account[homeField]}, nil
}

// groupNames leaves out a group that has no name.
func (c caller) groupNames(ctx context.Context) (names []string, err error) {
	gids := []string{fmt.Sprint(c.gid)}
	for _, gid := range c.groups {
		if gid != c.gid {
			gids = append(gids, fmt.Sprint(gid))
		}
	}
	entries, err := getent(ctx, "group", gids...)
	for entry := range strings.Lines(entries) {
		name, _, _ := strings.Cut(entry, ":")
		names = append(names, name)
	}
	return names, err
}

// name is for histories, so a directory service that is down must not stop an order.
func (c caller) name(ctx context.Context) string {
	owner, err := c.owner(ctx)
	if err != nil {
		return fmt.Sprintf("user %d", c.uid)
	}
	return owner.Name
}

// lookUp returns the fields of an entry, or nil if there is none.
func lookUp(ctx context.Context, database, key string) ([]string, error) {
	line, err := getent(ctx, database, key)
	if line == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSpace(line), ":"), nil
}

// getent returns a line for each key that has an entry. It runs that program because
// os/user, without cgo, reads only the files in /etc and misses LDAP and its like.
func getent(ctx context.Context, database string, keys ...string) (string, error) {
	const noSuchKey = 2
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	lines, err := exec.CommandContext(ctx, "getent", append([]string{database}, keys...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != noSuchKey) {
		return "", fmt.Errorf(`cannot look up your rights: "getent %s %s" failed (%w); check this machine's directory service`, database, keys[0], err)
	}
	return string(lines), nil
}
