package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"lull/model"
)

// An output is a run's. It is in memory while it is small, and then in a file of its own.
type output struct {
	dir    string
	task   int
	text   []byte
	file   *os.File
	length int64
	// After an error the rest is thrown away, so that the task can still do its work.
	err error
}

func lostOutput(err error) string { return fmt.Sprintf("cannot keep its output: %v", err) }

func (o *output) write(more []byte) {
	if o.err != nil {
		return
	}
	if o.file == nil {
		if o.text = append(o.text, more...); len(o.text) <= model.MaxInlineOutput {
			return
		}
		more, o.text = o.text, nil
		if o.file, o.err = createSpill(o.dir, fmt.Sprintf("task-%d", o.task)); o.err != nil {
			return
		}
	}
	var n int
	n, o.err = o.file.Write(more)
	o.length += int64(n)
}

func (o *output) close() (model.TaskOutput, error) {
	if o.file == nil {
		return model.TaskOutput{Text: o.text}, o.err
	}
	err := syncAndClose(o.file)
	if o.err == nil {
		o.err = err
	}
	return model.TaskOutput{File: o.file.Name(), Length: o.length}, o.err
}

func (o *output) discard() {
	if o.file != nil {
		o.file.Close()
		os.Remove(o.file.Name())
	}
}

// createSpill makes a file that no other run or worker has, and whose name outlasts a power cut.
func createSpill(dir, kind string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, kind+"."+rand.Text()[:10]+".out"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		syncDir(dir)
		syncDir(filepath.Dir(dir))
	}
	return file, err
}

// syncDir does its best: a directory may be writable and not readable.
func syncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = syncAndClose(dir)
	}
}

func syncAndClose(file *os.File) error {
	err := file.Sync()
	if closeErr := file.Close(); err == nil {
		return closeErr
	}
	return err
}
