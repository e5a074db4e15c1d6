package main

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// tally gives the counts that are not zero, as in "2 done, 1 failed".
func tally[State ~string](counts map[State]int, order []State) string {
	var parts []string
	for _, state := range order {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return strings.Join(parts, ", ")
}

// formatLength writes a length of time as HH:MM:SS, which --time reads.
func formatLength(d time.Duration) string {
	s := int64(d.Round(time.Second).Seconds())
	return fmt.Sprintf("%02d:%02d:%02d", s/3600, s/60%60, s%60)
}

func formatMoment(t time.Time) string { return t.Local().Format(time.DateTime) }

// formatRecent gives the time of day for the last day's moments, and the date for earlier ones.
func formatRecent(t, now time.Time) string {
	if now.Sub(t) < 24*time.Hour {
		return t.Local().Format(time.TimeOnly)
	}
	return t.Local().Format(time.DateOnly)
}

// formatSeconds gives about three digits.
func formatSeconds(seconds float64) string {
	switch {
	case seconds < 0.9995:
		return fmt.Sprintf("%gms", math.Round(seconds*10_000)/10)
	case seconds < 59.95:
		return fmt.Sprintf("%.3gs", seconds)
	}
	return formatLength(time.Duration(seconds * float64(time.Second)))
}
