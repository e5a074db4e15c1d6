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
