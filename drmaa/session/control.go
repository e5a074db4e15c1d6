package session

import (
	"context"
	"net/http"
	"slices"

	"lull/api"
	"lull/model"
)

// An Action is one of drmaa.h's DRMAA_CONTROL numbers.
type Action int

// The actions.
const (
	Suspend Action = iota
	Resume
	Hold
	Release
	Terminate
)

// An order is how Lull carries out an action. Its own orders take more states than DRMAA's may.
type order struct {
	verb    string
	give    func(context.Context, model.JobID) (api.Job, error)
	from    []State
	refusal Code
}

// Control acts on one job, or on those of the session that are in a state for it. It returns once the order is stored.
func (s *Session) Control(text string, action Action) error {
	if action < Suspend || action > Terminate {
		return InvalidArgument.Errorf("%d is no action; give one of the DRMAA_CONTROL constants", action)
	}
	if text != allJobs {
		job, err := s.lookUp(text)
		if err != nil {
			return err
		}
		return s.explain(s.act(job, action))
	}
	ours := s.ledger.unfinished()
	jobs, err := s.agent.Jobs(s.open, false)
	if err != nil {
		return s.explain(err)
	}
	jobs = slices.DeleteFunc(jobs, func(job api.Job) bool { return !ours[job.ID] })
	if action != Release && action != Resume {
		// Otherwise the queued jobs would start in the room that the running ones leave.
		slices.Reverse(jobs)
	}
	return s.explain(inParallel(len(jobs), func(i int) error {
		if err := s.act(jobs[i], action); !slices.Contains([]Code{CannotSuspend, CannotResume, CannotHold, CannotRelease}, CodeOf(err)) {
			return err
		}
		return nil
	}))
}

func (s *Session) act(job api.Job, action Action) error {
	if action == Terminate {
		return s.terminate(s.open, job.ID)
	}
	o := map[Action]order{
		Suspend: {"suspend", s.agent.Park, []State{Running, SystemSuspended, UserSuspended}, CannotSuspend},
		Resume:  {"resume", s.agent.Resume, []State{UserSuspended}, CannotResume},
		Hold:    {"hold", s.agent.Hold, []State{Queued, SystemOnHold, UserOnHold}, CannotHold},
		Release: {"release", s.agent.Release, []State{UserOnHold, SystemOnHold}, CannotRelease},
	}[action]
	if !slices.Contains(o.from, stateOf(job)) {
		return o.refusal.Errorf("cannot %s job %d: it is %s", o.verb, job.ID, job.State)
	}
	_, err := o.give(s.open, job.ID)
	if httpStatus(err) == http.StatusConflict {
		return o.refusal.Errorf("%w", err)
	}
	return err
}

// terminate is content with a job that has ended already, since no caller can rule that out.
func (s *Session) terminate(ctx context.Context, id model.JobID) error {
	job, err := s.agent.Cancel(ctx, id)
	if err == nil {
		s.ledger.note(job)
	} else if httpStatus(err) == http.StatusConflict {
		return nil
	}
	return err
}
