package api

import (
	"fmt"
	"slices"
	"testing"

	"lull/model"
)

func TestOnlyJobsThatOneCheckHoldsForGoTogether(t *testing.T) {
	job := Submission{WorkDir: "/home/a", Output: "/home/a/out"}
	for want, changes := range map[string][]func(*Submission){
		"[25 5]":   {func(s *Submission) { s.Name, s.Output, s.Launch.Args = "b", "/home/a/b", [][]byte{{'b'}} }},
		"[2 25 3]": {func(s *Submission) { s.Key = "k" }},
		"[2 1 25 2]": {
			func(s *Submission) { s.WorkDir = "/home/b" },
			func(s *Submission) { s.Output = "/etc/out" },
			func(s *Submission) { s.ErrorOutput = DevNull },
			func(s *Submission) { s.Launch.StartDir = "/home/b" },
			func(s *Submission) { s.Request.Ranks = 2 },
			func(s *Submission) { s.Launch.Script = make([]byte, model.MaxLaunchBytes) },
		},
	} {
		for i, change := range changes {
			jobs := slices.Repeat([]Submission{job}, 30)
			change(&jobs[2])
			var sizes []int
			for _, bulk := range Bulks(jobs) {
				sizes = append(sizes, len(bulk.Jobs))
			}
			if err := (Bulk{jobs[:3]}).Validate(); fmt.Sprint(sizes) != want || (err == nil) != (sizes[0] > 2) {
				t.Errorf("change %d: got %v, want %s; and for the first three: %v", i, sizes, want, err)
			}
		}
	}
}
