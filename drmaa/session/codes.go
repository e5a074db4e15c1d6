package session

import (
	"errors"
	"fmt"
	"net/http"

	"lull/api"
)

// A Code is one of drmaa.h's DRMAA_ERRNO numbers.
type Code int

// The codes that Lull gives.
const (
	Success              Code = 0
	InternalError        Code = 1
	CommunicationFailure Code = 2
	AuthFailure          Code = 3
	InvalidArgument      Code = 4
	NoActiveSession      Code = 5
	InvalidContact       Code = 7
	InitFailed           Code = 10
	AlreadyActiveSession Code = 11
	InvalidFormat        Code = 13
	InvalidValue         Code = 14
	TryLater             Code = 16
	Denied               Code = 17
	InvalidJob           Code = 18
	CannotResume         Code = 19
	CannotSuspend        Code = 20
	CannotHold           Code = 21
	CannotRelease        Code = 22
	ExitTimeout          Code = 23
	NoUsage              Code = 24
	NoMoreElements       Code = 25
)

type codedError struct {
	error
	code Code
}

// Errorf makes an error that has this code.
func (c Code) Errorf(format string, args ...any) error {
	return codedError{fmt.Errorf(format, args...), c}
}

// CodeOf gives the code of an error from this package. One that has none of its own is the agent's.
func CodeOf(err error) Code {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	} else if err == nil {
		return Success
	}
	switch httpStatus(err) {
	case http.StatusUnauthorized, http.StatusForbidden:
		return AuthFailure
	case http.StatusNotFound:
		return InvalidJob
	case http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return Denied
	case http.StatusTooManyRequests:
		return TryLater
	}
	// Galaxy takes InternalError to mean that the job has ended.
	return CommunicationFailure
}

func httpStatus(err error) int {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Status
	}
	return 0
}

// contain keeps a goroutine's panic from ending the program that has loaded the library.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = Fault(cause)
	}
}

// Fault is the error that a panic becomes.
func Fault(cause any) error {
	return InternalError.Errorf("Lull's DRMAA library has a fault (%v); please report it", cause)
}
