package blob

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

const growing = "pages-*"

// A drafting is a draft that is being sent.
type drafting struct {
	*Draft
	t       *testing.T
	wire    *io.PipeReader
	hash    atomic.Pointer[string]
	sending errgroup.Group
	// early is what has come over the wire so far.
	early bytes.Buffer
}

func beginDraft(t *testing.T) *drafting {
	s, d := newStore(t), &drafting{t: t}
	d.hash.Store(new(""))
	var out *io.PipeWriter
	d.wire, out = io.Pipe()
	d.sending.Go(func() error {
		return out.CloseWithError(s.SendDraft(t.Context(), out, growing, func() (string, error) { return *d.hash.Load(), nil }))
	})
	var err error
	d.Draft, err = s.NewDraft(t.Context(), growing)
	must(t, err)
	t.Cleanup(func() {
		d.wire.Close()
		must(t, d.sending.Wait())
		d.Discard()
	})
	return d
}

func (d *drafting) add(name, text string) {
	file, err := os.OpenFile(filepath.Join(d.Dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(d.t, err)
	_, err = file.WriteString(text)
	must(d.t, errors.Join(err, file.Close()))
}

func (d *drafting) awaitSent(bytes int64) {
	_, err := io.CopyN(&d.early, d.wire, bytes)
	must(d.t, err)
}

func (d *drafting) deliver(target Store, room int64) (committed, received string, err error) {
	committed, _, err = d.Commit()
	must(d.t, err)
	d.hash.Store(&committed)
	received, err = target.ReceiveDraft(io.MultiReader(&d.early, d.wire), room)
	return committed, received, err
}

func TestADraftIsSentWhileItGrows(t *testing.T) {
	d, target := beginDraft(t), newStore(t)
	content := files{"pages-1": noise(3*pieceSize + 5), "pages-2": noise(pieceSize), "core": noise(2 * pieceSize), "pages-3": ""}
	d.add("core", "a file that is not followed may be written again"+noise(pieceSize))
	d.add("pages-1", content["pages-1"][:pieceSize+1])
	d.awaitSent(pieceSize)
	d.add("pages-2", content["pages-2"])
	d.awaitSent(pieceSize)
	d.add("pages-1", content["pages-1"][pieceSize+1:])
	d.add("pages-3", "")
	must(t, os.WriteFile(filepath.Join(d.Dir, "core"), []byte(content["core"]), 0o600))

	committed, received, err := d.deliver(target, 7*pieceSize)
	if must(t, err); received != committed || committed != commit(t, newStore(t), content) {
		t.Fatalf("%s was committed and %s received, which is not the hash of the same files", committed, received)
	}
	has(t, d.store, committed, content)
	has(t, target, committed, content)
}

func TestPiecesOfAnEarlierDraftAreNeverInstalled(t *testing.T) {
	for _, second := range []files{{"pages-1": "x" + noise(2*pieceSize)}, {"pages-1": "short"}, {"core": "alone"}} {
		d, target := beginDraft(t), newStore(t)
		d.add("pages-1", noise(pieceSize))
		d.awaitSent(pieceSize)
		d.Discard()
		var err error
		d.Draft, err = d.store.NewDraft(t.Context(), growing)
		must(t, err)
		for name, text := range second {
			d.add(name, text)
		}
		// Which end finds out is a matter of timing.
		if _, _, err := d.deliver(target, 8*pieceSize); !errors.Is(err, ErrDamaged) && !errors.Is(err, errDiscarded) {
			t.Errorf("a mix of two drafts gives %v", err)
		}
		holds(t, target)
	}
}

func TestTheRestOfADiscardedDraftIsNotSent(t *testing.T) {
	d := beginDraft(t)
	d.add("pages-1", noise(8*pieceSize))
	d.awaitSent(1)
	d.Discard()
	if rest, err := io.Copy(io.Discard, d.wire); !errors.Is(err, errDiscarded) || rest > 2*pieceSize {
		t.Errorf("%d bytes came, and then %v", rest, err)
	}
}

func TestADraftTakesNoMoreThanItsRoom(t *testing.T) {
	for _, name := range []string{"pages-1", "core"} {
		d, target := beginDraft(t), newStore(t)
		if d.add(name, noise(3*pieceSize)); name != "core" {
			d.awaitSent(3 * pieceSize)
		}
		if _, _, err := d.deliver(target, 2*pieceSize); !errors.Is(err, errNoRoom) {
			t.Errorf("%s gives %v", name, err)
		}
		holds(t, target)
	}
}
