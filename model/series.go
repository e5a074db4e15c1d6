package model

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Limits of an array.
const (
	MaxTasks = 1_000_000
	maxIndex = 1 << 31
	maxSpans = 1000
)

// A Series is an array, a recurring job or a farm. It has no parts: the planner makes a job of each task
// or run as that falls due, so a long one costs little.
type Series struct {
	// One of Array, Every and Farm is set.
	Farm  *Farm    `json:"farm,omitempty"`
	Array Array    `json:"array,omitzero"`
	Every Calendar `json:"every,omitzero"`
	// Next is when a recurring job is due.
	Next time.Time `json:"next,omitzero"`
	// Made counts the tasks that have become jobs. Open lists those that are not counted as Done or Failed yet.
	Made   int        `json:"made,omitempty"`
	Open   []OpenTask `json:"open,omitempty"`
	Done   int        `json:"done,omitempty"`
	Failed int        `json:"failed,omitempty"`
	// Failures lists the first tasks that failed.
	Failures []OpenTask `json:"failures,omitempty"`

	// A farm's workers are Open, and never Done or Failed. Workers is the state of the one that is
	// nearest to running, if any has begun.
	Workers JobState `json:"workers,omitempty"`
	// FalseStarts counts, by host, the workers that failed before they could take a task. It is replaced, never changed.
	FalseStarts    map[string]int `json:"false_starts,omitempty"`
	LastFalseStart time.Time      `json:"last_false_start,omitzero"`
	// Clearing has the hosts that its workers must leave for their roles, and when the last one did. It is replaced too.
	Clearing map[string]time.Time `json:"clearing,omitempty"`
}

const momentLayout = "2006-01-02 15:04:05 MST"

func (s Series) progress() string {
	switch {
	case s.Farm != nil:
		p := s.Farm.Progress
		return fmt.Sprintf("%d of %s done, %d failed", p.Done, Count(p.Total, "task"), p.Failed)
	case len(s.Array.Spans) > 0:
		return fmt.Sprintf("%d of %s done, %d failed", s.Done, Count(s.Array.Count(), "task"), s.Failed)
	case s.Next.IsZero():
		return "its last run is under way"
	}
	return "its next run is due at " + s.Next.Format(momentLayout)
}

// Index gives that of the nth task or run, from 0. Before the first it is below any, and after the last above any.
func (s Series) Index(nth int) int {
	switch {
	case nth < 0:
		return -1
	case len(s.Array.Spans) == 0:
		return nth + 1
	case nth >= s.Array.Count():
		return maxIndex
	}
	return s.Array.Index(nth)
}

// MakeTasks makes jobs of a series' next tasks, with ids from first on, and counts them as open.
func (j *Job) MakeTasks(count int, first JobID, now time.Time) (jobs []Job) {
	series := j.Series
	for id := first; id < first+JobID(count); id++ {
		task := Task{Series: j.ID, Index: series.Index(series.Made), Worker: series.Farm != nil}
		if spans := series.Array.Spans; len(spans) > 0 {
			task.Count = series.Array.Count()
			task.Of = Span{spans[0].First, series.Array.Index(task.Count - 1), spans[0].Step}
		}
		job := Job{
			Era: j.Era, Name: j.Name, Owner: j.Owner, Request: j.Request, Favoured: j.Favoured, WorkDir: j.WorkDir, OnlyHost: j.OnlyHost,
			Output: j.Output, ErrorOutput: j.ErrorOutput, Append: j.Append, Dialect: j.Dialect, Queue: j.Queue, Task: &task, Submitted: now,
		}.Numbered(id)
		kind := "task"
		if task.Worker {
			// The farm's output and time limit are those of its tasks.
			kind, job.Output, job.ErrorOutput, job.Append, job.Request.TimeLimit = "worker", "/dev/null", "", true, 0
			// The writer must never see a worker go back, and decides itself what runs again.
			job.Request.Rerun, job.Request.CheckpointEvery = false, 0
		}
		if j.OnEnd != nil && j.Recurs() {
			job.OnEnd = &EndCommand{State: JobQueued}
		}
		job.Note(now, "made as %s %d of job %d", kind, task.Index, j.ID)
		jobs, series.Made, series.Open = append(jobs, job), series.Made+1, append(series.Open, OpenTask{id, task.Index})
	}
	return jobs
}

// Names lists the hosts that have the journal.
func (k Keepers) Names() []string {
	return slices.DeleteFunc([]string{k.Writer.Name, k.Copy.Name}, func(name string) bool { return name == "" })
}

// An OpenTask is a task of a series, and the job that was made of it.
type OpenTask struct {
	Job   JobID `json:"job"`
	Index int   `json:"index"`
}

// A Task says which task of a series a job is. The runs of a recurring job count from 1.
type Task struct {
	Series JobID `json:"series"`
	Index  int   `json:"index"`
	// Of is the range of an array's indices, and Count their number. Both are zero for a run of a recurring job.
	Of    Span `json:"of,omitzero"`
	Count int  `json:"count,omitempty"`
	// Worker is set on a farm's worker. Those count from 1 too.
	Worker bool `json:"worker,omitempty"`
}

// An Array is the indices of its tasks.
type Array struct {
	// Spans ascend, and do not overlap.
	Spans []Span `json:"spans"`
	// Limit is how many tasks may be under way at once, or 0 for any number.
	Limit int `json:"limit,omitempty"`
}

// A Span is the indices from First to Last, in steps.
type Span struct {
	First int `json:"first"`
	Last  int `json:"last"`
	Step  int `json:"step"`
}

func (s Span) count() int { return (s.Last-s.First)/s.Step + 1 }

// ParseArray reads indices such as 1-100, 0-90:10 or 1,4,7-9, and a limit such as %5 after them.
func ParseArray(text string) (array Array, err error) {
	bad := fmt.Errorf("%q is not a range of tasks; write it like 1-100, 0-90:10, 1,4,7 or 1-100%%5", text)
	number := func(text string, given bool, otherwise int) int {
		n, cause := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
		if !given {
			return otherwise
		} else if cause != nil {
			err = bad
		}
		return int(n)
	}
	spans, limit, limited := strings.Cut(text, "%")
	array.Limit = number(limit, limited, 0)
	for span := range strings.SplitSeq(spans, ",") {
		span, step, stepped := strings.Cut(span, ":")
		first, last, ranged := strings.Cut(span, "-")
		from := number(first, true, 0)
		array.Spans = append(array.Spans, Span{from, number(last, ranged, from), number(step, stepped, 1)})
	}
	if err != nil {
		return Array{}, err
	}
	slices.SortFunc(array.Spans, func(a, b Span) int { return a.First - b.First })
	return array, array.Validate()
}

// Validate reports what is wrong with the array. One with no spans is none.
func (a Array) Validate() error {
	if len(a.Spans) > maxSpans || a.Limit < 0 {
		return fmt.Errorf("an array has up to %d ranges, and no limit below 0; use a range such as 1-100", maxSpans)
	}
	reached := -1
	for _, s := range a.Spans {
		switch {
		case s.First < 0 || s.Last < s.First || s.Last >= maxIndex || s.Step < 1:
			return fmt.Errorf("the range %d-%d:%d has no tasks; write the lower index first, and a step of 1 or more", s.First, s.Last, s.Step)
		case s.First <= reached:
			return errors.New("the array's ranges overlap; give ranges that follow each other")
		}
		reached = s.Last
	}
	if a.Count() > MaxTasks {
		return fmt.Errorf("the array has %d tasks, over the limit of %d; split it", a.Count(), MaxTasks)
	}
	return nil
}

// Count is the number of tasks.
func (a Array) Count() (count int) {
	for _, s := range a.Spans {
		count += s.count()
	}
	return count
}

// Index gives that of the nth task, from 0.
func (a Array) Index(nth int) int {
	for _, s := range a.Spans {
		if nth < s.count() {
			return s.First + nth*s.Step
		}
		nth -= s.count()
	}
	return -1
}

// Position undoes Index. It is -1 if there is no such task.
func (a Array) Position(index int) (nth int) {
	for _, s := range a.Spans {
		if s.First <= index && index <= s.Last && (index-s.First)%s.Step == 0 {
			return nth + (index-s.First)/s.Step
		}
		nth += s.count()
	}
	return -1
}

// String gives what ParseArray reads.
func (a Array) String() string {
	spans := make([]string, len(a.Spans))
	for i, s := range a.Spans {
		if spans[i] = strconv.Itoa(s.First); s.Last > s.First {
			spans[i] += strings.TrimSuffix(fmt.Sprintf("-%d:%d", s.Last, s.Step), ":1")
		}
	}
	if a.Limit > 0 {
		return fmt.Sprintf("%s%%%d", strings.Join(spans, ","), a.Limit)
	}
	return strings.Join(spans, ",")
}

// Numbered gives the job with its id, and with that in the names of its output files: %j is the job,
// %A its series or else itself, %a its index, and %% a per cent sign. %3a has three digits or more.
// A series keeps the patterns, unless it is a farm.
func (j Job) Numbered(id JobID) Job {
	if j.ID = id; j.Series != nil && j.Series.Farm == nil {
		return j
	}
	task := Task{Series: id}
	if j.Task != nil {
		task = *j.Task
	}
	number := func(symbol string) string {
		if symbol == "%%" {
			return "%"
		}
		last := len(symbol) - 1
		width, _ := strconv.Atoi(symbol[1:last]) // With none it is 0.
		return fmt.Sprintf("%0*d", width, map[byte]any{'j': id, 'A': task.Series, 'a': task.Index}[symbol[last]])
	}
	j.Output, j.ErrorOutput = numberSymbol.ReplaceAllStringFunc(j.Output, number), numberSymbol.ReplaceAllStringFunc(j.ErrorOutput, number)
	return j
}

var numberSymbol = regexp.MustCompile(`%(?:%|(?:10|\d)?[jAa])`)

// Literal gives the pattern that stands for just this path.
func Literal(path string) string { return strings.ReplaceAll(path, "%", "%%") }

// Origin is the job that was submitted: this one, or its series. It has the Launch.
func (j Job) Origin() JobID {
	if j.Task != nil {
		return j.Task.Series
	}
	return j.ID
}
