package model

import (
	"strings"
	"time"
)

// FormatTime writes a length of time for people, in a form that ParseTime reads: 15m for 15m0s, and 1h for 1h0m0s.
func FormatTime(length time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(length.String())
}
