package podinit

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"slices"
	"sync"

	"lull/migrate/podinit/step"
)

// maxLine is the most of a task's line that is held back.
const maxLine = 64 << 10

// A lineWriter passes on whole lines, so that those of different tasks do not mix.
type lineWriter struct {
	to         io.Writer
	label      string
	unbuffered bool
	pending    []byte
	midLine    bool
}

func (w *lineWriter) Write(more []byte) (int, error) {
	w.pending = append(w.pending, more...)
	if w.unbuffered || len(w.pending) > maxLine {
		return len(more), w.flush()
	}
	return len(more), w.pass(bytes.LastIndexByte(w.pending, '\n') + 1)
}

func (w *lineWriter) flush() error { return w.pass(len(w.pending)) }

func (w *lineWriter) pass(length int) (err error) {
	var text []byte
	for line := range bytes.Lines(w.pending[:length]) {
		if !w.midLine {
			text = append(text, w.label...)
		}
		text, w.midLine = append(text, line...), line[len(line)-1] != '\n'
	}
	if w.pending = w.pending[length:]; length > 0 {
		_, err = w.to.Write(text)
	}
	return err
}

// A broadcast gives each of several readers all of one input, at its own pace: most ranks never
// read theirs. It keeps what the fastest has read.
type broadcast struct {
	from io.Reader
	// reading is held while from is read, which may take for ever. mu guards the rest.
	reading, mu sync.Mutex
	kept        []byte
	err         error
}

func (b *broadcast) keptAt(p []byte, offset int64) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if n := copy(p, b.kept[offset:]); n > 0 {
		return n, nil
	}
	return 0, b.err
}

type broadcastReader struct {
	*broadcast
	offset int64
}

func (r *broadcastReader) Read(p []byte) (n int, err error) {
	defer func() { r.offset += int64(n) }()
	if n, err = r.keptAt(p, r.offset); n > 0 || err != nil {
		return n, err
	}
	r.reading.Lock()
	defer r.reading.Unlock()
	if n, err = r.keptAt(p, r.offset); n > 0 || err != nil {
		return n, err
	}
	n, err = r.from.Read(p)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept, r.err = append(r.kept, p[:n]...), err
	return n, err
}

// taskStreams are one task's ends of its streams.
type taskStreams struct {
	stdin          io.Reader
	stdout, stderr *lineWriter
}

// openStreams opens each output file once, however many tasks write to it. The files stay open until the launcher exits.
func (l *launch) openStreams() (streams []taskStreams, err error) {
	files := map[string]*os.File{}
	output := func(task step.Task, path, jobs string, own io.Writer) *lineWriter {
		keep := l.Append
		if path == step.JobStream {
			path, keep = jobs, true
		}
		if path != "" && files[path] == nil && err == nil {
			files[path], err = openOutput(l.inDir(path), keep)
		}
		if path != "" {
			own = files[path]
		}
		return &lineWriter{to: own, label: task.Label, unbuffered: l.Unbuffered}
	}
	shared := &broadcast{from: l.own.stdin}
	for rank, task := range l.tasks {
		ends := taskStreams{
			stdin:  &broadcastReader{broadcast: shared},
			stdout: output(task, task.Output, l.config.Output, l.own.stdout),
			stderr: output(task, task.ErrorOutput, cmp.Or(l.config.ErrorOutput, l.config.Output), l.own.stderr),
		}
		readsOwn := func(other step.Task) bool { return other.Input == "" }
		switch {
		case task.Input != "" && err == nil:
			ends.stdin, err = os.Open(l.inDir(task.Input))
		case !slices.ContainsFunc(l.tasks[:rank], readsOwn) && !slices.ContainsFunc(l.tasks[rank+1:], readsOwn):
			ends.stdin = l.own.stdin
		}
		streams = append(streams, ends)
	}
	return streams, err
}
