package model

import (
	"fmt"
	"slices"
	"time"
)

const (
	// AsideFor is how long a host that fails jobs takes no more. Its next failure then sets it aside again.
	AsideFor = time.Hour

	faultsToSetAside = 3
	// A script that fails is most often its own fault, so it takes more of those.
	exitsToSetAside = 8
	strikesLast     = 24 * time.Hour
	// One power cut loses all of a host's parts, and counts once.
	oneLossLasts = time.Minute
)

// A StrikeKind says how a job failed on a host.
type StrikeKind string

// The kinds of strike.
const (
	// StrikeRefused could not start or be restored there, and then could elsewhere.
	StrikeRefused StrikeKind = "refused"
	StrikeLost    StrikeKind = "lost"
	// StrikeExited ended with an error soon after it began.
	StrikeExited StrikeKind = "exited"
)

// A Strike is one job's failure on a host.
type Strike struct {
	Host   string     `json:"host"`
	Job    JobID      `json:"job"`
	Kind   StrikeKind `json:"kind"`
	Reason string     `json:"reason"`
	At     time.Time  `json:"at"`
}

// Strikes are a host's failures since a job last succeeded there.
type Strikes struct {
	Recent []Strike `json:"recent,omitempty"`
	// Aside says why the host was set aside, and Since when.
	Aside string    `json:"aside,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

// Add counts a strike, once for each job. The function says whether the owner's jobs do well on other hosts.
func (s *Strikes) Add(strike Strike, wellElsewhere func() bool) {
	s.Recent = slices.DeleteFunc(s.Recent, func(old Strike) bool { return strike.At.Sub(old.At) > strikesLast })
	if slices.ContainsFunc(s.Recent, func(old Strike) bool {
		return old.Job == strike.Job || old.Kind == StrikeLost && strike.Kind == StrikeLost && strike.At.Sub(old.At) < oneLossLasts
	}) {
		return
	}
	s.Recent = append(s.Recent[max(len(s.Recent)+1-exitsToSetAside, 0):], strike)
	faults := len(slices.DeleteFunc(slices.Clone(s.Recent), func(old Strike) bool { return old.Kind == StrikeExited }))
	if strike.Kind != StrikeExited && faults >= faultsToSetAside || len(s.Recent) == exitsToSetAside && wellElsewhere() {
		s.Since = strike.At
		s.Aside = fmt.Sprintf(`set aside for an hour, or until "lull undrain %s": %d jobs in a row failed here, lastly job %d: %s`,
			strike.Host, len(s.Recent), strike.Job, strike.Reason)
	}
}

// AsideAt says why the host takes no new part at that time, if it does not.
func (s Strikes) AsideAt(now time.Time) string {
	if now.Sub(s.Since).Abs() >= AsideFor {
		return ""
	}
	return s.Aside
}
