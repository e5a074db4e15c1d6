package model

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// MaxRolesBytes bounds a directory of roles, with its files.
	MaxRolesBytes = 256 << 20
	// KeptRevisions is how far back a rollback can go.
	KeptRevisions = 20
	// One host in so many tries a revision first.
	hostsPerTrial = 8
)

// A Revision is a published directory of roles.
type Revision struct {
	Number int `json:"number"`
	// Hash names the blob that holds the directory.
	Hash    string    `json:"hash"`
	By      string    `json:"by"`
	At      time.Time `json:"at"`
	Message string    `json:"message"`
	// Bad is set if it was halted when the next was published, or was rolled back.
	Bad bool `json:"bad"`
}

// A Rollout is the cluster's revisions, and how far the latest has been proved.
type Rollout struct {
	// Revisions ends with the latest.
	Revisions []Revision `json:"revisions"`
	Trials    []Trial    `json:"trials,omitempty"`
}

// A Trial is a host's try of the latest revision, ahead of the others that have the same roles.
type Trial struct {
	Host string `json:"host"`
	// Group names the host's set of roles. Success with one set says nothing of another.
	Group  string `json:"group"`
	Passed bool   `json:"passed,omitempty"`
	// Failed is the first resource that failed. It halts the rollout.
	Failed string `json:"failed,omitempty"`
}

// Latest is the revision that hosts should have. Its number is 0 if there is none.
func (r Rollout) Latest() Revision {
	if len(r.Revisions) == 0 {
		return Revision{}
	}
	return r.Revisions[len(r.Revisions)-1]
}

// Find returns a kept revision.
func (r Rollout) Find(number int) (Revision, bool) {
	i := slices.IndexFunc(r.Revisions, func(revision Revision) bool { return revision.Number == number })
	if i < 0 {
		return Revision{}, false
	}
	return r.Revisions[i], true
}

// Publish makes a revision the latest, and gives it its number.
func (r *Rollout) Publish(revision Revision) {
	if r.Halt() != "" {
		r.Revisions[len(r.Revisions)-1].Bad = true
	}
	revision.Number = r.Latest().Number + 1
	r.Revisions, r.Trials = append(r.Revisions, revision), nil
	r.Revisions = r.Revisions[max(len(r.Revisions)-KeptRevisions, 0):]
}

// RollBack publishes an earlier revision anew. With 0, that is the last that is neither bad nor
// the same as the latest.
func (r *Rollout) RollBack(number int, by string, now time.Time) error {
	target, found := r.Find(number)
	for _, earlier := range slices.Backward(r.Revisions) {
		if number == 0 && !found && !earlier.Bad && earlier.Hash != r.Latest().Hash {
			target, found = earlier, true
		}
	}
	switch {
	case !found && number == 0:
		return errors.New(`there is no earlier revision that worked; "lull roles history" lists those that are kept`)
	case !found:
		return fmt.Errorf(`there is no revision %d; "lull roles history" lists those that are kept`, number)
	}
	for i := range r.Revisions {
		if hash := r.Revisions[i].Hash; hash == r.Latest().Hash && hash != target.Hash {
			r.Revisions[i].Bad = true
		}
	}
	r.Publish(Revision{Hash: target.Hash, By: by, At: now, Message: fmt.Sprint("rollback to revision ", target.Number)})
	return nil
}

// Halt says why the latest revision goes no further, if it does not.
func (r Rollout) Halt() string {
	for _, trial := range r.Trials {
		if trial.Failed != "" {
			return fmt.Sprintf(`revision %d is halted: %s failed on %s; push a fix, or run "lull roles rollback"`, r.Latest().Number, trial.Failed, trial.Host)
		}
	}
	return ""
}

// Tries reports whether a host has a trial of the latest revision.
func (r Rollout) Tries(host string) bool {
	return slices.ContainsFunc(r.Trials, func(trial Trial) bool { return trial.Host == host })
}

func (r Rollout) trialsOf(group string) []Trial {
	return slices.DeleteFunc(slices.Clone(r.Trials), func(trial Trial) bool { return trial.Group != group })
}

func (r Rollout) proved(group string) bool {
	ours := r.trialsOf(group)
	return len(ours) > 0 && !slices.ContainsFunc(ours, func(trial Trial) bool { return !trial.Passed })
}

// Admit lets a host, one of so many, make the latest revision's changes, as a trial if need be.
// Otherwise it says what the host waits for. A trial whose host falls silent keeps its place,
// since the revision may be what silenced it.
func (r *Rollout) Admit(host, group string, members int) (wait string) {
	if r.Tries(host) {
		return ""
	}
	if halt := r.Halt(); halt != "" || r.proved(group) {
		return halt
	}
	open := slices.DeleteFunc(slices.Clone(r.Trials), func(trial Trial) bool { return trial.Passed })
	enough := func(trials []Trial) bool { return len(trials) > 0 && len(trials)*hostsPerTrial >= members }
	if enough(open) || enough(r.trialsOf(group)) {
		return fmt.Sprintf("%s%s%d first; if that host stays down, push again", open[0].Host, triesRevision, r.Latest().Number)
	}
	r.Trials = append(r.Trials, Trial{Host: host, Group: group})
	return ""
}

// Pass ends a host's trial, if it has one, with success.
func (r *Rollout) Pass(host string) {
	for i, trial := range r.Trials {
		if trial.Host == host {
			r.Trials[i].Passed, r.Trials[i].Failed = true, ""
		}
	}
}

// Fail halts the rollout, unless the host's group has proved the revision already.
func (r *Rollout) Fail(host, group, resource string) {
	if !r.proved(group) && (r.Tries(host) || r.Halt() == "") {
		r.Trials = slices.DeleteFunc(r.Trials, func(trial Trial) bool { return trial.Host == host })
		r.Trials = append(r.Trials, Trial{Host: host, Group: group, Failed: resource})
	}
}

// Withdraw gives up a trial that has no verdict, so that another host can have it.
func (r *Rollout) Withdraw(host string) {
	r.Trials = slices.DeleteFunc(r.Trials, func(trial Trial) bool { return trial.Host == host && trial.isOpen() })
}

// Awaits reports whether a host's trial has no verdict yet.
func (r Rollout) Awaits(host string) bool {
	return slices.ContainsFunc(r.Trials, func(trial Trial) bool { return trial.Host == host && trial.isOpen() })
}

func (t Trial) isOpen() bool { return !t.Passed && t.Failed == "" }
