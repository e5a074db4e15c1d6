package server

import (
	"context"
	"strings"
	"testing"

	"lull/api"
	"lull/model"
)

func TestVettingMindsTheOwnersLimitAndTheStartingDirectory(t *testing.T) {
	s := &server{Config: Config{Host: "head", SharedDirs: []string{"/work"}}}
	s.Locate = func(_ context.Context, _ model.Owner, path string, _ []model.Host) (model.Directory, bool, error) {
		return model.Directory{Path: path}, model.Beneath(path, "/work"), nil
	}
	hosts := lab("4", "4")
	hosts[0].Sharing = &model.Sharing{MaxCores: map[string]int{"*": 1, "@ocean": 4}}
	for _, c := range []struct {
		ranks          int
		startDir, want string
	}{
		{4, "/work/other", ""},
		{5, "", "max_cores lets ada have 4"},
		{1, "/srv/run", "cannot reach the starting directory /srv/run"},
		{1, "/var/ada", "could not find the starting directory after a move"},
	} {
		job := model.Job{Owner: model.Owner{Name: "ada", Home: "/var/ada", GroupNames: []string{"ocean"}}, Request: model.Request{Ranks: c.ranks, Threads: 1}}
		_, err := s.vet(t.Context(), &job, api.Submission{WorkDir: "/work/ada", Launch: model.Launch{StartDir: c.startDir}}, hosts)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAServerWithoutTheHomesDoesNotSpeakForSleepingDesks(t *testing.T) {
	s := &server{Config: Config{Host: "desk1", SharedDirs: []string{"/home"}}}
	// Every host that is asked lacks the directory.
	s.Locate = func(_ context.Context, _ model.Owner, path string, others []model.Host) (model.Directory, bool, error) {
		return model.Directory{Path: path}, len(others) == 0 && model.Beneath(path, "/home"), nil
	}
	for state, onlyHost := range map[model.HostState]string{model.HostAsleep: "", model.HostFree: "desk1"} {
		hosts := lab("4", "4", "4", "0")
		hosts[0].State, hosts[1].State, hosts[2].State, hosts[3].State = model.HostInUse, model.HostAsleep, state, model.HostDrained
		job := model.Job{Owner: model.Owner{Home: "/home/ada"}, Output: "/home/ada/out", Request: model.Request{Ranks: 1, Threads: 1}}
		if _, err := s.vet(t.Context(), &job, api.Submission{WorkDir: "/home/ada/run"}, hosts); err != nil || job.OnlyHost != onlyHost {
			t.Errorf("with desk3 %s, the job is bound to %q: %v", state, job.OnlyHost, err)
		}
	}
}

// A series that is too large to be stored together with a task would hold up every plan.
func TestPaddingCannotSwellAJobsRecord(t *testing.T) {
	padding := strings.Repeat(" ", 100<<10)
	for name, pad := range map[string]func(*api.Submission){
		"nothing": func(*api.Submission) {},
		"needs":   func(s *api.Submission) { s.Request.Needs = padding },
		"prefers": func(s *api.Submission) { s.Request.Prefers = padding },
		"every":   func(s *api.Submission) { s.Every = model.Calendar{Text: "02:30" + padding} },
		"zone":    func(s *api.Submission) { s.Every = model.Calendar{Text: "6h", Zone: padding} },
	} {
		s := api.Submission{Name: "sea", WorkDir: "/home/ada", Request: api.Request{Ranks: 1, Threads: 1}, Launch: model.Launch{Script: []byte("#!/bin/sh\n")}}
		if pad(&s); (s.Validate() == nil) != (name == "nothing") {
			t.Errorf("with padding in %s: %.200v", name, s.Validate())
		}
	}
}
