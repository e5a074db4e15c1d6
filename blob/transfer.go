package blob

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// maxManifest allows some 100,000 files.
const maxManifest = 16 << 20

// Send writes a blob as one stream: its manifest, a newline, and each file's content in turn.
// It writes nothing if the store lacks the blob.
func (s Store) Send(w io.Writer, hash string) error {
	if _, err := hex.DecodeString(hash); err != nil {
		return fmt.Errorf("%q is not a hash: %w", hash, os.ErrNotExist)
	}
	manifest, err := os.ReadFile(filepath.Join(s.Path(hash), manifestName))
	if err != nil {
		return err
	}
	entries, err := parseManifest(manifest, hash)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(struct{ io.Writer }{w}, copyBuffer)
	if _, err := out.Write(append(manifest, '\n')); err != nil {
		return err
	}
	for _, e := range entries {
		if err := sendFile(out, filepath.Join(s.Path(hash), e.Name), e.Size); err != nil {
			return err
		}
	}
	return out.Flush()
}

func sendFile(w io.Writer, path string, size int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = io.CopyN(w, file, size); errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: %s is cut short", ErrDamaged, filepath.Base(path))
	}
	return err
}

// Receive stores the blob that Send wrote, if every byte matches hash. The copy is not synced:
// the sender's remains the one that lasts.
func (s Store) Receive(r io.Reader, hash string) error {
	in := bufio.NewReaderSize(r, copyBuffer)
	manifest, err := readManifest(in)
	if err != nil {
		return err
	}
	entries, err := parseManifest(manifest, hash)
	if err != nil {
		return err
	}
	scratch, err := s.Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	out := bufio.NewWriterSize(nil, copyBuffer)
	for _, e := range entries {
		if err := receiveFile(in, out, scratch, e); err != nil {
			return err
		}
	}
	return s.install(scratch, manifest)
}

func readManifest(in *bufio.Reader) ([]byte, error) {
	var manifest []byte
	for len(manifest) < maxManifest {
		piece, more, err := in.ReadLine()
		if manifest = append(manifest, piece...); !more {
			return manifest, err
		}
	}
	return nil, fmt.Errorf("%w: its manifest is over %d bytes", ErrDamaged, maxManifest)
}

// receiveFile writes through out, since TLS hands over only 16 KiB at a time.
func receiveFile(in io.Reader, out *bufio.Writer, dir string, want entry) error {
	file, err := os.OpenFile(filepath.Join(dir, want.Name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	out.Reset(io.MultiWriter(file, sum))
	if _, err := io.CopyN(out, in, want.Size); err != nil {
		return fmt.Errorf("cannot copy %s: %w", want.Name, err)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != want.Hash {
		return fmt.Errorf("%w: %s does not match its hash", ErrDamaged, want.Name)
	}
	return file.Close()
}
