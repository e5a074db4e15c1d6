package api

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"lull/model"
	"lull/model/dialect"
)

// Limits on users' text, in bytes.
const (
	MaxNameBytes   = 128
	MaxReasonBytes = 200
	MaxPathBytes   = 1024
)

// MaxTimeLimit is the longest time limit that a job may have.
const MaxTimeLimit = 3650 * 24 * time.Hour

// A Submission asks for a new job, owned by the caller.
type Submission struct {
	// Key makes it safe to send again: the caller's submissions that share one make one job.
	Key string `json:"idempotency_key,omitempty"`
	// Inherited names the variables that only came along from a shell. A repeat may differ in those.
	Inherited []string `json:"inherited,omitempty"`
	Name      string   `json:"name"`
	Request   Request  `json:"request"`
	// WorkDir and Output are absolute, with symbolic links resolved. An empty Output is
	// lull-ID.out in WorkDir.
	WorkDir string `json:"work_dir"`
	Output  string `json:"output,omitempty"`
	// ErrorOutput takes standard error, if that is not to go to Output.
	ErrorOutput string `json:"error_output,omitempty"`
	// Numbered makes patterns of both: see model.Job.Numbered.
	Numbered bool `json:"numbered,omitempty"`
	// The rest mean what they do in model.Job and model.Series.
	Append  bool               `json:"append,omitempty"`
	Dialect model.Dialect      `json:"dialect,omitempty"`
	Queue   string             `json:"queue,omitempty"`
	Array   model.Array        `json:"array,omitzero"`
	Every   model.Calendar     `json:"every,omitzero"`
	Begin   time.Time          `json:"begin,omitzero"`
	After   []model.Dependency `json:"after,omitempty"`
	Hold    bool               `json:"hold,omitempty"`
	// Plain takes the place of most of the above, and of Launch.
	Plain
	// Launch needs no Secret: the agent makes one.
	Launch model.Launch `json:"launch"`
}

// A Receipt answers a Submission that was queued.
type Receipt struct {
	ID       model.JobID `json:"id"`
	Warnings []string    `json:"warnings"`
}

// Validate reports the first thing that is wrong with the submission on any cluster.
func (s Submission) Validate() error {
	if err := ValidateName(s.Name); err != nil {
		return err
	}
	if err := s.Request.Validate(); err != nil {
		return err
	}
	if s.WorkDir == "/" {
		return errors.New("the working directory is /; change to the directory that the job should work in")
	}
	if err := validatePath("working directory", s.WorkDir); err != nil {
		return err
	}
	for _, p := range [][2]string{
		{"output file", s.Output}, {"error file", s.ErrorOutput}, {"input file", s.Launch.Input}, {"starting directory", s.Launch.StartDir},
	} {
		if err := validatePath(p[0], p[1]); p[1] != "" && err != nil {
			return err
		}
	}
	return cmp.Or(s.ValidateTerms(), validateLaunch(s.Launch))
}

// ValidateTerms reports what is wrong with when and how often the job is to run, or with its queue.
func (s Submission) ValidateTerms() error {
	switch {
	case s.Dialect != "" && !slices.Contains(dialect.All(), s.Dialect):
		return fmt.Errorf("%.40q is no dialect; give one of %s", s.Dialect, dialect.All())
	case len(s.Queue) > MaxNameBytes || !utf8.ValidString(s.Queue) || strings.ContainsFunc(s.Queue, splitsWords):
		return fmt.Errorf("the queue's name is not one word of up to %d bytes; leave it out, since Lull has one queue", MaxNameBytes)
	case len(s.Array.Spans) > 0 && s.Every != model.Calendar{}:
		return errors.New("an array cannot recur; leave out --every, or let the recurring job submit the array")
	case s.Begin.After(time.Now().Add(MaxTimeLimit)):
		return errors.New("--begin is over ten years away; check its date")
	case len(s.After) > model.MaxDependencies:
		return fmt.Errorf("the job waits for %d others, over the limit of %d; make an array of those, and wait for that", len(s.After), model.MaxDependencies)
	}
	for _, d := range s.After {
		if _, err := model.ParseJobID(fmt.Sprint(d.Job)); err != nil || d.Validate() != nil {
			return fmt.Errorf("cannot use --after: %w", cmp.Or(err, d.Validate()))
		}
	}
	if err := s.Every.Validate(); err != nil {
		return fmt.Errorf("cannot use --every: %w", err)
	}
	return s.Array.Validate()
}

// splitsWords reports whether the character would break a line of a host file.
func splitsWords(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// ValidateName reports what is wrong with a job's name, if anything is.
func ValidateName(name string) error {
	if strings.TrimSpace(name) == "" || len(name) > MaxNameBytes || !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
		return fmt.Errorf("--name is blank, too long or not UTF-8; give a name of 1 to %d bytes", MaxNameBytes)
	}
	return nil
}

func validatePath(what, name string) error {
	switch {
	case len(name) > MaxPathBytes:
		return fmt.Errorf("the path of the %s is over %d bytes; use a shorter one", what, MaxPathBytes)
	case !utf8.ValidString(name) || strings.ContainsRune(name, 0):
		return fmt.Errorf("the path of the %s, %q, is not UTF-8 text; rename it", what, name)
	case !path.IsAbs(name) || path.Clean(name) != name:
		return fmt.Errorf("the path of the %s, %q, is not in full; give an absolute path without . or .. in it", what, name)
	}
	return nil
}

// ValidateEndCommand reports what is wrong with the text of an end command. An empty one is none.
func ValidateEndCommand(text []byte) error {
	switch {
	case len(text) > model.MaxEndCommandBytes:
		return fmt.Errorf("it is over %s; put the commands in a script, and name that", model.FormatSize(model.MaxEndCommandBytes))
	case bytes.IndexByte(text, 0) >= 0:
		return errors.New("it holds a NUL byte, which no shell can read; remove it")
	}
	return nil
}

// wordOverhead is what storing an argument or a variable costs besides its text.
const wordOverhead = 4

func validateLaunch(l model.Launch) error {
	if err := ValidateEndCommand(l.OnEnd); err != nil {
		return fmt.Errorf("cannot use --on-end: %w", err)
	}
	size := len(l.Script) + len(l.OnEnd)
	for _, word := range slices.Concat(l.Args, l.Env) {
		if bytes.IndexByte(word, 0) >= 0 {
			return errors.New("an argument or a variable holds a NUL byte, which no program can be given; remove it")
		}
		size += len(word) + wordOverhead
	}
	switch {
	case size > model.MaxLaunchBytes:
		return fmt.Errorf("the script, arguments and environment come to %s, over the limit of %s; keep data in files, or unset large variables",
			model.FormatSize(int64(size)), model.FormatSize(model.MaxLaunchBytes))
	case len(l.Script) == 0 && (len(l.Args) == 0 || len(l.Args[0]) == 0):
		return errors.New("there is nothing to run; give a script or a command")
	case len(l.Script) > 0 && !bytes.HasPrefix(l.Script, []byte("#!")):
		return errors.New(`the script names no interpreter; begin it with a line such as "#!/bin/bash"`)
	case l.Umask > 0o777:
		return fmt.Errorf("the umask is %#o; give one up to 0777", l.Umask)
	}
	return nil
}
