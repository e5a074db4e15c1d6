package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lull/model"
	"lull/model/clock"
)

// TokenFile has the token with which a machine joins by itself.
const TokenFile = "/etc/lull/join-token"

const (
	longestRetry = 30 * time.Second
	// A join that fails once it has been admitted costs the roster a revocation, which is for good.
	firstCostlyRetry, longestCostlyRetry = time.Minute, 6 * time.Hour
)

var (
	errMaster = errors.New(`this machine is the master of an image, and keeps the token for its copies; "sudo lull join" would make it a member too`)
	errNoCard = errors.New(`no network card shows its own address, by which a copy is told from the image's master; plug one in, or run "sudo lull join"`)
)

// An admittedError ended a join that a server had granted.
type admittedError struct{ error }

func (e admittedError) Unwrap() error { return e.error }

// PrepareImage stores a token with which copies of this machine's disk join, and this machine does not.
// It returns when the token expires.
func PrepareImage(token string) (time.Time, error) {
	expires, err := thisMachine().prepareImage(token)
	return expires, cannot("prepare an image", err)
}

func (m machine) prepareImage(token string) (time.Time, error) {
	invited, err := parseDeskToken(token)
	if err != nil {
		return time.Time{}, err
	}
	expires := time.Unix(invited.Pass.Expires, 0)
	if time.Since(expires) > 0 {
		return expires, badInput(`the token has expired; get one that lasts with "sudo lull invite --valid 30d"`)
	}
	unlock, err := m.lock()
	if err != nil {
		return expires, err
	}
	defer unlock()
	master := m.asOrigin()
	switch member, err := m.load(); {
	case err == nil && member.isServer():
		return expires, errors.New("this machine is a server, and every copy would have the cluster's secrets; image a desk")
	case master.isUnknown():
		return expires, fmt.Errorf("this machine has no hardware by which a copy could be told from it; put the token in %s while the image is not running", TokenFile)
	}
	// The mark comes first, so that the token is never here without it.
	if err := m.writeOrigin(masterFile, master); err != nil {
		return expires, err
	}
	if err := os.MkdirAll(filepath.Dir(m.path(TokenFile)), 0o755); err != nil {
		return expires, err
	}
	return expires, writeSecret(m.path(TokenFile), []byte(invited.token()+"\n"))
}

func parseDeskToken(text string) (invitation, error) {
	invited, err := parseToken(text)
	if err == nil && invited.Pass.Server {
		err = badInput(`that token is for a server, which must be joined by hand; get another with "sudo lull invite"`)
	}
	return invited, err
}

// JoinUnattended joins with the token in TokenFile, and deletes that. It tries until it has, or the
// file has gone, or ctx ends, and gives say a line for each new turn of events.
func JoinUnattended(ctx context.Context, say func(string)) error {
	if err := RequireRoot(); err != nil {
		return cannot("join", err)
	}
	return thisMachine().joinUnattended(ctx, say)
}

func (m machine) joinUnattended(ctx context.Context, say func(string)) error {
	attempts := unattended{machine: m}
	for said := ""; ; {
		outcome, err := attempts.try(ctx)
		if err == nil {
			say(outcome)
			return removeAll(m.statePath(troubleFile))
		}
		if err.Error() != said && ctx.Err() == nil {
			said = err.Error()
			say("cannot join yet: " + said)
			// Only "lull doctor" would miss it.
			_ = errors.Join(os.MkdirAll(m.path(stateDir), 0o700), writeSecret(m.statePath(troubleFile), []byte(said)))
		}
		if !clock.Sleep(ctx, attempts.pauseAfter(err)) {
			return nil
		}
	}
}

type unattended struct {
	machine
	pause, costlyPause time.Duration
	// dead is a token that the servers have turned down, and refusal their words. They are not asked again.
	dead    string
	refusal error
}

func (u *unattended) pauseAfter(err error) time.Duration {
	if _, costly := errors.AsType[admittedError](err); costly {
		u.costlyPause = min(max(2*u.costlyPause, firstCostlyRetry), longestCostlyRetry)
		return u.costlyPause
	}
	u.pause = min(u.pause+retryEvery, longestRetry)
	return u.pause
}

// try reads the file anew, since mending it is all that an admin should have to do.
func (u *unattended) try(ctx context.Context) (outcome string, err error) {
	token, err := u.tokenToJoinWith()
	member, loadErr := u.loadVetted(ctx)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "There is no " + TokenFile + ", so there is nothing to do.", nil
	case errors.Is(err, errMaster):
		return "This machine is the master of an image, and keeps " + TokenFile + " for its copies.", nil
	case errors.Is(err, errNoCard):
		return "", err
	case loadErr == nil && member.suspect == nil && !u.has(unfinishedFile):
		return member.Name + " is a member already, so " + TokenFile + " is deleted.", u.forgetToken()
	case err != nil:
		return "", err
	case token == u.dead:
		return "", u.refusal
	}
	member, err = u.join(ctx, token, Setup{}, false)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusForbidden {
		err = fmt.Errorf("%w, and put it in %s", err, TokenFile)
		u.dead, u.refusal = token, err
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s (%s) has joined the cluster.", member.Name, member.Address), u.forgetToken()
}

func (m machine) forgetToken() error { return removeAll(m.path(TokenFile), m.statePath(masterFile)) }

// checkNoMaster gives errMaster only when it is sure, since that ends the attempts.
func (m machine) checkNoMaster() error {
	master, marked := m.readOrigin(masterFile)
	switch now := m.hardware(); {
	case !marked || master.differs(now):
		return nil
	case now.lacksCardsOf(master.hardware):
		return errNoCard
	}
	return errMaster
}

// tokenToJoinWith finds all that can be found without asking a server.
func (m machine) tokenToJoinWith() (string, error) {
	token, err := readSecret(m.path(TokenFile))
	if !errors.Is(err, fs.ErrNotExist) {
		err = cmp.Or(m.checkNoMaster(), err)
	}
	if err != nil {
		return "", err
	}
	if _, err := parseDeskToken(token); err != nil {
		return "", fmt.Errorf("%s is of no use: %w", TokenFile, err)
	}
	name, err := m.name()
	if err != nil {
		return "", err
	}
	master, _ := m.readOrigin(masterFile)
	placeholders := []string{"localhost", "debian", "unassigned", "unassigned-hostname", strings.ToLower(master.Host)}
	if slices.Contains(placeholders, strings.ToLower(name)) {
		return "", fmt.Errorf(`the host name is still %s, as in the image; give this machine its own with "hostnamectl set-hostname"`, name)
	}
	return token, nil
}

// OutsiderChecks says why a machine is no member, for "lull doctor".
func OutsiderChecks() []model.Check {
	return append([]model.Check{failed("cluster", ErrNotMember)}, thisMachine().checkToken()...)
}

// checkToken has no finding unless there is one in TokenFile.
func (m machine) checkToken() []model.Check {
	_, err := m.tokenToJoinWith()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if trouble, _ := os.ReadFile(m.statePath(troubleFile)); err == nil && len(trouble) > 0 {
		err = errors.New(string(trouble))
	} else if err == nil {
		err = errors.New(TokenFile + ` has not been used yet; "sudo systemctl start lull-join" does that now`)
	}
	check := failed("join token", err)
	if errors.Is(err, errMaster) {
		check.Result = model.CheckWarning
	}
	return []model.Check{check}
}
