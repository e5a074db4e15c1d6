package model

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func published(hashes ...string) *Rollout {
	var r Rollout
	for _, hash := range hashes {
		r.Publish(Revision{Hash: hash})
	}
	return &r
}

func admitted(r *Rollout, group string, hosts int) (names []string) {
	for i := range hosts {
		if name := fmt.Sprint(group, i); r.Admit(name, group, hosts) == "" {
			names = append(names, name)
		}
	}
	return names
}

func TestARevisionGoesToAFewHostsAndThenToAllOfTheirKind(t *testing.T) {
	r := published("a")
	first := admitted(r, "desk", 20)
	if len(first) != 3 {
		t.Fatalf("first came %v", first)
	}
	r.Pass(first[0])
	r.Pass(first[1])
	if wait := r.Admit("desk9", "desk", 20); !strings.Contains(wait, first[2]) {
		t.Errorf("while one trial is silent, a further host gets %q", wait)
	}
	r.Withdraw(first[2])
	if got := admitted(r, "desk", 20); len(got) != 20 {
		t.Errorf("after the trials came %v", got)
	}
	if got := admitted(r, "server", 20); len(got) != 3 {
		t.Errorf("hosts with other roles need their own trials, yet there came %v", got)
	}
	if r.Fail("desk9", "desk", "file:/a"); r.Halt() != "" {
		t.Errorf("one host's trouble with a proved revision gives: %s", r.Halt())
	}
}

func TestAFailedTrialHaltsUntilItPasses(t *testing.T) {
	r := published("a")
	admitted(r, "desk", 4)
	r.Fail("desk0", "desk", "exec:boom")
	r.Withdraw("desk0")
	if got := admitted(r, "desk", 4); !slices.Equal(got, []string{"desk0"}) || !strings.Contains(r.Admit("head", "server", 4), "exec:boom failed on desk0") {
		t.Errorf("while halted there came %v", got)
	}
	if r.Pass("desk0"); len(admitted(r, "desk", 4)) != 4 {
		t.Errorf("still halted: %s", r.Halt())
	}
}

func TestRollbackPassesOverBadRevisions(t *testing.T) {
	r := published("first", "good", "bad")
	r.Fail("desk0", "desk", "exec:boom")
	r.Publish(Revision{Hash: "worse"})
	for _, want := range []string{"good", "first"} {
		if err := r.RollBack(0, "root", time.Time{}); err != nil || r.Latest().Hash != want {
			t.Fatalf("got %+v, %v; want %s", r.Latest(), err, want)
		}
	}
	if err := r.RollBack(0, "root", time.Time{}); err == nil {
		t.Errorf("went forward to %+v", r.Latest())
	}
	if err := r.RollBack(3, "root", time.Time{}); err != nil || r.Latest().Hash != "bad" || r.Latest().Number != 7 {
		t.Errorf("by number: got %+v, %v", r.Latest(), err)
	}
	if kept := published(slices.Repeat([]string{"a"}, 30)...); len(kept.Revisions) != KeptRevisions || kept.RollBack(10, "", time.Time{}) == nil {
		t.Errorf("kept %+v", kept.Revisions)
	}
}

func TestIdleHostsTakeTheirTurnsFirst(t *testing.T) {
	var turns Turns
	up := []string{"a", "b", "busy", "d"}
	got := []bool{turns.Take("a", false, up), turns.Take("busy", true, up), turns.Take("b", false, up)}
	turns.Leave("a")
	got = append(got, turns.Take("busy", true, up), turns.Take("b", false, up), turns.Take("busy", true, up))
	got = append(got, turns.Take("busy", true, []string{"a", "busy"}))
	if want := []bool{true, false, false, false, true, false, true}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
