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
	nameField = 0
	gidField  = 2 // of a group
	homeField = 5 // of an account
)

func (c caller) isAdmin(ctx context.Context) (bool, error) {
	if c.uid == 0 {
		return true, nil
	}
	group, err := lookUp(ctx, "group", adminGroup)
	if len(group) <= gidField {
		return false, err
	}
	gid, err := strconv.ParseUint(group[gidField], 10, 32)
	return err == nil && (c.gid == uint32(gid) || slices.Contains(c.groups, uint32(gid))), nil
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

// name is for histories, so a directory service that is down must not stop an order.
func (c caller) name(ctx context.Context) string {
	owner, err := c.owner(ctx)
	if err != nil {
		return fmt.Sprintf("user %d", c.uid)
	}
	return owner.Name
}

// lookUp returns the fields of an entry, or nil if there is none. It runs getent because
// os/user, without cgo, reads only the files in /etc and misses LDAP and its like.
func lookUp(ctx context.Context, database, key string) ([]string, error) {
	const noSuchKey = 2
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	line, err := exec.CommandContext(ctx, "getent", database, key).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == noSuchKey {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf(`cannot look up your rights: "getent %s %s" failed (%w); check this machine's directory service`, database, key, err)
	}
	return strings.Split(strings.TrimSpace(string(line)), ":"), nil
}
