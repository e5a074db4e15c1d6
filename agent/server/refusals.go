package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"lull/api"
	"lull/catalog"
)

func refuse(status int, format string, args ...any) *api.Error {
	return &api.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// refusalFor gives an error a remedy that the request's caller can follow.
func refusalFor(r *http.Request, err error) *api.Error {
	if callerOf(r).token != nil {
		return fromAfar(asRefusal(r, err))
	}
	return asRefusal(r, err)
}

func asRefusal(r *http.Request, err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	var passedOn interface{ Status() int }
	switch {
	case errors.As(err, &passedOn):
		return refuse(passedOn.Status(), "%v", err)
	case errors.Is(err, catalog.ErrNotFound):
		return refuse(http.StatusNotFound, "%v", err)
	case errors.Is(err, catalog.ErrUnavailable), errors.Is(err, catalog.ErrDenied): // a restored Consul denies for a moment
		return refuse(http.StatusServiceUnavailable, "%v", err)
	case errors.Is(err, context.Canceled):
		return refuse(http.StatusServiceUnavailable, "the agent is stopping; try again in a moment")
	}
	slog.Warn("cannot answer a request", "route", r.Pattern, "uid", callerOf(r).uid, "error", err)
	return refuse(http.StatusInternalServerError, "%v", err)
}
