package model

import "fmt"

// MaxDependencies bounds the jobs that one can wait for.
const MaxDependencies = 1000

// A Condition is what a job waits for another to do.
type Condition string

// The conditions. A job whose condition can no longer be met is cancelled.
const (
	AfterOK    Condition = "ok"
	AfterFail  Condition = "fail"
	AfterAny   Condition = "any"
	AfterStart Condition = "start"
)

// A Dependency keeps a job from starting until another has met a condition.
type Dependency struct {
	Job  JobID     `json:"job"`
	When Condition `json:"when"`
}

// Validate reports what is wrong with the dependency.
func (d Dependency) Validate() error {
	switch d.When {
	case AfterOK, AfterFail, AfterAny, AfterStart:
		return nil
	}
	return fmt.Errorf("%q is no condition; write ok:ID, fail:ID, any:ID or start:ID", d.When)
}

// Judge reports whether the other job has met the condition, and if not whether it still could.
func (d Dependency) Judge(other Job) (met, possible bool) {
	switch {
	case d.When == AfterStart:
		met = !other.Started.IsZero()
	case other.Over():
		met = d.When == AfterAny || (d.When == AfterOK) == (other.Outcome.State == JobDone)
	}
	return met, met || !other.Over()
}

// String says what is awaited, as in "job 41 to succeed".
func (d Dependency) String() string {
	verbs := map[Condition]string{AfterOK: "succeed", AfterFail: "fail", AfterAny: "end", AfterStart: "start"}
	return fmt.Sprintf("job %d to %s", d.Job, verbs[d.When])
}
