package blob

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const forgetEvery = 16 * pieceSize

// Send writes a blob as one stream. It writes nothing if the store lacks the blob.
func (s Store) Send(w io.Writer, hash string) error { return s.sendRest(newPieceWriter(w), hash, nil) }

// sendRest leaves out so many bytes at the start of each file.
func (s Store) sendRest(w *pieceWriter, hash string, sent map[string]int64) error {
	if _, err := hex.DecodeString(hash); err != nil {
		return fmt.Errorf("%q is not a hash: %w", hash, os.ErrNotExist)
	}
	manifest, entries, err := s.manifest(hash)
	if err != nil {
		return err
	}
	if err := w.frame(header{Size: uint32(len(manifest))}, manifestName, manifest); err != nil {
		return err
	}
	buffer := make([]byte, pieceSize)
	for _, e := range entries {
		if err := sendFile(w, buffer, filepath.Join(s.Path(hash), e.Name), sent[e.Name], e.Size); err != nil {
			return err
		}
	}
	return w.out.Flush()
}

func sendFile(w *pieceWriter, buffer []byte, path string, from, size int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for offset := from; offset < size; offset += pieceSize {
		piece := buffer[:min(pieceSize, size-offset)]
		if _, err := file.ReadAt(piece, offset); errors.Is(err, io.EOF) {
			return fmt.Errorf("%w: %s is cut short", ErrDamaged, filepath.Base(path))
		} else if err != nil {
			return err
		}
		if err := w.write("", piece); err != nil {
			return err
		}
		// The sender is a desk that wants its memory back, and is unlikely to read this again.
		if offset > 0 && offset%forgetEvery == 0 {
			_ = unix.Fadvise(int(file.Fd()), offset-forgetEvery, forgetEvery, unix.FADV_DONTNEED)
		}
	}
	return nil
}
