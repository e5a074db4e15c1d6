package blob

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
)

const (
	// maxManifest allows some 100,000 files.
	maxManifest = 16 << 20
	// A large write makes the kernel find a large run of free pages, which can cost more than the copy.
	writeSize = 64 << 10
)

// Receive stores the blob that Send wrote, if every byte matches hash. The copy is not synced:
// the sender's remains the one that lasts.
func (s Store) Receive(r io.Reader, hash string) error {
	_, err := s.receive(r, hash, 0)
	return err
}

// ReceiveDraft is Receive for what SendDraft wrote, whose hash it gives. It takes no more than room bytes.
func (s Store) ReceiveDraft(r io.Reader, room int64) (hash string, err error) {
	return s.receive(r, "", room)
}

type receiver struct {
	*pieceReader
	dir   string
	zeros []byte
	// begun has the files of which a piece has come, until they are whole.
	begun map[string]*tally
}

func (s Store) receive(stream io.Reader, want string, room int64) (hash string, err error) {
	scratch, err := s.Scratch()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	r := receiver{newPieceReader(stream), scratch, make([]byte, pieceSize), map[string]*tally{}}
	manifest, err := r.untilManifest(room)
	if err != nil {
		return "", unexpected(err)
	}
	hash = cmp.Or(want, hashOf(manifest))
	entries, err := parseManifest(manifest, hash)
	if err != nil {
		return "", err
	}
	for _, e := range entries {
		if room -= max(e.Size, 0); want == "" && room < 0 {
			return "", errNoRoom
		}
		if err := r.finish(e); err != nil {
			return "", fmt.Errorf("cannot copy %s: %w", e.Name, unexpected(err))
		}
	}
	if len(r.begun) > 0 {
		return "", fmt.Errorf("%w: it has files that its manifest lacks", ErrDamaged)
	}
	return hash, s.install(scratch, manifest)
}

var errNoRoom = errors.New("there is no room for it")

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// untilManifest stores the pieces that come before the manifest, and gives that.
func (r receiver) untilManifest(room int64) ([]byte, error) {
	for {
		h, name, err := r.next()
		switch room -= pieceSize; {
		case err != nil:
			return nil, err
		case name == manifestName && (h.Size > maxManifest || h.Packed != 0 || h.Filled != 0):
			return nil, fmt.Errorf("%w: its manifest is over %d bytes, or has a wrong header", ErrDamaged, maxManifest)
		case name == manifestName:
			manifest := make([]byte, h.Size)
			_, err := io.ReadFull(r.in, manifest)
			return manifest, err
		case room < 0:
			return nil, errNoRoom
		}
		file, err := r.open(name)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(r.store(file, r.begun[name], h), file.Close()); err != nil {
			return nil, err
		}
	}
}

// finish stores the rest of a file, and checks all of it.
func (r receiver) finish(want entry) error {
	file, err := r.open(want.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	got := r.begun[want.Name]
	delete(r.begun, want.Name)
	for got.size < want.Size {
		h, _, err := r.next()
		if err == nil {
			err = r.store(file, got, h)
		}
		if err != nil {
			return err
		}
	}
	if got.entry(want.Name) != want {
		return fmt.Errorf("%w: it does not match its hash", ErrDamaged)
	}
	// It may end in a hole.
	return errors.Join(file.Truncate(want.Size), file.Close())
}

func (r receiver) open(name string) (*os.File, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	flags := os.O_WRONLY
	if r.begun[name] == nil {
		flags, r.begun[name] = flags|os.O_CREATE|os.O_EXCL, newTally()
	}
	return os.OpenFile(filepath.Join(r.dir, name), flags, 0o644)
}

// store adds a piece to a file. Pages of zeros become holes.
func (r receiver) store(file *os.File, got *tally, h header) error {
	pages, err := r.filledPages(h)
	if err != nil {
		return err
	}
	for left, filled := int(h.Size), h.Filled; left > 0; {
		empty := bits.TrailingZeros64(filled)
		hole := min(empty*pageSize, left)
		_, _ = got.Write(r.zeros[:hole]) // a tally never fails
		full := bits.TrailingZeros64(^(filled >> empty))
		run := min(full*pageSize, len(pages))
		for chunk := range slices.Chunk(pages[:run], writeSize) {
			if _, err := file.WriteAt(chunk, got.size); err != nil {
				return err
			}
			_, _ = got.Write(chunk)
		}
		left, filled, pages = left-hole-run, filled>>(empty+full), pages[run:]
	}
	return nil
}
