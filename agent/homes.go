package agent

import (
	"context"
	"net/http"

	"golang.org/x/sys/unix"

	"lull/api"
	"lull/batch"
	"lull/migrate/pod"
	"lull/model"
)

// homes does for a caller who is elsewhere what "lull submit" does for one who is here.
type homes struct{ files pod.Reader }

func (h *homes) Resolve(ctx context.Context, owner model.Owner, question api.PathQuestion) (api.PathAnswer, error) {
	var answer api.PathAnswer
	err := h.files.AsOwner(ctx, owner, func() error {
		// CAP_SYS_PTRACE would read the links in /proc of anyone's process. The thread is not used again.
		if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0]); err != nil {
			return err
		}
		answer = batch.ResolveHere(question)
		return nil
	})
	if err != nil {
		return api.PathAnswer{}, &api.Error{Status: http.StatusServiceUnavailable, Message: "cannot look at your files: " + err.Error() + "; try again, and tell an admin if this lasts"}
	}
	return answer, nil
}

func (h *homes) Expand(ctx context.Context, owner model.Owner, account api.Account, plain api.Submission, farm bool, jobs func() ([]api.Job, error)) (api.Submission, []string, error) {
	job, err := batch.Expand(plain, farm, account, func(q api.PathQuestion) (api.PathAnswer, error) { return h.Resolve(ctx, owner, q) }, jobs)
	if len(job.Ignored) > 0 {
		notes := job.Notes()
		job.Warnings = append(job.Warnings, notes[len(notes)-1])
	}
	return job.Submission, job.Warnings, err
}
