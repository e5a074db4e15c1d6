package model

import "strings"

// The words of the reasons for which a host waits for another.
const (
	AwaitsTurn    = "it waits for its turn to change packages, after "
	CannotFetch   = "cannot fetch revision "
	triesRevision = " tries revision "
)

// WaitsForAPeer reports whether the host goes on as soon as another has done its part.
func (s Standing) WaitsForAPeer() bool {
	_, afterName, _ := strings.Cut(s.Reason, " ")
	return s.State == RolesWaiting && (s.Reason == "" || strings.HasPrefix(" "+afterName, triesRevision) ||
		strings.HasPrefix(s.Reason, AwaitsTurn) || strings.HasPrefix(s.Reason, CannotFetch))
}
