package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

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

// writeSpool opens the file for each stretch, since only then does NFS show one host what others wrote.
// It lowers the Offset of a Fresh one to the file's size.
func writeSpool(spool *model.Spool) error {
	file, err := os.OpenFile(spool.File, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	var info os.FileInfo
	if !spool.Fresh {
		_, err = file.WriteAt(spool.Text, spool.Offset)
	} else if info, err = file.Stat(); err == nil {
		if spool.Offset = min(spool.Offset, info.Size()); info.Size() > spool.Offset {
			err = file.Truncate(spool.Offset)
		}
		syncDir(filepath.Dir(spool.File))
	}
	if err != nil {
		file.Close()
		return err
	}
	// A link to /dev/null cannot be synced.
	if err = syncAndClose(file); errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}

// A pack is a worker's file for outputs that are too large for the journal and too small for a file each.
type pack struct{ path string }

// add gives the offset at which it has stored the text.
func (p *pack) add(dir string, worker model.JobID, text []byte) (int64, error) {
	file, err := os.OpenFile(p.path, os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, os.ErrNotExist) {
		file, err = createSpill(dir, fmt.Sprintf("worker-%d", worker))
	}
	if err != nil {
		return 0, err
	}
	p.path = file.Name()
	info, err := file.Stat()
	if err == nil {
		_, err = file.Write(text)
	}
	if err != nil {
		file.Close()
		return 0, err
	}
	return info.Size(), syncAndClose(file)
}
