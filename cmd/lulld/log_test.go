package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"lull/migrate/pod"
)

// A notebook stands in for the journal.
type notebook struct {
	slog.Handler
	entries *[]string
	err     error
}

func (n notebook) Handle(_ context.Context, r slog.Record) error {
	*n.entries = append(*n.entries, fmt.Sprint(r.Level, " | ", r.Message, " | ", slices.Collect(r.Attrs)))
	return n.err
}

func TestEachAttributeIsBothAFieldAndPartOfTheLine(t *testing.T) {
	var entries []string
	var spare strings.Builder
	journal := notebook{Handler: lines(nil), entries: &entries}
	log := slog.New(journalHandler{journal: journal, spare: &spare})
	log.Warn("cannot save", "pod", pod.Of(41, 0), "error", errors.New("a\nPRIORITY=0"))
	log.With("priority", 1).WithGroup("files").Info("put back", "set aside", 2, "pod", pod.SelfTest)
	log.Debug("handshake")
	want := []string{
		`WARN | level=WARN msg="cannot save" pod=lull-part-41-0 error="a\nPRIORITY=0" | [LULL_POD=lull-part-41-0 LULL_JOB=41 LULL_ERROR=a` + "\nPRIORITY=0]",
		`INFO | level=INFO msg="put back" priority=1 "files.set aside"=2 files.pod=lull-self-test | [LULL_PRIORITY=1 LULL_FILES_SET_ASIDE=2 LULL_FILES_POD=lull-self-test]`,
	}
	if !slices.Equal(entries, want) || spare.Len() > 0 {
		t.Errorf("got %q and %q\nwant %q", entries, &spare, want)
	}
	journal.err = errors.New("connection refused")
	if slog.New(journalHandler{journal: journal, spare: &spare}).Info("hello"); spare.String() != "level=INFO msg=hello\n" {
		t.Errorf("with no journal, got %q", &spare)
	}
}
