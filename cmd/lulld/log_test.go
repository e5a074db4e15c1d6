package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"lull/migrate/pod"
)

// A notebook stands in for the journal.
type notebook struct {
	slog.Handler
	entries *[]string
	err     error
	stalled chan struct{}
}

func (n notebook) Handle(_ context.Context, r slog.Record) error {
	if n.stalled != nil {
		<-n.stalled
	}
	*n.entries = append(*n.entries, fmt.Sprint(r.Level, " | ", r.Message, " | ", slices.Collect(r.Attrs)))
	return n.err
}

// drain is flush with no time limit.
func drain(b *backlog) {
	written := make(chan struct{})
	b.entries <- func() { close(written) }
	<-written
}

func TestEachAttributeIsBothAFieldAndPartOfTheLine(t *testing.T) {
	var entries []string
	var spare strings.Builder
	journal := notebook{Handler: lines(nil), entries: &entries}
	queue := newBacklog(&journal, &spare)
	log := slog.New(journalHandler{backlog: queue})
	log.Warn("cannot save", "pod", pod.Of(41, 0), "error", errors.New("a\nPRIORITY=0"))
	log.With("priority", 1).WithGroup("files").Info("put back", "set aside", 2, "pod", pod.SelfTest)
	log.Debug("handshake")
	drain(queue)
	want := []string{
		`WARN | level=WARN msg="cannot save" pod=lull-part-41-0 error="a\nPRIORITY=0" | [LULL_POD=lull-part-41-0 LULL_JOB=41 LULL_ERROR=a` + "\nPRIORITY=0]",
		`INFO | level=INFO msg="put back" priority=1 "files.set aside"=2 files.pod=lull-self-test | [LULL_PRIORITY=1 LULL_FILES_SET_ASIDE=2 LULL_FILES_POD=lull-self-test]`,
	}
	if !slices.Equal(entries, want) || spare.Len() > 0 {
		t.Errorf("got %q and %q\nwant %q", entries, &spare, want)
	}
	journal.err = errors.New("connection refused")
	log.Info("hello")
	if drain(queue); spare.String() != "level=INFO msg=hello\n" {
		t.Errorf("with no journal, got %q", &spare)
	}
}

// A part's loop logs before it saves or freezes the part.
func TestAStalledJournalHoldsNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var entries []string
		stalled := make(chan struct{})
		queue := newBacklog(notebook{Handler: lines(nil), entries: &entries, stalled: stalled}, io.Discard)
		log := slog.New(journalHandler{backlog: queue})
		log.Info("first")
		synctest.Wait()
		for range backlogEntries + 3 {
			log.Info("more")
		}
		queue.flush()
		close(stalled)
		queue.flush()
		close(queue.entries)
		if len(entries) != backlogEntries+2 || !strings.Contains(entries[1], "dropped 3 lines") {
			t.Errorf("the journal has %d entries, beginning %q", len(entries), entries[:2])
		}
	})
}
