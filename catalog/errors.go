package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"

	"github.com/hashicorp/consul/api"
)

var (
	// ErrNotFound means that there is no such job or host.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that a record changed after it was read.
	ErrConflict = errors.New("the record was changed meanwhile")
	// ErrUnavailable means that Consul gave no answer. The same call may work later.
	ErrUnavailable = errors.New("cannot reach Consul")
	// ErrDenied means that Consul does not honour the token.
	ErrDenied = errors.New(`cannot use Consul: it refuses this host's token; if that lasts a minute, run "lull doctor"`)
)

// A notFoundError is ErrNotFound in words fit for a user.
type notFoundError string

func (e notFoundError) Error() string { return string(e) }
func (notFoundError) Unwrap() error   { return ErrNotFound }

// A dialError is one from Config.Dial, and has its own remedy.
type dialError struct{ cause error }

func (e dialError) Error() string   { return e.cause.Error() }
func (e dialError) Unwrap() []error { return []error{ErrUnavailable, e.cause} }

// explain turns an error of Consul's client into one line with a remedy.
func explain(err error) error {
	if err == nil {
		return nil
	}
	const checkServer = `check the network, and run "lull doctor" here and on the servers`
	var own dialError
	var dial *net.OpError
	var status api.StatusError
	switch text := strings.Join(strings.Fields(err.Error()), " "); {
	case errors.As(err, &own):
		return own
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w: it did not answer in time; %s", ErrUnavailable, checkServer)
	case errors.As(err, &dial):
		return fmt.Errorf(`%w: it is not running on this machine; start it with "sudo systemctl start lull-consul"`, ErrUnavailable)
	case isDenial(text):
		return ErrDenied
	case errors.As(err, &status) && status.Code == http.StatusBadRequest:
		return fmt.Errorf("cannot use Consul: it turned the request down: %s", text)
	default:
		return fmt.Errorf("%w: %s; %s", ErrUnavailable, text, checkServer)
	}
}

// isDenial goes by the text, since a denial may come as a 403, a 500 or a failed transaction.
func isDenial(text string) bool {
	return strings.Contains(text, "Permission denied") || strings.Contains(text, "ACL not found")
}

// An outage logs the first failure of a task that is being retried, and its recovery.
type outage struct {
	task    string
	ongoing bool
}

func (o *outage) note(err error) {
	switch {
	case errors.Is(err, context.Canceled):
	case err != nil && !o.ongoing:
		slog.Warn("retrying until Consul answers", "task", o.task, "error", err)
	case err == nil && o.ongoing:
		slog.Info("Consul answers again", "task", o.task)
	}
	o.ongoing = err != nil
}
