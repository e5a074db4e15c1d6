package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	backlogEntries = 1024
	flushTime      = time.Second
)

// A backlog writes to the journal in its own time. The journal's socket blocks while journald is
// held up, as by a slow disk, and whoever logs may be about to give a desk back to its person.
type backlog struct {
	entries chan func()
	dropped atomic.Int64
	journal slog.Handler
	// spare takes a line that the journal will not.
	spare io.Writer
}

// newBacklog gives one that lasts as long as the process.
func newBacklog(journal slog.Handler, spare io.Writer) *backlog {
	b := &backlog{entries: make(chan func(), backlogEntries), journal: journal, spare: spare}
	go func() {
		for write := range b.entries {
			write()
			if dropped := b.dropped.Swap(0); dropped > 0 {
				b.write(slog.NewRecord(time.Now(), slog.LevelWarn, fmt.Sprintf("dropped %d lines, since the journal was held up", dropped), 0))
			}
		}
	}()
	return b
}

// add never blocks.
func (b *backlog) add(entry slog.Record) {
	select {
	case b.entries <- func() { b.write(entry) }:
	default:
		b.dropped.Add(1)
	}
}

func (b *backlog) write(entry slog.Record) {
	if b.journal.Handle(context.Background(), entry) != nil {
		fmt.Fprintln(b.spare, entry.Message)
	}
}

// flush waits a moment for all that has been added to be written.
func (b *backlog) flush() {
	ctx, written := context.WithTimeout(context.Background(), flushTime)
	defer written()
	select {
	case b.entries <- written:
		<-ctx.Done()
	case <-ctx.Done():
	}
}
