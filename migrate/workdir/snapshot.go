package workdir

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"lull/blob"
	"lull/model"
)

const (
	maxEntries  = 100_000
	olderBudget = 256 << 20
	// clockSkew is how far the file server's clock may be behind that of the submitting host.
	clockSkew = 5 * time.Minute
)

type limits struct {
	entries int
	// older bounds the copies of files that predate the job, and room the whole snapshot.
	older, room int64
}

// Snapshot stores a list of everything beneath dir, the content of each file changed since started,
// and that of older files, smallest first, up to 256 MiB. It stores nothing if that exceeds room bytes.
func Snapshot(ctx context.Context, store blob.Store, owner model.Owner, dir string, started time.Time, room int64) (hash string, size int64, err error) {
	return ownedBy(owner, dir).snapshot(ctx, store, started, limits{maxEntries, olderBudget, room})
}

func (w workdir) snapshot(ctx context.Context, store blob.Store, started time.Time, limit limits) (hash string, size int64, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot save the files in %s: %w", w.path, err)
		}
	}()
	scratch, err := store.Scratch()
	if err != nil {
		return "", 0, err
	}
	defer os.RemoveAll(scratch)
	var entries []entry
	out := &meter{room: limit.room}
	err = out.fill(filepath.Join(scratch, contentName), func() error {
		return w.enter(ctx, func(t tree) (err error) {
			if entries, err = t.choose(started.Add(-clockSkew), limit); err != nil {
				return err
			}
			return t.copyOut(out, entries)
		})
	})
	if err == nil {
		err = out.fill(filepath.Join(scratch, indexName), func() error { return writeIndex(out, entries) })
	}
	if err != nil {
		return "", 0, err
	}
	return store.Commit(scratch)
}

// choose lists the directory, and marks what is to be saved.
func (t tree) choose(since time.Time, limit limits) ([]entry, error) {
	tooDeep := func(e entry) bool { return len(e.Path) > maxPath || strings.Count(e.Path, "/") >= maxDepth }
	entries, err := t.list(".", limit.entries, func(e entry) bool { return !tooDeep(e) })
	if errors.Is(err, errTooMany) {
		return nil, fmt.Errorf("%w, over %d; run the job in a directory of its own", err, limit.entries)
	}
	if err != nil {
		return nil, err
	}
	var older []*entry
	for i := range entries {
		e := &entries[i]
		recent := max(e.Status.Changed.Sec, e.Status.Modified.Sec) >= since.Unix()
		switch {
		case tooDeep(*e):
			return nil, fmt.Errorf("%q is over %d levels deep or %d bytes long; move it up or out", e.Path, maxDepth, maxPath)
		case e.Mount, e.Status.kind() == unix.S_IFCHR, e.Status.kind() == unix.S_IFBLK:
		case e.Closed, e.isFile() && t.denies(e.Path, unix.R_OK):
			if recent {
				return nil, fmt.Errorf("%q has changed, and the job's owner cannot read it; make it readable or move it out", e.Path)
			}
		case e.isFile() && !recent:
			older = append(older, e)
		default:
			e.Saved, e.Busy = true, e.isFile() && t.mayChange(*e)
		}
		if err := t.ctx.Err(); err != nil {
			return nil, err
		}
	}
	saveSmallest(older, limit.older)
	if allocated(entries) > limit.room {
		return nil, noRoom(limit.room)
	}
	return entries, nil
}

func saveSmallest(files []*entry, budget int64) {
	slices.SortStableFunc(files, func(a, b *entry) int { return cmp.Compare(a.Status.Size, b.Status.Size) })
	saved := map[uint64]bool{}
	for _, e := range files {
		if !saved[e.Status.Inode] && e.Status.Size <= budget {
			saved[e.Status.Inode] = true
			budget -= e.Status.Size
		}
		e.Saved = saved[e.Status.Inode]
	}
}

// allocated estimates the size of the copies, so that a hopeless snapshot is refused at once.
func allocated(entries []entry) (total int64) {
	counted := map[uint64]bool{}
	for _, e := range entries {
		if e.Saved && e.isFile() && !counted[e.Status.Inode] {
			counted[e.Status.Inode] = true
			total += e.allocated
		}
	}
	return total
}

// copyOut packs each saved file once, however many names it has.
func (t tree) copyOut(out *meter, entries []entry) error {
	packed := map[uint64]section{}
	for i, e := range entries {
		if !e.Saved || !e.isFile() {
			continue
		}
		if _, ok := packed[e.Status.Inode]; !ok {
			start, sum := out.written, sha256.New()
			if err := t.read(io.MultiWriter(out, sum), e); err != nil {
				return err
			}
			packed[e.Status.Inode] = section{start, out.written - start, [sha256.Size]byte(sum.Sum(nil))}
		}
		entries[i].Content = packed[e.Status.Inode]
	}
	return nil
}

// A meter writes files in turn, and refuses to exceed its room.
type meter struct {
	to            io.Writer
	written, room int64
}

// fill makes a file of what write gives to the meter.
func (m *meter) fill(path string, write func() error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, chunkSize)
	m.to = buffer
	return cmp.Or(write(), buffer.Flush(), file.Close())
}

func (m *meter) Write(data []byte) (int, error) {
	if m.written += int64(len(data)); m.written > m.room {
		return 0, noRoom(m.room)
	}
	return m.to.Write(data)
}

func noRoom(room int64) error {
	return fmt.Errorf("their copies need more than the %d MiB that there is room for; move finished output elsewhere, or free disk space on this host", room>>20)
}
