package server

import (
	"net/http"
	"time"

	"lull/api"
	"lull/model"
)

func (s *server) submitBulk(r *http.Request) (any, error) {
	var bulk api.Bulk
	if err := decode(r, &bulk); err != nil {
		return nil, err
	}
	if err := bulk.Validate(); err != nil {
		return nil, refuseJob(err)
	}
	key, err := keyOf(r, bulk.Jobs[0])
	if err != nil {
		return nil, err
	}
	digest := digestOf(bulk.Jobs...)
	receipt, err := s.Catalog.Receipt(r.Context(), key)
	if err != nil {
		return nil, err
	}
	if receipt.Job == 0 {
		jobs, launches, warnings, err := s.vettedBulk(r, bulk.Jobs)
		if err != nil {
			return nil, err
		}
		if receipt, err = s.Catalog.CreateJobs(r.Context(), key, digest.newReceipt(warnings), jobs, launches); err != nil {
			return nil, err
		}
	}
	return digest.answer(receipt)
}

// vettedBulk asks the other hosts only about the first job, since that is most of a submission's cost.
func (s *server) vettedBulk(r *http.Request, submissions []api.Submission) (jobs []model.Job, launches []model.Launch, warnings []string, err error) {
	for i := range submissions {
		if err := submissions[i].Validate(); err != nil {
			return nil, nil, nil, refuseJob(err)
		}
		if _, err := s.settle(r, &submissions[i], false); err != nil {
			return nil, nil, nil, err
		}
	}
	first, warnings, err := s.vettedJob(r.Context(), callerOf(r), &submissions[0], func(*api.Submission) ([]string, error) { return nil, nil })
	if err != nil {
		return nil, nil, nil, err
	}
	first.Submitted = time.Now()
	first.Note(first.Submitted, "submitted in a bulk by %s on %s%s", first.Owner.Name, s.Host, withToken(r.Context()))
	for _, submission := range submissions {
		job := first
		job.Name = submission.Name
		job.Output, job.ErrorOutput = outputPatterns(submission)
		submission.Launch.Secret = newSecret()
		jobs, launches = append(jobs, job), append(launches, submission.Launch)
	}
	return jobs, launches, warnings, nil
}
