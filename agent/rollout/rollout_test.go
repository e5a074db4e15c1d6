package rollout

import (
	"fmt"
	"testing"
	"time"

	"lull/model"
)

func TestAWindowMaySpanMidnight(t *testing.T) {
	for text, want := range map[string]string{"1:00 - 05:00": "[1 2 3 4]", "22:30-02:00": "[0 1 23]", "05:00-05:00": "error", "night": "error", "01:00-25:00": "error"} {
		window, err := ParseWindow(text)
		var hours []int
		for hour := range 24 {
			if window.contains(time.Date(2026, 3, 2, hour, 0, 0, 0, time.UTC)) {
				hours = append(hours, hour)
			}
		}
		if got := fmt.Sprint(hours); err == nil && got != want || err != nil && (want != "error" || hours != nil) {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestAHostKeepsARoleThatWaitsAndLosesOneThatFails(t *testing.T) {
	m := memory{Roles: []string{"dropped", "fails", "waits"}}
	run := model.Convergence{Waiting: 1, Roles: map[string]model.ResourceState{
		"fails": model.ResourceFailed, "waits": model.ResourceWaiting, "new": model.ResourceChanged, "not-yet": model.ResourceWaiting,
	}}
	if m.absorb(model.Revision{Number: 2}, run); fmt.Sprint(m.Roles, m.Finished.Number) != "[new waits] 0" {
		t.Errorf("got %+v", m)
	}
}

func TestARunThatYieldsForgetsNoFailure(t *testing.T) {
	var m memory
	for number, state := range []model.ResourceState{model.ResourceFailed, model.ResourceWaiting, model.ResourceFailed} {
		var run model.Convergence
		run.Add(model.ResourceResult{ID: "exec:chronic", State: state})
		m.absorb(model.Revision{Number: 1 + number/2}, run)
	}
	if fmt.Sprint(m.Inherited) != "[exec:chronic]" {
		t.Errorf("the next revision gets the blame: %+v", m)
	}
}

func TestAHaltTakesNoHostBack(t *testing.T) {
	var record model.Rollout
	for range 3 {
		record.Publish(model.Revision{})
	}
	record.Fail("desk2", "base", "exec:boom")
	for begun, want := range map[int]int{1: 1, 2: 0, 3: 0} {
		k := keeper{Rollout: &Rollout{}, memory: memory{Finished: record.Revisions[0], Begun: record.Revisions[begun-1]}}
		if target, halt := k.target(record); target.Number != want || halt == "" {
			t.Errorf("having begun revision %d, it would run %d (%s)", begun, target.Number, halt)
		}
	}
}
