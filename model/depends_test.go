package model

import "testing"

func TestAJobDependsOnTheHostOfAPartOrOfAnOnlyCopy(t *testing.T) {
	a, b := Place{Name: "a"}, Place{Name: "b"}
	saved := func(holders ...Holder) Part {
		return Part{State: PartWaiting, Host: a, Image: &Image{Holders: holders}}
	}
	here := Holder{Place: a, Ready: true}
	for name, c := range map[string]struct {
		part Part
		want bool
	}{
		"a part":                   {Part{State: PartRunning, Host: a}, true},
		"a part elsewhere":         {Part{State: PartRunning, Host: b}, false},
		"an offer":                 {Part{State: PartWaiting, Target: a}, true},
		"the only copy":            {saved(here), true},
		"one of two copies":        {saved(here, Holder{Place: b, Ready: true}), false},
		"the other is unfinished":  {saved(here, Holder{Place: b}), true},
		"the other's host is gone": {saved(here, Holder{Place: Place{Name: "gone"}, Ready: true}), true},
	} {
		if got := (Job{Parts: []Part{c.part}}).DependsOn("a", []Host{{Name: "a"}, {Name: "b"}}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
