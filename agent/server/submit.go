package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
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
	settle := func(submission *api.Submission) ([]string, error) { return s.settle(r, submission, false) }
	return s.queue(r, submission, settle, func(*model.Job, io.Writer) error { return nil })
}

// A settling makes a full submission of one as it was sent.
type settling func(*api.Submission) (warnings []string, err error)

// queue makes a job of a submission, unless its key has made one. Once the job is vetted, complete adds
// whatever else the request has, both to the job and to the digest that tells one request from another.
func (s *server) queue(r *http.Request, submission api.Submission, settle settling, complete func(job *model.Job, digest io.Writer) error) (api.Receipt, error) {
	key, err := keyOf(r, submission)
	if err != nil {
		return api.Receipt{}, err
	}
	digest := digestOf(submission)
	receipt, err := s.Catalog.Receipt(r.Context(), key)
	if err != nil {
		return api.Receipt{}, err
	}
	var job model.Job
	if receipt.Job == 0 {
		if job, receipt.Warnings, err = s.vettedJob(r.Context(), callerOf(r), &submission, settle); err != nil {
			// The key's first submission may have been stored meanwhile, and be the very cause.
			if receipt, _ = s.Catalog.Receipt(r.Context(), key); receipt.Job == 0 {
				return api.Receipt{}, err
			}
		}
	}
	if err := complete(&job, digest.essence); err != nil {
		return api.Receipt{}, err
	}
	if receipt.Job == 0 {
		if receipt, err = s.create(r.Context(), key, digest.newReceipt(receipt.Warnings), job, submission.Launch); err != nil {
			return api.Receipt{}, err
		}
	}
	return digest.answer(receipt)
}

func (s *server) vettedJob(ctx context.Context, from caller, submission *api.Submission, settle settling) (job model.Job, warnings []string, err error) {
	notes, err := settle(submission)
	if err != nil {
		return job, nil, err
	}
	if err := submission.Validate(); err != nil {
		return job, nil, refuseJob(err)
	}
	if job, err = newJob(ctx, from, *submission, time.Now()); err != nil {
		return job, nil, err
	}
	if job.After, err = s.unmet(ctx, submission.After); err != nil {
		return job, nil, err
	}
	hosts, err := s.Catalog.Hosts(ctx)
	if err != nil {
		return job, nil, err
	}
	if warnings, err = s.vet(ctx, &job, *submission, hosts); err != nil {
		return job, nil, refuseJob(err)
	}
	return job, append(warnings, notes...), s.checkAgainstCheckpoints(ctx, job)
}

// newJob gives the record of a submission. Its output names are still patterns.
func newJob(ctx context.Context, from caller, s api.Submission, now time.Time) (job model.Job, err error) {
	job = model.Job{Name: s.Name, Request: s.Request.Model(), Append: s.Append, Dialect: s.Dialect, Queue: s.Queue, Begin: s.Begin}
	job.Output, job.ErrorOutput = outputPatterns(s)
	switch {
	case len(s.Array.Spans) > 0:
		job.Series = &model.Series{Array: s.Array}
	case s.Every.Text != "":
		job.Series = &model.Series{Every: s.Every, Next: s.Every.First(cmp.Or(s.Begin, now))}
	}
	if job.Owner, err = from.owner(ctx); err != nil {
		return job, err
	}
	if len(s.Launch.OnEnd) > 0 {
		job.OnEnd = &model.EndCommand{State: model.JobQueued}
	}
	if s.Hold {
		job.Held = lifecycle.HeldBy(job.Owner.Name)
	}
	if job.Owner.GroupNames, err = from.groupNames(ctx); err == nil && job.Request.Priority != 0 {
		job.Favoured, err = from.isAdmin(ctx)
	}
	return job, err
}

func outputPatterns(s api.Submission) (output, errorOutput string) {
	if output, errorOutput = s.Output, s.ErrorOutput; !s.Numbered {
		output, errorOutput = model.Literal(output), model.Literal(errorOutput)
	}
	return cmp.Or(output, filepath.Join(model.Literal(s.WorkDir), "lull-%j.out")), errorOutput
}

func refuseJob(err error) error {
	return refuse(http.StatusBadRequest, "cannot submit the job: %v", err)
}

// unmet gives the dependencies that are not met yet, and refuses one that never could be.
func (s *server) unmet(ctx context.Context, after []model.Dependency) (left []model.Dependency, err error) {
	for _, dependency := range after {
		other, err := s.Catalog.Job(ctx, dependency.Job)
		if errors.Is(err, catalog.ErrNotFound) {
			return nil, refuseJob(fmt.Errorf("it waits for %s, but %w", dependency, err))
		} else if err != nil {
			return nil, err
		}
		switch met, possible := dependency.Judge(other); {
		case !possible:
			return nil, refuseJob(fmt.Errorf("it would wait for ever for %s: that has ended (%s); submit it without --after", dependency, other.State()))
		case !met && dependency.When == model.AfterOK && other.Recurs():
			return nil, refuseJob(fmt.Errorf("it would wait for ever for %s: that recurs until it is cancelled; name one of its runs", dependency))
		case !met && !slices.Contains(left, dependency):
			left = append(left, dependency)
		}
	}
	return left, nil
}

// vet learns where the job can run, and refuses it if that is nowhere.
func (s *server) vet(ctx context.Context, job *model.Job, submission api.Submission, hosts []model.Host) (warnings []string, err error) {
	outside := slices.DeleteFunc(placesOf(*job, submission.Launch.StartDir), func(p place) bool { return model.Beneath(p.path, submission.WorkDir) })
	for _, place := range outside {
		if err := s.checkReach(place, job.Owner.Home); err != nil {
			return nil, err
		}
	}
	sharing, _ := model.SharingOf(hosts)
	if limit, _ := sharing.Limits(job.Owner); limit > 0 && job.Request.Cores() > limit {
		return nil, fmt.Errorf("it could never run: it asks for %d cores, and the lab's max_cores lets %s have %d at once; lower --ranks or --threads, or ask an admin",
			job.Request.Cores(), job.Owner.Name, limit)
	}
	if warnings, err = checkFit(job.Request, hosts); err != nil {
		return nil, err
	}
	var shared bool
	job.WorkDir, shared, err = s.locate(ctx, job.Owner, submission.WorkDir, outside, hosts)
	switch {
	case err != nil:
		return nil, err
	case !shared:
		job.OnlyHost = s.Host
		return s.vetUnshared(job.Request, submission.WorkDir, hosts)
	case len(warnings) == 0 && job.Request.OnEvict.Kind == model.EvictMigrate && !couldMove(job.Request, hosts):
		return []string{"no other host could take a part of this job, so it pauses while someone uses one of its hosts"}, nil
	}
	return warnings, nil
}

func (s *server) vetUnshared(request model.Request, workDir string, hosts []model.Host) (warnings []string, err error) {
	finding := fmt.Sprintf("%s is not shared with any other host that is up", workDir)
	remedy := "submit from a shared directory"
	if len(s.SharedDirs) > 0 {
		remedy += ", such as one under " + s.SharedDirs[0]
	}
	here := offering(named(hosts, s.Host))
	if len(here) == 0 {
		return nil, fmt.Errorf("%s, and %s takes no jobs; %s", finding, s.Host, remedy)
	}
	if _, err := share(request, here); err != nil {
		return nil, fmt.Errorf("%s, and the job does not fit on %s alone, which offers %s; %s", finding, s.Host, here[0].Offer.Describe(), remedy)
	}
	if warnings, err = checkFit(request, here); err != nil {
		return nil, fmt.Errorf("%s, and %s does not meet --needs; %s", finding, s.Host, remedy)
	}
	return append(warnings, fmt.Sprintf("%s, so the job can run only on %s, and pauses while someone uses it; to let it move, %s", finding, s.Host, remedy)), nil
}

func (s *server) create(ctx context.Context, key catalog.Key, receipt catalog.Receipt, job model.Job, launch model.Launch) (catalog.Receipt, error) {
	launch.Secret = newSecret()
	job.Submitted = time.Now()
	job.Note(job.Submitted, "submitted by %s on %s%s", job.Owner.Name, s.Host, withToken(ctx))
	receipt, err := s.Catalog.CreateJobs(ctx, key, receipt, []model.Job{job}, []model.Launch{launch})
	if errors.Is(err, catalog.ErrUnavailable) {
		err = fmt.Errorf(`%w; "lull jobs" then shows whether the job was queued`, err)
	}
	return receipt, err
}

func newSecret() []byte {
	secret := make([]byte, secretBytes)
	_, _ = rand.Read(secret) // It never fails.
	return secret
}
