package api

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"lull/model"
	"lull/model/cpu"
	"lull/model/needs"
)

// Limits on users' text, in bytes.
const (
	MaxNameBytes   = 128
	MaxReasonBytes = 200
	MaxPathBytes   = 1024
)

// MaxTimeLimit is the longest time limit that a job may have.
const MaxTimeLimit = 3650 * 24 * time.Hour

// A Request is the room that a job asks for. Each 0 means what it does in model.Request.
type Request struct {
	Ranks             int            `json:"ranks"`
	Threads           int            `json:"threads"`
	Hosts             int            `json:"hosts"`
	MemPerRank        int64          `json:"mem_per_rank_bytes"`
	TimeLimitSeconds  float64        `json:"time_limit_s"`
	Needs             string         `json:"needs,omitempty"`
	PerHost           int            `json:"per_host,omitempty"`
	Groups            []model.Group  `json:"groups,omitempty"`
	Prefers           string         `json:"prefers,omitempty"`
	Same              string         `json:"same,omitempty"`
	Priority          int            `json:"priority"`
	OnEvict           model.Eviction `json:"on_evict,omitzero"`
	Warning           model.Warning  `json:"warning,omitzero"`
	CPULevel          string         `json:"cpu_level,omitempty"`
	Rerun             bool           `json:"rerun"`
	CheckpointSeconds float64        `json:"checkpoint_every_s"`
}

// NewRequest converts from the stored form.
func NewRequest(r model.Request) Request {
	return Request{
		Ranks: r.Ranks, Threads: r.Threads, Hosts: r.Hosts, MemPerRank: r.MemPerRank, TimeLimitSeconds: r.TimeLimit.Seconds(), Needs: r.Needs,
		PerHost: r.PerHost, Groups: r.Groups, Prefers: r.Prefers, Same: r.Same, Priority: r.Priority, OnEvict: r.OnEvict, Warning: r.Warning,
		CPULevel: r.CPULevel, Rerun: r.Rerun, CheckpointSeconds: r.CheckpointEvery.Seconds(),
	}
}

// Model converts to the stored form.
func (r Request) Model() model.Request {
	return model.Request{
		Ranks: r.Ranks, Threads: r.Threads, Hosts: r.Hosts, MemPerRank: r.MemPerRank, TimeLimit: seconds(r.TimeLimitSeconds), Needs: r.Needs,
		PerHost: r.PerHost, Groups: r.Groups, Prefers: r.Prefers, Same: r.Same, Priority: r.Priority, OnEvict: r.OnEvict, Warning: r.Warning,
		CPULevel: r.CPULevel, Rerun: r.Rerun, CheckpointEvery: seconds(r.CheckpointSeconds),
	}
}

// Validate reports the first thing that is wrong with the request on any cluster.
func (r Request) Validate() error {
	if r.TimeLimitSeconds > MaxTimeLimit.Seconds() {
		return errors.New("--time is over ten years; leave it out for a job with no limit")
	}
	if r.CheckpointSeconds > MaxTimeLimit.Seconds() {
		return errors.New("--checkpoint-every is over ten years; give a time such as 2h")
	}
	if level, err := cpu.ParseLevel(r.CPULevel); r.CPULevel != "" && (err != nil || level != r.CPULevel) {
		return fmt.Errorf("--cpu-level is %q; give x86-64-v2 or x86-64-v3", r.CPULevel)
	}
	if _, err := needs.Parse(r.Needs); err != nil {
		return fmt.Errorf("cannot use --needs: %w", err)
	}
	return r.Model().Validate()
}

// A Submission asks for a new job, owned by the caller.
type Submission struct {
	Name    string  `json:"name"`
	Request Request `json:"request"`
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
	if s.Output != "" {
		if err := validatePath("output file", s.Output); err != nil {
			return err
		}
	}
	return validateLaunch(s.Launch)
}

// ValidateName reports what is wrong with a job's name, if anything is.
func ValidateName(name string) error {
	if strings.TrimSpace(name) == "" || len(name) > MaxNameBytes || !utf8.ValidString(name) {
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

// wordOverhead is what storing an argument or a variable costs besides its text.
const wordOverhead = 4

func validateLaunch(l model.Launch) error {
	size := len(l.Script)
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
