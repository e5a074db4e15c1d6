package model

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Limits of an array.
const (
	MaxTasks = 1_000_000
	maxIndex = 1 << 31
	maxSpans = 1000
)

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
