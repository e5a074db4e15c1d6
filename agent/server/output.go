package server

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"strconv"

	"lull/api"
	"lull/model"
)

func (s *server) output(r *http.Request) (any, error) {
	values := r.URL.Query()
	offset, badOffset := strconv.ParseUint(cmp.Or(values.Get("offset"), "0"), 10, 62)
	task, badTask := strconv.ParseUint(cmp.Or(values.Get("task"), "0"), 10, 31)
	ofErrors, badErrors := strconv.ParseBool(cmp.Or(values.Get("errors"), "false"))
	if cmp.Or(badOffset, badTask, badErrors) != nil {
		return nil, refuse(http.StatusBadRequest, "cannot read the output: the query is wrong; give offset and task as numbers from 0 up, and errors as true or false")
	}
	job, err := s.namedJob(r)
	if err != nil {
		return nil, err
	}
	// A group that the owner has left since the submission must give no rights.
	if caller := callerOf(r); caller.uid == job.Owner.UID {
		job.Owner.GID, job.Owner.Groups = caller.gid, caller.groups
	}
	path := job.Output
	if ofErrors {
		path = job.ErrorOutput
	}
	switch {
	case job.Series != nil && job.Farm() == nil:
		return nil, refuse(http.StatusBadRequest, "job %d has no output of its own; ask for that of its tasks, which GET /v1/jobs/%[1]d/tasks lists", job.ID)
	case task > 0 && job.Farm() == nil:
		return nil, refuse(http.StatusBadRequest, "job %d is not a farm, and has no tasks; leave out task", job.ID)
	case task > 0 && !ofErrors:
		return s.outputOfTask(r.Context(), job, int(task), int64(offset))
	case job.Started.IsZero() || path == "" || path == os.DevNull || ofErrors && path == job.Output:
		return api.Output{Data: []byte{}, Next: int64(offset), Missing: true}, nil
	}
	return s.readOutput(r.Context(), job, path, int64(offset), api.MaxOutputBytes)
}

func (s *server) outputOfTask(ctx context.Context, farm model.Job, task int, offset int64) (api.Output, error) {
	kept, err := s.Farms.Output(ctx, farm.ID, task)
	output := api.Output{Data: []byte{}, Size: int64(len(kept.Text))}
	if kept.File != "" {
		output.Size = kept.Length
	}
	switch {
	case err != nil || offset > output.Size:
		return output, err
	case kept.File == "":
		output.Data = append(output.Data, kept.Text[offset:]...)
	default:
		spilled, err := s.readOutput(ctx, farm, kept.File, kept.Offset+offset, min(kept.Length-offset, api.MaxOutputBytes))
		if err == nil && spilled.Size < kept.Offset+kept.Length {
			err = refuse(http.StatusConflict, "cannot read the output of task %d: %s was removed or cut short", task, kept.File)
		}
		if err != nil {
			return output, err
		}
		output.Data = spilled.Data
	}
	output.Next = offset + int64(len(output.Data))
	return output, nil
}

func (s *server) readOutput(ctx context.Context, job model.Job, path string, offset, limit int64) (api.Output, error) {
	// A file of that name here would be another file.
	if job.OnlyHost != "" && job.OnlyHost != s.Host && model.Beneath(path, job.WorkDir.Path) {
		return api.Output{}, refuse(http.StatusConflict, `the output of job %d, %s, is only on %s; run "lull logs %[1]d" there`, job.ID, path, job.OnlyHost)
	}
	data, info, err := s.ReadFile(ctx, job.Owner, path, offset, limit)
	status := http.StatusConflict
	switch {
	case err == nil && offset > info.Size():
		return api.Output{Data: []byte{}, Size: info.Size(), Changed: info.ModTime()}, nil
	case err == nil:
		return api.Output{Data: append([]byte{}, data...), Next: offset + int64(len(data)), Size: info.Size(), Changed: info.ModTime()}, nil
	case errors.Is(err, fs.ErrNotExist):
		return api.Output{Data: []byte{}, Next: offset, Missing: true}, nil
	case errors.Is(err, fs.ErrPermission):
		status = http.StatusForbidden
	case ctx.Err() != nil:
		status = http.StatusServiceUnavailable
	}
	return api.Output{}, refuse(status, "cannot read the output of job %d, %s, as %s on %s: %v", job.ID, path, job.Owner.Name, s.Host, err)
}
