package api

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"lull/model"
)

func validSubmission() Submission {
	return Submission{Name: "a", Request: Request{Ranks: 1, Threads: 1}, WorkDir: "/home/a", Launch: model.Launch{Args: [][]byte{[]byte("true")}}}
}

func TestValidateNamesTheFault(t *testing.T) {
	if err := validSubmission().Validate(); err != nil {
		t.Fatal(err)
	}
	for fault, spoil := range map[string]func(*Submission){
		"--name":             func(s *Submission) { s.Name = strings.Repeat("n", MaxNameBytes+1) },
		"--ranks":            func(s *Submission) { s.Request.Ranks = 0 },
		"over ten years":     func(s *Submission) { s.Request.TimeLimitSeconds = 1e300 },
		"directory is /":     func(s *Submission) { s.WorkDir = "/" },
		"not in full":        func(s *Submission) { s.Output = "/home/a/../../etc/out" },
		"not UTF-8":          func(s *Submission) { s.WorkDir = "/home/\xe9" },
		"over 1024 bytes":    func(s *Submission) { s.Output = strings.Repeat("/a", MaxPathBytes) },
		"NUL":                func(s *Submission) { s.Launch.Env = [][]byte{[]byte("A=\x00")} },
		"over the limit":     func(s *Submission) { s.Launch.Env = [][]byte{[]byte(strings.Repeat("e", model.MaxLaunchBytes))} },
		"nothing to run":     func(s *Submission) { s.Launch.Args = nil },
		"names no interpre":  func(s *Submission) { s.Launch.Script = []byte("echo") },
		"error file":         func(s *Submission) { s.ErrorOutput = "e" },
		"input file":         func(s *Submission) { s.Launch.Input = "i" },
		"starting directory": func(s *Submission) { s.Launch.StartDir = "/a/.." },
		"no dialect":         func(s *Submission) { s.Dialect = "condor" },
		"one word":           func(s *Submission) { s.Queue = "a\nb" },
		"has no tasks":       func(s *Submission) { s.Array.Spans = []model.Span{{First: 1, Last: 2}} },
		"cannot recur":       func(s *Submission) { s.Array.Spans, s.Every.Text = []model.Span{{Step: 1}}, "6h" },
		"--every":            func(s *Submission) { s.Every.Text = "often" },
		"--begin":            func(s *Submission) { s.Begin = time.Now().AddDate(11, 0, 0) },
		"not a job id":       func(s *Submission) { s.After = []model.Dependency{{When: model.AfterOK}} },
		"no condition":       func(s *Submission) { s.After = []model.Dependency{{Job: 1}} },
		"limit of 1000":      func(s *Submission) { s.After = make([]model.Dependency, model.MaxDependencies+1) },
		"--prefers":          func(s *Submission) { s.Request.Prefers = "fast" },
		"--same":             func(s *Submission) { s.Request.Same = "colour" },
		"--group": func(s *Submission) {
			s.Request.Hosts, s.Request.Groups = 1, []model.Group{{Hosts: 1, PerHost: 1, Needs: "fast"}}
		},
		"--on-evict":     func(s *Submission) { s.Request.OnEvict = "vanish" },
		"--grace":        func(s *Submission) { s.Request.GraceSeconds = 1e300 },
		"warning signal": func(s *Submission) { s.Request.Warning.BeforeSeconds = -1 },
		"umask":          func(s *Submission) { s.Launch.Umask = 0o1000 },
	} {
		s := validSubmission()
		spoil(&s)
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("got %v; want an error with %q", err, fault)
		}
	}
}

// Short words cost the most to store for their size.
func TestAValidLaunchFitsConsulHoweverItIsSplit(t *testing.T) {
	const transactionRoom = 380 << 10
	for _, word := range []string{"x", "xx", "xxxx"} {
		s := validSubmission()
		s.Launch.Args = slices.Repeat([][]byte{[]byte(word)}, model.MaxLaunchBytes/(len(word)+wordOverhead))
		stored, _ := json.Marshal(s.Launch)
		if err := s.Validate(); err != nil || len(stored) > transactionRoom {
			t.Errorf("words of %d bytes: %v, and %d bytes stored", len(word), err, len(stored))
		}
	}
}
