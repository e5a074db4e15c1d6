package model

import (
	"fmt"
	"time"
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

// Origin is the job that was submitted: this one, or its series. It has the Launch.
func (j Job) Origin() JobID {
	if j.Task != nil {
		return j.Task.Series
	}
	return j.ID
}
