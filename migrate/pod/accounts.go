package pod

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"lull/model"
)

const lookupTimeout = 10 * time.Second

// CheckAccount makes sure that the owner's name means the same user here as where the job was submitted.
func CheckAccount(owner model.Owner) error {
	entry, err := getent("passwd", owner.Name)
	if err != nil {
		return err
	}
	fields := strings.Split(string(entry), ":")
	if len(fields) < 3 {
		return fmt.Errorf("it has no account %s; add one, or check its directory service", owner.Name)
	}
	if fields[2] != strconv.Itoa(int(owner.UID)) {
		return fmt.Errorf("%s has uid %s there, and %d where the job was submitted; give the account one uid everywhere", owner.Name, fields[2], owner.UID)
	}
	return nil
}

// accountFiles gives the pod the host's local accounts and the owner's, as plain files.
// A socket to sssd or nscd leads outside the pod, and could not be saved.
func accountFiles(owner model.Owner) (map[string][]byte, error) {
	groups := []string{strconv.Itoa(int(owner.GID))}
	for _, id := range owner.Groups {
		groups = append(groups, strconv.Itoa(int(id)))
	}
	var passwd, group []byte
	var lookups errgroup.Group
	lookups.Go(func() (err error) { passwd, err = localWith("passwd", owner.Name); return err })
	lookups.Go(func() (err error) { group, err = localWith("group", groups...); return err })
	err := lookups.Wait()
	return map[string][]byte{"/etc/passwd": passwd, "/etc/group": group}, err
}

// localWith gives a database's file, with the entries of those keys added.
func localWith(database string, keys ...string) ([]byte, error) {
	local, err := os.ReadFile("/etc/" + database)
	if err != nil {
		return nil, err
	}
	found, err := getent(database, keys...)
	for entry := range bytes.Lines(found) {
		if !bytes.Contains(local, entry) {
			local = append(local, entry...)
		}
	}
	return local, err
}

// getent sees directory services, which Go without cgo does not. It leaves out unknown keys.
func getent(database string, keys ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	found, err := exec.CommandContext(ctx, "getent", append([]string{"--", database}, keys...)...).Output()
	const someKeyUnknown = 2
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != someKeyUnknown) {
		return nil, fmt.Errorf("cannot look up %s: getent: %w", keys[0], err)
	}
	return found, nil
}
