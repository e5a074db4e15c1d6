package schedule

import (
	"time"

	"lull/model"
)

// A Stopwatch times the silence of jobs for one term of one planner. No time stamp in a record
// would do: it may come from a clock that is wrong.
type Stopwatch struct{ began map[model.JobID]time.Duration }

// Read gives Snapshot.SilentFor. It must see the jobs of every plan, at times from a steady clock.
func (s *Stopwatch) Read(jobs []model.Job, steady time.Duration) map[model.JobID]time.Duration {
	began, lengths := map[model.JobID]time.Duration{}, map[model.JobID]time.Duration{}
	for _, job := range jobs {
		if !job.Silent || job.Recovery != nil {
			continue
		}
		since, known := s.began[job.ID]
		if !known {
			since = steady
		}
		began[job.ID], lengths[job.ID] = since, steady-since
	}
	s.began = began
	return lengths
}
