package resource

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Fields of getent's lines.
const (
	passwordField = 1
	idField       = 2
	gidField      = 3 // of an account
	membersField  = 3 // of a group
	commentField  = 4
	homeField     = 5
	shellField    = 6
)

var accountName = regexp.MustCompile(`^[A-Za-z_][\w.@-]{0,63}\$?$`)

func (f *flaws) unlessAccountName(field, name string) {
	f.unless(accountName.MatchString(name), field, "%q is not the name of a user or group; use letters, digits and _ . -", name)
}

// lookUp returns the fields of an entry, or nil if there is none. It runs getent because
// os/user, without cgo, misses LDAP and its like.
func (h *Host) lookUp(ctx context.Context, database, key string) ([]string, error) {
	const noSuchKey = 2
	entry, known := h.entries[[2]string{database, key}]
	if known {
		return entry, nil
	}
	line, err := command{argv: []string{"getent", database, "--", key}, secret: database == "shadow"}.run(ctx)
	if err != nil && exitCode(err) != noSuchKey {
		return nil, fmt.Errorf("cannot look up %s: %w; check this machine's directory service", key, err)
	}
	if err == nil {
		entry = append(strings.Split(strings.TrimSpace(line), ":"), make([]string, shellField)...)
	}
	if h.entries == nil {
		h.entries = map[[2]string][]string{}
	}
	h.entries[[2]string{database, key}] = entry
	return entry, nil
}

func (h *Host) mustLookUp(ctx context.Context, database, name string) ([]string, error) {
	entry, err := h.lookUp(ctx, database, name)
	if err == nil && entry == nil {
		kind := strings.Replace(database, "passwd", "user", 1)
		err = missingError{fmt.Errorf("there is no %s %q; declare it earlier, or require it", kind, name)}
	}
	return entry, err
}

// idOf gives the id of a user or group, or -1 for no name.
func (h *Host) idOf(ctx context.Context, database, name string) (int, error) {
	switch id, err := strconv.ParseUint(name, 10, 32); {
	case err == nil:
		return int(id), nil
	case name == "":
		return -1, nil
	case name == "root":
		return 0, nil // most roles name no other, and so start no getent
	}
	entry, err := h.mustLookUp(ctx, database, name)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(entry[idField])
}

// credentialOf gives a user's ids and home.
func (h *Host) credentialOf(ctx context.Context, name string) (*syscall.Credential, string, error) {
	entry, err := h.mustLookUp(ctx, "passwd", name)
	if err != nil {
		return nil, "", err
	}
	groups, err := run(ctx, "id", "-G", "--", name)
	var ids []uint32
	for _, word := range append([]string{entry[idField], entry[gidField]}, strings.Fields(groups)...) {
		id, parseErr := strconv.ParseUint(word, 10, 32)
		ids, err = append(ids, uint32(id)), errors.Join(err, parseErr)
	}
	return &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:], NoSetGroups: os.Geteuid() != 0}, entry[homeField], err
}

// asUser runs use with a user's access to files, or with ours for nil. That reaches nothing that
// the user could not, and works where NFS squashes root.
func asUser(user *syscall.Credential, use func() error) error {
	if user == nil {
		return use()
	}
	// These calls change one thread. The last one also brings its capabilities back.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer unix.SetfsgidRetGid(os.Getegid()) //nolint:errcheck // it reports no failure
	defer unix.SetfsuidRetUid(os.Geteuid()) //nolint:errcheck // nor does this
	if err := errors.Join(unix.Setfsgid(int(user.Gid)), unix.Setfsuid(int(user.Uid))); err != nil {
		return err
	}
	return use()
}
