package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"

	"lull/api"
	"lull/model"
)

func (s *server) submitFarm(r *http.Request, uploads *quota) (any, error) {
	if r.ContentLength > api.MaxFarmRequestBytes {
		return nil, api.FarmTooLarge()
	}
	uid := callerOf(r).uid
	if !uploads.take(uid) {
		return nil, refuse(http.StatusTooManyRequests, "cannot take the farm: another of yours is still being sent to %s; try again when that is done", s.Host)
	}
	defer uploads.release(uid)
	body := http.MaxBytesReader(nil, r.Body, api.MaxFarmRequestBytes)
	// An answer that cut the upload off would be lost with it.
	defer func() { _, _ = io.Copy(io.Discard, body) }()
	lines := newValueStream(body, maxBodyBytes)
	var submission api.FarmSubmission
	if err := lines.next(&submission); err != nil {
		return nil, refuse(http.StatusBadRequest, "cannot read the farm's submission: %v; send it as the first line, and then a task on each", err)
	}
	settle := func(common *api.Submission) ([]string, error) {
		notes, err := s.settle(r, common, true)
		if err != nil {
			return nil, err
		}
		if err := (api.FarmSubmission{Submission: *common, Terms: submission.Terms}).ValidateFarm(); err != nil {
			return nil, refuseJob(err)
		}
		common.Launch.Args = [][]byte{[]byte(model.WorkerPath)}
		return notes, nil
	}
	receipt, err := s.queue(r, submission.Submission, settle, func(job *model.Job, digest io.Writer) error {
		encoder := json.NewEncoder(digest)
		_ = encoder.Encode(submission.Terms) // These and the tasks have just been decoded.
		farm, err := s.Farms.Stage(r.Context(), submission.Terms, func(yield func(model.TaskSpec, error) bool) {
			for task, err := range tasksIn(lines) {
				if _ = encoder.Encode(task); !yield(task, err) {
					return
				}
			}
		})
		job.Series = &model.Series{Farm: &farm}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := s.Farms.Secure(r.Context(), receipt.ID); err != nil {
		receipt.Warnings = append(receipt.Warnings, fmt.Sprint("the farm is queued, but its tasks may have no second copy yet: ", err))
	}
	return receipt, nil
}

// tasksIn gives the rest of a submission. It ends with the first error, which is a refusal.
func tasksIn(lines *valueStream) iter.Seq2[model.TaskSpec, error] {
	return func(yield func(model.TaskSpec, error) bool) {
		for number := 1; ; number++ {
			var task model.TaskSpec
			err := lines.next(&task)
			switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
			case tooLarge:
				err = api.FarmTooLarge()
			case errors.Is(err, io.EOF) && number > 1:
				return
			case errors.Is(err, io.EOF):
				err = refuseJob(errors.New("it has no tasks; send one on each line after the first"))
			case err != nil:
				err = refuseJob(fmt.Errorf("cannot read task %d: %w", number, err))
			}
			if !yield(task, err) || err != nil {
				return
			}
		}
	}
}

// A valueStream reads JSON values one after another, and holds only so much of each.
type valueStream struct {
	decoder *json.Decoder
	source  *io.LimitedReader
	most    int64
}

func newValueStream(r io.Reader, most int64) *valueStream {
	source := &io.LimitedReader{R: r}
	decoder := json.NewDecoder(source)
	decoder.DisallowUnknownFields()
	return &valueStream{decoder: decoder, source: source, most: most}
}

// next returns io.EOF after the last value.
func (v *valueStream) next(value any) error {
	v.source.N = v.most
	err := v.decoder.Decode(value)
	if err != nil && v.source.N == 0 {
		return fmt.Errorf("it is over %s", model.FormatSize(v.most))
	}
	return err
}
