package resource

import (
	"context"
	"errors"
)

// A missingError is for something that an earlier resource may yet make. Diff reports a change
// in spite of it, so that a dry run goes on, and Apply returns it.
type missingError struct{ error }

func isMissing(err error) bool {
	_, missing := errors.AsType[missingError](err)
	return missing
}

// postponed turns a missingError into a change that fails.
func postponed(summary string, err error) ([]Change, error) {
	if isMissing(err) {
		return []Change{{Summary: summary, Doubt: err, Apply: func(context.Context) error { return Untouched{err} }}}, nil
	}
	return nil, err
}

func unlessMissing(err error) error {
	if isMissing(err) {
		return nil
	}
	return err
}
