package blob

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	// maxManifest allows some 100,000 files.
	maxManifest    = 16 << 20
	forgetEvery    = 4 << 20
	chunksInFlight = 4
	// A large write makes the kernel find a large run of free pages, which can cost more than the copy.
	writeSize = 16 << 10
)

// Send writes a blob as one stream: its manifest, a newline, and each file's content in turn.
// It writes nothing if the store lacks the blob.
func (s Store) Send(w io.Writer, hash string) error {
	if _, err := hex.DecodeString(hash); err != nil {
		return fmt.Errorf("%q is not a hash: %w", hash, os.ErrNotExist)
	}
	manifest, entries, err := s.manifest(hash)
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
	for sent := int64(0); sent < size; sent += forgetEvery {
		_, err := io.CopyN(w, file, min(forgetEvery, size-sent))
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%w: %s is cut short", ErrDamaged, filepath.Base(path))
		}
		if err != nil {
			return err
		}
		// The sender is a desk that wants its memory back, and is unlikely to read this again.
		_ = unix.Fadvise(int(file.Fd()), sent, forgetEvery, unix.FADV_DONTNEED)
	}
	return nil
}

// Receive stores the blob that Send wrote, if every byte matches hash. The copy is not synced:
// the sender's remains the one that lasts.
func (s Store) Receive(r io.Reader, hash string) error {
	in := bufio.NewReader(r)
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
	spare := make(chan []byte, chunksInFlight)
	for range chunksInFlight {
		spare <- make([]byte, copyBuffer)
	}
	for _, e := range entries {
		if err := receiveFile(in, spare, scratch, e); err != nil {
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

// receiveFile decrypts and hashes one chunk while it writes the one before. Each takes about as long.
func receiveFile(in io.Reader, spare chan []byte, dir string, want entry) error {
	file, err := os.OpenFile(filepath.Join(dir, want.Name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	filled := make(chan []byte, cap(spare))
	writing, failed := errgroup.WithContext(context.Background())
	writing.Go(func() error {
		defer file.Close()
		for chunk := range filled {
			for piece := range slices.Chunk(chunk, writeSize) {
				if _, err := file.Write(piece); err != nil {
					return err
				}
			}
			spare <- chunk[:cap(chunk)]
		}
		return file.Close()
	})
	sum := sha256.New()
	for left := want.Size; left > 0 && err == nil; {
		select {
		case chunk := <-spare:
			chunk = chunk[:min(left, int64(len(chunk)))]
			_, err = io.ReadFull(in, chunk)
			sum.Write(chunk)
			filled <- chunk
			left -= int64(len(chunk))
		case <-failed.Done():
			err = failed.Err()
		}
	}
	close(filled)
	if err := cmp.Or(writing.Wait(), err); err != nil {
		return fmt.Errorf("cannot copy %s: %w", want.Name, err)
	}
	if hex.EncodeToString(sum.Sum(nil)) != want.Hash {
		return fmt.Errorf("%w: %s does not match its hash", ErrDamaged, want.Name)
	}
	return nil
}
