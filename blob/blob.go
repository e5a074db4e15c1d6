// Package blob keeps flat directories of files under the hash of their content, and copies them
// between hosts. A blob's hash is that of its manifest, which lists each file's size and hash.
package blob

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

const (
	manifestName = "manifest.json"
	copyBuffer   = 1 << 20
	// Syncs wait for the disk, not the CPU, and many at once share one journal commit.
	parallelSyncs = 32
)

// ErrDamaged means that content does not match its hash.
var ErrDamaged = errors.New("it is damaged")

type entry struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	Hash string `json:"sha256"`
}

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
	files, err := os.ReadDir(scratch)
	if err != nil {
		return "", 0, err
	}
	entries := make([]entry, len(files))
	var hashes, syncs errgroup.Group
	hashes.SetLimit(runtime.NumCPU())
	syncs.SetLimit(parallelSyncs)
	syncs.Go(func() (err error) {
		for i, file := range files {
			hashes.Go(func() (err error) {
				entries[i], err = describe(filepath.Join(scratch, file.Name()))
				return err
			})
		}
		return hashes.Wait()
	})
	for _, file := range files {
		syncs.Go(func() error { return syncPath(filepath.Join(scratch, file.Name())) })
	}
	if err := syncs.Wait(); err != nil {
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
	return hash, size, errors.Join(syncPath(filepath.Join(s.Path(hash), manifestName)), syncPath(s.Path(hash)), s.Sync())
}

// Persist makes a blob that was received survive a power cut.
func (s Store) Persist(hash string) error {
	files, err := os.ReadDir(s.Path(hash))
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	for _, file := range files {
		syncs.Go(func() error { return syncPath(filepath.Join(s.Path(hash), file.Name())) })
	}
	return errors.Join(err, syncs.Wait(), syncPath(s.Path(hash)), s.Sync())
}

// Sync makes the names in the store, and its own, survive a power cut.
func (s Store) Sync() error {
	return errors.Join(syncPath(string(s)), syncPath(filepath.Dir(string(s))))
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
			got, err := describe(filepath.Join(s.Path(hash), want.Name))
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

func (s Store) manifest(hash string) (text []byte, entries []entry, err error) {
	if text, err = os.ReadFile(filepath.Join(s.Path(hash), manifestName)); err == nil {
		entries, err = parseManifest(text, hash)
	}
	return text, entries, err
}

func parseManifest(manifest []byte, hash string) ([]entry, error) {
	if hashOf(manifest) != hash {
		return nil, fmt.Errorf("%w: its manifest does not match its hash", ErrDamaged)
	}
	var entries []entry
	if err := json.Unmarshal(manifest, &entries); err != nil {
		return nil, err
	}
	for _, e := range entries {
		if !filepath.IsLocal(e.Name) || e.Name != filepath.Base(e.Name) {
			return nil, fmt.Errorf("%w: %q is not a file name", ErrDamaged, e.Name)
		}
	}
	return entries, nil
}

func describe(path string) (entry, error) {
	file, err := os.Open(path)
	if err != nil {
		return entry{}, err
	}
	defer file.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, file)
	return entry{Name: filepath.Base(path), Size: size, Hash: hex.EncodeToString(sum.Sum(nil))}, err
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
