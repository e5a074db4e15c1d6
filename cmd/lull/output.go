package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	"lull/api"
	"lull/batch"
)

const (
	// truncatedBy is the running time by which a job has surely emptied its output file.
	truncatedBy = 5 * time.Second
	// fileClockLag is how far the kernel's coarse stamps on files may trail the true time.
	fileClockLag = 20 * time.Millisecond
)

// errOlderFile means that the output file still holds what it did before the job started.
var errOlderFile = errors.New("the file is older than the job")

// A jobOutput reads a job's one or two output files, for the like streams of this program.
type jobOutput struct {
	out, errs outputReader
	// task is that of a series whose files those are.
	task api.Job
}

// A stream is one of those files.
type stream struct {
	*outputReader
	to io.Writer
	// job has that file for its Output.
	job api.Job
}

// streams leaves out what goes to /dev/null.
func (c *cli) streams(job api.Job, o *jobOutput) (streams []stream) {
	if job.Output != api.DevNull {
		streams = append(streams, stream{&o.out, c.stdout, job})
	}
	if job.ErrorOutput != "" && job.ErrorOutput != api.DevNull && job.ErrorOutput != job.Output {
		job.Output = job.ErrorOutput
		streams = append(streams, stream{&o.errs, c.stderr, job})
	}
	return streams
}

// noteOlder takes what is in the job's files now for the work of something else.
func (c *cli) noteOlder(job api.Job, o *jobOutput) {
	for _, s := range c.streams(job, o) {
		s.noteOlder(s.job.Output)
	}
}

// copyNew writes what a started job has added to its files, and explains the first error that is not excused.
func (c *cli) copyNew(job api.Job, o *jobOutput, excused func(error) bool) (first error) {
	for _, s := range c.streams(job, o) {
		if err := s.copyNew(s.to, s.job); first == nil && !excused(err) {
			first = explainOutput(s.job, err)
		}
	}
	return first
}

// An outputReader reads a job's output file as it grows, with the caller's own rights.
type outputReader struct {
	// older is the time of the file's last change that is known to precede the job.
	older   time.Time
	claimed bool
	offset  int64
}

// noteOlder takes what is at path now for the work of something other than the job.
func (r *outputReader) noteOlder(path string) {
	if info, err := os.Stat(path); err == nil {
		r.older = info.ModTime()
	}
}

// skipOlder passes over what is at path now, for a job that will add to it.
func (r *outputReader) skipOlder(path string) {
	if info, err := os.Stat(path); err == nil {
		r.offset = info.Size()
	}
}

// copyNew writes what a started job has added since the last call.
func (r *outputReader) copyNew(w io.Writer, job api.Job) error {
	// An NFS client looks for news of a file, or of a new name in a directory, only on opening it.
	// The final dot demands a directory, since a pipe in its place would block.
	if dir, err := os.Open(path.Dir(job.Output) + "/."); err == nil {
		_ = dir.Close()
	}
	file, err := os.OpenFile(job.Output, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is no longer a regular file")
	case !r.claimed && !r.isJobs(info.ModTime(), job):
		return errOlderFile
	case info.Size() < r.offset:
		r.offset = 0
	}
	r.claimed = true
	copied, err := io.Copy(w, io.NewSectionReader(file, r.offset, info.Size()-r.offset))
	r.offset += copied
	return err
}

// isJobs reports whether the job has emptied the file, which it does just after it starts.
// A file server's clock may be off either way: one that is ahead is caught by older,
// and one that is behind costs a delay.
func (r *outputReader) isJobs(changed time.Time, job api.Job) bool {
	if job.ExitCode != nil || job.RunTime() > truncatedBy {
		return true
	}
	return !changed.Equal(r.older) && !changed.Before(job.Started.Add(-fileClockLag))
}

// notYet reports whether an error of copyNew may pass as the job runs.
func notYet(err error) bool { return errors.Is(err, errOlderFile) || errors.Is(err, fs.ErrNotExist) }

// explainOutput turns an error of copyNew into a line for people.
func explainOutput(job api.Job, err error) error {
	var reason string
	switch {
	case err == nil:
		return nil
	case notYet(err) && !job.Over() && job.RunTime() <= truncatedBy:
		return fmt.Errorf(`job %d has no output yet: it is only just starting; "lull logs -f %[1]d" waits for it`, job.ID)
	case errors.Is(err, errOlderFile):
		return fmt.Errorf("%s; it wrote no output, and %s is older", account(job), job.Output)
	case errors.Is(err, fs.ErrNotExist):
		reason = "it is not there; it was removed, or is only on the host that ran the script"
		if hosts := hostsOf(job); len(hosts) > 0 {
			reason += ", " + hosts[0]
		}
	case errors.Is(err, fs.ErrPermission):
		reason = "you may not read it; ask its owner, " + job.Owner
	default:
		reason = batch.Cause(err).Error()
	}
	return fmt.Errorf("cannot show the output of job %d, %s: %s", job.ID, job.Output, reason)
}
