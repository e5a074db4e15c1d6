package session

import (
	"lull/api"
	"lull/model"
)

// A State is one of drmaa.h's DRMAA_PS numbers.
type State int

// The states that Lull gives.
const (
	Undetermined    State = 0x00
	Queued          State = 0x10
	SystemOnHold    State = 0x11
	UserOnHold      State = 0x12
	Running         State = 0x20
	SystemSuspended State = 0x21
	UserSuspended   State = 0x22
	Done            State = 0x30
	Failed          State = 0x40
)

func stateOf(job api.Job) State {
	switch {
	case job.State == model.JobDone:
		return Done
	case job.Over():
		return Failed
	case job.State == model.JobHeld && job.Held == "held by "+job.Owner:
		return UserOnHold
	case job.State == model.JobHeld || job.State == model.JobQueued && len(job.After) > 0:
		return SystemOnHold
	case job.State == model.JobQueued:
		return Queued
	case job.KeptParked:
		return UserSuspended
	case job.State == model.JobParked || job.State == model.JobSuspended:
		return SystemSuspended
	}
	return Running
}

// State asks the cluster about any job, whether or not it is this session's.
func (s *Session) State(text string) (State, error) {
	job, err := s.lookUp(text)
	if err != nil {
		return Undetermined, err
	}
	return stateOf(job), nil
}

func (s *Session) lookUp(text string) (api.Job, error) {
	id, err := parseID(text)
	if err != nil {
		return api.Job{}, err
	}
	job, err := s.agent.Job(s.open, id)
	if err == nil {
		// Whoever has seen a job end expects the next wait to know of it.
		s.ledger.note(job)
	}
	return job, s.explain(err)
}

func parseID(text string) (model.JobID, error) {
	id, err := model.ParseJobID(text)
	if err != nil {
		return 0, InvalidJob.Errorf("%w", err)
	}
	return id, nil
}
