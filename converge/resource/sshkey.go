package resource

import (
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var publicKey = regexp.MustCompile(`^((?:ssh|ecdsa|sk)-[\w@.-]+)\s+(\S+)(?:[ \t].*)?$`)

// An SSHKey is one line of a user's authorized_keys.
type SSHKey struct {
	Name string `field:"ssh_key" doc:"A key that may log in, by a name of your choice."`
	Presence
	User    string `field:"user,required" doc:"Whose ~/.ssh/authorized_keys has it."`
	Key     string `field:"key,required" doc:"The line of the .pub file."`
	Options string `field:"options" doc:"What sshd takes before the key, such as restrict,pty."`
}

func (k *SSHKey) Check(Sources) []Flaw {
	var found flaws
	found.unlessAccountName("user", k.User)
	found.unlessOneLine("options", k.Options)
	parts := publicKey.FindStringSubmatch(strings.TrimSpace(k.Key))
	if parts != nil {
		// A key's data begins with its type again, after a length of four bytes.
		data, err := base64.StdEncoding.DecodeString(parts[2])
		if err == nil && len(data) > 4 && strings.HasPrefix(string(data[4:]), parts[1]) {
			k.Key = parts[1] + " " + parts[2]
			return found
		}
	}
	return append(found, Flaw{"key", `key is not a whole public key; paste the one line of the .pub file, which begins like "ssh-ed25519 AAAA"`})
}

func (k *SSHKey) Diff(ctx context.Context, h *Host) ([]Change, error) {
	user, home, err := h.credentialOf(ctx, k.User)
	if err != nil && k.isAbsent() {
		return nil, unlessMissing(err)
	} else if err != nil {
		return postponed("add the key", err)
	}
	dir := filepath.Join(home, ".ssh")
	t, err := readText(wantedFile{path: filepath.Join(dir, "authorized_keys"), rights: rights{int(user.Uid), int(user.Gid), 0o600}, as: user})
	if err != nil {
		return nil, err
	}
	wanted := strings.TrimSpace(k.Options + " " + k.Key + " lull:" + k.Name)
	if k.isAbsent() {
		wanted = ""
	}
	// Going by the name too means that a new key under it retires the old.
	isOurs := func(line string) bool {
		return slices.Contains(strings.Fields(line), strings.Fields(k.Key)[1]) || strings.HasSuffix(line, " lull:"+k.Name)
	}
	changes, err := h.diffLines(t, withLine(t.lines, isOurs, wanted))
	if t.info == nil && changes != nil {
		changes = slices.Insert(changes, 0, Change{Summary: "make sure of " + dir, Apply: func(context.Context) error {
			err := asUser(user, func() error { return at(dir, func(p place) error { return os.Mkdir(p.via(), 0o700) }) })
			if errors.Is(err, fs.ErrExist) {
				return nil
			}
			return err
		}})
	}
	return changes, err
}
