package api

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"lull/model/clock"
)

// KeyHeader may carry a submission's key in place of its field.
const KeyHeader = "Idempotency-Key"

// MaxKeyBytes is the length of the longest key.
const MaxKeyBytes = 255

const (
	// persistTime rides out a restart of the agent, and yet soon tells of one that is stopped.
	persistTime  = 3 * time.Second
	persistPause = 250 * time.Millisecond
)

// NewKey returns a key that no other submission has.
func NewKey() string { return rand.Text() }

// ValidateKey reports what is wrong with a submission's key, if anything is.
func ValidateKey(key string) error {
	if len(key) > MaxKeyBytes || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("--key will not do; give up to %d ASCII letters, digits or signs, with no space", MaxKeyBytes)
	}
	return nil
}

// persist repeats a submission, which must have a key, through Temporary errors.
func persist(ctx context.Context, submit func() (Receipt, error)) (Receipt, error) {
	receipt, err := submit()
	for until := time.Now().Add(persistTime); Temporary(err) && time.Now().Before(until); receipt, err = submit() {
		if !clock.Sleep(ctx, persistPause) {
			return receipt, ctx.Err()
		}
	}
	return receipt, err
}
