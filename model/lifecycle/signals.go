package lifecycle

import (
	"time"

	"lull/model"
)

// Signal has a signal sent to the job's processes, on behalf of the user named by.
func Signal(job *model.Job, signal model.Signal, by string, now time.Time) error {
	if err := checkUnended(job, "signal"); err != nil {
		return err
	}
	job.Signals = append(job.Signals, signal)
	job.Note(now, "%s sent SIG%s", by, signal.Name)
	return nil
}
