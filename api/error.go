package api

import (
	"errors"
	"net/http"
	"slices"

	"lull/model"
)

// An Error is the body of every answer that is not a success.
type Error struct {
	// Status is the HTTP status, or 0 if the agent gave no answer.
	Status int `json:"-"`
	// Message is one line for people, with the cause and the remedy.
	Message string `json:"error"`
	// Details has a line for each mistake, where there can be many.
	Details []string `json:"details,omitempty"`
}

// Mistakes is the error for a directory of roles that has some.
func Mistakes(lines []string) *Error {
	return &Error{Status: http.StatusBadRequest, Details: lines, Message: "the roles have " + model.Count(len(lines), "mistake") + ", so nothing was changed"}
}

func (e *Error) Error() string { return e.Message }

// BadInput reports whether the request itself was at fault.
func (e *Error) BadInput() bool {
	return slices.Contains([]int{
		http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity,
	}, e.Status)
}

// Temporary reports whether err says that the agent or Consul is away or busy,
// so that asking again later may work.
func Temporary(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Status == 0 || e.Status == http.StatusServiceUnavailable || e.Status == http.StatusTooManyRequests)
}

// NoMember reports whether err says that the machine belongs to no cluster.
func NoMember(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == http.StatusPreconditionFailed
}
