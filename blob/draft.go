package blob

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"lull/model/clock"
)

const (
	// draftName is fixed, so that one process can send what another writes.
	draftName      = "scratch-draft"
	lookEvery      = 2 * time.Millisecond
	writeBackEvery = 32 * pieceSize
	signOfLife     = time.Second
)

var errDiscarded = errors.New("the draft was discarded")

// A Draft is a scratch directory that is hashed, and on its way to the disk, while it is being
// filled. A store has one at most. Only its growing files are followed: those that match a pattern,
// and that their writer only ever appends to.
type Draft struct {
	Dir       string
	store     Store
	stop      context.CancelFunc
	following sync.WaitGroup
	begun     map[string]*tally
}

// NewDraft replaces any draft that was left. The caller must Discard it, even after Commit.
func (s Store) NewDraft(ctx context.Context, growing string) (*Draft, error) {
	d := &Draft{Dir: s.Path(draftName), store: s, begun: map[string]*tally{}}
	scratch, err := s.Scratch()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.RemoveAll(d.Dir), os.Rename(scratch, d.Dir)); err != nil {
		return nil, err
	}
	ctx, d.stop = context.WithCancel(ctx)
	d.following.Go(func() {
		// Commit reads whatever this does not get to, and meets any error again.
		_ = s.newTail(growing).follow(ctx, d.take, func() (bool, error) { return false, nil })
	})
	return d, nil
}

func (d *Draft) take(file *os.File, name string, piece []byte) error {
	if d.begun[name] == nil {
		d.begun[name] = newTally()
	}
	got := d.begun[name]
	_, err := got.Write(piece)
	if got.size%writeBackEvery == 0 {
		// This only begins the writing, and leaves its errors for the sync to report.
		_ = unix.SyncFileRange(int(file.Fd()), got.size-writeBackEvery, writeBackEvery, unix.SYNC_FILE_RANGE_WRITE)
	}
	return err
}

// Commit turns the draft into a blob that survives a power cut. It reads only what has yet to be hashed.
func (d *Draft) Commit() (hash string, size int64, err error) {
	d.stop()
	d.following.Wait()
	return d.store.commit(d.Dir, d.begun)
}

// Discard deletes the draft, unless it has become a blob.
func (d *Draft) Discard() {
	d.stop()
	d.following.Wait()
	os.RemoveAll(d.Dir)
}

// SendDraft writes the store's draft as one stream, and waits for it to begin and to grow. committed
// gives the hash that the draft has become, or nothing yet. It writes only once in a while meanwhile,
// so w should pass each write on.
func (s Store) SendDraft(ctx context.Context, w io.Writer, growing string, committed func() (string, error)) error {
	out, t, hash, lastSign := newPieceWriter(w), s.newTail(growing), "", time.Now()
	send := func(_ *os.File, name string, piece []byte) error { return out.write(name, piece) }
	err := t.follow(ctx, send, func() (done bool, err error) {
		if hash, err = committed(); hash == "" && err == nil && time.Since(lastSign) >= signOfLife {
			err, lastSign = errors.Join(out.frame(header{}, "", nil), out.out.Flush()), time.Now()
		}
		return hash != "", err
	})
	if err != nil {
		return err
	}
	return s.sendRest(out, hash, t.read)
}

// A tail reads a draft's growing files, a whole piece at a time.
type tail struct {
	dir, growing string
	read         map[string]int64
	buffer       []byte
}

func (s Store) newTail(growing string) tail {
	return tail{s.Path(draftName), growing, map[string]int64{}, make([]byte, pieceSize)}
}

// follow gives take each piece as it appears. Whenever there is none, it asks whether it is done.
func (t tail) follow(ctx context.Context, take func(*os.File, string, []byte) error, done func() (bool, error)) error {
	for ctx.Err() == nil {
		start := time.Now()
		files, _ := os.ReadDir(t.dir) // it has yet to be made, or has just been committed
		// The rest keeps the cost of looking in proportion, in a draft of many files.
		rest := lookEvery + 8*time.Since(start)
		for _, file := range files {
			if grows, _ := filepath.Match(t.growing, file.Name()); !grows {
				continue
			}
			if err := t.catchUp(ctx, file.Name(), take); err != nil {
				return err
			}
		}
		if over, err := done(); over || err != nil {
			return err
		}
		clock.Sleep(ctx, min(rest, signOfLife))
	}
	return context.Cause(ctx)
}

func (t tail) catchUp(ctx context.Context, name string, take func(*os.File, string, []byte) error) error {
	file, err := os.Open(filepath.Join(t.dir, name))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	for ctx.Err() == nil {
		info, err := file.Stat()
		switch {
		case err != nil:
			return err
		case info.Size() < t.read[name] || t.read[name] > 0 && info.Sys().(*syscall.Stat_t).Nlink == 0:
			return errDiscarded
		case info.Size() < t.read[name]+pieceSize:
			return nil
		}
		if _, err := file.ReadAt(t.buffer, t.read[name]); err != nil {
			return err
		}
		if err := take(file, name, t.buffer); err != nil {
			return err
		}
		t.read[name] += pieceSize
	}
	return nil
}
