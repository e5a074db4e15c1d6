//go:build linux

package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lull/api"
)

func TestOnlyTheJobsOwnOutputIsRead(t *testing.T) {
	for name, skew := range map[string]time.Duration{"a true clock": 0, "a file server ahead": time.Hour, "a file server behind": -time.Hour} {
		t.Run(name, func(t *testing.T) {
			job := api.Job{Output: filepath.Join(t.TempDir(), "out"), Started: time.Now()}
			write := func(text string, sinceStart time.Duration) {
				stamp := job.Started.Add(sinceStart + skew)
				must(t, os.WriteFile(job.Output, []byte(text), 0o600), os.Chtimes(job.Output, stamp, stamp))
			}
			var reader outputReader
			var read strings.Builder
			write("old\n", -time.Second)
			reader.noteOlder(job.Output)
			if err := reader.copyNew(&read, job); !errors.Is(err, errOlderFile) {
				t.Errorf("before the job emptied the file: got %v", err)
			}
			write("the first line\n", time.Second)
			if skew < 0 {
				job.RunSeconds = truncatedBy.Seconds() + 1
			}
			must(t, reader.copyNew(&read, job))
			write("the first line\nmore\n", 2*time.Second)
			must(t, reader.copyNew(&read, job))
			write("anew\n", 3*time.Second)
			must(t, reader.copyNew(&read, job))
			if want := "the first line\nmore\nanew\n"; read.String() != want {
				t.Errorf("got %q; want %q", &read, want)
			}
		})
	}
}
