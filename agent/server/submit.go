package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/catalog"
	"lull/model"
	"lull/model/lifecycle"
)

const (
	secretBytes = 32
	// locateTime leaves the rest of a submission's time for storing the job.
	locateTime = 12 * time.Second
)

func (s *server) submit(r *http.Request) (any, error) {
	var submission api.Submission
	if err := decode(r, &submission); err != nil {
		return nil, err
	}
	if err := submission.Validate(); err != nil {
		return nil, refuseJob(err)
	}
	job, err := newJob(r.Context(), callerOf(r), submission, time.Now())
	if err != nil {
		return nil, err
	}
	hosts, err := s.Catalog.Hosts(r.Context())
	if err != nil {
		return nil, err
	}
	warnings, err := s.vet(r.Context(), &job, submission.WorkDir, hosts)
	if err != nil {
		return nil, refuseJob(err)
	}
	if err := s.checkAgainstCheckpoints(r.Context(), job); err != nil {
		return nil, err
	}
	id, err := s.create(r.Context(), job, submission.Launch)
	return api.Receipt{ID: id, Warnings: warnings}, err
}

// newJob gives the record of a submission. Its output names are still patterns.
func newJob(ctx context.Context, from caller, s api.Submission, now time.Time) (job model.Job, err error) {
	job = model.Job{
		Name: s.Name, Request: s.Request.Model(), Output: s.Output, ErrorOutput: s.ErrorOutput, Append: s.Append,
		Dialect: s.Dialect, Queue: s.Queue, Begin: s.Begin, After: s.After,
	}
	if !s.Numbered {
		job.Output, job.ErrorOutput = model.Literal(s.Output), model.Literal(s.ErrorOutput)
	}
	switch {
	case len(s.Array.Spans) > 0:
		job.Series = &model.Series{Array: s.Array}
	case s.Every.Text != "" && s.Begin.IsZero():
		job.Series = &model.Series{Every: s.Every, Next: s.Every.First(now)}
	case s.Every.Text != "":
		job.Series = &model.Series{Every: s.Every, Next: s.Begin}
	}
	if job.Owner, err = from.owner(ctx); err != nil {
		return job, err
	}
	if s.Hold {
		job.Held = lifecycle.HeldBy(job.Owner.Name)
	}
	if job.Owner.GroupNames, err = from.groupNames(ctx); err == nil && job.Request.Priority != 0 {
		job.Favoured, err = from.isAdmin(ctx)
	}
	return job, err
}

func refuseJob(err error) error {
	return refuse(http.StatusBadRequest, "cannot submit the job: %v", err)
}

// vet learns where the job can run, and refuses it if that is nowhere.
func (s *server) vet(ctx context.Context, job *model.Job, workDir string, hosts []model.Host) (warnings []string, err error) {
	if err := s.checkOutput(job.Output, workDir, job.Owner.Home); err != nil {
		return nil, err
	}
	suitable, warnings, err := suit(job.Request, hosts)
	if err != nil {
		return nil, fmt.Errorf("it could never run: %w", err)
	}
	shares, err := share(job.Request, suitable)
	if err != nil {
		return nil, fmt.Errorf("it could never run: %w", err)
	}
	others := slices.DeleteFunc(slices.Clone(hosts), func(host model.Host) bool {
		return host.Name == s.Host || host.State == model.HostDown
	})
	ctx, cancel := context.WithTimeout(ctx, locateTime)
	defer cancel()
	var shared bool
	if job.WorkDir, shared, err = s.Locate(ctx, job.Owner, workDir, others); err != nil {
		return nil, err
	}
	if outputDir := filepath.Dir(job.Output); shared && liesElsewhere(job.Output, workDir) {
		// A job that can move sees a host's own disk read-only.
		if _, outputShared, err := s.Locate(ctx, job.Owner, outputDir, others); err == nil && !outputShared {
			return nil, fmt.Errorf("%s is not shared with any other host that is up, so the job could not write --output after a move; name a file under %s", outputDir, workDir)
		}
	}
	switch {
	case !shared:
		job.OnlyHost = s.Host
		more, err := s.vetUnshared(job.Request, workDir, suitable)
		return append(warnings, more...), err
	case !movable(job.Request, shares, suitable):
		return append(warnings, "no other host could take a part of this job, so it pauses while someone uses one of its hosts"), nil
	}
	return warnings, nil
}

func (s *server) vetUnshared(request model.Request, workDir string, hosts []model.Host) (warnings []string, err error) {
	finding := fmt.Sprintf("%s is not shared with any other host that is up", workDir)
	remedy := "submit from a shared directory"
	if len(s.SharedDirs) > 0 {
		remedy += ", such as one under " + s.SharedDirs[0]
	}
	var offer model.Room
	i := slices.IndexFunc(hosts, func(host model.Host) bool { return host.Name == s.Host })
	if i >= 0 {
		offer = hosts[i].Offer
	}
	switch {
	case i < 0 && request.Needs != "":
		return nil, fmt.Errorf("%s, and %s does not meet --needs; %s", finding, s.Host, remedy)
	case offer.Cores == 0:
		return nil, fmt.Errorf("%s, and %s takes no jobs; %s", finding, s.Host, remedy)
	case request.Split([]int{request.RanksThatFit(offer)}) == nil:
		return nil, fmt.Errorf("%s, and the job does not fit on %s alone, which offers %s; %s", finding, s.Host, offer.Describe(), remedy)
	}
	return []string{fmt.Sprintf("%s, so the job can run only on %s, and pauses while someone uses it; to let it move, %s", finding, s.Host, remedy)}, nil
}

// liesElsewhere reports whether the output is a file outside the working directory.
func liesElsewhere(output, workDir string) bool {
	return output != "" && output != os.DevNull && !model.Beneath(output, workDir)
}

// checkOutput refuses a file that a pod would not see. Whether the owner may write it is for
// the pod to find, which opens it with the owner's rights.
func (s *server) checkOutput(output, workDir, home string) error {
	if !liesElsewhere(output, workDir) {
		return nil
	}
	holds := func(dir string) bool { return model.Beneath(output, filepath.Clean(dir)) }
	holdsByLink := func(dir string) bool {
		resolved, err := filepath.EvalSymlinks(dir)
		return err == nil && holds(resolved)
	}
	if dirs := append([]string{home}, s.SharedDirs...); slices.ContainsFunc(dirs, holds) || slices.ContainsFunc(dirs, holdsByLink) {
		return nil
	}
	places := append([]string{"the working directory", "your home"}, s.SharedDirs...)
	return fmt.Errorf("a job cannot reach --output %s; name a file under %s", output, strings.Join(places, " or "))
}

func (s *server) create(ctx context.Context, job model.Job, launch model.Launch) (model.JobID, error) {
	launch.Secret = make([]byte, secretBytes)
	_, _ = rand.Read(launch.Secret) // It never fails.
	job.Submitted = time.Now()
	job.Note(job.Submitted, "submitted by %s on %s", job.Owner.Name, s.Host)
	if job.Output == "" {
		job.Output = filepath.Join(model.Literal(job.WorkDir.Path), "lull-%j.out")
	}
	stored, err := s.Catalog.CreateJob(ctx, job.Numbered, launch)
	if errors.Is(err, catalog.ErrUnavailable) {
		err = fmt.Errorf(`%w; "lull jobs" then shows whether the job was queued`, err)
	}
	return stored.ID, err
}
