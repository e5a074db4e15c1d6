package main

import (
	"context"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/journal"
	slogjournal "github.com/systemd/slog-journal"

	"lull/model"
)

// lines writes each record as one line. It leaves the time to the journal.
func lines(w io.Writer) slog.Handler {
	return slog.NewTextHandler(w, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return attr
	}})
}

// logToJournal gives records their fields and priorities, if standard error leads to the journal anyway.
// Otherwise it returns nil.
func logToJournal() *backlog {
	if isJournal, _ := journal.StderrIsJournalStream(); !isJournal {
		return nil
	}
	native, err := slogjournal.NewHandler(&slogjournal.Options{Level: slog.LevelInfo})
	if err != nil {
		return nil
	}
	queue := newBacklog(native, os.Stderr)
	slog.SetDefault(slog.New(journalHandler{backlog: queue}))
	return queue
}

// A journalHandler makes a field of each attribute. The message has them too, since that is all that journalctl shows unasked.
type journalHandler struct {
	backlog *backlog
	// group is the prefix of the keys to come.
	group string
	attrs []slog.Attr
}

func (h journalHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.backlog.journal.Enabled(ctx, level)
}

func (h journalHandler) WithGroup(name string) slog.Handler {
	h.group += name + "."
	return h
}

func (h journalHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Clip(h.attrs)
	for _, attr := range attrs {
		h.attrs = append(h.attrs, slog.Attr{Key: h.group + attr.Key, Value: attr.Value})
	}
	return h
}

func (h journalHandler) Handle(ctx context.Context, record slog.Record) error {
	attrs := h.WithAttrs(slices.Collect(record.Attrs)).(journalHandler).attrs
	record = slog.NewRecord(record.Time, record.Level, record.Message, 0)
	record.AddAttrs(attrs...)
	var line strings.Builder
	_ = lines(&line).Handle(ctx, record) // a builder takes anything
	entry := slog.NewRecord(record.Time, record.Level, strings.TrimSuffix(line.String(), "\n"), 0)
	for _, attr := range attrs {
		entry.AddAttrs(slog.String(fieldName(attr.Key), attr.Value.Resolve().String()))
		// So a line about a pod is found with its job's.
		if pod, isPod := attr.Value.Any().(interface{ Job() model.JobID }); isPod && pod.Job() != 0 {
			entry.AddAttrs(slog.Any(fieldName("job"), pod.Job()))
		}
	}
	h.backlog.add(entry)
	return nil
}

// fieldName keeps to the characters that the journal takes, and clear of its own fields.
func fieldName(key string) string {
	return "LULL_" + strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(key))
}
