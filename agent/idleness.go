package agent

import (
	"encoding/json"
	"os"
	"time"

	"lull/host/facts"
	"lull/host/presence"
)

// idlenessPath outlasts the agent, but not the boot.
const idlenessPath = "/run/lull/idleness.json"

// An idleness is when a person last used the host. While one does, it is when they began.
type idleness struct {
	Since time.Time `json:"since"`
	InUse bool      `json:"in_use"`
}

// loadIdleness gives the time of the boot if nothing is stored.
func loadIdleness(path string, now time.Time) (stored idleness) {
	if text, err := os.ReadFile(path); err == nil && json.Unmarshal(text, &stored) == nil {
		return stored
	}
	return idleness{Since: now.Add(-facts.Uptime()).Round(time.Second).UTC()}
}

// after gives the idleness once the desk has that status.
func (i idleness) after(desk presence.Status, config Config, now time.Time) idleness {
	if desk.InUse == i.InUse {
		return i
	}
	next := idleness{Since: now.Round(time.Second).UTC(), InUse: desk.InUse}
	// A host becomes free only a while after the last sign of a person.
	if !desk.InUse && desk.LoggedIn != "" {
		next.Since = next.Since.Add(-config.IdleAfter)
	} else if !desk.InUse {
		next.Since = next.Since.Add(-config.IdleAfterLogout)
	}
	if !desk.InUse && next.Since.Before(i.Since) {
		next.Since = i.Since
	}
	return next
}
