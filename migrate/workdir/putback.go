package workdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"lull/blob"
	"lull/model"
)

// ErrCannotGoBack marks a failure that neither another try nor another host would cure.
var ErrCannotGoBack = errors.New("cannot go back to the checkpoint")

// finalError is an ErrCannotGoBack that reads as its cause.
type finalError struct{ error }

func (e finalError) Unwrap() []error { return []error{e.error, ErrCannotGoBack} }

func final(format string, args ...any) error { return finalError{fmt.Errorf(format, args...)} }

// PutBack makes dir as it was in a snapshot, after moving whatever differs to dir/aside, and returns
// how many files lie there. Files that the job had written get new inodes even if they look
// unchanged, since a cut-off host may yet flush pages to the old ones.
//
// The name aside begins with "lull-aside-". It must stay the same when an interrupted call is
// repeated, and must be new once the job has run again.
func PutBack(ctx context.Context, store blob.Store, hash string, owner model.Owner, dir, aside string) (setAside int, err error) {
	return ownedBy(owner, dir).putBack(ctx, store, hash, aside)
}

func (w workdir) putBack(ctx context.Context, store blob.Store, hash, aside string) (setAside int, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot put back the files in %s: %w", w.path, err)
		}
	}()
	if !strings.HasPrefix(aside, asidePrefix) || aside != filepath.Base(aside) {
		return 0, final("%q is no name for newer files; use one that begins with %q", aside, asidePrefix)
	}
	if err := store.Verify(hash); err != nil {
		return 0, fmt.Errorf("this host's snapshot is unusable: %w; fetch it again", err)
	}
	saved, err := readIndex(filepath.Join(store.Path(hash), indexName))
	if err != nil {
		return 0, err
	}
	content, err := os.Open(filepath.Join(store.Path(hash), contentName))
	if err != nil {
		return 0, err
	}
	defer content.Close()
	err = w.enter(ctx, func(t tree) error {
		// Nothing that is set aside has the prefix at its top, so the stage collides with none of it.
		r := recovery{t, saved, content, aside, filepath.Join(aside, asidePrefix+"stage-"+hash[:12])}
		if err := r.run(); err != nil {
			return err
		}
		setAside = r.countAside()
		return nil
	})
	return setAside, err
}

// A recovery takes a directory back to a snapshot.
type recovery struct {
	tree
	saved   []entry
	content *os.File
	// Files are made in stage, and get their names when whole. It is created once every inode that the
	// job may have written is set aside, and stays as the record of that.
	aside, stage string
}

func (r recovery) run() error {
	if e, err := r.look(r.aside); err == nil && (!e.isOpenDir() || !r.mayChange(e)) {
		return final("%q is not a directory that the job's owner can use; rename it", r.aside)
	}
	stage, err := r.look(r.stage)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	p, err := r.plan(r.saved, stage.isOpenDir())
	if err != nil {
		return err
	}
	for _, dir := range p.writes {
		if err := r.unlock(dir); err != nil {
			return err
		}
	}
	if err := r.setAside(p.newer); err != nil {
		return err
	}
	if err := r.rebuild(p.missing, p.names); err != nil {
		return err
	}
	return r.settle()
}
