package blob

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/zeebo/blake3"
)

// An entry is one file in a manifest.
type entry struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	Hash string `json:"blake3"`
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
		if err := checkName(e.Name); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func checkName(name string) error {
	if !filepath.IsLocal(name) || name != filepath.Base(name) || name == manifestName {
		return fmt.Errorf("%w: %q is not a file name", ErrDamaged, name)
	}
	return nil
}

// A tally is the size and hash of as much of a file as has gone by.
type tally struct {
	size int64
	sum  *blake3.Hasher
}

func newTally() *tally { return &tally{sum: blake3.New()} }

func (t *tally) Write(data []byte) (int, error) {
	t.size += int64(len(data))
	return t.sum.Write(data)
}

func (t *tally) entry(name string) entry {
	return entry{Name: name, Size: t.size, Hash: hex.EncodeToString(t.sum.Sum(nil))}
}

// describe reads the rest of a file, or all of it if begun is nil.
func describe(path string, begun *tally) (entry, error) {
	file, err := os.Open(path)
	if err != nil {
		return entry{}, err
	}
	defer file.Close()
	if begun == nil {
		begun = newTally()
	}
	_, err = io.Copy(begun, io.NewSectionReader(file, begun.size, math.MaxInt64-begun.size))
	return begun.entry(filepath.Base(path)), err
}

func hashOf(data []byte) string {
	sum := blake3.Sum256(data)
	return hex.EncodeToString(sum[:])
}
