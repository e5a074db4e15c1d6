package model

import (
	"fmt"
	"time"
)

// A ResourceState is what a run did with a resource, or in a dry run would do.
type ResourceState string

// The states of a resource after a run.
const (
	ResourceUnchanged ResourceState = "unchanged"
	ResourceChanged   ResourceState = "changed"
	ResourceFailed    ResourceState = "failed"
	// ResourceSkipped depends on one that failed.
	ResourceSkipped ResourceState = "skipped"
	// ResourceWaiting may not be changed now, depends on such a one, or was not reached.
	ResourceWaiting ResourceState = "waiting"
)

// A ResourceResult is one resource's part in a run.
type ResourceResult struct {
	// ID is as roles refer to it, such as "package:chrony".
	ID      string        `json:"id"`
	State   ResourceState `json:"state"`
	Changes []string      `json:"changes,omitempty"`
	Diff    string        `json:"diff,omitempty"`
	// Reason says why it failed, was skipped or waits.
	Reason string `json:"reason,omitempty"`
}

// A Convergence is the account of one run on one host.
type Convergence struct {
	Changed   int              `json:"changed"`
	Failed    int              `json:"failed"`
	Unchanged int              `json:"unchanged"`
	Skipped   int              `json:"skipped"`
	Waiting   int              `json:"waiting"`
	Resources []ResourceResult `json:"resources"`
	Warnings  []string         `json:"warnings,omitempty"`
	// Stopped says why the run ended early, if it did.
	Stopped string `json:"stopped,omitempty"`
	// Roles gives each of the host's roles the worst state among its resources and included roles.
	Roles  map[string]ResourceState `json:"roles"`
	Labels map[string]string        `json:"labels,omitempty"`
}

// Add counts a result in.
func (c *Convergence) Add(result ResourceResult) {
	c.Resources = append(c.Resources, result)
	switch result.State {
	case ResourceUnchanged:
		c.Unchanged++
	case ResourceChanged:
		c.Changed++
	case ResourceFailed:
		c.Failed++
	case ResourceSkipped:
		c.Skipped++
	case ResourceWaiting:
		c.Waiting++
	}
}

// Summary gives the counts, for people.
func (c Convergence) Summary() string {
	text := fmt.Sprintf("%d changed, %d unchanged, %d failed", c.Changed, c.Unchanged, c.Failed)
	if c.Skipped > 0 {
		text += fmt.Sprintf(", %d skipped", c.Skipped)
	}
	if c.Waiting > 0 {
		text += fmt.Sprintf(", %d waiting", c.Waiting)
	}
	return text
}

// A RolesState is how a host stands towards the latest revision.
type RolesState string

// The states that "lull roles status" shows.
const (
	RolesCurrent    RolesState = "current"
	RolesConverging RolesState = "converging"
	RolesWaiting    RolesState = "waiting"
	RolesFailed     RolesState = "failed"
)

// A Standing is a host's record of its roles.
type Standing struct {
	Host string `json:"host"`
	// Revision is the last one that the host ran to its end, or 0.
	Revision int `json:"revision"`
	// Aim is the latest revision that the host knew of. State and Reason are about that one.
	Aim    int        `json:"aim"`
	State  RolesState `json:"state"`
	Reason string     `json:"reason"`
	// Changed lists what the last run that changed anything changed, at ChangedAt.
	Changed   []string  `json:"changed"`
	ChangedAt time.Time `json:"changed_at,omitzero"`
	// Failures, without diffs, and Warnings are those of the last run.
	Failures     []ResourceResult `json:"failures"`
	Warnings     []string         `json:"warnings"`
	RebootNeeded bool             `json:"reboot_needed"`
}

// A Preview is what a directory of roles would change on one host.
type Preview struct {
	Host string `json:"host"`
	// Unreachable or Problem says why there is no run to show.
	Unreachable string `json:"unreachable,omitempty"`
	Problem     string `json:"problem,omitempty"`
	Convergence
}
