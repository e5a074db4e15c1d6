package batch

import (
	"lull/api"
	"lull/model"
)

// PrepareFarm makes the submission of a farm, which is named after its file unless an option names it.
// Its errors are of bad input.
func PrepareFarm(file string, options []Option, terms model.FarmTerms, from Submitter, jobs JobList) (Job, error) {
	w, err := newWork([]string{file}, true, "")
	if err != nil {
		return Job{}, err
	}
	// An empty script stands in for the workers' program, which need not be on this machine.
	w.script, w.args = Script{Text: []byte(defaultInterpreter)}, nil
	job, err := w.build(grammar{settle: func(*draft) error { return nil }}, nil, options, from, jobs)
	if err != nil {
		return Job{}, err
	}
	job.Launch.Script = nil
	return job, api.FarmSubmission{Submission: job.Submission, Terms: terms}.ValidateFarm()
}
