package checkup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"lull/model"
)

const (
	maxAccounts = 200
	lookupTime  = 3 * time.Second
)

// lookUp gives the accounts with those names or ids, or with none all that can be listed. It runs
// getent, since Go without cgo misses LDAP and its like.
func lookUp(ctx context.Context, keys ...string) ([]model.Owner, error) {
	const someKeyUnknown = 2
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	lines, err := exec.CommandContext(ctx, "getent", append([]string{"--", "passwd"}, keys...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == someKeyUnknown {
		err = nil
	}
	return parseAccounts(string(lines)), err
}

func parseAccounts(passwd string) (accounts []model.Owner) {
	for line := range strings.Lines(passwd) {
		fields := strings.Split(line, ":")
		if len(fields) != 7 || fields[0] == "" {
			continue
		}
		uid, uidErr := strconv.ParseUint(fields[2], 10, 32)
		gid, gidErr := strconv.ParseUint(fields[3], 10, 32)
		if uidErr == nil && gidErr == nil {
			accounts = append(accounts, model.Owner{Name: fields[0], UID: uint32(uid), GID: uint32(gid), Home: filepath.Clean(fields[5])})
		}
	}
	return accounts
}

// isPerson goes by Debian's ranges. Services get their ids in the order of installing, so those differ everywhere.
func isPerson(account model.Owner) bool {
	return account.UID >= 1000 && (account.UID < 60000 || account.UID > 65535)
}

// people samples the accounts, with those who are logged in first.
func (c *Checkup) people(ctx context.Context) (people []model.Owner) {
	// A directory that is slow to list gives what it has so far.
	accounts, _ := lookUp(ctx)
	if uids := c.LoggedIn(); len(uids) > 0 {
		present, _ := lookUp(ctx, uids...)
		accounts = append(present, accounts...)
	}
	for _, account := range accounts {
		isSame := func(other model.Owner) bool { return other.Name == account.Name }
		if len(people) < maxAccounts && isPerson(account) && !slices.ContainsFunc(people, isSame) {
			people = append(people, account)
		}
	}
	return people
}

// checkAccounts minds a missing account only if its home is shared: a machine may have an admin of its own.
func (r round) checkAccounts() []model.Check {
	const name = "accounts"
	asked := func(v visit) bool { return v.takesJobs() && v.files != nil && v.files.UIDs != nil }
	var differing, missing []string
	var remedy string
	for _, user := range slices.Sorted(maps.Keys(r.files.UIDs)) {
		uid := r.files.UIDs[user]
		for _, v := range r.visits {
			if !asked(v) {
				continue
			}
			if other, has := v.files.UIDs[user]; has && other != uid {
				differing = append(differing, fmt.Sprintf("%s is %d here and %d on %s", user, uid, other, v.Name))
				remedy = cmp.Or(remedy, fmt.Sprintf(`give each account one uid everywhere, as with "sudo usermod -u %d %s" on %s if this machine has it right`, uid, user, v.Name))
			}
		}
		lacking := r.namesOf(func(v visit) bool { return asked(v) && v.files.UIDs[user] == 0 })
		if len(lacking) > 0 && slices.Contains(r.files.atHomeEverywhere, user) {
			missing = append(missing, fmt.Sprintf("%s (uid %d) on %s", user, uid, strings.Join(lacking, " and ")))
		}
	}
	var faults []model.Check
	if len(differing) > 0 {
		faults = append(faults, warning(name, "uids differ, so those users' jobs cannot run there: "+list(differing), remedy))
	}
	if len(missing) > 0 {
		faults = append(faults, warning(name, "accounts are missing, so those users' jobs cannot run there: "+list(missing),
			`run "getent passwd NAME" there; mend its directory service, or run "sudo adduser --no-create-home --uid UID NAME"`))
	}
	compared := len(r.namesOf(asked))
	return orPassed(faults, compared*len(r.files.UIDs), name, "no uid differs among %s on %s", model.Count(len(r.files.UIDs), "account"), model.Count(compared, "member"))
}
