// Package blob keeps flat directories of files under the hash of their content, and copies them
// between hosts. A blob's hash is that of its manifest, which lists each file's size and hash.
//
// The hash is BLAKE3, since on a CPU without SHA instructions SHA-256 is slower than a disk.
package blob

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

const (
	manifestName = "manifest.json"
	// Syncs wait for the disk, not the CPU, and many at once share one journal commit.
	parallelSyncs = 32
)

// ErrDamaged means that content does not match its hash.
var ErrDamaged = errors.New("it is damaged")

// A Store is a directory of blobs. Its parent directory decides who can read them.
type Store string

// Path is the directory that holds the blob's files.
func (s Store) Path(hash string) string { return filepath.Join(string(s), hash) }

// Scratch makes an empty directory to fill and then Commit.
func (s Store) Scratch() (string, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(string(s), "scratch-")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// Commit turns a scratch directory, with no file of the manifest's name, into a blob that survives
// a power cut.
func (s Store) Commit(scratch string) (hash string, size int64, err error) {
	return s.commit(scratch, nil)
}

// commit goes on from the tallies of the files that have been partly read.
func (s Store) commit(scratch string, begun map[string]*tally) (hash string, size int64, err error) {
	files, err := os.ReadDir(scratch)
	if err != nil {
		return "", 0, err
	}
	entries := make([]entry, len(files))
	var hashes, syncs errgroup.Group
	hashes.SetLimit(runtime.NumCPU())
	syncs.Go(func() error { return syncAll(pathsIn(scratch, files)...) })
	for i, file := range files {
		hashes.Go(func() (err error) {
			entries[i], err = describe(filepath.Join(scratch, file.Name()), begun[file.Name()])
			return err
		})
	}
	if err := cmp.Or(hashes.Wait(), syncs.Wait()); err != nil {
		return "", 0, err
	}
	manifest, err := json.Marshal(entries)
	if err != nil {
		return "", 0, err
	}
	for _, e := range entries {
		size += e.Size
	}
	hash = hashOf(manifest)
	if err := s.install(scratch, manifest); err != nil {
		return "", 0, err
	}
	return hash, size, syncAll(filepath.Join(s.Path(hash), manifestName), s.Path(hash), string(s), filepath.Dir(string(s)))
}

// Persist makes a blob that was received survive a power cut.
func (s Store) Persist(hash string) error {
	files, err := os.ReadDir(s.Path(hash))
	return errors.Join(err, syncAll(append(pathsIn(s.Path(hash), files), s.Path(hash))...), s.Sync())
}

// Sync makes the names in the store, and its own, survive a power cut.
func (s Store) Sync() error {
	return syncAll(string(s), filepath.Dir(string(s)))
}

// install gives a complete scratch directory its name.
func (s Store) install(scratch string, manifest []byte) error {
	if err := os.WriteFile(filepath.Join(scratch, manifestName), manifest, 0o644); err != nil {
		return err
	}
	path := s.Path(hashOf(manifest))
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.Rename(scratch, path)
}

// Verify reads a blob through, and reports ErrDamaged unless every byte is right.
func (s Store) Verify(hash string) error {
	_, entries, err := s.manifest(hash)
	if err != nil {
		return err
	}
	var checks errgroup.Group
	checks.SetLimit(runtime.NumCPU())
	for _, want := range entries {
		checks.Go(func() error {
			got, err := describe(filepath.Join(s.Path(hash), want.Name), nil)
			if err == nil && got != want {
				return fmt.Errorf("%w: %s does not match its hash", ErrDamaged, want.Name)
			}
			return err
		})
	}
	return checks.Wait()
}

// KeepOnly deletes everything in the store but the given blobs, and with none the store itself.
func (s Store) KeepOnly(hashes []string) error {
	if len(hashes) == 0 {
		return os.RemoveAll(string(s))
	}
	files, err := os.ReadDir(string(s))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if !slices.Contains(hashes, file.Name()) {
			err = errors.Join(err, os.RemoveAll(s.Path(file.Name())))
		}
	}
	return err
}

func pathsIn(dir string, files []os.DirEntry) (paths []string) {
	for _, file := range files {
		paths = append(paths, filepath.Join(dir, file.Name()))
	}
	return paths
}

func syncAll(paths ...string) error {
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	for _, path := range paths {
		syncs.Go(func() error {
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			return file.Sync()
		})
	}
	return syncs.Wait()
}
