package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"os"
)

// An inputError is the caller's mistake, such as a mistyped token, rather than a failure.
type inputError struct{ error }

func (inputError) BadInput() bool { return true }

func badInput(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

// A refusal is an answer other than yes. One with a status below 500 would be the same from any server.
type refusal struct {
	status int
	text   string
	// proof is the authority's, if the caller has been revoked.
	proof string
}

func (r *refusal) Error() string { return r.text }

// Status is the HTTP status, for whoever passes the refusal on.
func (r *refusal) Status() int { return r.status }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, text: fmt.Sprintf(format, args...)}
}

var (
	errRemoved   = refuse(http.StatusGone, `this machine has been removed from the cluster; run "sudo lull leave --force", and join again with a new token`)
	errMalformed = refuse(http.StatusBadRequest, "the request is malformed; install the same release of Lull on both machines")
)

func isRemoved(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.status == errRemoved.status
}

// RequireRoot refuses anyone but root, with the remedy.
func RequireRoot() error {
	if os.Geteuid() != 0 {
		return errors.New("only root may; run it with sudo")
	}
	return nil
}

// cannot puts what was being done in front of an error, if there is one.
func cannot(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s: %w", doing, err)
}
