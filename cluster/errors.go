package cluster

import (
	"errors"
	"fmt"
	"os"
)

// An inputError is the caller's mistake, such as a mistyped token, rather than a failure.
type inputError struct{ error }

func (inputError) BadInput() bool { return true }

func badInput(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

func requireRoot() error {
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
