package farm

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"lull/agent/farm/ledger"
	"lull/catalog"
)

// A refusal is an error with an HTTP status.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }
func (r *refusal) Status() int   { return r.status }

func unavailable(format string, args ...any) error {
	return &refusal{http.StatusServiceUnavailable, fmt.Sprintf(format, args...)}
}

func asRefusal(err error, status int) error {
	if text, ok := errors.AsType[ledger.Refusal](err); ok {
		return &refusal{status, string(text)}
	}
	return err
}

func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	switch {
	case err == nil:
		return http.StatusOK
	case errors.Is(err, catalog.ErrUnavailable), errors.Is(err, catalog.ErrDenied), errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// refusalHeader tells the service's own refusals from those of the gate, which say nothing of the question.
const refusalHeader = "Lull-Refusal"
