//go:build system

package api_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"lull/model"
	"lull/model/lifecycle"
)

// An example with an "Output:" would need an agent in every run of the tests.
func TestTheExamplesRun(t *testing.T) {
	s := newSite(t)
	t.Setenv("LULL_SOCKET", s.desk1.socket)
	t.Chdir(s.dir)
	s.must(os.WriteFile("survey", []byte("#!/bin/sh\nexit 3\n"), 0o755))
	s.background(s.runJobs)
	printed, err := os.Create(filepath.Join(s.dir, "printed"))
	s.must(err)
	stdout := os.Stdout
	os.Stdout = printed
	for _, example := range []func(){Example, ExampleClient_Submit, ExampleClient_ListJobs, ExampleClient_Events, ExampleClient_Hosts} {
		example()
	}
	os.Stdout = stdout
	s.must(printed.Close())
	const want = "hello is done\nhello\none job: true\nreleased survey\nsurvey is failed\ndesk1 is free\n"
	if got, err := os.ReadFile(printed.Name()); string(got) != want {
		t.Errorf("they printed %q, %v; want %q", got, err, want)
	}
}

// runJobs runs each job that is not held, with no pod.
func (s *site) runJobs(ctx context.Context) {
	s.catalog.WatchJobs(ctx, func(jobs []model.Job) {
		for _, job := range jobs {
			launch, err := s.catalog.Launch(ctx, job.ID)
			if err != nil || job.Held != "" {
				continue
			}
			argv := []string{"sh", "-c", string(launch.Script)}
			if launch.Script == nil {
				argv = []string{string(launch.Args[0]), string(launch.Args[1])}
			}
			command := exec.CommandContext(ctx, argv[0], argv[1:]...)
			output, _ := command.CombinedOutput() // The status is the job's.
			if err := os.WriteFile(job.Output, output, 0o600); err != nil {
				s.Error(err)
			}
			_, _ = s.catalog.UpdateJob(ctx, job.ID, func(job *model.Job) error { // Only the test's end stops it.
				ended(job)
				job.Outcome = new(lifecycle.Exit(command.ProcessState.ExitCode()))
				return nil
			})
		}
	})
}
