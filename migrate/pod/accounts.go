package pod

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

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
	passwd, passwdErr := os.ReadFile("/etc/passwd")
	group, groupErr := os.ReadFile("/etc/group")
	if err := errors.Join(passwdErr, groupErr); err != nil {
		return nil, err
	}
	// There is no need to look up what the pod would find in those first.
	if !slices.Contains(namesOf(passwd, owner.UID), owner.Name) {
		passwd, passwdErr = withEntries(passwd, "passwd", owner.Name)
	}
	var unknown []string
	for _, id := range append([]uint32{owner.GID}, owner.Groups...) {
		if len(namesOf(group, id)) == 0 {
			unknown = append(unknown, strconv.Itoa(int(id)))
		}
	}
	if len(unknown) > 0 {
		group, groupErr = withEntries(group, "group", unknown...)
	}
	return map[string][]byte{"/etc/passwd": passwd, "/etc/group": group}, errors.Join(passwdErr, groupErr)
}

// namesOf lists the accounts or groups in a file that have the id.
func namesOf(file []byte, id uint32) (names []string) {
	for line := range strings.Lines(string(file)) {
		if fields := strings.Split(line, ":"); len(fields) > 3 && fields[2] == strconv.Itoa(int(id)) && !strings.ContainsAny(line[:1], "#+-") {
			names = append(names, fields[0])
		}
	}
	return names
}

func withEntries(file []byte, database string, keys ...string) ([]byte, error) {
	found, err := getent(database, keys...)
	for entry := range bytes.Lines(found) {
		if !bytes.Contains(file, entry) {
			file = append(file, entry...)
		}
	}
	return file, err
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
