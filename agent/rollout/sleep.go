package rollout

import (
	"errors"
	"fmt"
	"slices"
)

// Owed says what the host has yet to do for the roles or for "lull each", if anything.
func (r *Rollout) Owed() string {
	now := r.view()
	if latest := now.record.Latest(); latest.Number > 0 && !same(latest, now.settled) && now.record.Halt() == "" {
		return fmt.Sprintf("it has yet to apply revision %d", latest.Number)
	}
	for _, errand := range now.errands {
		if slices.Contains(errand.Hosts, r.Host.Name) && !hasFile(errand, reportedFile) {
			return fmt.Sprintf(`it has yet to finish command %d of "lull each"`, errand.ID)
		}
	}
	return ""
}

// A Pause keeps runs and errands from starting, and says how far the host had got.
type Pause struct {
	Revision, Errand int
	// End must be called once.
	End func()
}

// Pause is for a host that is about to sleep. Its error says why that must wait.
func (r *Rollout) Pause() (pause Pause, err error) {
	// What comes later than this view must wake the host.
	now := r.view()
	if owed := r.Owed(); owed != "" {
		return pause, errors.New(owed)
	}
	select {
	case r.busy <- struct{}{}:
	default:
		return pause, errors.New("it is checking its roles")
	}
	select {
	case r.hurried <- struct{}{}:
	default:
		<-r.busy
		return pause, errors.New(`it is running a command of "lull each"`)
	}
	pause.Revision, pause.End = now.settled.Number, func() { <-r.busy; <-r.hurried }
	if len(now.errands) > 0 {
		pause.Errand = now.errands[len(now.errands)-1].ID
	}
	return pause, nil
}
